"""Crossovers that swap between corresponding places of the two parents."""

from typing import Annotated

from pydantic import Field

from gpcore.arrays import Integers
from gpcore.compiling.borrowing import borrowed
from gpcore.compiling.kernels import kernel
from gpcore.operators.crossovers import koza_point
from gpcore.operators.declare import crossover
from gpcore.randomness import Random
from gpcore.recipes import DONOR_POSITION, POSITION, WHOLE
from gpcore.regions import (
    HERE,
    LENGTH,
    THERE,
    alike_nodes,
    draw_pair,
    equal_codes,
    find_shared,
    room_for_stretches,
)
from gpcore.trees import Tree, size

# What `uniform` notes before each swap: where the run of equal nodes that ends at it begins, and
# the first difference since the last swap that is not swapped, or else the tree's size.
_EQUAL_FROM, _FIRST_KEPT = 0, 1


@crossover
def scpc(first: Tree, second: Tree, rng: Random) -> tuple[int, int]:
    """Strong context-preserving crossover: two points with the same coordinates."""
    room = room_for_stretches(first, second)
    return draw_pair(room[0], find_shared(first, second, False, room), rng)


@crossover
def wcpc(first: Tree, second: Tree, rng: Random) -> tuple[int, int]:
    """Weak context-preserving crossover: the second point lies within the matching subtree."""
    here, there = scpc(first, second, rng)
    return here, there + rng.integers(second.sizes[there])


@crossover
def fractional(first: Tree, second: Tree, rng: Random) -> tuple[int, int]:
    """Like `scpc`, but branch b of B lies at b/B, so right-hand branches have their turn too."""
    # The list is its own queue: a stretch is cut after its first nodes of unequal arity, and what
    # is left is added.
    stretches = room_for_stretches(first, second)[0]
    stretches[0, HERE], stretches[0, THERE], stretches[0, LENGTH] = 0, 0, size(first)
    visited, count = 0, 1
    while visited < count:
        count = _cut_stretch(first, second, stretches, visited, count, rng)
        visited += 1
    return draw_pair(stretches, count, rng)


@kernel(inline=True)
def _cut_stretch(
    first: Tree, second: Tree, stretches: Integers, index: int, count: int, rng: Random
) -> int:
    here, there = stretches[index, HERE], stretches[index, THERE]
    end = here + stretches[index, LENGTH]
    alike = alike_nodes(first, here, second, there, end - here)
    here, there = here + alike, there + alike
    if here == end:
        return count
    own, other = first.arities[first.codes[here]], first.arities[second.codes[there]]
    stretches[index, LENGTH] = here + 1 - stretches[index, HERE]
    if here + first.sizes[here] < end:
        stretches[count, HERE] = here + first.sizes[here]
        stretches[count, THERE] = there + second.sizes[there]
        stretches[count, LENGTH] = end - stretches[count, HERE]
        count += 1
    # Evenly spaced fractions from a random start: each falls in one branch of either node.
    fewer, more = min(own, other), max(own, other)
    fraction = rng.integers(more) if fewer else 0
    here, there = here + 1, there + 1
    for _ in range(fewer):
        while fraction >= fewer:
            fraction -= fewer
            if own > other:
                here += first.sizes[here]
            else:
                there += second.sizes[there]
        stretches[count, HERE], stretches[count, THERE] = here, there
        stretches[count, LENGTH] = first.sizes[here]
        count, fraction = count + 1, fraction + more - fewer
        here, there = here + first.sizes[here], there + second.sizes[there]
    return count


@crossover
def partial(
    first: Tree, second: Tree, rng: Random, k: Annotated[int, Field(ge=0, le=1_000_000)] = 1
) -> tuple[int, int]:
    """Partial matching: the points agree in their first `k` coordinates, and the rest is free."""
    while True:
        here = koza_point(first, rng)
        there, level = _follow(first, here, second, k)
        if there >= 0:
            return here, koza_point(second, rng, there) if level == k else there


