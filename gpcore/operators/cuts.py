"""Turns the cuts that an operator chose into recipes, and finds those that cannot be spliced."""

import numpy as np

from gpcore.arrays import Integers
from gpcore.compiling.kernels import kernel
from gpcore.recipes import DONOR_POSITION, POSITION, WHOLE, Recipes
from gpcore.trees import Forest

FAULTS = (
    "chose position {position} in a tree of {size} nodes",
    "chose subtrees that overlap, at position {position}",
    "would swap the lone node at position {position} with one that is not a function of its arity",
)


@kernel
def find_fault(forest: Forest, recipes: Recipes, disjoint: bool) -> tuple[int, int, int]:
    """The first impossible cut, as (index into FAULTS, position, tree size), or -1."""
    offsets = forest.offsets
    for child, parent in enumerate(recipes.parents):
        donor, free_from = recipes.donors[child], 0
        for cut in range(recipes.starts[child], recipes.starts[child + 1]):
            position, donor_position = (
                recipes.cuts[cut, POSITION],
                recipes.cuts[cut, DONOR_POSITION],
            )
            if not 0 <= position < offsets[parent + 1] - offsets[parent]:
                return 0, position, offsets[parent + 1] - offsets[parent]
            if (
                donor < len(offsets) - 1
                and not 0 <= donor_position < offsets[donor + 1] - offsets[donor]
            ):
                return 0, donor_position, offsets[donor + 1] - offsets[donor]
            if disjoint and position < free_from:
                return 1, position, 0
            node = offsets[parent] + position
            if recipes.cuts[cut, WHOLE]:
                free_from = position + forest.sizes[node]
            else:
                free_from = position + 1
                arity = forest.arities[forest.codes[node]]
                if not 0 < arity == forest.arities[forest.codes[offsets[donor] + donor_position]]:
                    return 2, position, 0
    return -1, 0, 0


def both_children(mates: Integers, starts: Integers, cuts: Integers) -> Recipes:
    """Two children for each two mates, side by side: each receives the other's subtrees."""
    both = Recipes(
        mates,
        np.empty(len(mates), np.int64),
        np.empty(len(mates) + 1, np.int64),
        np.empty((2 * len(cuts), 3), np.int64),
    )
    _mirror(starts, cuts, both)
    return both


@kernel
def _mirror(starts: Integers, cuts: Integers, both: Recipes) -> None:
    both.starts[0] = 0
    for pair in range(len(starts) - 1):
        child, start, end = 2 * pair, starts[pair], starts[pair + 1]
        both.donors[child], both.donors[child + 1] = both.parents[child + 1], both.parents[child]
        both.starts[child + 1], both.starts[child + 2] = start + end, 2 * end
        for cut in range(start, end):
            here, there, whole = cuts[cut, POSITION], cuts[cut, DONOR_POSITION], cuts[cut, WHOLE]
            _insert(both.cuts, 2 * start, start + cut, here, there, whole)
            _insert(both.cuts, start + end, end + cut, there, here, whole)


@kernel(inline=True)
def _insert(cuts: Integers, first: int, at: int, position: int, given: int, whole: int) -> None:
    """Add a cut to those in `first : at`, which the splice needs in rising order."""
    while at > first and cuts[at - 1, POSITION] > position:
        for column in range(3):
            cuts[at, column] = cuts[at - 1, column]
        at -= 1
    cuts[at, POSITION], cuts[at, DONOR_POSITION], cuts[at, WHOLE] = position, given, whole
