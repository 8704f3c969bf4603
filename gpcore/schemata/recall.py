"""Spares a costly problem the programs that do just what an earlier one did.

What never ran cannot matter, so a simulation stands for every program that has the same nodes
where it ran. Those nodes are kept in prefix order, with a hole for each subtree that never ran, as
one path of a trie.
"""

from typing import Any, NamedTuple

import numpy as np

from gpcore.anatomy import Anatomy
from gpcore.arrays import Array, Flags, Integers
from gpcore.compiling.intrinsics import float_bits
from gpcore.compiling.kernels import kernel
from gpcore.population import Population
from gpcore.problem import Problem, Survey
from gpcore.trees import Forest

#: A program that costs less than this is run again as quickly as it is looked up.
_LEAST_SECONDS = 1e-5
#: The trie's size, a power of two. It is emptied when it is half full.
_SLOTS = 1 << 19
#: Programs that are run together cannot learn from each other.
_PROGRAMS_AT_ONCE = 32
_HOLE, _ROOT = -1, 1 << 40
_HASH_FACTOR = -7046029254386353131  # 2**64 / golden ratio


def with_recall(problem: Problem) -> Problem:
    """What the pass needs of the problem, with a memory of its surveys where that pays."""
    is_cheap = problem.replaces_in_bulk or problem.seconds_per_program < _LEAST_SECONDS
    return problem if is_cheap else _Recalling(problem)


class _Found(NamedTuple):
    #: For each program, the slot where its path ends, or -1.
    ends: Integers
    ran: Flags
    #: Rows of (slot, node) from which a search has yet to try a hole.
    forks: Integers


class _Recalling(Problem):
    """The inherited `replace` scores rebuilt programs through `survey`, and so recalls them too."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.language, self.default_sample = problem.language, problem.default_sample
        #: A hash table of the trie's edges: the slot before with a code, and a constant's bits.
        self._edges = np.zeros((_SLOTS, 2), np.int64)
        self._used = 0
        #: By the slot where a path ends.
        self._errors, self._results = np.empty(_SLOTS), np.empty(_SLOTS, object)
        self._is_lazy = False

    def means(self, anatomy: Anatomy, nodes: Integers) -> Integers:
        return self._problem.means(anatomy, nodes)

    def survey(self, population: Population) -> Survey:
        forest, count, largest = population.forest, len(population), population.sizes.max(initial=0)
        room = _PROGRAMS_AT_ONCE * largest
        if not 0 < room <= _SLOTS // 2:
            return self._problem.survey(population)
        found = _Found(
            np.empty(count, np.int64),
            np.empty(len(forest.codes), np.bool_),
            np.empty((largest, 2), np.int64),
        )
        errors, results, start = np.empty(count), np.empty(count, object), 0
        while start < count:
            if self._used + room > _SLOTS // 2:
                self._edges[:] = self._used = 0
            end = _look_up(self._edges, forest, start, count, _PROGRAMS_AT_ONCE, found)
            if len(unknown := start + np.flatnonzero(found.ends[start:end] < 0)):
                self._learn(population.take(unknown))
                _look_up(self._edges, forest, unknown[0], end, count, found)
            ends = found.ends[start:end]
            errors[start:end], results[start:end] = self._errors[ends], self._results[ends]
            start = end
        return Survey(errors, results, found.ran if self._is_lazy else None)

    def _learn(self, programs: Population) -> None:
        errors, results, ran = self._problem.survey(programs)
        self._is_lazy = ran is not None
        ran = np.ones(len(programs.forest.codes), np.bool_) if ran is None else np.array(ran)
        ends = np.empty(len(programs), np.int64)
        self._used += _add_paths(self._edges, programs.forest, ran, ends)
        self._errors[ends], self._results[ends] = errors, results


@kernel
def _slot_after(edges: Array, before: Any, forest: Forest, node: int, ran: Any) -> tuple[int, ...]:
    """The slot of the edge for a node or its hole, or else a free one; and the edge's two words."""
    key = (before << 16) + (forest.codes[node] if ran else _HOLE) + 2
    bits = float_bits(forest.constants[node]) if ran and len(forest.constants) else 0
    slot = ((key ^ bits ^ (bits >> 32)) * _HASH_FACTOR >> 33) & (len(edges) - 1)
    while edges[slot, 0] and (edges[slot, 0] != key or edges[slot, 1] != bits):
        slot = (slot + 1) & (len(edges) - 1)
    return slot, key, bits


@kernel
def _add_paths(edges: Array, forest: Forest, ran: Flags, ends: Integers) -> int:
    added = 0
    for program in range(len(ends)):
        slot: Any = np.int64(_ROOT)
        node = forest.offsets[program]
        while node < forest.offsets[program + 1]:
            slot, key, bits = _slot_after(edges, slot, forest, node, ran[node])
            added += edges[slot, 0] == 0
            edges[slot, 0], edges[slot, 1] = key, bits
            node += 1 if ran[node] else forest.sizes[node]
        ends[program] = slot
    return added


@kernel
def _look_up(
    edges: Array, forest: Forest, first: int, stop: int, most_unknown: int, found: _Found
) -> int:
    """Search for each program until so many are unknown. Returns the first one not reached."""
    for program in range(first, stop):
        before: Any = np.int64(_ROOT)
        ran: Any = np.bool_(True)
        node, forks = forest.offsets[program], 0
        while node < forest.offsets[program + 1]:
            slot = _slot_after(edges, before, forest, node, ran)[0]
            if edges[slot, 0]:
                found.forks[forks, 0], found.forks[forks, 1] = before, node
                forks += ran
                length = 1 if ran else forest.sizes[node]
                for passed in range(node, node + length):
                    found.ran[passed] = ran
                before, node, ran = slot, node + length, True
            elif ran:
                ran = False
            elif forks:
                forks -= 1
                before, node = found.forks[forks, 0], found.forks[forks, 1]
            else:
                before, most_unknown = -1, most_unknown - 1
                break
        found.ends[program] = before
        if not most_unknown:
            return program + 1
    return stop
