"""Gives a spliced child its id, by adding the ancestors of its cuts to the table of subtrees."""

from typing import NamedTuple

from gpcore.arrays import Integers
from gpcore.compiling.intrinsics import prefetch
from gpcore.compiling.kernels import kernel
from gpcore.recipes import DONOR_POSITION, POSITION, WHOLE
from gpcore.subtrees import CODE, DEPTH, FIRST_CHILD, SIZE, Subtrees, copy_row, intern

# A *path* has a row for each level from a root down. Its columns are a node, its id, the column
# of its parent's row that holds that id, and the node that it becomes among the children.
_NODE, _ID, _COLUMN, _NEW_NODE = range(4)
PATH_COLUMNS = 4
NO_CHILD = 0


class Side(NamedTuple):
    """The parent or the donor of one child."""

    root: int
    #: Where its nodes begin in `codes` and `sizes`.
    start: int
    codes: Integers
    sizes: Integers
    path: Integers


class Copy(NamedTuple):
    """A child whose subtrees have been copied in, and whose other nodes are still its parent's."""

    start: int
    codes: Integers
    sizes: Integers


@kernel(inline=True)
def rebuild(
    table: Subtrees, parent: Side, donor: Side, cuts: Integers, max_depth: int, child: Copy
) -> int:
    """Mend the nodes that the cuts change, and return the child's id; NO_CHILD if too deep.

    The table's last rows, one more than a path has, serve as scratch.
    """
    rows, path, shift = table.rows, parent.path, child.start - parent.start
    path[0, _NODE], path[0, _ID], path[0, _NEW_NODE] = parent.start, parent.root, child.start
    donor.path[0, _NODE], donor.path[0, _ID] = donor.start, donor.root
    level = donor_level = entry = 0
    for cut in range(len(cuts)):
        target, given = parent.start + cuts[cut, POSITION], donor.start + cuts[cut, DONOR_POSITION]
        level = _descend(rows, parent, level, target, shift)
        if cuts[cut, WHOLE]:
            donor_level = _descend(rows, donor, _climb(donor, donor_level, given), given, 0)
            column, entry = path[level, _COLUMN], donor.path[donor_level, _ID]
            if level + rows[entry, DEPTH] > max_depth:
                return NO_CHILD
            shift += donor.sizes[given] - parent.sizes[target]
            level -= 1
        else:
            column, entry = CODE, donor.codes[given]
            child.codes[target + shift] = entry
        upcoming = cuts[cut + 1, POSITION] if cut + 1 < len(cuts) else parent.sizes[parent.start]
        # Put the entry in its column of the node above, and so on upwards.
        while level >= 0:
            node = path[level, _NODE]
            is_complete = node + parent.sizes[node] <= parent.start + upcoming
            draft = table.used[0] if is_complete else len(rows) - len(path) - 1 + level
            copy_row(rows, draft, path[level, _ID])
            rows[draft, column] = entry
            if not is_complete:
                path[level, _ID] = draft
                break
            column, entry = path[level, _COLUMN], intern(table, 0.0)
            child.sizes[path[level, _NEW_NODE]] = rows[entry, SIZE]
            level -= 1
    return entry if rows[entry, DEPTH] <= max_depth else NO_CHILD


@kernel(inline=True)
def _climb(side: Side, level: int, target: int) -> int:
    """The lowest level of the path, from this one up, whose subtree holds the target."""
    path = side.path
    while level and not 0 <= target - path[level, _NODE] < side.sizes[path[level, _NODE]]:
        level -= 1
    return level


@kernel(inline=True)
def _descend(rows: Integers, side: Side, level: int, target: int, shift: int) -> int:
    """Extend the path from a level that holds the target. Returns the target's level."""
    path, sizes = side.path, side.sizes
    node, subtree = path[level, _NODE], path[level, _ID]
    while node != target:
        node, column = node + 1, FIRST_CHILD
        while node + sizes[node] <= target:
            node, column = node + sizes[node], column + 1
        # On the way up, the depths of this node's siblings will be needed too.
        for child in range(FIRST_CHILD, FIRST_CHILD + 2):
            prefetch(rows, rows[subtree, child] * rows.shape[1])
        subtree, level = rows[subtree, column], level + 1
        path[level, _NODE], path[level, _ID] = node, subtree
        path[level, _COLUMN], path[level, _NEW_NODE] = column, node + shift
    return level
