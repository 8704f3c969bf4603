"""The figures that compare mixes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from farm.experiment.cell import Cell
from farm.report.charts import COLOURS, GREY, MAX_SERIES, Chart, Picture, clipped, series_style
from farm.report.contests import Contest
from farm.report.curves import Band, Curves
from farm.report.results import Comparison, Summary
from farm.report.spelling import UNDEFINED
from gpcore.arrays import Floats

#: A curve is drawn in full while the first share of the runs goes on, and faintly to the second.
_MOST, _SOME = 0.9, 0.5
DROPPING_OUT = (
    "A run that stops when solved drops out, so a line fades once a tenth of the runs have "
    "stopped, and ends once more than half have."
)
#: With more series than this, their bands would hide one another.
_MAX_BANDS = 3
_MAX_ROWS = 60
#: Where a mix with no SCPC share stands on the axis of shares.
_BESIDE = 130


def mix_styles(contest: Contest) -> dict[str, dict[str, Any]]:
    """For the mixes that are drawn. Markers are staggered, so that equal curves all show."""
    mixes = [entrant.mix for entrant in contest.entrants[:MAX_SERIES]]
    return {
        mix: staggered(index, len(mixes), len(contest.budgets)) for index, mix in enumerate(mixes)
    }


def staggered(index: int, count: int, points: int) -> dict[str, Any]:
    stride = max(1, points // 5)
    return series_style(index) | {"markevery": (stride * index // count, stride)}


def _chart(contest: Contest, y_label: str) -> Chart:
    chart = Chart(contest.title, contest.unit, y_label, list(mix_styles(contest).items()))
    first, last = contest.in_units(contest.budgets[[0, -1]])
    chart.axes.set_xlim(min(first, 0), max(last, 1))
    return chart


def _shade(chart: Chart, x: Floats, low: Floats, high: Floats, style: dict[str, Any]) -> None:
    chart.axes.fill_between(x, low, high, color=style["color"], alpha=0.1, linewidth=0)


def performance(
    contest: Contest, curves: Mapping[str, Curves], summaries: Sequence[Summary]
) -> Iterator[Picture]:
    """Koza's two curves."""
    styles, x = mix_styles(contest), contest.in_units(contest.budgets)
    banded = len(styles) <= _MAX_BANDS
    chart = _chart(contest, "P(M,i), % of runs solved")
    for mix, style in styles.items():
        chart.axes.plot(x, 100 * curves[mix].success, **style)
        if banded:
            _shade(chart, x, 100 * curves[mix].success_low, 100 * curves[mix].success_high, style)
    chart.axes.set_ylim(-2, 102)
    caption = "The share of runs that have found a solution"
    yield chart.finish("success", "Success", caption + ", with 95% Wilson bands" * banded + ".")

    least = [row for row in summaries if row.effort and row.mix in styles]
    if not least:
        return
    chart = _chart(contest, "I(M,i,z), evaluations needed")
    efforts = np.array([row.effort for row in least], float)
    for row, effort in zip(least, efforts):
        style, needed = styles[row.mix], curves[row.mix].individuals
        chart.axes.plot(x, needed, **style)
        place = contest.in_units(np.array([row.effort_evaluations], float))
        chart.axes.plot(place, effort, "o", color=style["color"], ms=8, mfc="none", clip_on=False)
    drawn = np.concatenate([efforts, *(curves[row.mix].individuals for row in least)])
    highest = min(drawn[np.isfinite(drawn)].max(), 10 * efforts.max())
    chart.logarithmic("y", efforts.min() / 1.4, highest * 1.4)
    yield chart.finish(
        "individuals",
        "Individuals to be processed",
        "What it takes to succeed with 99% certainty, by restarting runs of each length. A ring "
        "marks the least, which is the effort E. A mix with no solved run has no curve.",
    )


