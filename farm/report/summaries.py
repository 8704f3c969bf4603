"""Each mix's own figures."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from farm.report.contests import Contest, Entrant, by_seed, floats
from farm.report.results import OperatorOutcomes, Summary
from farm.statistics.effort import effort
from farm.statistics.proportions import wilson
from farm.store.store import Store
from gpcore.quartiles import quartiles

_OUTCOMES = ("improved", "worsened", "unchanged", "rejected")


def defined_quartiles(values: ArrayLike) -> list[float | None]:
    return [None if np.isnan(value) else value for value in quartiles(values).tolist()]


def summarise(contest: Contest, entrant: Entrant) -> Summary:
    courses, step = entrant.courses, contest.generation_cost
    sizes = [run.solution_size for run in courses if run.solution_size is not None]
    solved, runs = len(sizes), len(courses)
    estimate, budget = effort(entrant.costs) or (None, None)
    evaluations = float(np.minimum(entrant.costs, contest.horizon).sum())
    success_low, success_high = map(float, wilson(solved, runs))
    error_q1, error_median, error_q3 = quartiles(entrant.best_errors).tolist()
    size_q1, size_median, size_q3 = defined_quartiles(sizes)
    return Summary(
        contest.problem,
        contest.variant,
        entrant.mix,
        runs=runs,
        planned_runs=len(entrant.status.planned.seeds),
        horizon_evaluations=contest.horizon,
        horizon_generations=contest.horizon // step if step else None,
        solved=solved,
        success=solved / runs,
        success_low=success_low,
        success_high=success_high,
        effort=estimate.value if estimate else None,
        effort_low=estimate.low if estimate else None,
        effort_high=estimate.high if estimate else None,
        effort_generation=int(budget) // step - 1 if budget and step else None,
        effort_evaluations=budget,
        evaluations_per_success=evaluations / solved if solved else None,
        cpu_seconds_per_success=sum(c.cpu_seconds for c in courses) / solved if solved else None,
        best_error_min=float(entrant.best_errors.min()),
        best_error_q1=error_q1,
        best_error_median=error_median,
        best_error_q3=error_q3,
        solution_size_q1=size_q1,
        solution_size_median=size_median,
        solution_size_q3=size_q3,
    )


def operator_outcomes(
    store: Store, contest: Contest, entrant: Entrant
) -> Iterator[OperatorOutcomes]:
    """Summed over the mix's runs. Reproduction, which changes nothing, is left out."""
    table = store.table(
        "operators", ["seed", "generation", "operator", *_OUTCOMES], **entrant.filters
    )
    reach = {course.seed: len(course.history.evaluations) for course in entrant.courses}
    generations, *counts = floats(table, ("generation", *_OUTCOMES))
    within = np.zeros(len(table), np.bool_)
    for seed, rows in by_seed(table):
        within[rows] = generations[rows] < reach[seed]
    names = table["operator"].combine_chunks().dictionary_encode()
    for index, name in enumerate(names.dictionary.to_pylist()):
        chosen = within & (names.indices.to_numpy() == index)
        totals = [int(values[chosen].sum()) for values in counts]
        if any(totals) and name != "reproduction":
            yield OperatorOutcomes(
                contest.problem, contest.variant, entrant.mix, name, sum(totals), *totals
            )
