"""A pass as users meet it: its messages, resuming, and what keeps passes apart."""

import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import gpfarm
from farm.schemata import scanning, tasks
from farm.store import segments
from farm.store.passes import PASS_TABLES
from tests.farm.helpers import cli, snapshot
from tests.in_process import gpfarm_command

PLUGIN = Path(__file__).with_name("own_problems.py")
EVOLUTION = {"population": 30, "generations": 7, "stop_when_solved": False}


def make_store(folder, problems=("quartic", "multiplexer-6"), evolution=EVOLUTION, **more):
    experiment = {"problems": problems, "seeds": 2, "evolution": evolution, **more}
    gpfarm.run(experiment, folder, workers=0, quiet=True)
    return folder


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    return make_store(tmp_path_factory.mktemp("pristine"))


@pytest.fixture
def results(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "results")


def command(results, *options):
    return gpfarm_command("schemata", results, "--workers", 0, *options)


def scan(results, **settings):
    return gpfarm.schemata(results, workers=0, quiet=True, **settings)


def tables(results, pass_id):
    """Every table's rows, as a plain reader of its folder sees them."""
    folders = (results / "passes" / pass_id / name for name in PASS_TABLES)
    return {
        folder.name: sorted(map(repr, pq.read_table(folder).to_pylist()))
        for folder in folders
        if folder.exists()
    }


