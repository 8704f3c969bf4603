"""Quartiles of values that may be infinite, beside which NumPy's own turn to NaN."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from gpcore.arrays import Floats, Integers


def quartiles(values: ArrayLike) -> Floats:
    """The three quartiles down the first axis, leaving out NaN; NaN where nothing is left."""
    ordered = np.sort(np.asarray(values, np.float64), axis=0)
    if not len(ordered):
        return np.full((3, *ordered.shape[1:]), np.nan)
    counts = np.count_nonzero(~np.isnan(ordered), axis=0)
    return quartiles_by_rank(lambda ranks: np.take_along_axis(ordered, ranks, axis=0), counts)


def quartiles_by_rank(ranked: Callable[[Integers], Floats], counts: Integers) -> Floats:
    """Of samples of these sizes. `ranked` gives their values by rank, and NaN for an empty one."""
    places = np.multiply.outer([0.25, 0.5, 0.75], np.maximum(counts - 1, 0))
    below, above = (ranked(rounded(places).astype(np.int64)) for rounded in (np.floor, np.ceil))
    with np.errstate(invalid="ignore"):
        return np.where(np.isinf(below), below + above, below + (above - below) * (places % 1))
