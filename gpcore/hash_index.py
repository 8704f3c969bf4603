"""An open-addressing index from digests to ids, which keeps as small as its content allows.

Every use of it is likely to miss the CPU's cache, and the more so the larger it is. So it has room
for the worst case but uses a part: with `n` slots, those from `n` to `2 * n`. A slot holds a 31-bit
digest above an id, or 0 if it is free. The array's first two items are `n` and the count of ids.
"""

import numpy as np

from gpcore.arrays import Integers
from gpcore.compiling.kernels import kernel

_SLOTS, _COUNT = 0, 1
_ID_BITS = (1 << 32) - 1


def new_index(most: int, expected: int) -> Integers:
    """An empty index with room for `most` ids."""
    largest = 2 << (most * 5 // 8 + 1).bit_length()
    slots = min(largest, 512 << (expected >> 8).bit_length())
    index = np.empty(2 * largest, np.int64)
    index[_SLOTS], index[_COUNT], index[slots : 2 * slots] = slots, 0, 0
    return index


@kernel(inline=True)
def first_slot(index: Integers, digest: int) -> int:
    """Where the search for a digest begins."""
    return index[_SLOTS] + (digest & index[_SLOTS] - 1)


@kernel(inline=True)
def next_slot(index: Integers, slot: int) -> int:
    return first_slot(index, slot + 1)


@kernel(inline=True)
def id_with(index: Integers, slot: int, digest: int) -> int:
    """The slot's id if it has this digest, else 0."""
    return index[slot] & _ID_BITS if index[slot] >> 32 == digest else 0


@kernel(inline=True)
def fill(index: Integers, slot: int, digest: int, new_id: int) -> None:
    """Put an id in the free slot at which the search for its digest ended."""
    index[slot] = (digest << 32) + new_id
    index[_COUNT] += 1
    if 2 * index[_COUNT] > index[_SLOTS] and 4 * index[_SLOTS] <= len(index):
        _double(index)


@kernel
def _double(index: Integers) -> None:
    old = index[_SLOTS]
    index[_SLOTS] = 2 * old
    for slot in range(2 * old, 4 * old):
        index[slot] = 0
    for source in range(old, 2 * old):
        slot = first_slot(index, index[source] >> 32)
        while index[source] and index[slot]:
            slot = next_slot(index, slot)
        index[slot] |= index[source]
