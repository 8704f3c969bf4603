"""Turns a primitive, declared for one case, into a routine over a block of cases."""

import ctypes
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numba import from_dtype, types

from gpcore.arrays import Integers
from gpcore.compiling.cache import is_builtin
from gpcore.compiling.freezing import as_it_stands
from gpcore.compiling.intrinsics import use_widest_vectors
from gpcore.compiling.kernels import Function, native_routine
from gpcore.compiling.user_code import catches_errors, warn_of_slowness, where_defined, where_raised
from gpcore.errors import PluginError
from gpcore.primitives import Identity, Language, Primitive
from gpcore.registry import Definition, lookup, register
from gpcore.vector.sines import faster_loop

# The columns of the table of routines.
ROUTINE, NUMPY_LOOP, NUMPY_CONTEXT, NUMPY_DATA = 0, 1, 2, 3


def primitive(
    target: Any = None,
    /,
    *,
    identity: Identity | tuple[Identity, ...] = None,
    then: np.ufunc | None = None,
) -> Any:
    """Register a function of one case's values as a primitive, under its name or the one given."""

    def decorate(function: Function) -> Function:
        plain = getattr(function, "py_func", function)
        name = target if isinstance(target, str) else plain.__name__
        arity = len(inspect.signature(plain).parameters)
        if arity not in _TEMPLATES:
            raise PluginError(f"{where_defined(plain)}: a primitive takes 1 to 4 arguments")
        declared = Primitive(name, arity, plain, then, identity)
        register(Definition("primitive", name, plain, {"primitive": declared}))
        return function

    return decorate(target) if callable(target) else decorate


def named_primitive(name: str) -> Primitive:
    """The registered primitive with this name."""
    return lookup(name, "primitive").traits["primitive"]


# A routine fills the row `rows[0]` of `values` from the rows after it. It returns 1, since a C
# function that raises returns 0. The 1 is a whole word: Numba's wrapper would read half a word back
# as a whole one, which makes the CPU wait for every store before it.


def _unary(compute: Function) -> Function:
    def routine(values: Any, rows: Any, stride: int, count: int) -> int:
        use_widest_vectors()
        out, a = rows[0] * stride, rows[1] * stride
        for case in range(count):
            values[out + case] = compute(values[a + case])
        return 1

    return routine


def _binary(compute: Function) -> Function:
    def routine(values: Any, rows: Any, stride: int, count: int) -> int:
        use_widest_vectors()
        out, a, b = rows[0] * stride, rows[1] * stride, rows[2] * stride
        for case in range(count):
            values[out + case] = compute(values[a + case], values[b + case])
        return 1

    return routine


def _ternary(compute: Function) -> Function:
    def routine(values: Any, rows: Any, stride: int, count: int) -> int:
        use_widest_vectors()
        out, a, b, c = rows[0] * stride, rows[1] * stride, rows[2] * stride, rows[3] * stride
        for case in range(count):
            values[out + case] = compute(values[a + case], values[b + case], values[c + case])
        return 1

    return routine


def _quaternary(compute: Function) -> Function:
    def routine(values: Any, rows: Any, stride: int, count: int) -> int:
        use_widest_vectors()
        a, b, c, d = rows[1] * stride, rows[2] * stride, rows[3] * stride, rows[4] * stride
        for case in range(count):
            arguments = values[a + case], values[b + case], values[c + case], values[d + case]
            values[rows[0] * stride + case] = compute(*arguments)
        return 1

    return routine


_TEMPLATES = {1: _unary, 2: _binary, 3: _ternary, 4: _quaternary}


@dataclass
class _PlainRoutine:
    """Lets kernels call a primitive that Numba cannot compile."""

    declared: Primitive
    dtype: np.dtype[Any]
    #: What each argument is given as.
    number: type
    failures: list[BaseException] = field(default_factory=list)

    def __post_init__(self) -> None:
        pointers = (
            ctypes.POINTER(np.ctypeslib.as_ctypes_type(self.dtype)),
            ctypes.POINTER(ctypes.c_int32),
        )
        prototype = ctypes.CFUNCTYPE(ctypes.c_int32, *pointers, ctypes.c_ssize_t, ctypes.c_ssize_t)
        self._loop = _TEMPLATES[self.declared.arity](self._compute)
        self._callback = prototype(self._run)
        self.address = ctypes.cast(self._callback, ctypes.c_void_p).value

    def _compute(self, *arguments: Any) -> Any:
        assert self.declared.compute
        return self.declared.compute(*map(self.number, arguments))

    def _run(self, *arguments: Any) -> int:
        try:
            with np.errstate(all="ignore"):
                return self._loop(*arguments)
        except BaseException as failure:
            self.failures.append(failure)
            return 0


