"""The figures that look inside programs: dead code, schemata, and a regression's front."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from farm.report.charts import COLOURS, GREY, MAX_SERIES, Chart, Picture, clipped, series_style
from farm.report.contests import Contest, floats
from farm.report.curves import Band
from farm.report.figures import band_figure, staggered
from farm.report.schema_pass import RunSchemata
from gpcore.arrays import Floats

if TYPE_CHECKING:
    from farm.report.regression import Fits

#: A contribution is at most 100%, but has no lower bound.
_FLOOR = -100
#: For each measure: its file, title, axis, scale and meaning.
_CODE_FIGURES = {
    "dead_share": (
        "dead-code",
        "Dead code",
        "dead nodes, %",
        100,
        "Nodes whose neutralisation changes no case's result, in a seeded sample of programs.",
    ),
    "never_ran_share": (
        "never-ran",
        "Dead branches",
        "nodes that never ran, %",
        100,
        "Nodes that no case reached, in a seeded sample of programs.",
    ),
    "copies_per_carrier": (
        "propagation",
        "Propagation: copies",
        "copies per carrier",
        1,
        "How often a run's selected schemata occur in a program that has them.",
    ),
    "top_coordinate_share": (
        "propagation-places",
        "Propagation: places",
        "at the commonest coordinate, %",
        100,
        "The share of a selected schema's instances that stay at one coordinate.",
    ),
}


def code_figures(contest: Contest, bands: Mapping[str, Mapping[str, Band]]) -> Iterator[Picture]:
    """`bands` are by mix, then by measure."""
    for measure, (name, title, y_label, scale, meaning) in _CODE_FIGURES.items():
        own = {mix: found[measure] for mix, found in bands.items() if measure in found}
        if any(np.isfinite(band.median).any() for band in own.values()):
            chart, words = band_figure(contest, own, y_label, scale)
            yield chart.finish(name, title, f"{meaning} {words}")


def _run_chart(
    contest: Contest, run: RunSchemata, y_label: str, key: list, what: str = ""
) -> Chart:
    title = f"{what or clipped(contest.title, 22)}: {clipped(run.mix, 16)}, seed {run.seed}"
    chart = Chart(title, "generation", y_label, key)
    chart.axes.axhline(0, color=GREY, linewidth=0.6)
    chart.axes.set_xlim(0, max(run.contributions["generation"][-1].as_py(), 1))
    return chart


def _contributions(table: pa.Table, *names: str) -> list[Floats]:
    return [np.maximum(values, _FLOOR) for values in floats(table, names)]


def _caveats(tables: Sequence[pa.Table], drawn: Sequence[Floats]) -> str:
    sampled = any(table["not_sampled"].to_numpy().any() for table in tables)
    return (
        " A line breaks where no instance could be measured."
        + " Fitness was measured on a seeded sample of the instances." * sampled
        + " Values below −100% are drawn at −100%." * any(_FLOOR in values for values in drawn)
    )


def one_schema(contest: Contest, run: RunSchemata, pattern: str, number: int) -> Picture:
    table = run.rows_of(pattern)
    names = ("fitness_median", "fitness_mean", "size_mean")
    styles = [staggered(index, 3, len(table)) for index in (1, 2, 0)]
    # One program with almost no fitness can swing the mean, which must not hide the median.
    styles[1] |= {"linewidth": 0.6, "zorder": 1.5}
    key = list(zip(("fitness, median", "fitness, mean", "size, mean"), styles))
    chart = _run_chart(contest, run, "contribution, %", key, clipped(pattern, 24))
    x, q1, q3, *lines = _contributions(table, "generation", "fitness_q1", "fitness_q3", *names)
    chart.axes.fill_between(x, q1, q3, color=COLOURS[1], alpha=0.15, linewidth=0)
    for values, style in zip(lines, styles):
        chart.axes.plot(x, values, **style)
    return chart.finish(
        f"schema-{number}",
        f"The schema {pattern} in one run",
        "What its instances add to their programs' fitness, with quartiles, and their share of "
        f"those programs' size.{_caveats([table], [q1, *lines])}",
    )


def all_schemata(contest: Contest, run: RunSchemata) -> Picture:
    def measured(item: tuple[str, pa.Table]) -> bool:
        return bool(item[1]["measured"].to_numpy().any())

    tables = ((pattern, run.rows_of(pattern)) for pattern in run.patterns)
    shown = dict(itertools.islice(filter(measured, tables), MAX_SERIES))
    styles = [staggered(i, len(shown), len(table)) for i, table in enumerate(shown.values())]
    chart = _run_chart(contest, run, "median fitness contribution, %", list(zip(shown, styles)))
    lines = [_contributions(table, "generation", "fitness_median") for table in shown.values()]
    for line, style in zip(lines, styles):
        chart.axes.plot(*line, **style)
    if not shown:
        chart.say("no instance could be measured")
    count = len(run.patterns)
    which = (
        f"All {count}"
        if len(shown) == count
        else f"Of {count}, the {len(shown)} commonest measured"
    )
    return chart.finish(
        "schemata",
        "The schemata of one run",
        f"{which}. Runs differ, so contributions are never averaged over them."
        + _caveats(list(shown.values()), [values for _, values in lines]),
    )


def front(contest: Contest, fits: "Fits") -> Picture:
    sizes = np.array([member.size for member in fits.front])
    errors = np.array([(member.error, member.test_error) for member in fits.front], float).T
    parts = 1 if np.isnan(errors[1]).all() else 2
    key = [
        (name, series_style(index + 1)) for index, name in enumerate(("training", "test")[:parts])
    ]
    flat = [
        (f"linear fit, {name}", {"color": style["color"], "linewidth": 0.6}) for name, style in key
    ]
    chart = Chart(f"{contest.title}, seed {fits.front[0].seed}", "size", "error", key + flat)
    linear = np.array(fits.linear, float)[:parts]
    # One wild test error must not flatten the rest.
    ceiling = 2 * max(errors[0].max(), linear[np.isfinite(linear)].max(initial=0))
    for values, level, (_, style), (_, thin) in zip(errors, linear, key, flat):
        chart.axes.plot(sizes, np.minimum(values, ceiling), drawstyle="steps-post", **style)
        chart.axes.axhline(level, **thin)
    return chart.finish(
        "front",
        "Error against size",
        "The programs that nothing as small beats in training, over all mixes."
        + f" Test errors above {ceiling:.3g} are drawn there." * bool((errors[1] > ceiling).any()),
    )
