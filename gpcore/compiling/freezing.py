"""Numba freezes what a function reads from outside, so a change there must compile it anew."""

import contextlib
import dis
import functools
import hashlib
import inspect
import types
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import is_jitted

from gpcore.compiling.cache import is_builtin

Function = Callable[..., Any]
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


def frozen_data(function: Function) -> dict[str, str]:
    """Text that changes with each number, tuple or array that a function or its helpers read."""
    read = (item for user in with_helpers(function) for item in read_from_outside(user).items())
    found: dict[str, str] = {}
    for name, value in read:
        if text := _spelled(value):
            found[name] = found.get(name, "") + text
    return found


def _spelled(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({','.join(map(_spelled, value))})"
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    return repr(value) if isinstance(value, int | float | str | np.generic) else ""


def as_it_stands(function: Function) -> Function:
    """A function to compile in this one's place: the same one while what it reads is the same."""
    if is_builtin(function) or not (users := with_helpers(function)):
        return function
    read = (value for user in users for value in read_from_outside(user).values())
    called = (value for value in read if inspect.isfunction(value) or is_jitted(value))
    key = function, *called, *frozen_data(function).items()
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
