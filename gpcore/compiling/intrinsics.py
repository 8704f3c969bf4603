"""The few machine operations that kernels need and Numba has no words for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable


@intrinsic
def copy_range(typing: Any, target: Any, at: Any, source: Any, start: Any, count: Any) -> Any:
    """`target[at : at + count] = source[start : start + count]`, unchecked, by memmove."""
    if target.dtype != source.dtype or {target.layout, source.layout} != {"C"}:
        return None

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        to = builder.gep(context.make_array(target)(context, builder, values[0]).data, [values[1]])
        of = builder.gep(context.make_array(source)(context, builder, values[2]).data, [values[3]])
        item_bytes = context.get_abi_sizeof(context.get_data_type(target.dtype))
        cgutils.raw_memmove(builder, to, of, values[4], item_bytes)

    return types.void(target, types.intp, source, types.intp, types.intp), build


@intrinsic
def call_address(typing: Any, address: Any, arguments: Any) -> Any:
    """Call the C function at `address`, which takes words. Gives its result's low 32 bits."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = [
            context.cast(builder, value, kind, types.intp)
            for value, kind in zip(cgutils.unpack_tuple(builder, values[1]), arguments)
        ]
        prototype = ir.FunctionType(ir.IntType(32), [value.type for value in given])
        return builder.call(builder.inttoptr(values[0], prototype.as_pointer()), given)

    return types.int32(types.intp, arguments), build


@intrinsic
def count_ones(typing: Any, word: Any) -> Any:
    """How many bits of a 64-bit word are set."""
    return types.int64(types.uint64), lambda context, builder, _, values: builder.ctpop(values[0])


@intrinsic
def float_bits(typing: Any, number: Any) -> Any:
    """A float64's bits as an integer, which tells 0.0 from -0.0 and makes NaN equal itself."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], ir.IntType(64))

    return types.int64(types.float64), build


@intrinsic
def float_from_bits(typing: Any, bits: Any) -> Any:
    """The inverse of `float_bits`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], ir.DoubleType())

    return types.float64(types.int64), build


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` with a single rounding."""
    signature = types.float64(types.float64, types.float64, types.float64)
    return signature, lambda context, builder, _, values: builder.fma(*values)


@intrinsic(prefer_literal=True)
def on_stack(typing: Any, kind: Any, count: Any) -> Any:
    """A pointer to room on the stack for a constant count of numbers of a NumPy type."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(kind.dtype), count.literal_value)

    return types.CPointer(kind.dtype)(kind, count), build


def use_widest_vectors() -> None:
    """Let the calling kernel use 512-bit vectors where the CPU has them; LLVM stops at 256."""


@type_callable(use_widest_vectors)
def _type_of_use_widest_vectors(context: Any) -> Any:
    return lambda: types.void


@lower_builtin(use_widest_vectors)
def _use_widest_vectors(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    # llvmlite's own `add` knows only attributes that have no value.
    set.add(builder.function.attributes, '"prefer-vector-width"="512"')
    return context.get_dummy_value()
