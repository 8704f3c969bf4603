"""Shrinks a program without changing any case's result."""

from typing import NamedTuple

import numpy as np

from gpcore.anatomy import Anatomy
from gpcore.arrays import Array
from gpcore.population import Population
from gpcore.problem import Problem
from gpcore.schemata.neutralisers import replacements
from gpcore.subtrees import SIZE
from gpcore.trees import Tree, child, tree_from


class _Step(NamedTuple):
    """A subtree gives way to its identity, or else to what lies down some of its branches."""

    position: int
    identity: Tree | None
    branches: list[int]


def prune(problem: Problem, tree: Tree) -> Tree:
    """Replace subtrees by their identity, a child or a grandchild, while that is harmless."""
    while steps := _harmless_steps(problem, tree):
        # Two steps that are each harmless need not be so together, so each is tried again on the
        # last result. Going backwards keeps the earlier positions valid.
        for step in reversed(steps):
            shrunk = _taken(step, tree)
            both = Anatomy(Population.from_trees(problem.language, [tree, shrunk]))
            first_root, second = np.zeros(1, np.int64), both.population.roots[1:]
            if not problem.replace(both, first_root, second).changed[0]:
                tree = shrunk
    return tree


def _harmless_steps(problem: Problem, tree: Tree) -> list[_Step]:
    """The best step at each position, in rising order, but for those in what another drops."""
    anatomy = Anatomy(Population.from_trees(problem.language, [tree]))
    everything, (parents, branches, levels) = np.arange(len(tree.codes)), anatomy.links
    children, grandchildren = everything[1:], np.flatnonzero(levels > 1)
    nodes = np.concatenate((everything, parents[children], parents[parents[grandchildren]]))
    kept = np.concatenate((everything, children, grandchildren))
    ids = anatomy.ids[kept]
    ids[everything] = replacements(problem, anatomy, everything, "identity")
    new_sizes = anatomy.subtrees.rows[ids, SIZE]
    smallest_first = np.lexsort((new_sizes, nodes))
    shrinking = smallest_first[((ids > 0) & (new_sizes < tree.sizes[nodes]))[smallest_first]]
    if not len(shrinking):
        return []
    harmless = shrinking[~problem.changes(anatomy, nodes[shrinking], ids[shrinking])]
    steps, dropped = [], np.zeros(len(everything), np.bool_)
    for node, below, subtree in zip(nodes[harmless], kept[harmless], ids[harmless]):
        if dropped[node]:
            continue
        dropped[node : node + tree.sizes[node]] = True
        if below == node:
            steps.append(_Step(node, Tree(*anatomy.expand(np.array([subtree]))[:-1]), []))
        else:
            dropped[below : below + tree.sizes[below]] = False
            way = [below] if parents[below] == node else [parents[below], below]
            steps.append(_Step(node, None, branches[way].tolist()))
    return steps


def _taken(step: _Step, tree: Tree) -> Tree:
    source, start = (tree, step.position) if step.identity is None else (step.identity, 0)
    for branch in step.branches:
        start = child(tree, start, branch + 1)
    graft, end = (
        slice(start, start + source.sizes[start]),
        step.position + tree.sizes[step.position],
    )

    def spliced(old: Array, new: Array) -> Array:
        return np.concatenate((old[: step.position], new[graft], old[end:]))

    return tree_from(
        spliced(tree.codes, source.codes), spliced(tree.constants, source.constants), tree.arities
    )
