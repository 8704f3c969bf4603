"""Has the CPU load what the next splices will read, in a population too large for its cache.

A splice that walks down to its cut waits for memory at every level. Here the walks of many children
take turns, a level at a time, so that their waits overlap. No result depends on it.
"""

import numpy as np

from gpcore.arrays import Integers
from gpcore.compiling.intrinsics import prefetch
from gpcore.compiling.kernels import kernel
from gpcore.recipes import POSITION, Recipes
from gpcore.subtrees import CACHED_ROWS, FIRST_CHILD, Subtrees, copy_row, fetch_for_intern
from gpcore.trees import Forest, fetch_range

# A *walk* is at a node with an id, which lies in a column of the row above. The last column is a
# list of its own: the walks that have yet to reach their targets.
_NODE, _TARGET, _ID, _COLUMN, _ABOVE, _UNFINISHED = range(6)
_WALKS = 32


def room_for_walks(table: Subtrees) -> Integers:
    """A row for each child that is scouted at once; none where scouting would cost more."""
    return np.empty((_WALKS if table.used[0] > CACHED_ROWS else 0, _UNFINISHED + 1), np.int64)


@kernel
def scout(
    table: Subtrees, forest: Forest, roots: Integers, recipes: Recipes, first: int, walks: Integers
) -> None:
    """Walk to the first cut of each child from `first` on."""
    count, unfinished = min(len(walks), len(recipes.donors) - first), 0
    for walk in range(count):
        _begin(table, forest, roots, recipes, first + walk, walks, walk)
        walks[unfinished, _UNFINISHED] = walk
        unfinished += walks[walk, _NODE] != walks[walk, _TARGET]
    while unfinished:
        turns, unfinished = unfinished, 0
        for turn in range(turns):
            walk = walks[unfinished, _UNFINISHED] = walks[turn, _UNFINISHED]
            _step(table.rows, forest.sizes, walks, walk)
            unfinished += walks[walk, _NODE] != walks[walk, _TARGET]
    for walk in range(count):
        # As a rule, a child receives the subtree that its neighbour gives up.
        copy_row(table.rows, table.used[0], walks[walk, _ABOVE])
        table.rows[table.used[0], walks[walk, _COLUMN]] = walks[min(walk ^ 1, count - 1), _ID]
        fetch_for_intern(table)


@kernel(inline=True)
def _begin(
    table: Subtrees,
    forest: Forest,
    roots: Integers,
    recipes: Recipes,
    child: int,
    walks: Integers,
    walk: int,
) -> None:
    later = recipes.parents[min(child + len(walks), len(recipes.parents) - 1)]
    prefetch(forest.offsets, later)
    prefetch(roots, later)
    parent, cut = recipes.parents[child], recipes.starts[child]
    position = recipes.cuts[cut, POSITION] if cut < recipes.starts[child + 1] else 0
    start = forest.offsets[parent]
    walks[walk, _NODE], walks[walk, _TARGET] = start, start + position
    walks[walk, _ID], walks[walk, _COLUMN], walks[walk, _ABOVE] = roots[parent], FIRST_CHILD, 0
    prefetch(table.rows, roots[parent] * table.rows.shape[1])
    fetch_range(forest, start, forest.offsets[parent + 1])


@kernel(inline=True)
def _step(rows: Integers, sizes: Integers, walks: Integers, walk: int) -> None:
    """Go down one level. A branch that the CPU mispredicted would undo the other walks' loads."""
    node, column, above, width = (
        walks[walk, _NODE] + 1,
        FIRST_CHILD,
        walks[walk, _ID],
        rows.shape[1],
    )
    for _ in range(FIRST_CHILD + 1, width):
        passed = node + sizes[node] <= walks[walk, _TARGET]
        node, column = node + passed * sizes[node], column + passed
    for child in range(FIRST_CHILD, width):
        prefetch(rows, rows[above, child] * width)
        prefetch(rows, rows[above, child] * width + width - 1)
    walks[walk, _NODE], walks[walk, _ID] = node, rows[above, column]
    walks[walk, _COLUMN], walks[walk, _ABOVE] = column, above
