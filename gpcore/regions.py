"""Where two trees correspond."""

import numpy as np

from gpcore.arrays import Integers
from gpcore.compiling.intrinsics import equal_of_next_16
from gpcore.compiling.kernels import kernel
from gpcore.randomness import Random, below
from gpcore.trees import Tree, size

# The columns of a *stretch*: a run of positions in each tree that correspond one to one.
HERE, THERE, LENGTH = range(3)


@kernel(inline=True)
def equal_codes(first: Tree, here: int, second: Tree, there: int, most: int) -> int:
    """How many nodes from these positions on, up to `most`, have equal codes.

    Parents are close kin, so such runs are long.
    """
    count, room = 0, min(size(first) - here, size(second) - there)
    while count + 16 <= room and count < most:
        equal = equal_of_next_16(first.codes, here + count, second.codes, there + count)
        if equal < 16:
            return min(count + equal, most)
        count += 16
    while count < most and first.codes[here + count] == second.codes[there + count]:
        count += 1
    return min(count, most)


@kernel(inline=True)
def alike_nodes(first: Tree, here: int, second: Tree, there: int, most: int) -> int:
    """Like `equal_codes`, for nodes of equal arity."""
    count = 0
    while True:
        count += equal_codes(first, here + count, second, there + count, most - count)
        if count == most:
            return count
        if first.arities[first.codes[here + count]] != first.arities[second.codes[there + count]]:
            return count
        count += 1


@kernel(allocates=True, inline=True)
def room_for_stretches(first: Tree, second: Tree) -> Integers:
    """Two arrays with a row for every stretch that these trees can have, and one more."""
    return np.empty((2, min(size(first), size(second)) + 1, 3), np.int64)


@kernel(inline=True)
def find_shared(first: Tree, second: Tree, stop_at_unequal: bool, room: Integers) -> int:
    """Put the stretches whose coordinates both trees have in `room[0]`. Returns their number."""
    # Below nodes of unequal arity: where each tree goes on, and where the shared branches end.
    stretches, detours = room[0], room[1]
    detours[0, LENGTH] = size(first)
    count = top = here = there = 0
    while top >= 0:
        alike = alike_nodes(first, here, second, there, detours[top, LENGTH] - here)
        stretches[count, HERE], stretches[count, THERE] = here, there
        here, there = here + alike, there + alike
        if here < detours[top, LENGTH]:
            fewer = min(first.arities[first.codes[here]], first.arities[second.codes[there]])
            shared_end = here + 1
            for _ in range(0 if stop_at_unequal else fewer):
                shared_end += first.sizes[shared_end]
            top += 1
            detours[top, HERE] = here + first.sizes[here]
            detours[top, THERE], detours[top, LENGTH] = there + second.sizes[there], shared_end
            here, there = here + 1, there + 1
        stretches[count, LENGTH] = here - stretches[count, HERE]
        count += 1
        while top >= 0 and here == detours[top, LENGTH]:
            here, there = detours[top, HERE], detours[top, THERE]
            top -= 1
    return count


@kernel(inline=True)
def draw_pair(stretches: Integers, count: int, rng: Random) -> tuple[int, int]:
    """A uniformly drawn pair of corresponding positions, from the first `count` stretches."""
    total = 0
    for stretch in range(count):
        total += stretches[stretch, LENGTH]
    stretch, chosen = 0, below(rng, total)
    while chosen >= stretches[stretch, LENGTH]:
        stretch, chosen = stretch + 1, chosen - stretches[stretch, LENGTH]
    return stretches[stretch, HERE] + chosen, stretches[stretch, THERE] + chosen


@kernel(allocates=True)
def shared_positions(first: Tree, second: Tree, equal_arities: bool = False) -> Integers:
    """A row (position in `first`, position in `second`) for each coordinate that both have.

    With `equal_arities` the region stops at nodes of unequal arity, as one-point crossover's does.
    """
    room = room_for_stretches(first, second)
    pairs, count = np.empty((room.shape[1], 2), np.int64), 0
    for stretch in range(find_shared(first, second, bool(equal_arities), room)):
        for step in range(room[0, stretch, LENGTH]):
            pairs[count, 0] = room[0, stretch, HERE] + step
            pairs[count, 1] = room[0, stretch, THERE] + step
            count += 1
    return pairs[:count]
