"""The one splice that serves every crossover and mutation."""

from typing import NamedTuple

import numpy as np

from gpcore.arrays import Flags, Integers, frozen, shared_zeros
from gpcore.compiling.intrinsics import known_width, prefetch
from gpcore.compiling.kernels import kernel
from gpcore.copying import Children, append, copy_nodes, room_for_children
from gpcore.population import Population, forest_of, intern_nodes
from gpcore.rebuilding import (
    NO_CHILD,
    PATH_COLUMNS,
    Copy,
    Side,
    rebuild,
    rebuild_both,
    scratch_rows,
)
from gpcore.recipes import DONOR_POSITION, POSITION, WHOLE, Recipes
from gpcore.scouting import room_for_walks, scout
from gpcore.subtrees import DEPTH, FIRST_CHILD, NUMBERS, Subtrees, compacted, free_rows
from gpcore.trees import Forest, fetch_range

UNLIMITED = 2**31 - 1
_BINARY_WIDTH = FIRST_CHILD + 2


class Origins(NamedTuple):
    """Where each child came from. An index or a position is -1 where there is no single one."""

    #: It would have broken a limit, so it is a copy of its parent.
    rejected: Flags
    parent: Integers
    donor: Integers
    parent_position: Integers
    donor_position: Integers


class _Source(NamedTuple):
    forest: Forest
    roots: Integers


def splice(
    parents: Population,
    recipes: Recipes,
    grafts: Forest | None = None,
    max_depth: int = UNLIMITED,
    max_size: int = UNLIMITED,
) -> tuple[Population, Origins, Integers]:
    """Make the children.

    Returns them, their origins, and the parents' ids in their table, or 0 for some unused ones.
    """
    table, roots, forest = parents.subtrees, parents.roots, parents.forest
    count = len(recipes.parents)
    rejected = np.empty(count, np.bool_)
    nodes, new_rows, deepest = _bounds(
        parents.depths, forest, grafts or forest, recipes, max_size, rejected
    )
    room = new_rows + (len(grafts.codes) if grafts else 0) + scratch_rows(deepest)
    if free_rows(table) <= room:
        used = np.concatenate((recipes.parents, recipes.donors[recipes.donors < len(roots)]))
        # The slack keeps compactions rare without letting the table fall out of the CPU's cache.
        table, new_ids = compacted(table, roots[used], room + min(room, 16 * count))
        roots = new_ids[roots]
    own = donated = _Source(forest, roots)
    if grafts:
        donated = _Source(grafts, intern_nodes(table, grafts)[1].take(grafts.offsets[:-1]))
    children = room_for_children(count, nodes, bool(table.used[NUMBERS]))
    links = np.empty((4, count), np.int32)
    origins = Origins(rejected, links[0], links[1], links[2], links[3])
    paths = np.empty((2, deepest, PATH_COLUMNS), np.int64)
    nodes = _splice(
        table, own, donated, recipes, max_depth, paths, room_for_walks(table), children, origins
    )
    constants = children.constants
    if table.number >= 0 and not len(constants):
        constants = shared_zeros(nodes)
    made = forest_of(
        parents.language,
        children.codes[:nodes],
        constants[:nodes],
        children.offsets,
        children.sizes[:nodes],
    )
    population = Population(parents.language, made, table, children.roots)
    population.sizes, population.depths = frozen(children.lengths), frozen(children.depths)
    return population, origins, roots


@kernel
def _bounds(
    depths: Integers,
    parents: Forest,
    grafts: Forest,
    recipes: Recipes,
    max_size: int,
    too_large: Flags,
) -> tuple[int, int, int]:
    """At most how many nodes and new subtrees the children have, and how many levels a path."""
    nodes = new_rows = deepest = 0
    for child, parent in enumerate(recipes.parents):
        start, depth = parents.offsets[parent], depths[parent]
        old_size = new_size = parents.offsets[parent + 1] - start
        cuts = 0
        if child < len(recipes.donors):
            donors, donor = parents, recipes.donors[child]
            if donor < len(depths):
                deepest = max(deepest, depths[donor])
            else:
                donors, donor = grafts, donor - len(depths)
                # No graft is deeper than it is long.
                deepest = max(deepest, grafts.sizes[grafts.offsets[donor]])
            for cut in range(recipes.starts[child], recipes.starts[child + 1]):
                given = recipes.cuts[cut, DONOR_POSITION]
                growth = donors.sizes[donors.offsets[donor] + given]
                growth -= parents.sizes[start + recipes.cuts[cut, POSITION]]
                new_size, cuts = new_size + recipes.cuts[cut, WHOLE] * growth, cuts + 1
        too_large[child] = cuts > 0 and new_size > max_size
        nodes += old_size if too_large[child] else max(old_size, new_size)
        # A pair that turns out not to be aligned may leave one path of rows behind.
        new_rows += min(old_size + depth, cuts * depth)
        deepest = max(deepest, depth)
    return nodes, new_rows, deepest


