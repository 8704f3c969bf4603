"""What each instance of a schema contributes: Majeed's neutralise-and-score, and its summaries."""

from typing import NamedTuple

import numpy as np

from gpcore.anatomy import Anatomy
from gpcore.arrays import Flags, Floats, Integers, offsets_of
from gpcore.compiling.kernels import kernel
from gpcore.population import find_twins
from gpcore.problem import Problem, adjusted_fitness
from gpcore.quartiles import quartiles_by_rank
from gpcore.randomness import Random
from gpcore.schemata.matching import Groups
from gpcore.schemata.neutralisers import Neutraliser, replacements
from gpcore.schemata.rebuilding import rebuilt_programs

#: What became of an instance.
STATUSES = ("measured", "no_neutraliser", "infinite_error", "not_sampled")
MEASURED, NO_NEUTRALISER, INFINITE_ERROR, NOT_SAMPLED = range(4)
# A lot is rounded to one of so many tickets, so that one integer sorts by pattern and then by lot.
_TICKETS = 1 << 38
# Rebuilding pays where a program's cases cost more than this for each of its nodes.
_REBUILDING_SECONDS = 1e-6


class Measurements(NamedTuple):
    #: Of each instance.
    statuses: Integers
    #: Each instance's place in the two arrays below, where it was measured.
    trials: Integers
    #: Of each distinct trial: the error with the instance neutralised, and the contribution.
    neutralised_errors: Floats
    fitness: Floats
    #: Of each program, from the same evaluator.
    errors: Floats


def fitness_contribution(errors: Floats, neutralised_errors: Floats) -> Floats:
    """The share of a program's adjusted fitness, in percent, that goes when the instance does."""
    included = adjusted_fitness(errors)
    with np.errstate(over="ignore"):
        return (included - adjusted_fitness(neutralised_errors)) / included * 100


def prospects(
    problem: Problem, anatomy: Anatomy, nodes: Integers, neutraliser: Neutraliser
) -> tuple[Integers, Integers]:
    """For each node, the id of the subtree that neutralises it, and its status if it is tried."""
    neutral = replacements(problem, anatomy, nodes, neutraliser)
    infinite = np.isinf(problem.surveyed(anatomy).errors)
    statuses = np.full(len(nodes), MEASURED, np.int8)
    if infinite.any():
        statuses[infinite[anatomy.owners[nodes]]] = INFINITE_ERROR
    statuses[neutral == 0] = NO_NEUTRALISER
    return neutral, statuses


def measure(
    problem: Problem,
    anatomy: Anatomy,
    instances: Groups,
    neutraliser: Neutraliser = "identity",
    sample: int | None = None,
    rng: Random | None = None,
    *,
    lots: Floats | None = None,
) -> Measurements:
    """Neutralise each instance, or for each pattern the `sample` whose nodes have the lowest lots.

    Lots are drawn from `rng` unless they are given. A node is scored once, however many patterns
    match there and however many programs are equal.
    """
    errors = problem.surveyed(anatomy).errors
    nodes, slots = _distinct_nodes(anatomy, instances.items)
    neutral, statuses = prospects(problem, anatomy, nodes, neutraliser)
    wanted = statuses == MEASURED
    statuses = statuses.take(slots)
    if sample is not None:
        lots = rng.randoms(len(anatomy.ids)) if rng else lots
        assert lots is not None, "a sample needs lots or a random stream"
        _leave_out_of_sample(instances, statuses, sample, lots)
        wanted = np.zeros_like(wanted)
        wanted[slots[statuses == MEASURED]] = True
    neutralised, fitness = np.full((2, len(nodes)), np.nan)
    if len(tried := np.flatnonzero(wanted)):
        nodes = nodes[tried]
        neutralised[tried] = without = _errors_without(problem, anatomy, nodes, neutral[tried])
        fitness[tried] = fitness_contribution(errors.take(anatomy.owners[nodes]), without)
    return Measurements(statuses, slots, neutralised, fitness, errors)


