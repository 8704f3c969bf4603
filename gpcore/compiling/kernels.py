"""The one place that holds the compile options."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, overload

import numba
from numba.core.ccallback import CFunc
from numba.core.compiler import Compiler
from numba.core.sigutils import normalize_signature
from numba.extending import register_jitable

from gpcore.compiling.cache import enable_cache, is_builtin, source_digest
from gpcore.compiling.freezing import with_helpers
from gpcore.compiling.indexing import ForwardIndexCompiler

Function = Callable[..., Any]
FunctionT = TypeVar("FunctionT", bound=Function)

# Fast-math stays off: a run must give the same bits every time.
_OPTIONS = {"fastmath": False, "error_model": "numpy"}


@overload
def kernel(function: FunctionT, /) -> FunctionT: ...
@overload
def kernel(
    *, allocates: bool = ..., inline: bool = ..., checked: bool = ...
) -> Callable[[FunctionT], FunctionT]: ...
def kernel(
    function: Function | None = None,
    *,
    allocates: bool = False,
    inline: bool = False,
    checked: bool = False,
) -> Any:
    """Compile a function on first use.

    Unless it `allocates`, a kernel counts no references, which makes passing arrays free; it must
    then neither make nor return an array, nor compute a negative index. `checked` allows such
    indices and adds bounds checks, for what users call.
    """
    if function is None:
        return functools.partial(kernel, allocates=allocates, inline=inline, checked=checked)
    compiled = numba.njit(
        function,
        _nrt=allocates,
        forceinline=inline,
        boundscheck=checked,
        no_cfunc_wrapper=True,
        pipeline_class=Compiler if allocates or checked else ForwardIndexCompiler,
        **_OPTIONS,
    )
    if is_builtin(function) and not getattr(function, "calls_user_code", False):
        enable_cache(compiled)
    return compiled


_callable_from_kernels: set[Function] = set()


def _make_callable(function: Function, allocates: bool) -> None:
    """Let kernels call a plain function."""
    _callable_from_kernels.add(function)
    ours = is_builtin(function)
    counts_references = allocates or not ours
    register_jitable(
        _nrt=counts_references,
        boundscheck=not ours,
        forceinline=True,
        pipeline_class=Compiler if counts_references else ForwardIndexCompiler,
        **_OPTIONS,
    )(function)


def _instance(template: Function, part: Function, tag: str, allocates: bool) -> Any:
    for function in with_helpers(part):
        if function not in _callable_from_kernels:
            _make_callable(function, allocates)
    instance = template(part)
    if is_builtin(part):
        # The cache files instances by name, so each needs its own, tied to the part's source.
        instance.__qualname__ += f".{part.__name__}{tag}_{source_digest(part.__module__)}"
    else:
        instance.calls_user_code = True
    return instance


@functools.cache
def specialise(template: Function, part: Function, allocates: bool = True) -> Function:
    """Compile the function that `template(part)` returns, with `part` built into it."""
    return kernel(allocates=allocates)(_instance(template, part, "", allocates))


@functools.cache
def native_routine(template: Function, part: Function, signature: Any) -> Any:
    """Like `specialise`, but as a C function, which kernels call by its `address`."""
    instance = _instance(template, part, f"_{signature.args[0].dtype}", allocates=False)
    options = {"_nrt": not is_builtin(part), **_OPTIONS}
    routine = CFunc(instance, normalize_signature(signature), {}, options, Compiler)
    if is_builtin(part):
        enable_cache(routine)
    routine.compile()
    return routine