@kernel
def _splice(
    table: Subtrees,
    parents: _Source,
    grafts: _Source,
    recipes: Recipes,
    max_depth: int,
    paths: Integers,
    walks: Integers,
    children: Children,
    origins: Origins,
) -> int:
    at = children.offsets[0] = 0
    sibling = NO_CHILD
    for child, parent in enumerate(recipes.parents):
        if len(walks) and child % len(walks) == 0:
            scout(table, parents.forest, parents.roots, recipes, child, walks)
        _fetch(table, parents, recipes.parents[min(child + 2, len(recipes.parents) - 1)])
        root, sibling = sibling, NO_CHILD
        first = recipes.starts[min(child, len(recipes.donors))]
        cuts = recipes.cuts[first : first + _cut_count(recipes, child, origins.rejected)]
        if len(cuts) > 1 and child % 2 == 0 and _is_mirrored(recipes, child, origins.rejected):
            root, sibling = _splice_pair(table, parents, recipes, child, paths, children, at)
            if max(table.rows[root, DEPTH], table.rows[sibling, DEPTH]) > max_depth:
                root = sibling = NO_CHILD
        if len(cuts) and root == NO_CHILD:
            donors, donor = parents, recipes.donors[child]
            if donor >= len(parents.roots):
                donors, donor = grafts, donor - len(parents.roots)
            copy_nodes(parents.forest, parent, donors.forest, donor, cuts, children, at)
            own, other = _side(parents, parent, paths[0]), _side(donors, donor, paths[1])
            root = rebuild(table, own, other, cuts, max_depth, _copy_at(children, at))
            origins.rejected[child] = root == NO_CHILD
        if root == NO_CHILD:
            root, cuts = parents.roots[parent], cuts[:0]
            start = parents.forest.offsets[parent]
            append(children, at, parents.forest, start, parents.forest.sizes[start])
        _trace(recipes, child, cuts, len(parents.roots), origins)
        children.roots[child], children.depths[child] = root, table.rows[root, DEPTH]
        children.lengths[child] = children.sizes[at]
        at += children.sizes[at]
        children.offsets[child + 1] = at
    return at


@kernel(inline=True)
def _fetch(table: Subtrees, parents: _Source, parent: int) -> None:
    """Have the CPU load the start of a parent that a later child needs."""
    start = parents.forest.offsets[parent]
    prefetch(table.rows, parents.roots[parent] * table.rows.shape[1])
    fetch_range(parents.forest, start, start + 160)


@kernel(inline=True)
def _cut_count(recipes: Recipes, child: int, rejected: Flags) -> int:
    if child >= len(recipes.donors) or rejected[child]:
        return 0
    return recipes.starts[child + 1] - recipes.starts[child]


@kernel(inline=True)
def _is_mirrored(recipes: Recipes, child: int, rejected: Flags) -> bool:
    """Whether the next child receives just what this one gives up, in the same order."""
    count = _cut_count(recipes, child, rejected)
    if count != _cut_count(recipes, child + 1, rejected):
        return False
    cuts, others = recipes.cuts[recipes.starts[child] :], recipes.cuts[recipes.starts[child + 1] :]
    unlike = recipes.parents[child] != recipes.donors[child + 1]
    unlike |= recipes.donors[child] != recipes.parents[child + 1]
    for cut in range(count):
        unlike |= cuts[cut, POSITION] != others[cut, DONOR_POSITION]
        unlike |= cuts[cut, DONOR_POSITION] != others[cut, POSITION]
        unlike |= cuts[cut, WHOLE] != others[cut, WHOLE]
    return not unlike


@kernel(inline=True)
def _splice_pair(
    table: Subtrees,
    parents: _Source,
    recipes: Recipes,
    child: int,
    paths: Integers,
    children: Children,
    at: int,
) -> tuple[int, int]:
    """The ids of this child and the next, which mirrors it; or NO_CHILD for both."""
    forest, first, second = parents.forest, recipes.parents[child], recipes.donors[child]
    cuts = recipes.cuts[recipes.starts[child] : recipes.starts[child + 1]]
    others = recipes.cuts[recipes.starts[child + 1] : recipes.starts[child + 2]]
    _fetch(table, parents, recipes.parents[min(child + 3, len(recipes.parents) - 1)])
    middle = copy_nodes(forest, first, forest, second, cuts, children, at)
    copy_nodes(forest, second, forest, first, others, children, middle)
    own = _side(parents, first, known_width(paths[0], PATH_COLUMNS))
    other = _side(parents, second, known_width(paths[1], PATH_COLUMNS))
    copies = _copy_at(children, at), _copy_at(children, middle)
    if table.rows.shape[1] == _BINARY_WIDTH:
        # Binary trees have the longest paths, so the walk is compiled once more for their rows.
        rows = known_width(table.rows, _BINARY_WIDTH)
        return rebuild_both(Subtrees(rows, *table[1:]), own, other, cuts, *copies)
    return rebuild_both(table, own, other, cuts, *copies)


@kernel(inline=True)
def _side(source: _Source, index: int, path: Integers) -> Side:
    forest = source.forest
    return Side(source.roots[index], forest.offsets[index], forest.codes, forest.sizes, path)


@kernel(inline=True)
def _copy_at(children: Children, at: int) -> Copy:
    return Copy(at, children.codes, children.sizes)


@kernel(inline=True)
def _trace(
    recipes: Recipes, child: int, cuts: Integers, grafts_from: int, origins: Origins
) -> None:
    single = len(cuts) == 1 and cuts[0, WHOLE] != 0
    has_donor = len(cuts) > 0 and recipes.donors[child] < grafts_from
    origins.parent[child] = recipes.parents[child]
    origins.donor[child] = recipes.donors[child] if has_donor else -1
    origins.parent_position[child] = cuts[0, POSITION] if single else -1
    origins.donor_position[child] = cuts[0, DONOR_POSITION] if single and has_donor else -1