def _errors_without(
    problem: Problem, anatomy: Anatomy, nodes: Integers, neutral: Integers
) -> Floats:
    rebuilding = _REBUILDING_SECONDS * anatomy.population.sizes.mean()
    if not problem.replaces_in_bulk or problem.seconds_per_program < rebuilding:
        return problem.replace(anatomy, nodes, neutral).errors
    # As whole programs, trials share the subtrees that they have in common, and many are equal.
    batches = rebuilt_programs(anatomy, nodes, neutral)
    return np.concatenate([problem.evaluate(programs).errors for _, programs in batches])


def _distinct_nodes(anatomy: Anatomy, nodes: Integers) -> tuple[Integers, Integers]:
    """The nodes, taken in the first of equal programs and once each; and each one's place there."""
    offsets = anatomy.population.forest.offsets
    shifts = offsets[find_twins(anatomy.population).first] - offsets[:-1]
    places, slots = np.zeros(len(anatomy.ids), np.int32), np.empty(len(nodes), np.int32)
    distinct = np.empty(len(anatomy.ids), np.int64)
    nodes = nodes.astype(np.int32, copy=False)
    count = _number_nodes(nodes, anatomy.owners, shifts, places, distinct, slots)
    return distinct[:count], slots


@kernel
def _number_nodes(
    nodes: Integers,
    owners: Integers,
    shifts: Integers,
    places: Integers,
    distinct: Integers,
    slots: Integers,
) -> int:
    for index, node in enumerate(nodes):
        slots[index] = node + shifts[owners[node]]
        places[slots[index]] = 1
    count = 0
    for node in range(len(places)):
        wanted = places[node]
        distinct[count], places[node] = node, count
        count += wanted
    for index in range(len(slots)):
        slots[index] = places[slots[index]]
    return count


def _leave_out_of_sample(instances: Groups, statuses: Integers, sample: int, lots: Floats) -> None:
    # Lots belong to nodes, so patterns that overlap draw the same ones and share the work.
    is_measurable = statuses == MEASURED
    measurable, starts = np.flatnonzero(is_measurable), offsets_of(is_measurable)[instances.starts]
    patterns = np.arange(len(starts) - 1).repeat(np.diff(starts))
    tickets = (lots.take(instances.items[measurable]) * _TICKETS).astype(np.int64)
    lowest_first = measurable[np.argsort(patterns * _TICKETS + tickets)]
    statuses[lowest_first[np.arange(len(patterns)) - starts[patterns] >= sample]] = NOT_SAMPLED


class Summary(NamedTuple):
    """For each pattern. A statistic of no values is NaN."""

    #: How many instances have each status.
    statuses: Integers
    mean: Floats
    quartiles: Floats
    #: How many measured values are above 0, and the two values on either side of that line.
    positive: Integers
    least_positive: Floats
    greatest_other: Floats


def summarise(instances: Groups, measurements: Measurements) -> Summary:
    count = len(instances.starts) - 1
    statuses, positive = np.zeros((count, len(STATUSES)), np.int64), np.zeros(count, np.int64)
    values, sums = np.empty(len(instances.items) + 1), np.zeros(count)
    _gather_values(instances.starts, measurements, values, sums, positive, statuses)
    firsts, measured = instances.starts[:-1], statuses[:, MEASURED]
    for first, length in zip(firsts.tolist(), measured.tolist()):
        values[first : first + length].sort()

    def ranked(ranks: Integers, exists: Flags, otherwise: float) -> Floats:
        return np.where(exists, values[np.where(exists, firsts + ranks, -1)], otherwise)

    quartiles = quartiles_by_rank(lambda ranks: ranked(ranks, measured > 0, np.nan), measured)
    with np.errstate(invalid="ignore"):
        means = sums / measured
    least_positive = ranked(measured - positive, positive > 0, np.inf)
    greatest_other = ranked(measured - positive - 1, positive < measured, -np.inf)
    return Summary(statuses, means, quartiles, positive, least_positive, greatest_other)


@kernel
def _gather_values(
    starts: Integers,
    found: Measurements,
    values: Floats,
    sums: Floats,
    positive: Integers,
    statuses: Integers,
) -> None:
    for pattern in range(len(sums)):
        at = starts[pattern]
        for instance in range(starts[pattern], starts[pattern + 1]):
            statuses[pattern, found.statuses[instance]] += 1
            if found.statuses[instance] == MEASURED:
                values[at] = found.fitness[found.trials[instance]]
                sums[pattern] += values[at]
                positive[pattern] += values[at] > 0
                at += 1
