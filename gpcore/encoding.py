"""The compact binary form of programs, as the store keeps them.

A node is one byte holding its code. Codes from 255 up are the byte 255 and then a little-endian
uint16. A number's code is followed by its little-endian float64.
"""

import numpy as np

from gpcore.arrays import Bytes, Floats, Integers, frozen
from gpcore.compiling.intrinsics import float_bits, float_from_bits
from gpcore.compiling.kernels import kernel
from gpcore.errors import InputError
from gpcore.population import forest_of
from gpcore.primitives import Language
from gpcore.trees import Forest

_ESCAPE = 255


def encode(language: Language, forest: Forest) -> tuple[Bytes, Integers]:
    """The programs' bytes, end to end, and where each program starts."""
    data = np.empty(len(forest.codes), np.uint8)
    if _narrow(forest.codes, language.number, data):
        return data, forest.offsets
    numbers = np.count_nonzero(forest.codes == language.number)
    escapes = np.count_nonzero(forest.codes >= _ESCAPE)
    data = np.empty(len(forest.codes) + 8 * numbers + 2 * escapes, np.uint8)
    starts = np.zeros(len(forest.offsets), np.int64)
    _encode(forest, language.number, data, starts)
    return data, starts


def decode(language: Language, data: Bytes, starts: Integers) -> Forest:
    """The inverse of `encode`. Bytes that spell no program are refused."""
    codes = np.empty(starts[-1] - starts[0], np.int16)
    constants = np.zeros(len(codes) if language.number >= 0 else 0)
    offsets = np.zeros(len(starts), np.int64)
    starts = starts.astype(np.int64)
    whole = _decode(frozen(data.view()), starts, language.number, codes, constants, offsets)
    codes = codes[: offsets[-1]]
    if not whole or codes.max(initial=0) >= language.wildcard:
        raise InputError("these bytes are not programs of this problem")
    return forest_of(language, codes, constants[: offsets[-1]], offsets)


@kernel
def _narrow(codes: Integers, number: int, data: Bytes) -> bool:
    """Write each code as a byte. False if some node needs more than that."""
    needs_more = False
    for node in range(len(codes)):
        data[node] = codes[node]
        needs_more |= (codes[node] == np.int16(number)) | (codes[node] >= _ESCAPE)
    return not needs_more


@kernel
def _encode(forest: Forest, number: int, data: Bytes, starts: Integers) -> None:
    at = 0
    for index in range(len(starts) - 1):
        for node in range(forest.offsets[index], forest.offsets[index + 1]):
            code = forest.codes[node]
            data[at] = min(code, _ESCAPE)
            at += 1
            if code >= _ESCAPE:
                data[at], data[at + 1] = code & 255, code >> 8
                at += 2
            if code == number:
                bits = float_bits(forest.constants[node])
                for byte in range(8):
                    data[at + byte] = (bits >> 8 * byte) & 255
                at += 8
        starts[index + 1] = at


@kernel
def _decode(
    data: Bytes, starts: Integers, number: int, codes: Integers, values: Floats, offsets: Integers
) -> bool:
    node = 0
    for index in range(len(starts) - 1):
        at, end = starts[index], starts[index + 1]
        while at < end:
            code = np.int64(data[at])
            at += 1
            if code == _ESCAPE:
                if at + 2 > end:
                    return False
                code = np.int64(data[at]) | np.int64(data[at + 1]) << 8
                at += 2
            if code == number:
                if at + 8 > end:
                    return False
                bits = np.int64(0)
                for byte in range(8):
                    bits |= np.int64(data[at + byte]) << 8 * byte
                values[node] = float_from_bits(bits)
                at += 8
            codes[node] = code
            node += 1
        offsets[index + 1] = node
    return True
