"""What operators ask of the splice: for each child a parent, a donor and some cuts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpcore.arrays import Integers, offsets_of

# The columns of a cut. With WHOLE the subtree is replaced, without it only the function at its
# root.
POSITION, DONOR_POSITION, WHOLE = 0, 1, 2


class Recipes(NamedTuple):
    """How to make each child: a copy of its parent, with its cuts filled from its donor."""

    #: Those past the last donor are only copied.
    parents: Integers
    #: Indices into the parents and then, past their end, into the grafts.
    donors: Integers
    #: Child `i` has the cuts `starts[i] : starts[i + 1]`, in rising order and not overlapping.
    starts: Integers
    cuts: Integers


def single_cuts(
    parents: Integers, positions: Integers, donors: Integers, donor_positions: Integers | int
) -> Recipes:
    """Recipes that each replace one subtree."""
    cuts = np.empty((len(parents), 3), np.int64)
    cuts[:, POSITION], cuts[:, DONOR_POSITION], cuts[:, WHOLE] = positions, donor_positions, 1
    parents, donors = parents.astype(np.int64, copy=False), donors.astype(np.int64, copy=False)
    return Recipes(parents, donors, np.arange(len(parents) + 1), cuts)


def joined(parents: Integers, parts: Sequence[Recipes]) -> Recipes:
    """The parts, whose parents begin `parents`, and then copies of the others."""
    if len(parts) == 1:
        return Recipes(parents, *parts[0][1:])
    nothing = np.empty(0, np.int64)
    return Recipes(
        parents,
        np.concatenate([nothing, *(part.donors for part in parts)]),
        offsets_of(np.concatenate([nothing, *(np.diff(part.starts) for part in parts)])),
        np.concatenate([nothing.reshape(0, 3), *(part.cuts for part in parts)]),
    )
