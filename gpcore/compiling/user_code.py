"""Runs an operator compiled where Numba can, and as plain Python where it cannot."""

import contextlib
import functools
import inspect
import random
import re
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from gpcore.compiling.cache import is_builtin
from gpcore.compiling.freezing import instructions, read_from_outside, with_helpers
from gpcore.compiling.kernels import Function, kernel, specialise
from gpcore.errors import PluginError
from gpcore.randomness import Random

_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_UNSEEDED = re.compile(r"^[^#\n]*\b(default_rng|RandomState|Random)\(\s*\)", re.MULTILINE)
_plain_python: set[Function] = set()


class SlowPluginWarning(UserWarning):
    """A user's function works, but not at compiled speed."""

    def __init__(self, function: Function) -> None:
        super().__init__(f"Numba cannot compile {function.__name__}, so it runs as plain Python")


def warn_of_slowness(function: Function, error: Exception | None = None) -> None:
    """The warning shows the line that Numba objects to, or else the function's first."""
    code = function.__code__
    # Numba shortens paths in its messages.
    named = re.search(rf'{re.escape(Path(code.co_filename).name)}", line (\d+)', str(error))
    line = int(named[1]) if named else code.co_firstlineno
    warnings.warn_explicit(
        SlowPluginWarning(function), SlowPluginWarning, code.co_filename, line, function.__module__
    )


def catches_errors(function: Function) -> bool:
    """Whether the function has an `except` clause, or one beside it that it calls has."""
    steps = (step for found in with_helpers(function) for step in instructions(found))
    names = " ".join(step.opname for step in steps)
    # The second is a bare `except`.
    return "CHECK_EXC_MATCH" in names or "PUSH_EXC_INFO POP_TOP" in names


def where_defined(function: Function) -> str:
    """The file and line of a function, as tracebacks give them."""
    if not hasattr(function, "__code__"):
        return f"{function!r:.80}"
    return f'File "{function.__code__.co_filename}", line {function.__code__.co_firstlineno}'


def where_raised(function: Function, error: BaseException) -> str | None:
    """The last line of the function's file that the error passed through, if there is one."""
    file = function.__code__.co_filename
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == file]
    return f'File "{file}", line {lines[-1]}' if lines else None


def run_operator(
    template: Function,
    function: Function,
    compilable: Function | None,
    rng: Random,
    *arguments: Any,
) -> Any:
    """Call `template(function)(rng, *arguments)`, compiled with `compilable` if there is one.

    The global generators are seeded from `rng`, so that a run stays reproducible even if a user's
    operator draws from `random` or `numpy.random`.
    """
    if is_builtin(function):
        loop = specialise(template, compilable) if compilable else template(function)
        return loop(rng, *arguments)
    _refuse_own_generators(function)
    seed, objection = int(rng.state[0]) >> 32, None
    # Numba lets `array.flat` write into read-only arrays.
    if compilable and function not in _plain_python and "flat" not in function.__code__.co_names:
        state, loop = rng.state.copy(), specialise(template, compilable)
        try:
            _seed_compiled_generators(seed)
            return loop(rng, *arguments)
        except PluginError:
            raise
        except Exception as error:
            # Compiled code gives no line numbers, so the call is repeated in plain Python: a real
            # mistake then raises at the user's own line.
            if isinstance(error, NumbaError) or not loop.signatures:  # type: ignore[attr-defined]
                objection = error
            rng.state[:] = state
    with generators_seeded(seed):
        _seed_compiled_generators(seed)  # Plain Python may call compiled helpers.
        result = template(function)(rng, *arguments)
    if objection:
        _plain_python.add(function)
        warn_of_slowness(function, objection)
    return result


@functools.cache
def _refuse_own_generators(function: Function) -> None:
    """A generator that outlives a run, or seeds itself, would make runs unrepeatable."""
    read = (item for user in with_helpers(function) for item in read_from_outside(user).items())
    found = [f"`{name}`" for name, value in read if isinstance(value, _GENERATORS)]
    with contextlib.suppress(OSError):  # Code typed at a prompt has no source.
        found += [f"`{name}()`" for name in _UNSEEDED.findall(inspect.getsource(function))]
    if found:
        raise PluginError(
            f"{where_defined(function)}: {function.__name__} draws from {found[0]}, which a run's "
            "seed does not control; use its `rng` argument"
        )


@contextlib.contextmanager
def generators_seeded(seed: int) -> Iterator[None]:
    """`random` and `numpy.random` start from the seed in this block, and go on as before it."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


@kernel
def _seed_compiled_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
