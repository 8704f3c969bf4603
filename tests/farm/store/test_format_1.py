"""`format-1/` is a store as the first release wrote it. Never write it again."""

import shutil
from pathlib import Path

import pytest

import gpfarm
from tests.in_process import gpfarm_command

FIXTURE = Path(__file__).with_name("format-1")


@pytest.fixture
def store(tmp_path):
    return gpfarm.Store(shutil.copytree(FIXTURE / "store", tmp_path / "store"))


def test_it_is_whole_and_reported_on(store):
    assert gpfarm.verify(store.files.location, quiet=True) == gpfarm.Verdict(whole=2)
    result = gpfarm_command("report", store.files.location, "--no-files")
    assert result.status == 0 and "75/25" in result.output


def test_its_programs_decode_and_score_as_stored(store):
    for run in store.runs():
        assert len(run.record.segments) == 2
        problem = store.problem(run)
        rows = store.table("populations", **run.key._asdict()).to_pylist()
        assert len(rows) == 4 * 12
        for number in range(4):
            population = store.generation(run, number).population
            stored = [row for row in rows if row["generation"] == number]
            assert [row["size"] for row in stored] == population.sizes.tolist()
            errors = problem.evaluate(population).errors
            assert [row["error"] for row in stored] == pytest.approx(errors.tolist())


def test_its_pass_is_read(store):
    [found] = store.passes
    assert found.runs == 2
    assert all(store.table(name).num_rows for name in ("schemata", "contributions", "dead_code"))


def test_its_runs_can_be_extended(store):
    changes = {"generations": 6}
    experiment = FIXTURE / "experiment.toml"
    outcome = gpfarm.run(experiment, store.files.location, overrides=changes, workers=0, quiet=True)
    assert outcome.made == 2
    for old, new in zip(gpfarm.Store(FIXTURE / "store").runs(), outcome.store.runs(), strict=True):
        assert new.record.segments[:2] == old.record.segments and new.record.last_generation == 5