def test_the_command_prints_the_modules_and_where_the_pass_is(results):
    shown, described = command(results), command(results, "--json").json()
    store = gpfarm.Store(results)
    [done] = store.passes
    assert shown.status == 0 and f"Schema pass {done.id}, of 4 runs" in shown.output
    assert (described["id"], described["runs"], described["notes"]) == (done.id, 4, done.notes)
    best = store.table("modules", problem="quartic").to_pylist()[0]
    assert best in described["modules"] and best["pattern"] in shown.output
    assert set(tables(results, done.id)) == set(PASS_TABLES) - {"instances"}
    with pytest.raises(gpfarm.InputError, match="ask for it with --instances"):
        store.table("instances")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--pattern", "(expp #)"], "unknown function 'expp'; did you mean 'exp'?"),
        (["--pattern", "(exp Y)"], "unknown terminal 'Y'"),
        (["--pattern", "(exp # #)"], "exp takes 1 argument(s), not 2"),
        (["--pattern", "#"], "# alone matches every node"),
        (["--pattern", "(# X)"], "# is not a function"),
        (["--pattern", "(exp #)", "--pattern", "(exp #"], "lacks 1 ')'"),
        (["--neutraliser", "median"], "'identity' or 'mean'"),
        (["--min-support", "50"], "min_support"),
        (["--sample", "0"], "sample"),
        (["--problem", "quartik"], "did you mean 'quartic'?"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(pristine, options, message):
    refused = command(pristine, *options)
    assert refused.status == 2 and message in refused.errors
    assert not (pristine / "passes").exists()


def test_a_pattern_applies_to_the_problems_that_it_fits(results):
    shown = command(results, "--pattern", "( exp  # )", "--pattern", "(exp #)", "--no-modules")
    assert "multiplexer-6: none of the patterns fits it" in shown.errors
    rows = gpfarm.Store(results).table("schemata", ["problem", "pattern", "origin"]).to_pylist()
    assert rows == [{"problem": "quartic", "pattern": "(exp #)", "origin": "user"}] * 2


def test_a_pattern_that_never_occurs(results):
    shown = command(results, "--pattern", "(+ 0.123 X)", "--instances")
    assert shown.status == 0 and "quartic: no program holds any of the patterns" in shown.errors
    store = gpfarm.Store(results)
    rows = store.table("contributions", ["instances", "fitness_mean", "size_mean"]).to_pylist()
    assert rows == [{"instances": 0, "fitness_mean": None, "size_mean": None}] * 14
    assert len(store.table("propagation")) == len(store.table("instances")) == 0


@pytest.mark.parametrize("options", [[], ["--sample", 5], ["--instances", "--neutraliser", "mean"]])
def test_no_schema_reaches_the_support(results, options):
    shown = command(results, "--min-support", 1, "--min-depth", 12, *options)
    assert shown.status == 0
    assert (
        "quartic: in 2 of 2 runs no subtree of depth 12 or more reaches the support" in shown.errors
    )
    store = gpfarm.Store(results)
    assert [len(store.table(name)) for name in ("schemata", "contributions", "modules")] == [0] * 3
    assert len(store.table("dead_code")) == 4 * 7


def test_runs_solved_in_generation_0(tmp_path):
    make_store(tmp_path, ["parity-2"], {"population": 500})
    shown = command(tmp_path, "--min-support", 0.2)
    assert shown.status == 0 and "parity-2: 2 of 2 runs ended in generation 0" in shown.errors
    assert set(gpfarm.Store(tmp_path).table("contributions")["generation"].to_pylist()) == {0}


def test_infinite_errors_are_counted_and_named(tmp_path):
    problem = {"quartic": {"functions": ["exp", "+"]}}
    make_store(tmp_path, ["quartic"], {"population": 60, "generations": 1}, problem=problem)
    shown = command(tmp_path, "--pattern", "(exp #)", "--instances")
    rows = gpfarm.Store(tmp_path).table("instances").to_pylist()
    infinite = [row for row in rows if row["unmeasured"] == "infinite_error"]
    assert {(row["error"], row["fitness_contribution"]) for row in infinite} == {
        (float("inf"), None)
    }
    assert shown.status == 0
    assert f"{len(infinite)} are in programs whose error is infinite" in shown.errors


def test_a_sample_is_named_in_the_table_and_the_notes(results):
    done = scan(results, problem="multiplexer-6", sample=2)
    assert any("a seeded sample of at most 2" in note for note in done.notes)
    rows = gpfarm.Store(results).table("contributions").to_pylist()
    assert max(row["measured"] for row in rows) == 2 and any(row["not_sampled"] for row in rows)


def test_a_store_of_summaries_only(tmp_path):
    make_store(tmp_path, ["quartic"], store_populations=False)
    refused = command(tmp_path)
    assert refused.status == 2 and "store_populations = false" in refused.errors
    make_store(tmp_path, ["multiplexer-6"])
    shown = command(tmp_path, "--json").json()
    assert shown["runs"] == 2 and "2 runs have no stored populations" in shown["notes"][0]


def test_other_settings_or_other_runs_make_another_pass_and_harm_none(results):
    first = scan(results, problem="quartic")
    before = snapshot(results / "passes" / first.id)
    changes = [{"neutraliser": "mean"}, {"min_support": 0.4}, {"seed": 1}, {"sample": 2}]
    ids = [scan(results, problem="quartic", **change).id for change in changes]
    make_store(results, ["quartic"], {**EVOLUTION, "generations": 8})
    ids.append(scan(results, problem="quartic").id)
    store = gpfarm.Store(results)
    assert [done.id for done in store.passes] == [first.id, *ids] and len({first.id, *ids}) == 6
    assert snapshot(results / "passes" / first.id) == before
    assert max(store.table("dead_code")["generation"].to_pylist()) == 7
    assert max(store.table("dead_code", schema_pass=first.id)["generation"].to_pylist()) == 6


def test_an_interrupted_pass_goes_on_and_a_damaged_one_is_mended(results, tmp_path, monkeypatch):
    whole = shutil.copytree(results, tmp_path / "whole")
    pass_id, scanned, call = scan(whole).id, [], scanning.ScanTask.__call__

    def counted(task, supplies):
        scanned.append(task.run.key)
        if len(scanned) == 3:
            raise KeyboardInterrupt
        call(task, supplies)

    monkeypatch.setattr(scanning.ScanTask, "__call__", counted)
    assert command(results).status == 130
    assert gpfarm.Store(results).passes == []
    assert command(results).status == command(results).status == 0
    assert len(scanned) == 5 and len(set(scanned)) == 4
    victim = next((results / "passes" / pass_id / "propagation").rglob("*.parquet"))
    victim.write_bytes(victim.read_bytes()[:-9])
    with pytest.raises(gpfarm.DamageError, match="cut short"):
        gpfarm.Store(results).table("propagation")
    assert command(results).status == 0 and len(scanned) == 6
    assert tables(results, pass_id) == tables(whole, pass_id)


def test_a_damaged_population_stops_the_pass(results):
    victim = next((results / "populations").rglob("*.parquet"))
    data = bytearray(victim.read_bytes())
    data[len(data) // 3] ^= 1
    victim.write_bytes(data)
    stopped = command(results)
    assert (
        stopped.status == 1
        and "has been altered" in stopped.errors
        and "--repair" in stopped.errors
    )


@pytest.mark.parametrize("sample", ["all", 4])
def test_the_rows_do_not_depend_on_how_runs_are_cut(results, tmp_path, monkeypatch, sample):
    expected = tables(results, scan(results, sample=sample).id)
    monkeypatch.setattr(segments, "MAX_ROWS", 90)
    monkeypatch.setattr(tasks, "BATCH_BYTES", 1000)
    cut = make_store(tmp_path / "cut")
    done = scan(cut, sample=sample)
    assert len(done.files["contributions"]) == 4 * 3
    assert tables(cut, done.id) == expected


@pytest.mark.usefixtures("own_definitions")
def test_two_workers_give_the_same_rows_with_a_plugin(tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "MAX_ROWS", 120)
    here = make_store(tmp_path / "here", ["spelling", "multiplexer-6"], plugins=[PLUGIN])
    there = shutil.copytree(here, tmp_path / "there")
    refused = cli("schemata", there, "--workers", 0)
    assert (
        refused.status == 2 and "own_problems.py" in refused.errors and "--plugin" in refused.errors
    )
    done = cli("schemata", there, "--workers", 2, "--plugin", PLUGIN, "--instances", "--json")
    assert done.status == 0, done.errors
    pass_id = scan(here, instances=True).id
    assert done.json()["id"] == pass_id
    assert tables(there, pass_id) == tables(here, pass_id)