def band_figure(
    contest: Contest, bands: Mapping[str, Band], y_label: str, scale: float = 1
) -> tuple[Chart, str]:
    """Medians over runs, and the caption's words for what was drawn."""
    chart, x = _chart(contest, y_label), contest.in_units(contest.budgets)
    styles = {mix: style for mix, style in mix_styles(contest).items() if mix in bands}
    banded, thinned, drawn = len(styles) <= _MAX_BANDS, False, [np.empty(0)]
    for mix, style in styles.items():
        *spread, going = bands[mix]
        q1, median, q3 = (np.where(going >= _MOST, scale * part, np.nan) for part in spread)
        chart.axes.plot(x, median, **style)
        if (going < _MOST).any():
            thinned, median = True, np.where(going >= _SOME, scale * spread[1], np.nan)
            chart.axes.plot(x, median, **style, alpha=0.35)
        if banded:
            _shade(chart, x, q1, q3, style)
        drawn.append(median)
    values = np.concatenate(drawn)
    if not len(values := values[np.isfinite(values)]):
        chart.say("no finite value")
    elif values.min() <= values.max() / 3:
        chart.axes.set_ylim(bottom=-0.02 * values.max() if values.max() else -0.02)
    words = "The median over runs" + ", with quartiles" * banded + "."
    return chart, f"{words} {DROPPING_OUT}" if thinned else words


def progress(contest: Contest, curves: Mapping[str, Curves]) -> Iterator[Picture]:
    errors = {mix: found.error for mix, found in curves.items()}
    chart, words = band_figure(contest, errors, "best error so far")
    yield chart.finish("error", "Error", f"{words} A run that has stopped keeps its last error.")
    sizes = {mix: found.size for mix, found in curves.items()}
    chart, words = band_figure(contest, sizes, "mean size, in nodes")
    yield chart.finish("size", "Size", words)


def scpc_share(cell: Cell) -> float | None:
    """In percent, for a mix of nothing but `scpc` and `standard`."""
    kinds = [(cell.operators[label]["kind"], weight) for label, weight in cell.weights.items()]
    if not kinds or any(kind not in ("scpc", "standard") for kind, _ in kinds):
        return None
    return 100 * sum(w for kind, w in kinds if kind == "scpc") / sum(cell.weights.values())


def efforts(contest: Contest, summaries: Sequence[Summary]) -> Iterator[Picture]:
    """Against the SCPC share where the mixes vary it, and mix by mix where that leaves some out."""
    if not any(row.effort for row in summaries):
        return
    shares = {found.mix: scpc_share(found.status.planned.cell) for found in contest.entrants}
    swept = sorted((share, mix) for mix, share in shares.items() if share is not None)
    others = [mix for mix, share in shares.items() if share is None]
    by_mix = {row.mix: row for row in summaries}
    by_share = len({share for share, _ in swept}) == len(swept) > 1
    if by_share and any(by_mix[mix].effort for _, mix in swept):
        beside = others if len(others) == 1 else []
        yield _effort_by_share(contest, swept, beside, by_mix)
        if beside == others:
            return
    if len(summaries) > 1:
        rows = [(row.mix, row.effort, row.effort_low, row.effort_high, True) for row in summaries]
        chart = _forest(contest.title, "effort E, in evaluations", rows[:_MAX_ROWS])
        yield chart.finish("effort", "Effort", "With 95% intervals. Lower is better.")


