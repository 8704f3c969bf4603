"""A mix's runs as curves over the horizon."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from farm.report.contests import Contest, Course, Entrant
from farm.statistics.effort import runs_needed, successes_by
from farm.statistics.proportions import wilson
from gpcore.arrays import Floats
from gpcore.quartiles import quartiles


class Band(NamedTuple):
    """Quartiles over runs at each budget, and the share of the runs that still count there."""

    q1: Floats
    median: Floats
    q3: Floats
    going: Floats


class Curves(NamedTuple):
    success: Floats
    success_low: Floats
    success_high: Floats
    #: I(M,i,z); infinite before the first success.
    individuals: Floats
    error: Band
    size: Band


def band(contest: Contest, series: Iterable[tuple[Course, Floats]], carry: bool = False) -> Band:
    """Of a value for each generation of each run. `carry` keeps a stopped run's last value."""
    budgets, rows, going = contest.budgets, [], []
    for course, values in series:
        spent = course.history.evaluations
        latest = spent.searchsorted(budgets, "right") - 1
        counts = (latest < len(values)) & (carry or not course.stopped or budgets <= spent[-1])
        rows.append(np.where(counts, values.take(latest, mode="clip"), np.nan))
        going.append(counts)
    q1, median, q3 = quartiles(rows)
    return Band(q1, median, q3, np.mean(going, axis=0))


def curves_of(contest: Contest, entrant: Entrant) -> Curves:
    courses, successes = entrant.courses, successes_by(entrant.costs, contest.budgets)
    best_so_far = ((course, np.minimum.accumulate(course.history.best_error)) for course in courses)
    return Curves(
        successes / len(courses),
        *wilson(successes, len(courses)),
        contest.budgets * runs_needed(successes / len(courses)),
        band(contest, best_so_far, carry=True),
        band(contest, ((course, course.history.mean_size) for course in courses)),
    )


def curve_table(contest: Contest, curves: Mapping[str, Curves]) -> pa.Table:
    budgets, parts = contest.budgets, []
    unnumbered = np.full(len(budgets), contest.generation_cost is None)
    for mix, found in curves.items():
        labels = {"problem": contest.problem, "variant": contest.variant, "mix": mix}
        bands = {"best_error": found.error, "mean_size": found.size}
        columns = {
            **{key: pa.repeat(label, len(budgets)) for key, label in labels.items()},
            "generation": pa.array(contest.in_units(budgets).astype(np.int64), mask=unnumbered),
            "evaluations": budgets.astype(np.int64),
            **dict(zip(Curves._fields[:3], found[:3])),
            "individuals": pa.array(found.individuals, mask=found.success == 0),
            **{
                f"{name}_{part}": pa.array(values, mask=np.isnan(values))
                for name, spread in bands.items()
                for part, values in zip(Band._fields[:3], spread)
            },
            "share_going": found.size.going,
        }
        parts.append(pa.table(columns))
    return pa.concat_tables(parts)
