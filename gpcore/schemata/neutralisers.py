"""What takes the place of a subtree when it is neutralised."""

from typing import Literal, get_args

import numpy as np

from gpcore.anatomy import Anatomy, Links
from gpcore.arrays import Integers
from gpcore.compiling.kernels import kernel
from gpcore.errors import InputError, unknown
from gpcore.primitives import Sibling
from gpcore.problem import Problem
from gpcore.subtrees import CODE, FIRST_CHILD

Neutraliser = Literal["identity", "mean"]
NEUTRALISERS = get_args(Neutraliser)


def replacements(
    problem: Problem, anatomy: Anatomy, nodes: Integers, neutraliser: Neutraliser
) -> Integers:
    """For each node the id of the subtree to put in its place, or 0 if it cannot be measured."""
    if neutraliser == "mean":
        return problem.means(anatomy, nodes)
    table = anatomy.remember("identities", lambda _: _identity_table(anatomy))
    in_use = table[np.arange(table.shape[1]) < anatomy.language.arities[:, None]]
    if len(in_use) and in_use.min() == in_use.max() > 0:
        # One terminal serves all but the roots, as for agents, so no node's parent is needed.
        everywhere = np.full(len(anatomy.ids), in_use[0])
        everywhere[anatomy.population.forest.offsets[:-1]] = 0
        return everywhere.take(nodes)
    found = np.empty(len(nodes), np.int32)
    _look_up_identities(
        table, anatomy.subtrees.rows, anatomy.ids, anatomy.links, np.asarray(nodes, np.int64), found
    )
    return found


@kernel
def _look_up_identities(
    table: Integers, rows: Integers, ids: Integers, links: Links, nodes: Integers, found: Integers
) -> None:
    for index in range(len(nodes)):
        parent, identity = links.parents[nodes[index]], 0
        if parent >= 0:
            identity = table[rows[ids[parent], CODE], links.branches[nodes[index]]]
        found[index] = identity if identity >= 0 else rows[ids[parent], FIRST_CHILD - 1 - identity]


def _identity_table(anatomy: Anatomy) -> Integers:
    """By a parent's code and branch: a terminal's id, -1 - k for argument k, or 0 for nothing."""
    language = anatomy.language
    table = np.zeros((len(language.arities), language.max_arity), np.int32)
    places, terminals = [], []
    for code in language.functions.values():
        function = language.primitives[code]
        for branch in range(function.arity):
            identity = function.identity_of(branch)
            if isinstance(identity, Sibling):
                table[code, branch] = -1 - range(function.arity)[identity.argument]
            elif isinstance(identity, str):
                if identity not in language.terminals:
                    raise unknown(
                        f"terminal, as the identity of {function.name},",
                        identity,
                        language.terminals,
                    )
                places.append((code, branch))
                terminals.append((language.terminals[identity], 0.0))
            elif identity is not None:
                if language.number < 0:
                    raise InputError(
                        f"the identity of {function.name} is a number, but the problem has none"
                    )
                places.append((code, branch))
                terminals.append((language.number, identity))
    if places:
        table[tuple(zip(*places))] = anatomy.terminals(*map(np.array, zip(*terminals)))
    return table
