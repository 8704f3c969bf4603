"""The tables as a reader sees them, for the terminal, the page and LaTeX alike."""

from collections.abc import Callable
from typing import Any, NamedTuple

from farm.report.spelling import number, p_value, percent, ranged, short


class Column(NamedTuple):
    heading: str
    #: A row's text. A column with none in any row is left out.
    spell: Callable[[Any], str]
    #: "text", "code", "formula" or "number".
    kind: str = "number"


class Layout(NamedTuple):
    #: Of the files.
    name: str
    #: The list of a `Report` that holds the rows.
    source: str
    title: str
    caption: str
    columns: tuple[Column, ...]

    def filled(self, rows: list[Any]) -> list[Column]:
        return [column for column in self.columns if any(map(column.spell, rows))]


def _optional(name: str, spell: Callable[[Any], str] = number) -> Callable[[Any], str]:
    return lambda row: "" if (value := getattr(row, name)) is None else spell(value)


def _share(outcome: str) -> Column:
    return Column(outcome, lambda row: percent(getattr(row, outcome) / row.children, 1))


def _solved(row: Any) -> str:
    absent = row.planned_runs - row.runs
    return f"{row.solved}/{row.runs}" + (f" ({absent} unfinished)" if absent else "")


MIX = Column("mix", lambda row: row.mix, "text")
SOLVED = Column("solved", _solved)
SUCCESS = Column("success", lambda r: ranged(r.success, r.success_low, r.success_high, percent))
EFFORT = Column("effort E", lambda r: ranged(r.effort, r.effort_low, r.effort_high, number, short))
RATIO = Column("E ratio", lambda r: ranged(r.effort_ratio, r.effort_ratio_low, r.effort_ratio_high))
DIFFERENCE = Column("difference", lambda r: f"{'+' * (r.difference > 0)}{number(r.difference)}")
EFFECT = Column("A", lambda row: f"{row.effect_size:.2f}")
P_HOLM = Column("p (Holm)", lambda row: p_value(row.p_holm))

EFFORTS = Layout(
    "effort",
    "summaries",
    "Success and effort",
    "In brackets, 95% intervals. E is the least number of evaluations that succeeds with 99% "
    "certainty, and is undefined where no run is solved. From few runs it tends to be too low.",
    (
        MIX,
        SOLVED,
        SUCCESS,
        EFFORT,
        Column("at generation", _optional("effort_generation")),
        Column(
            "at evaluations",
            lambda r: "" if r.horizon_generations else _optional("effort_evaluations")(r),
        ),
    ),
)
COMPARISONS = Layout(
    "comparisons",
    "comparisons",
    "Against the baseline",
    "A paired permutation test, with Holm's correction within the problem. An unsolved run counts "
    "at the horizon; where too few are solved to show anything, best errors are tested instead. "
    "The difference is the mean over the pairs, or for errors the median; negative is better. A is "
    "the chance that a run of the mix beats one of the baseline. The ratio of efforts has an "
    "uncorrected 95% bootstrap interval.",
    (
        MIX,
        Column("seeds", lambda row: number(row.pairs)),
        DIFFERENCE,
        Column("in", lambda row: row.measure, "text"),
        EFFECT,
        Column("p", lambda row: p_value(row.p)),
        P_HOLM,
        RATIO,
        Column("verdict", lambda row: row.verdict, "text"),
    ),
)
COSTS = Layout(
    "costs",
    "summaries",
    "Cost, error and size",
    "A cost per success is what all runs spent, each up to its solution, over the number solved. "
    "Error and size are medians over runs, with quartiles.",
    (
        MIX,
        Column("evaluations / success", lambda row: number(row.evaluations_per_success)),
        Column("CPU s / success", lambda row: number(row.cpu_seconds_per_success)),
        Column(
            "best error", lambda r: ranged(r.best_error_median, r.best_error_q1, r.best_error_q3)
        ),
        Column(
            "solution size",
            lambda r: ranged(r.solution_size_median, r.solution_size_q1, r.solution_size_q3),
        ),
    ),
)
GENERALISATION = Layout(
    "test-errors",
    "generalisation",
    "Test error",
    "Of each run's program with the lowest training error: medians over runs, with quartiles. The "
    "linear fit is least squares on all inputs, on the same rows.",
    (
        MIX,
        Column("training", lambda row: number(row.training_error)),
        Column("test", lambda r: ranged(r.test_error, r.test_error_q1, r.test_error_q3)),
        Column("linear, training", _optional("linear_training_error")),
        Column("linear, test", _optional("linear_test_error")),
        Column(
            "beat linear", lambda r: "" if r.beat_linear is None else f"{r.beat_linear}/{r.runs}"
        ),
    ),
)
FRONTS = Layout(
    "front",
    "fronts",
    "Error against size",
    "Chosen by training error alone, on the seed whose training error is lowest, since cases can "
    "differ between seeds. Constants are rounded here, and exact in the CSV file's programs.",
    (
        Column("size", lambda row: number(row.size)),
        Column("training", lambda row: number(row.error)),
        Column("test", _optional("test_error")),
        MIX,
        Column("formula", lambda row: row.formula, "formula"),
    ),
)
OPERATORS = Layout(
    "operators",
    "operators",
    "Operators",
    "Each child's error against that of the parent that gave it its root, over all runs. A "
    "rejected child broke a limit of depth or size.",
    (
        MIX,
        Column("operator", lambda row: row.operator, "text"),
        Column("children", lambda row: number(row.children)),
        *map(_share, ("improved", "worsened", "unchanged", "rejected")),
    ),
)
CODE = Layout(
    "dead-code",
    "code",
    "Dead code and propagation",
    "In each run's last generation: medians over the runs that the schema pass read.",
    (
        MIX,
        Column("runs", lambda row: number(row.runs)),
        Column("dead", _optional("dead_share", percent)),
        Column("never ran", _optional("never_ran_share", percent)),
        Column("copies / carrier", _optional("copies_per_carrier")),
        Column("at top coordinate", _optional("top_coordinate_share", percent)),
    ),
)
MODULES = Layout(
    "modules",
    "modules",
    "Modules",
    "The best-ranked schemata, over every mix and variant. A schema is a module in a run where it "
    "is common in the last generation and its median contribution is above 0. Instances are "
    "averaged over all runs, and over those that selected it.",
    (
        Column("schema", lambda row: row.pattern, "code"),
        Column("module in", lambda row: f"{row.module_runs}/{row.runs}"),
        Column("common in", lambda row: number(row.common_runs)),
        Column("selected in", lambda row: number(row.selected_runs)),
        Column("instances / run", lambda row: number(row.instances_per_run)),
        Column("/ selecting run", lambda row: number(row.instances_per_selecting_run)),
    ),
)
LAYOUTS = (EFFORTS, COMPARISONS, GENERALISATION, COSTS, FRONTS, OPERATORS, CODE, MODULES)

# The terminal's tables are meant to fit 80 columns.
TERMINAL_SUMMARY = (
    MIX,
    SOLVED,
    SUCCESS,
    EFFORT,
    Column("error", lambda r: number(r.best_error_median)),
)
TERMINAL_COMPARISON = (
    MIX,
    Column("against the baseline", lambda row: f"{DIFFERENCE.spell(row)} {row.measure}"),
    EFFECT,
    P_HOLM,
    RATIO,
)
TERMINAL_TEST_ERRORS = (
    MIX,
    Column("test error", lambda row: number(row.test_error)),
    Column("linear fit's", _optional("linear_test_error")),
    GENERALISATION.columns[-1],
)
TERMINAL_MODULES = (*MODULES.columns[:2], *MODULES.columns[3:])
