"""The scripts are run by a real shell, under a stand-in for sbatch that only takes notes."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import gpfarm
from farm.experiment.grid import make_grid
from farm.experiment.loading import load_experiment
from farm.submission.bundle import EXPERIMENT, Bundle
from tests.farm.helpers import ROOT, TINY
from tests.farm.traps import Traps
from tests.in_process import gpfarm_command

AWKWARD = 'it\'s "$(touch pwned)" `touch pwned` 100%j ü;\n#SBATCH --mem=1'
SBATCH = f"""#!{sys.executable}
import json, os, sys
if "--partition=none" in sys.argv:
    sys.exit("sbatch: error: invalid partition")
with open(os.path.join(os.path.dirname(__file__), "calls"), "a") as calls:
    print(json.dumps(sys.argv[1:]), file=calls)
print("41;cluster" if sys.argv[-1] == "shards.sh" else "42")
"""


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """Moves to an awkwardly named folder, and gives the arguments that sbatch has had."""
    (tmp_path / AWKWARD).mkdir()
    monkeypatch.chdir(tmp_path / AWKWARD)
    (tmp_path / "sbatch").write_text(SBATCH)
    (tmp_path / "sbatch").chmod(0o755)
    (tmp_path / "calls").touch()
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return lambda: [json.loads(line) for line in (tmp_path / "calls").read_text().splitlines()]


def run_script(folder, name, **variables):
    environment = {**os.environ, "PYTHONPATH": "", "SLURM_CPUS_PER_TASK": "1", **variables}
    command = ["sh", Path(folder, name)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, cwd="/")


def test_the_scripts_make_the_grid_as_it_was_when_sent(calls, tmp_path):
    traps = Traps(tmp_path)
    traps.out = tmp_path / AWKWARD / AWKWARD
    options = ["--shards", 2, "--sbatch=--comment=a b", "--no-report", "--json"]
    sent = gpfarm_command("submit", traps.experiment, "--out", AWKWARD, "--slurm", *options).json()
    assert sent["jobs"] == ["41", "42"]
    logs = "--output=" + sent["folder"].replace("100%j", "100%%j")
    after = "--dependency=afterany:41"
    assert calls() == [
        ["--parsable", f"{logs}/shard-%a.log", "--comment=a b", "shards.sh"],
        ["--parsable", f"{logs}/finish.log", "--comment=a b", after, "finish.sh"],
    ]
    assert "#SBATCH --array=0-1\n" in sent["scripts"]["shards.sh"]
    shutil.rmtree(traps.folder)

    # A node with a folder of that name, but not the store.
    traps.out.rename(tmp_path / "elsewhere")
    traps.out.mkdir()
    blind = run_script(sent["folder"], "shards.sh", SLURM_ARRAY_TASK_ID="0")
    assert blind.returncode == 2 and f"does not see the store {traps.out}" in blind.stderr
    traps.out.rmdir()
    (tmp_path / "elsewhere").rename(traps.out)

    # Shard 0 is lost, and the last job makes up for it.
    shard = run_script(sent["folder"], "shards.sh", SLURM_ARRAY_TASK_ID="1")
    assert shard.returncode == 0, shard.stderr
    assert [run.seed for run in gpfarm.Store(traps.out).runs()] == [1, 3]
    finish = run_script(sent["folder"], "finish.sh")
    assert finish.returncode == 0, finish.stderr
    traps.assert_undisturbed()
    assert not any(tmp_path.rglob("pwned"))


def test_a_dry_run_prints_the_scripts_and_does_nothing(calls):
    result = gpfarm_command(
        "submit", "quickstart", "--out", "out", "--slurm", "--workers", 8, "--dry-run"
    )
    assert result.status == 0 and result.output.count("#SBATCH --cpus-per-task=8\n") == 2
    assert "--dependency=afterany:ARRAY_ID finish.sh" in result.output
    assert not calls() and not any(Path().iterdir())


def test_a_dry_run_refuses_a_folder_that_holds_other_things(calls):
    Path("out/runs").mkdir(parents=True)
    result = gpfarm_command("submit", "quickstart", "--out", "out", "--slurm", "--dry-run")
    assert result.status == 2 and "already holds runs/" in result.errors


def test_what_would_fail_in_the_queue_is_refused_here(calls):
    gpfarm.run(TINY, "out", workers=0, quiet=True)
    submit = ("submit", "quickstart", "--out", "out")
    for options, named in [
        (["--slurm", "--set", 'problems=["multiplexer-6"]'], "with other settings"),
        (["--slurm", "--set", "populaton=1"], "populaton"),
        (["--slurm", "--shards", 0], "shards must be 1 or more"),
        (["--slurm", "--sbatch", "other.sh"], "one option"),
        ([], "choose one of"),
    ]:
        result = gpfarm_command(*submit, *options)
        assert result.status == 2 and named in result.errors
    assert not calls()


def test_a_refusal_by_sbatch_is_passed_on(calls):
    result = gpfarm_command(
        "submit", "quickstart", "--out", "out", "--slurm", "--sbatch=--partition=none"
    )
    assert result.status == 1 and "invalid partition" in result.errors


@pytest.mark.parametrize("source", ["quickstart", *sorted(ROOT.glob("examples/*/experiment.toml"))])
def test_a_bundle_gives_the_same_cells(source, tmp_path):
    name = json.dumps('odd "name" \\ \x7f 🌳', ensure_ascii=False).replace("\x7f", "\\u007f")
    loaded = load_experiment(source, [f"mixes.{name}.scpc=1e-7", "seeds=[3, 5]"])
    grid = make_grid(loaded)
    Bundle.of(loaded, grid).write(tmp_path)
    assert str(ROOT) not in str(tomllib.loads((tmp_path / EXPERIMENT).read_text("utf-8")))
    bundled = make_grid(load_experiment(tmp_path / EXPERIMENT))
    assert (bundled.cells, bundled.schemata) == (grid.cells, grid.schemata)


def test_modules_from_another_store_are_resolved_before_they_are_sent(tmp_path):
    changes = {"schemata": {"min_support": 0.05}, "population": 100}
    gpfarm.run(TINY, tmp_path / "earlier", overrides=changes, workers=0, quiet=True)
    loaded = load_experiment(
        TINY, {"problem.multiplexer-6.modules_from": str(tmp_path / "earlier")}
    )
    grid = make_grid(loaded)
    Bundle.of(loaded, grid).write(tmp_path)
    shutil.rmtree(tmp_path / "earlier")
    assert grid.cells[0].cell.evolution.modules
    assert make_grid(load_experiment(tmp_path / EXPERIMENT)).cells == grid.cells
