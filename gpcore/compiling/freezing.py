"""Numba freezes what a function reads from outside, so a change there must compile it anew."""

import contextlib
import dataclasses
import dis
import enum
import functools
import hashlib
import inspect
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba.extending import is_jitted

from gpcore.compiling.cache import is_builtin

Function = Callable[..., Any]
#: Numba reads a larger array where it lies.
_LARGEST_COPIED_BYTES = 10**6
_copies: dict[object, Function] = {}


def instructions(function: Function) -> list[dis.Instruction]:
    """A function's bytecode, with that of its comprehensions and inner functions."""
    codes = [function.__code__]
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
    return [step for code in codes for step in dis.get_instructions(code)]


@functools.cache
def _global_names(function: Function) -> list[str]:
    return [step.argval for step in instructions(function) if step.opname == "LOAD_GLOBAL"]


def read_from_outside(function: Function) -> dict[str, Any]:
    """The globals and the variables of enclosing functions that a function reads."""
    scope = function.__globals__
    found = {name: scope[name] for name in _global_names(function) if name in scope}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # Not assigned yet.
            found[name] = cell.cell_contents
    return found


def with_helpers(function: Function) -> list[Function]:
    """A plain function, and the plain functions beside it that it calls, directly or not."""
    found: list[Any] = [function] if inspect.isfunction(function) else []
    for caller in found:
        for called in map(caller.__globals__.get, _global_names(caller)):
            is_helper = inspect.isfunction(called) and called.__module__ == function.__module__
            if is_helper and called not in found:
                found.append(called)
    return found


def spelled(value: Any, within: tuple[int, ...] = ()) -> str:
    """Text that changes with the data in a value, and is empty for what is not plain data."""
    if value is None or isinstance(value, int | float | str | range | enum.Enum | np.generic):
        return repr(value)
    if callable(value) or id(value) in within:
        return ""
    inner = functools.partial(spelled, within=(*within, id(value)))
    if hasattr(value, "__array__"):
        if (array := np.asarray(value)).dtype.hasobject:
            return inner(array.tolist())
        return f"{array.dtype}{array.shape}{hashlib.sha256(array.tobytes()).hexdigest()}"
    if dataclasses.is_dataclass(value):
        return inner([getattr(value, field.name, None) for field in dataclasses.fields(value)])
    if isinstance(value, dict | types.SimpleNamespace):
        return inner(list((value if isinstance(value, dict) else vars(value)).items()))
    if isinstance(value, set | frozenset):
        return inner(sorted(map(inner, value)))
    return f"({','.join(map(inner, value))})" if isinstance(value, tuple | list) else ""


def _frozen(function: Function) -> Iterator[object]:
    """Something to compare for each thing that Numba would build into the function."""
    for value in read_from_outside(function).values():
        reached = [value]
        if inspect.ismodule(value):
            reached = list(map(vars(value).get, function.__code__.co_names))
        for part in reached:
            if inspect.isfunction(part) or is_jitted(part):
                yield part
            elif isinstance(part, np.ndarray) and part.nbytes > _LARGEST_COPIED_BYTES:
                yield id(part)
            elif isinstance(part, int | float | str | tuple | np.generic | np.ndarray):
                yield spelled(part)


def as_it_stands(function: Function) -> Function:
    """A function to compile in this one's place: the same one while what it reads is the same."""
    if is_builtin(function) or not (users := with_helpers(function)):
        return function
    key = function, *(part for user in users for part in _frozen(user))
    if key not in _copies:
        _copies[key] = _copied(users)[function]
    return _copies[key]


def _copied(users: list[Function]) -> dict[Function, Function]:
    """Functions that call one another as these do, and that Numba has not seen."""
    copies: dict[Function, Any] = {
        user: types.FunctionType(user.__code__, {}, None, user.__defaults__, user.__closure__)
        for user in users
    }
    for user, copy in copies.items():
        copy.__module__, copy.__kwdefaults__ = user.__module__, user.__kwdefaults__
        copy.__globals__["__name__"] = user.__globals__.get("__name__")
        for name, value in read_from_outside(user).items():
            copy.__globals__[name] = (
                copies.get(value, value) if inspect.isfunction(value) else value
            )
    return copies