@kernel(inline=True)
def _follow(first: Tree, target: int, second: Tree, most: int) -> tuple[int, int]:
    """Take up to `most` of the target's coordinates in `second`: where to, or -1, and how many."""
    here = there = level = 0
    while here != target and level < most:
        end = there + second.sizes[there]
        here, there, level = here + 1, there + 1, level + 1
        while there < end and here + first.sizes[here] <= target:
            here, there = here + first.sizes[here], there + second.sizes[there]
        if there == end:
            return -1, level
    return there, level


@crossover
def one_point(first: Tree, second: Tree, rng: Random) -> tuple[int, int]:
    """Poli and Langdon's one-point crossover: one point of the common region."""
    room = room_for_stretches(first, second)
    return draw_pair(room[0], find_shared(first, second, True, room), rng)


@crossover
def uniform(
    first: Tree, second: Tree, rng: Random, chance: Annotated[float, Field(ge=0, le=1)] = 0.5
) -> Integers:
    """Poli and Langdon's uniform crossover: each node of the common region may be swapped."""
    room = room_for_stretches(first, second)
    swaps, bounds = borrowed(room)[0], borrowed(room)[1]
    count = _draw_swaps(first, second, chance, rng, swaps, bounds)
    # A lone swap stays where it is, since the store records its positions.
    return room[0, : _widen_swaps(first, swaps, bounds, count) if count > 1 else count]


@kernel(inline=True)
def _draw_swaps(
    first: Tree, second: Tree, chance: float, rng: Random, swaps: Integers, bounds: Integers
) -> int:
    """Draw cuts among the common region's unequal nodes, and return their number.

    `bounds` gets a row for each cut, and one for the end.
    """
    count = here = there = 0
    first_kept = size(first)
    while True:
        bounds[count, _EQUAL_FROM], bounds[count, _FIRST_KEPT] = here, first_kept
        equal = equal_codes(first, here, second, there, size(first) - here)
        for node in range(equal if len(first.constants) else 0):
            if first.constants[here + node] != second.constants[there + node]:
                equal = node
                break
        here, there = here + equal, there + equal
        if here == size(first):
            return count
        own, other = first.arities[first.codes[here]], first.arities[second.codes[there]]
        whole, swapped = (own != other) | (own == 0), rng.random() < chance
        swaps[count, POSITION], swaps[count, DONOR_POSITION] = here, there
        swaps[count, WHOLE] = whole
        count, first_kept = count + swapped, max(min(first_kept, here), swapped * size(first))
        here += 1 + whole * (first.sizes[here] - 1)
        there += 1 + whole * (second.sizes[there] - 1)


@kernel(inline=True)
def _widen_swaps(first: Tree, swaps: Integers, bounds: Integers, count: int) -> int:
    """Leave fewer and higher cuts that give the same children, and return their number.

    A subtree in which every difference is swapped may as well be swapped whole.
    """
    for index in range(count - 1, 0, -1):
        bounds[index, _FIRST_KEPT] = min(bounds[index, _FIRST_KEPT], bounds[index + 1, _FIRST_KEPT])
    cuts = covered = 0
    for index in range(count):
        target, limit = swaps[index, POSITION], bounds[index + 1, _FIRST_KEPT]
        if target < covered:
            continue
        node = max(covered, bounds[index, _EQUAL_FROM])
        while (node < target) & (
            (node + first.sizes[node] <= target) | (node + first.sizes[node] > limit)
        ):
            node += 1 + (node + first.sizes[node] <= target) * (first.sizes[node] - 1)
        whole = swaps[index, WHOLE] | (node + first.sizes[node] <= limit)
        swaps[cuts, DONOR_POSITION] = swaps[index, DONOR_POSITION] - (target - node)
        swaps[cuts, POSITION], swaps[cuts, WHOLE] = node, whole
        cuts, covered = cuts + 1, node + 1 + whole * (first.sizes[node] - 1)
    return cuts
