"""Numba freezes what a function reads from outside, so a change there must compile it anew."""

import contextlib
import dis
import enum
import functools
import inspect
import types
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numba.extending import is_jitted

from gpcore.compiling.cache import is_builtin

Function = Callable[..., Any]
#: Numba reads a larger array where it lies.
_LARGEST_COPIED_BYTES = 10**6
_VERSIONS_KEPT = 32


class _Copy(NamedTuple):
    function: Function
    version: object
    #: Keeps alive the large arrays that the compiled code points into.
    read: tuple[Any, ...]


_copies: dict[Function, deque[_Copy]] = defaultdict(lambda: deque(maxlen=_VERSIONS_KEPT))


def instructions(function: Function) -> list[dis.Instruction]:
    """A function's bytecode, with that of its comprehensions and inner functions."""
    codes = [function.__code__]
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
    return [step for code in codes for step in dis.get_instructions(code)]


@functools.cache
def _names(function: Function, *operations: str) -> list[str]:
    steps = (step for step in instructions(function) if step.opname in operations)
    return list(dict.fromkeys(step.argval for step in steps))


def read_from_outside(function: Function) -> dict[str, Any]:
    """The globals and the variables of enclosing functions that a function reads."""
    scope = function.__globals__
    found = {name: scope[name] for name in _names(function, "LOAD_GLOBAL") if name in scope}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # Not assigned yet.
            found[name] = cell.cell_contents
    return found


def with_helpers(function: Function) -> list[Function]:
    """A plain function, and the plain functions beside it that it calls, directly or not."""
    found: list[Any] = [function] if inspect.isfunction(function) else []
    for caller in found:
        for called in map(caller.__globals__.get, _names(caller, "LOAD_GLOBAL")):
            is_helper = inspect.isfunction(called) and called.__module__ == function.__module__
            if is_helper and called not in found:
                found.append(called)
    return found


def _frozen(function: Function) -> Iterator[Any]:
    """What Numba would build into the function, the attributes of modules included."""
    for value in read_from_outside(function).values():
        if inspect.ismodule(value):
            yield from map(vars(value).get, _names(function, "LOAD_ATTR", "LOAD_METHOD"))
        else:
            yield value


def _version(value: Any) -> object:
    """Something that differs once the compiled code would. No digest: each sweep asks for it."""
    if isinstance(value, tuple):
        return tuple(map(_version, value))
    if isinstance(value, np.ndarray):
        is_copied = value.nbytes <= _LARGEST_COPIED_BYTES
        return value.dtype, value.shape, value.tobytes() if is_copied else id(value)
    if isinstance(value, int | float | str | enum.Enum | np.generic):
        return repr(value)
    return value if inspect.isfunction(value) or is_jitted(value) else None


def as_it_stands(function: Function) -> Function:
    """A function to compile in this one's place: the same one while what it reads is the same."""
    if is_builtin(function) or not (users := with_helpers(function)):
        return function
    read = tuple(value for user in users for value in _frozen(user))
    version, copies = _version(read), _copies[function]
    for known in copies:
        if known.version == version:
            return known.function
    copies.append(_Copy(_copied(users)[function], version, read))
    return copies[-1].function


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
