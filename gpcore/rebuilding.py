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


def scratch_rows(levels: int) -> int:
    """How many rows must stay free at the table's end, for paths of this many levels."""
    return 2 * (levels + 1) + 1


@kernel(inline=True)
def rebuild(
    table: Subtrees, parent: Side, donor: Side, cuts: Integers, max_depth: int, child: Copy
) -> int:
    """Mend the nodes that the cuts change, and return the child's id; NO_CHILD if too deep."""
    rows, path, shift = table.rows, parent.path, child.start - parent.start
    _begin(parent, child.start)
    _begin(donor, 0)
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
        # Put the entry in its column of the node above, and so on upwards.
        upcoming = _upcoming(parent, cuts, cut)
        while level >= 0 and _ends_by(parent, level, upcoming):
            entry = _complete(table, parent, level, column, entry, child)
            column, level = path[level, _COLUMN], level - 1
        if level >= 0:
            _postpone(rows, parent, 0, level, column, entry)
    return entry if rows[entry, DEPTH] <= max_depth else NO_CHILD


@kernel(inline=True)
def rebuild_both(
    table: Subtrees, first: Side, second: Side, cuts: Integers, one: Copy, other: Copy
) -> tuple[int, int]:
    """Like `rebuild` for both children of a pair, in one walk where theirs would take four.

    Both ids are NO_CHILD unless each cut has the same coordinates in both parents.
    """
    rows, path = table.rows, first.path
    shift, other_shift = one.start - first.start, other.start - second.start
    _begin(first, one.start)
    _begin(second, other.start)
    level = entry = other_entry = 0
    for cut in range(len(cuts)):
        here, there = first.start + cuts[cut, POSITION], second.start + cuts[cut, DONOR_POSITION]
        # The first parent's sizes steer the walk, and the second is led along by its ids.
        node, subtree = path[level, _NODE], path[level, _ID]
        new_node, other_subtree = second.path[level, _NEW_NODE], second.path[level, _ID]
        while node != here:
            node, new_node, column = node + 1, new_node + 1, FIRST_CHILD
            while node + first.sizes[node] <= here:
                new_node += rows[rows[other_subtree, column], SIZE]
                node, column = node + first.sizes[node], column + 1
            _fetch_children(rows, subtree)
            _fetch_children(rows, other_subtree)
            subtree, other_subtree = rows[subtree, column], rows[other_subtree, column]
            level += 1
            path[level, _NODE], path[level, _ID] = node, subtree
            path[level, _COLUMN], path[level, _NEW_NODE] = column, node + shift
            second.path[level, _ID], second.path[level, _NEW_NODE] = other_subtree, new_node
        if not other_subtree or new_node != there + other_shift:
            return NO_CHILD, NO_CHILD
        if cuts[cut, WHOLE]:
            column, entry, other_entry = path[level, _COLUMN], other_subtree, subtree
            growth = second.sizes[there] - first.sizes[here]
            shift, other_shift, level = shift + growth, other_shift - growth, level - 1
        else:
            column, entry, other_entry = CODE, second.codes[there], first.codes[here]
            one.codes[here + shift], other.codes[new_node] = entry, other_entry
        upcoming = _upcoming(first, cuts, cut)
        while level >= 0 and _ends_by(first, level, upcoming):
            entry = _complete(table, first, level, column, entry, one)
            other_entry = _complete(table, second, level, column, other_entry, other)
            column, level = path[level, _COLUMN], level - 1
        if level >= 0:
            _postpone(rows, first, 0, level, column, entry)
            _postpone(rows, second, 1, level, column, other_entry)
    return entry, other_entry


@kernel(inline=True)
def _begin(side: Side, new_node: int) -> None:
    side.path[0, _NODE], side.path[0, _ID] = side.start, side.root
    side.path[0, _NEW_NODE] = new_node


@kernel(inline=True)
def _upcoming(side: Side, cuts: Integers, cut: int) -> int:
    """The node of the next cut, or the tree's end."""
    return side.start + (cuts[cut + 1, POSITION] if cut + 1 < len(cuts) else side.sizes[side.start])


@kernel(inline=True)
def _ends_by(side: Side, level: int, end: int) -> bool:
    node = side.path[level, _NODE]
    return node + side.sizes[node] <= end


@kernel(inline=True)
def _complete(table: Subtrees, side: Side, level: int, column: int, entry: int, child: Copy) -> int:
    """Make the last change to a node of the path, and return its new id."""
    copy_row(table.rows, table.used[0], side.path[level, _ID])
    table.rows[table.used[0], column] = entry
    subtree = intern(table, 0.0)
    child.sizes[side.path[level, _NEW_NODE]] = table.rows[subtree, SIZE]
    return subtree


@kernel(inline=True)
def _postpone(rows: Integers, side: Side, which: int, level: int, column: int, entry: int) -> None:
    """Change a node of the path that a later cut will change again, in path `which`'s scratch."""
    draft = len(rows) - (which + 1) * (len(side.path) + 1) + level
    copy_row(rows, draft, side.path[level, _ID])
    rows[draft, column], side.path[level, _ID] = entry, draft


@kernel(inline=True)
def _fetch_children(rows: Integers, subtree: int) -> None:
    """On the way up, the depths of a node's siblings will be needed too."""
    for child in range(FIRST_CHILD, FIRST_CHILD + 2):
        prefetch(rows, rows[subtree, child] * rows.shape[1])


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
        _fetch_children(rows, subtree)
        subtree, level = rows[subtree, column], level + 1
        path[level, _NODE], path[level, _ID] = node, subtree
        path[level, _COLUMN], path[level, _NEW_NODE] = column, node + shift
    return level
