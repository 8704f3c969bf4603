"""Memory for short-lived arrays. Allocating one takes longer than growing a small tree does.

An arena's first item is how many of its items are taken.
"""

from typing import Any

import numpy as np
from numba.extending import overload, register_jitable

from gpcore.arrays import Integers
from gpcore.compiling.kernels import kernel


def new_arena(words: int) -> Integers:
    """An arena that is shut until it is reclaimed."""
    arena = np.empty(1 + words, np.int64)
    shut(arena)
    return arena


@register_jitable
def shut(arena: Integers) -> None:
    """Give out nothing more."""
    arena[0] = len(arena)


@kernel(allocates=True, inline=True)
def take(arena: Integers, words: int) -> Integers:
    """A part of the arena, or a new array if that has no room."""
    start = arena[0]
    if start + words > len(arena):
        return np.empty(words, np.int64)
    arena[0] += words
    return arena[start : start + words]


def reclaim(arena: Integers) -> None:
    """In a kernel, free all that was taken. Plain Python may keep an array, so it gets none."""
    shut(arena)


@overload(reclaim)
def _reclaim_in_kernels(arena: Any) -> Any:
    def free_all(arena: Any) -> None:
        arena[0] = 1

    return free_all
