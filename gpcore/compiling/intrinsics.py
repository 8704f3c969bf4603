"""The few machine operations that kernels need and Numba has no words for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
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
def equal_of_next_16(typing: Any, first: Any, here: Any, second: Any, there: Any) -> Any:
    """How many of `first[here : here + 16]` equal their peers in `second` before one does not."""
    if first.dtype != second.dtype or {first.layout, second.layout} != {"C"}:
        return None

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(ir.IntType(first.dtype.bitwidth), 16)

        def load(kind: Any, array: Any, at: Any) -> Any:
            start = builder.gep(context.make_array(kind)(context, builder, array).data, [at])
            return builder.load(builder.bitcast(start, vector.as_pointer()), align=1)

        unequal = builder.icmp_signed("!=", load(first, *values[:2]), load(second, *values[2:]))
        equal = builder.cttz(builder.bitcast(unequal, ir.IntType(16)), cgutils.false_bit)
        return builder.zext(equal, ir.IntType(64))

    return types.int64(first, types.intp, second, types.intp), build


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Hint that a flat index of the array will soon be read. It may lie past the end."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        item = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        for_reading, every_cache, of_data = map(cgutils.int32_t, (0, 3, 1))
        arguments = [builder.bitcast(item, cgutils.voidptr_t), for_reading, every_cache, of_data]
        prototype = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        hint = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        builder.call(hint, arguments)

    return types.void(array, types.intp), build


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


@intrinsic(prefer_literal=True)
def known_width(typing: Any, array: Any, width: Any) -> Any:
    """The same rows, which must have this constant width. LLVM can then unroll loops over one."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = context.make_array(array)(context, builder, values[0])
        rows.shape = builder.insert_value(rows.shape, cgutils.intp_t(width.literal_value), 1)
        return impl_ret_borrowed(context, builder, array, rows._getvalue())

    return array(array, width), build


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