_plain_routines: dict[tuple[Primitive, np.dtype[Any]], _PlainRoutine] = {}


def _routine(declared: Primitive, dtype: np.dtype[Any]) -> Any:
    if declared.compute is None or declared.arity not in _TEMPLATES:
        raise PluginError(f"the function {declared.name} needs `compute`, and 1 to 4 arguments")
    known = _plain_routines.get((declared, dtype))
    routine = known or _new_routine(as_it_stands(declared.compute), declared, dtype)
    if isinstance(routine, _PlainRoutine):
        _plain_routines[declared, dtype] = routine
    return routine


@functools.cache
def _new_routine(compute: Function, declared: Primitive, dtype: np.dtype[Any]) -> Any:
    pointers = (types.CPointer(from_dtype(dtype)), types.CPointer(types.int32))
    signature = types.intp(*pointers, types.intp, types.intp)
    # Only Python's own floats raise what a `try` around a division or a logarithm waits for.
    if dtype.kind == "f" and catches_errors(compute):
        warn_of_slowness(compute)
        return _PlainRoutine(declared, dtype, float)
    try:
        return native_routine(_TEMPLATES[declared.arity], compute, signature)
    except Exception as error:
        if is_builtin(compute):
            raise
        warn_of_slowness(compute, error)
    return _PlainRoutine(declared, dtype, dtype.type)


@functools.cache
def _numpy_loop(ufunc: Any, dtype: np.dtype[Any]) -> tuple[object, tuple[int, ...]]:
    """The addresses of a ufunc's inner loop, and the capsule that keeps them valid."""
    if address := faster_loop(ufunc, dtype):
        return None, (address, 0, 0)
    _, capsule = ufunc._resolve_dtypes_and_context((dtype, dtype))
    ufunc._get_strided_loop(capsule)
    open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    # The name carries the layout's version, so a NumPy that changes it fails here, loudly.
    address = open_capsule(capsule, b"numpy_1.24_ufunc_call_info")
    return capsule, tuple((ctypes.c_ssize_t * 3).from_address(address))


def routine_table(language: Language, dtype: np.dtype[Any]) -> Integers:
    """For each function's code, the addresses that compute it as it now stands."""
    users = (_routine(declared, dtype).address for declared in _users_primitives(language))
    return _routine_table(language, dtype, *users)


@functools.lru_cache(maxsize=8)
def _users_primitives(language: Language) -> list[Primitive]:
    functions = (language.primitives[code] for code in language.functions.values())
    return [found for found in functions if found.compute and not is_builtin(found.compute)]


@functools.lru_cache(maxsize=8)
def _routine_table(language: Language, dtype: np.dtype[Any], *_users_addresses: int) -> Integers:
    table = np.zeros((len(language.arities), 4), np.int64)
    for code in language.functions.values():
        declared = language.primitives[code]
        table[code, ROUTINE] = _routine(declared, dtype).address
        if declared.then is not None:
            table[code, NUMPY_LOOP:] = _numpy_loop(declared.then, dtype)[1]
    return table


def failure_of(declared: Primitive, dtype: np.dtype[Any]) -> BaseException:
    """Why this primitive's routine gave up."""
    assert declared.compute
    routine = _routine(declared, dtype)
    if isinstance(routine, _PlainRoutine):
        failure = routine.failures.pop()
        if not isinstance(failure, Exception):
            return failure
        where = where_raised(declared.compute, failure) or where_defined(declared.compute)
        return PluginError(f"{where}: {declared.name} raised {type(failure).__name__}: {failure}")
    return PluginError(f"{where_defined(declared.compute)}: {declared.name} raised an exception")


def _tally_template(tally: Function) -> Function:
    def routine(output: Any, targets: Any, stride: int, count: int, record: Any, spare: Any) -> int:
        tally(output, targets, stride, count, record, spare)
        return 1

    return routine


@functools.cache
def tally_address(tally: Callable[..., None], dtype: np.dtype[Any]) -> int:
    """The address of a compiled tally: see `VectorProblem.measure`."""
    values, floats = types.CPointer(from_dtype(dtype)), types.CPointer(types.float64)
    signature = types.intp(values, values, types.intp, types.intp, floats, floats)
    return native_routine(_tally_template, tally, signature).address
