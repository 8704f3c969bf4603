"""One generation of a run: the programs, their scores, and where each came from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpcore.arrays import Flags, Floats, Integers
from gpcore.compiling.kernels import kernel
from gpcore.population import Population
from gpcore.problem import Scores

INITIAL, REPRODUCTION = 0, 1
OUTCOMES = ("improved", "worsened", "unchanged", "rejected")


class Lineage(NamedTuple):
    """Where each individual came from. An index or a position is -1 where there is none."""

    #: An index into the run's `operator_names`.
    operator: Integers
    rejected: Flags
    parent: Integers
    donor: Integers
    parent_position: Integers
    donor_position: Integers


def blank_lineage(count: int) -> Lineage:
    """The lineage of generation 0."""
    return Lineage(
        np.full(count, INITIAL, np.int16),
        np.zeros(count, np.bool_),
        *np.full((4, count), -1, np.int32),
    )


@dataclass(frozen=True)
class Generation:
    number: int
    population: Population
    scores: Scores
    lineage: Lineage
    #: The evaluations that the run has spent, this generation and operators' trials included.
    evaluations: int
    #: Which individuals solve the problem.
    solved: Flags

    @property
    def best(self) -> int:
        """The first individual with the lowest error."""
        return int(self.scores.errors.argmin())

    @property
    def best_error(self) -> float:
        return float(self.scores.errors[self.best])

    @property
    def best_program(self) -> str:
        return self.population.text(self.best)

    @property
    def solution(self) -> int | None:
        """The first individual with the lowest error among those that solve the problem."""
        return int(best_solvers(self.scores.errors, self.solved)) if self.solved.any() else None

    @property
    def diversity(self) -> float:
        """The share of distinct programs."""
        return float(diversities(self.population.roots[None])[0])


def best_solvers(errors: Floats, solved: Flags) -> Integers:
    """Along the last axis, the first solver with the lowest error; 0 where there is none."""
    solved = np.asarray(solved, np.bool_)
    if not solved.any():
        return np.zeros(errors.shape[:-1], np.int64)
    lowest = errors.min(axis=-1, where=solved, initial=np.inf, keepdims=True)
    return (solved & (errors == lowest)).argmax(axis=-1)


def diversities(roots: Integers) -> Floats:
    """The share of distinct ids in each row."""
    shares = np.empty(len(roots))
    _count_distinct(roots, np.zeros(roots.max() + 1, np.int32), shares)
    return shares


@kernel
def _count_distinct(roots: Integers, last_seen: Integers, shares: Floats) -> None:
    for row in range(len(roots)):
        distinct = 0
        for root in roots[row]:
            distinct += last_seen[root] <= row
            last_seen[root] = row + 1
        shares[row] = distinct / roots.shape[1]


def count_outcomes(
    errors: Floats, lineage: Lineage, parent_errors: Floats | None, operator_count: int
) -> Integers:
    """How children compare with their parents, by generation, operator and outcome.

    The arrays have a row for each of some generations, and `parent_errors` are those of the one
    before, or None before generation 0.
    """
    counts = np.zeros((len(errors), operator_count, len(OUTCOMES)), np.int32)
    before = np.empty(0) if parent_errors is None else parent_errors.copy()
    _count_outcomes(errors, lineage, before, counts)
    return counts


@kernel
def _count_outcomes(errors: Floats, lineage: Lineage, before: Floats, counts: Integers) -> None:
    for row in range(len(errors)):
        for child in range(len(before)):
            error, parents_error = errors[row, child], before[lineage.parent[row, child]]
            outcome = (
                (error > parents_error)
                + 2 * (error == parents_error)
                + lineage.rejected[row, child]
            )
            counts[row, lineage.operator[row, child], outcome] += 1
        before = errors[row]
