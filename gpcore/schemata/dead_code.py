"""Dead code: subtrees whose `identity` neutralisation changes no case's result."""

import numpy as np

from gpcore.anatomy import Anatomy
from gpcore.arrays import Flags
from gpcore.problem import Problem
from gpcore.schemata.neutralisers import replacements


def dead_nodes(problem: Problem, anatomy: Anatomy) -> tuple[Flags, int]:
    """Which nodes are dead or inside a dead subtree, and how many trials it takes to see."""
    everything, sizes = np.arange(len(anatomy.ids)), anatomy.population.forest.sizes
    neutral = replacements(problem, anatomy, everything, "identity")
    measurable = np.flatnonzero(neutral)
    dead = np.zeros(len(everything), np.bool_)
    parents, _, levels = anatomy.links
    if problem.replaces_in_bulk:
        dead[measurable] = ~problem.changes(anatomy, measurable, neutral[measurable])
        dead = everything < np.maximum.accumulate((everything + sizes) * dead)
    else:
        # Going down level by level spares what lies inside dead code.
        by_level = np.split(np.argsort(levels, kind="stable"), np.cumsum(np.bincount(levels))[:-1])
        for nodes in by_level[1:]:
            dead[nodes] = dead[parents[nodes]]
            tried = nodes[~dead[nodes] & (neutral[nodes] > 0)]
            if len(tried):
                dead[tried] = ~problem.changes(anatomy, tried, neutral[tried])
    return dead, int(np.count_nonzero(~dead[parents[measurable]]))
