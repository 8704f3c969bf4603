"""A report's numbers against the store's own rows, on whole and on awkward grids."""

import dataclasses
import math
import shutil
from statistics import mean, median

import numpy as np
import pytest

import gpfarm
from farm.report.comparisons import _paired_errors
from farm.report.contests import Course, Entrant, History
from farm.statistics.comparing import holm

BASE = """
seeds = {seeds}
problems = ["{problem}"]
store_populations = false
[evolution]
population = {population}
generations = {generations}
{evolution}
[mixes]
{mixes}
"""
TWO = "standard = { standard = 1 }\nscpc = { scpc = 1 }"


def experiment(
    seeds=8, problem="multiplexer-6", population=200, generations=20, evolution="", mixes=TWO
):
    return BASE.format(**locals())


def numbers(store, **options):
    return gpfarm.report(store, write=False, **options)


def rows(store, table, **filters):
    return gpfarm.Store(store).table(table, **filters).to_pylist()


def timeless(report):
    return [dataclasses.replace(row, cpu_seconds_per_success=0) for row in report.summaries]


@pytest.fixture(scope="module")
def plain(make_store):
    return make_store(experiment())


@pytest.fixture
def copied(plain, tmp_path):
    return shutil.copytree(plain, tmp_path / "store")


def test_a_summary_follows_from_the_runs(plain):
    report, runs = numbers(plain), rows(plain, "runs", mix="standard")
    found, solved = report.summaries[0], [run for run in runs if run["solution_program"]]
    assert 0 < len(solved) < len(runs), "the store must hold both kinds of run"
    shares = [sum(run["solved_generation"] <= i for run in solved) / 8 for i in range(20)]
    needed = {
        i: 200 * (i + 1) * math.ceil(math.log(0.01) / math.log(1 - share))
        for i, share in enumerate(shares)
        if share
    }
    assert (found.mix, found.solved, found.runs) == ("standard", len(solved), 8)
    assert (found.effort, found.effort_generation) == min((e, i) for i, e in needed.items())
    for name in ("evaluations", "cpu_seconds"):
        spent = sum(run[name] for run in runs)
        assert getattr(found, f"{name}_per_success") == pytest.approx(spent / len(solved))
    assert found.best_error_median == median(run["best_error"] for run in runs)
    assert found.solution_size_median == median(run["solution_size"] for run in solved)
    curve = report.curves.slice(0, 20).to_pydict()
    assert (curve["generation"], curve["success"]) == (list(range(20)), shares)
    assert curve["individuals"] == [needed.get(i) for i in range(20)]
    assert report.complete and not report.notes and report.page is None


def test_solved_runs_keep_their_error_and_leave_the_curve_of_size(plain):
    last = numbers(plain).curves.to_pylist()[19]
    going = rows(plain, "generations", mix="standard", generation=19)
    assert last["share_going"] == len(going) / 8 < 1
    assert last["mean_size_median"] == pytest.approx(median(row["mean_size"] for row in going))
    best = [run["best_error"] for run in rows(plain, "runs", mix="standard")]
    assert last["best_error_median"] == median(best)


def test_operators_are_summed_over_runs(plain):
    own = [row for row in rows(plain, "operators", mix="scpc") if row["operator"] == "scpc"]
    [found] = (row for row in numbers(plain).operators if row.mix == "scpc")
    for name in ("children", "improved", "worsened", "unchanged", "rejected"):
        assert getattr(found, name) == sum(row[name] for row in own)


def test_a_comparison_counts_unsolved_runs_at_the_horizon(make_store):
    store = make_store(experiment(12, population=400))

    def generations(mix):
        found = (run["solved_generation"] for run in rows(store, "runs", mix=mix))
        return mean(20 if generation is None else generation for generation in found)

    [found], [turned] = numbers(store).comparisons, numbers(store, baseline="scpc").comparisons
    assert (found.mix, found.baseline, found.measure) == ("scpc", "standard", "generations")
    assert found.difference == pytest.approx(generations("scpc") - generations("standard"))
    assert (turned.difference, found.verdict, turned.verdict) == (
        -found.difference,
        "worse",
        "better",
    )
    assert (turned.p, turned.effect_size) == (found.p, pytest.approx(1 - found.effect_size))


def test_where_none_is_solved_errors_decide_and_holm_spans_the_variants(make_store):
    mixes = f"{TWO}\ntwin = {{ standard = 1 }}\n[sweep]\ncrossover = [0.9, 0.0]"
    report = numbers(make_store(experiment(10, "multiplexer-11", 60, 25, mixes=mixes)))
    assert {(row.effort, row.evaluations_per_success) for row in report.summaries} == {(None, None)}
    assert {row.measure for row in report.comparisons} == {"best error"}
    p_values = np.array([row.p for row in report.comparisons])
    assert [row.p_holm for row in report.comparisons] == holm(p_values).tolist()
    assert [row.verdict for row in report.comparisons] == ["worse", *["cannot tell"] * 3]
    assert report.conclusions[0].text == (
        "The data supports that “scpc” ends with a higher error than “standard”. "
        "The data cannot tell “twin” from “standard”."
    )
    assert numbers(report.store, baseline="scpc").comparisons[0].verdict == "better"


