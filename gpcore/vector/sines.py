"""glibc's float64 sine and cosine, bit for bit, at a fraction of the cost.

NumPy leaves these two to the C library, one value at a time, and they take most of a regression.
Here they are estimated to a fortieth of the last bit, in arithmetic that the CPU vectorises. glibc
errs by at most 0.55 of the last bit, so where the estimate is not close to a tie in rounding,
glibc must round the same way. The one case in seven that is close is left to glibc itself.

A name that ends in `_tail` holds what rounding left out of its namesake.
"""

import math
import platform
from fractions import Fraction
from typing import Any

import llvmlite.binding
import numpy as np
from numba import types

from gpcore.compiling.intrinsics import (
    float_bits,
    float_from_bits,
    fma,
    on_stack,
    use_widest_vectors,
)
from gpcore.compiling.kernels import Function, kernel, native_routine

_LARGEST_ANGLE, _SMALLEST_RESULT = 1e8, 1e-7
#: In units of the last bit: 0.5, less glibc's 0.05, less our own error.
_SAFE_ROUNDING = 0.425
_CHUNK = 512
_EXPONENT = 0x7FF << 52
# Adding this rounds a float to an integer, which can then be read from its low bits.
_ROUNDER = 1.5 * 2.0**52


def _parts(number: Fraction, count: int) -> tuple[float, ...]:
    """Floats that add up to the number."""
    return (float(number), *_parts(number - Fraction(float(number)), count - 1)) if count else ()


_QUARTER_TURN = _parts(
    Fraction("3.14159265358979323846264338327950288419716939937510582097") / 2, 3
)
_MINUS_A_SIXTH = _parts(Fraction(-1, 6), 2)
# The further terms of sin(x) / x and of cos(x), in powers of x squared, the highest first.
_SINE_TERMS = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(9, 1, -1))
_COSINE_TERMS = tuple((-1) ** n / math.factorial(2 * n) for n in range(9, 1, -1))


@kernel(inline=True)
def _estimate(angle: float, quarters_ahead: int) -> float:
    """The rounded sine of the angle plus some quarter turns, or NaN where rounding is in doubt."""
    rounded = fma(angle, 1 / _QUARTER_TURN[0], _ROUNDER)
    quarters, quadrant = rounded - _ROUNDER, float_bits(rounded) + quarters_ahead
    rough = fma(-quarters, _QUARTER_TURN[0], angle)
    x = fma(-quarters, _QUARTER_TURN[1], rough)
    x_tail = fma(-quarters, _QUARTER_TURN[2], fma(-quarters, _QUARTER_TURN[1], rough - x))
    square = x * x
    square_tail = fma(x + x, x_tail, fma(x, x, -square))

    # Horner's rule, keeping the rounding errors of its last steps.
    cosine, series = quadrant & 1, 0.0
    for term in range(len(_SINE_TERMS)):
        series = fma(series, square, _COSINE_TERMS[term] if cosine else _SINE_TERMS[term])
    lead, lead_tail = (-0.5, 0.0) if cosine else _MINUS_A_SIXTH
    inner = fma(series, square, lead)
    inner_tail = fma(series, square, lead - inner) + fma(series, square_tail, lead_tail)
    outer = fma(inner, square, 1.0)
    outer_tail = fma(inner, square_tail, fma(inner_tail, square, fma(inner, square, 1.0 - outer)))
    factor, factor_tail = (1.0, 0.0) if cosine else (x, x_tail)
    tail = fma(factor, outer_tail, factor_tail * outer)
    result = fma(factor, outer, tail)

    # At a power of two the last bit is taken to be the smaller one below it.
    last_bit = float_from_bits((float_bits(result) - 1) & _EXPONENT) * 2.0**-52
    sure = abs(fma(factor, outer, -result) + tail) < _SAFE_ROUNDING * last_bit
    sure &= (abs(angle) < _LARGEST_ANGLE) & (abs(result) > _SMALLEST_RESULT)
    return (-result if quadrant & 2 else result) if sure else np.nan


@kernel
def _replace_angles(values: Any, count: int, cosine: Any) -> None:
    use_widest_vectors()
    angles, doubtful = on_stack(np.float64, _CHUNK), on_stack(np.int32, _CHUNK)
    for start in range(0, count, _CHUNK):
        length, doubts = min(_CHUNK, count - start), 0
        for case in range(length):
            angles[case] = values[start + case]
            values[start + case] = _estimate(angles[case], cosine)
        # The doubtful cases are listed first, since no CPU could predict a branch on them.
        for case in range(length):
            doubtful[doubts] = case
            doubts += math.isnan(values[start + case])
        for doubt in range(doubts):
            angle = angles[doubtful[doubt]]
            values[start + doubtful[doubt]] = math.cos(angle) if cosine else math.sin(angle)


def _sines(values: Any, count: int) -> None:
    _replace_angles(values, count, np.bool_(False))


def _cosines(values: Any, count: int) -> None:
    _replace_angles(values, count, np.bool_(True))


def _inner_loop(replace: Function) -> Function:
    def loop(context: Any, arrays: Any, length: Any, strides: int, data: int) -> int:
        replace(arrays[0], length[0])
        return 0

    return loop


def faster_loop(ufunc: np.ufunc, dtype: np.dtype[Any]) -> int | None:
    """The address of a stand-in for the ufunc's inner loop, in place, if we have one here."""
    replace = {np.sin: _sines, np.cos: _cosines}.get(ufunc)  # type: ignore[call-overload]
    if not replace or dtype != np.float64 or not _suits_this_machine():
        return None
    floats = types.CPointer(types.float64)
    signature = types.intp(
        floats, types.CPointer(floats), types.CPointer(types.intp), types.intp, types.intp
    )
    return native_routine(_inner_loop, replace, signature).address


def _suits_this_machine() -> bool:
    library, version = platform.libc_ver()
    bounded_error = library == "glibc" and tuple(map(int, version.split(".")[:2])) >= (2, 28)
    return bounded_error and llvmlite.binding.get_host_cpu_features().get("fma", False)
