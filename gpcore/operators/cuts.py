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
    for child in range(len(both.parents)):
        pair, side = child // 2, child % 2
        both.donors[child] = both.parents[child ^ 1]
        end = both.starts[child]
        for cut in range(starts[pair], starts[pair + 1]):
            # An insertion sort, since the splice needs each child's cuts in rising order.
            at, end = end, end + 1
            while at > both.starts[child] and both.cuts[at - 1, POSITION] > cuts[cut, side]:
                for column in range(3):
                    both.cuts[at, column] = both.cuts[at - 1, column]
                at -= 1
            both.cuts[at, POSITION] = cuts[cut, side]
            both.cuts[at, DONOR_POSITION] = cuts[cut, 1 - side]
            both.cuts[at, WHOLE] = cuts[cut, WHOLE]
        both.starts[child + 1] = end