def test_errors_that_only_rounding_parts_are_equal():
    def entrant(*last_errors):
        histories = (
            History(*np.array([[1, 2], [8, error], [0, 0], [1, 1]])) for error in last_errors
        )
        return Entrant(None, [Course(0, found, 1, 1, True, False, 0) for found in histories])

    runs = np.arange(3)
    ours, theirs = _paired_errors(entrant(1e-15, 1e-9, 3), runs, entrant(2e-15, 2e-9, 2), runs)
    assert np.sign(ours - theirs).tolist() == [0, -1, 1]


def test_a_few_solutions_do_not_hide_a_gulf_in_errors(plain):
    report = numbers(plain)
    [found], solved = report.comparisons, sum(row.solved for row in report.summaries)
    assert 0 < solved < 6 <= found.unequal_pairs
    assert found.measure == "best error"


def test_runs_that_went_further_or_never_stopped_give_the_same_figures(make_store, plain, copied):
    short = numbers(plain)
    longer = experiment(generations=60, mixes="standard = { standard = 1 }")
    cut = numbers(make_store(longer, copied))
    assert (timeless(cut), cut.comparisons) == (timeless(short), short.comparisons)
    assert cut.operators == short.operators and cut.curves == short.curves
    assert "unequal generations" in cut.notes[0] and "solved after generation 19" in cut.notes[1]
    unstopped = make_store(experiment(evolution="stop_when_solved = false"))
    assert timeless(numbers(unstopped)) == timeless(short)


def test_a_half_done_extension_is_cut_where_all_runs_reach(make_store, plain, copied):
    report = numbers(make_store(experiment(generations=40), copied, shard=(0, 2)))
    assert not report.complete
    assert timeless(report) == timeless(numbers(plain))
    assert any("every run is cut at generation 19" in note for note in report.notes)


def test_an_unfinished_grid_is_labelled_and_bounded(make_store):
    report = numbers(make_store(experiment(seeds=4), shard=(0, 2)))
    solved = report.summaries[0].solved
    assert not report.complete
    assert [(row.runs, row.planned_runs) for row in report.summaries] == [(2, 4)] * 2
    assert report.notes[0] == "The grid is unfinished: 4 of 8 runs are done (4 missing)."
    assert f"{solved / 4:.0%} to {(solved + 2) / 4:.0%} for “standard”" in report.notes[2]
    assert report.conclusions[0].text.startswith("Provisional")
    assert report.conclusions[0].text.endswith(("too few to show anything.", "on every seed."))


def test_unequal_seeds_are_paired_where_they_meet(make_store, plain, copied):
    make_store(experiment(seeds=10, mixes="standard = { standard = 1 }"), copied)
    make_store(experiment(seeds=[50], mixes="wcpc = { wcpc = 1 }"), copied)
    report = numbers(copied)
    assert [row.runs for row in report.summaries] == [10, 8, 1]
    assert report.comparisons == numbers(plain).comparisons
    assert ["“wcpc”" in report.notes[0], "unequal seeds" in report.notes[1]] == [True, True]


def test_trials_are_paid_for_and_overshoot_counts_for_nothing(make_store):
    mixes = "standard = { standard = 1 }\ntrying = { context-aware = 1 }"
    store = make_store(experiment(6, "parity-3", 60, 500, "max_evaluations = 4000", mixes))
    report, runs = numbers(store), rows(store, "runs", mix="trying")
    found = report.summaries[1]
    assert (found.horizon_evaluations, found.horizon_generations) == (4000, None)
    assert report.comparisons[0].measure == "evaluations"
    costs = [run["solved_evaluations"] or math.inf for run in runs]
    assert any(4000 < cost < math.inf for cost in costs), "a run must be solved too late"
    assert found.solved == sum(cost <= 4000 for cost in costs)
    within = [row for row in rows(store, "generations", mix="trying") if row["evaluations"] <= 4000]
    errors = [min(row["best_error"] for row in within if row["seed"] == seed) for seed in range(6)]
    assert found.best_error_median == median(errors)


def test_a_damaged_run_is_never_left_out_silently(copied):
    next((copied / "generations").rglob("*.parquet")).write_bytes(b"PAR1")
    with pytest.raises(gpfarm.DamageError, match="cut short"):
        numbers(copied)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": "standart"}, "did you mean 'standard'"),
        ({"problem": "quartic"}, "unknown problem"),
        ({"schema_pass": "abc"}, "no schema pass"),
        ({"schema": "(NOT #)"}, "no schema pass"),
    ],
)
def test_bad_choices_are_named(plain, options, message):
    with pytest.raises(gpfarm.InputError, match=message):
        numbers(plain, **options)