def _effort_by_share(
    contest: Contest,
    swept: Sequence[tuple[float, str]],
    beside: Sequence[str],
    by_mix: Mapping[str, Summary],
) -> Picture:
    chart = Chart(contest.title, "SCPC's share of the crossovers", "effort E, in evaluations")
    axes, placed = chart.axes, [*swept, *((_BESIDE, mix) for mix in beside)]
    x = np.array([share for share, _ in placed])
    value, low, high = np.array(
        [(by_mix[m].effort, by_mix[m].effort_low, by_mix[m].effort_high) for _, m in placed], float
    ).T
    axes.plot(x[: len(swept)], value[: len(swept)], color=COLOURS[1], linewidth=0.7)
    for part, index in ((slice(len(swept)), 1), (slice(len(swept), None), 2)):
        axes.vlines(x[part], low[part], high[part], COLOURS[index])
        axes.plot(x[part], value[part], "os"[index - 1], color=COLOURS[index], markersize=4.5)
    for place in x[np.isnan(value)]:
        top = axes.get_xaxis_transform()
        axes.text(place, 1, UNDEFINED, transform=top, rotation=90, ha="center", va="top", c=GREY)
    chart.logarithmic("y", np.nanmin(low) / 1.2, np.nanmax(high) * 1.2)
    ticks = {share: f"{share}%" for share in range(0, 101, 25)}
    if beside:
        ticks[_BESIDE] = clipped(beside[0], 11)
        axes.axvline((100 + _BESIDE) / 2, color=GREY, linewidth=0.5, linestyle=":")
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set_xlim(-8, _BESIDE + 12 if beside else 108)
    return chart.finish(
        "effort-by-scpc",
        "Effort against SCPC share",
        "With 95% intervals. Standard crossover takes the rest. Lower is better.",
    )


_Interval = tuple[str, float | None, float | None, float | None, bool]


def _forest(
    title: str, x_label: str, rows: Sequence[_Interval], around: float | None = None
) -> Chart:
    """A named interval in each row, with a filled or a hollow mark. A row may be a heading."""
    chart = Chart(title, x_label, rows=[row[0] for row in rows])
    axes, y = chart.axes, np.arange(len(rows))
    value, low, high, filled = np.array([row[1:] for row in rows], float).T
    axes.hlines(y, low, high, COLOURS[1])
    for chosen, face in ((filled == 1, COLOURS[1]), (filled == 0, "white")):
        axes.plot(value[chosen], y[chosen], "o", color=COLOURS[1], mfc=face, markersize=4.5)
    for place in y[np.isnan(value) & (filled == 1)]:
        edge = axes.get_yaxis_transform()
        axes.text(1, place, UNDEFINED, transform=edge, ha="right", va="center", color=GREY)
    ends = np.concatenate((low, high, [around or np.nan]))
    if np.isfinite(ends).any():
        chart.logarithmic("x", np.nanmin(ends) / 1.2, np.nanmax(ends) * 1.2)
    if around:
        axes.axvline(around, color="black", linewidth=0.6)
    axes.grid(False, axis="y")
    axes.grid(True, axis="x")
    return chart


def overview(comparisons: Sequence[Comparison]) -> Iterator[Picture]:
    """The ratios of efforts of all problems that have one, if they fit in one figure."""
    defined = {(found.problem, found.variant) for found in comparisons if found.effort_ratio}
    rows: list[_Interval] = []
    headings: dict[tuple[str, ...], int] = {}
    for found in (found for found in comparisons if (found.problem, found.variant) in defined):
        # A variant has a row of its own, since both names would be cut to fit in one.
        for key in ((found.problem,), (found.problem, found.variant)):
            if key[-1] and key not in headings:
                headings[key] = len(rows)
                rows.append((key[-1], None, None, None, False))
        ratio = found.effort_ratio, found.effort_ratio_low, found.effort_ratio_high
        rows.append((found.mix, *ratio, ratio[0] is None or found.verdict != "cannot tell"))
    if len(defined) < 2 or len(rows) > _MAX_ROWS:
        return
    baselines = {f"“{found.baseline}”" for found in comparisons}
    title = f"Effort relative to {baselines.pop() if len(baselines) == 1 else 'the baseline'}"
    chart = _forest(title, "ratio of efforts; below 1 is better", rows, around=1)
    labels = chart.axes.get_yticklabels()
    for names, row in headings.items():
        labels[row].set(fontweight="bold", color="black" if len(names) == 1 else GREY)
    yield chart.finish(
        "effort-ratios",
        "Effort ratios",
        "With 95% bootstrap intervals, each taken alone. A mark is filled where the permutation "
        "test finds a difference after Holm's correction.",
    )
