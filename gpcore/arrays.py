"""Names for the array types that kernels exchange."""

import functools
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Array = NDArray[Any]

ArrayT = TypeVar("ArrayT", bound=Array)


def frozen(array: ArrayT) -> ArrayT:
    """Make the array read-only, so that no operator can damage what others share."""
    array.setflags(write=False)
    return array


def offsets_of(lengths: Integers) -> Integers:
    """Where each of several runs starts when they are laid end to end, and where the last ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def batches_of(sizes: Integers, nodes: int) -> list[Integers]:
    """The indices of programs of these sizes, in order, in batches of about this many nodes."""
    ends = np.flatnonzero(np.diff(np.cumsum(sizes) // nodes)) + 1
    return np.split(np.arange(len(sizes)), ends) if len(sizes) else []


def shared_zeros(count: int) -> Floats:
    """Read-only zeros that cost no memory traffic."""
    return _zeros(1 << count.bit_length())[:count]


@functools.cache
def _zeros(count: int) -> Floats:
    return frozen(np.zeros(count))
