"""The small commands, and what `run` prints."""

import subprocess
import sys

import pytest

from farm import __version__
from farm.experiment.loading import load_experiment
from tests.in_process import gpfarm_command

pytestmark = pytest.mark.usefixtures("no_ray")
BRIEF = ("--set", "seeds=2", "--set", "population=20", "--set", "generations=3")


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "gpfarm", "-h"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert "..." not in done.stdout.partition("Commands:")[2]
    assert not imported & {"numpy", "numba", "pyarrow", "pydantic", "ray", "matplotlib", "duckdb"}


def test_the_starter_runs_and_is_never_overwritten(tmp_path):
    file, out = tmp_path / "mine.toml", tmp_path / "out"
    assert gpfarm_command("new", file).status == 0
    assert file.read_text(encoding="utf-8") == gpfarm_command("new").output
    assert gpfarm_command("new", file).status == 2

    assert (
        gpfarm_command("run", file, "--out", out, *BRIEF, "--dry-run", "--json").json()["to_make"]
        == 8
    )
    assert not out.exists()
    shard = gpfarm_command("run", file, "--out", out, *BRIEF, "--shard", "1/4")
    assert "runs: 2/2" in shard.errors
    assert "\x1b" not in shard.errors + shard.output
    assert not (out / "report").exists()
    status = gpfarm_command("status", out, "--json").json()
    assert (status["done"], status["missing"]) == (2, 6)

    rest = gpfarm_command("run", file, "--out", out, *BRIEF, "--json").json()
    assert (rest["made"], rest["kept"], rest["failed"]) == (6, 2, [])
    assert (out / "report" / "index.html").exists()
    filters = ("--mix", "50/50", "--seed", 1, "--generation", 0)
    exported = gpfarm_command(
        "export", out, "populations", "--out", tmp_path / "a.csv", *filters, "--json"
    )
    assert exported.json()["rows"] == 40


def test_the_version_is_printed():
    assert gpfarm_command("--version") == (0, f"gpfarm {__version__}\n", "")


def test_a_preset_is_copied_to_be_edited(tmp_path):
    file = tmp_path / "new folder" / "mine.toml"
    assert gpfarm_command("new", file, "--from", "majeed").status == 0
    assert load_experiment(file).experiment == load_experiment("majeed").experiment


def test_eval():
    assert gpfarm_command("eval", "multiplexer-11", "(IF A0 D1 D2)").output.splitlines()[:4] == [
        "error: 768",
        "hits: 1280",
        "size: 4",
        "depth: 2",
    ]
    errors = [
        gpfarm_command("eval", "quartic", "X", "--seed", seed, "--json").json()["error"]
        for seed in (0, 0, 1)
    ]
    assert errors[0] == errors[1] != errors[2]
    assert gpfarm_command("eval", "quartic", "(exp (exp 100))", "--json").json()["error"] == "inf"
    assert gpfarm_command("eval", "quartic", "-0.5", "--json").json()["size"] == 1
    assert (
        gpfarm_command("eval", "parity-3", "(AND D0 " * 2000 + "D1" + ")" * 2000, "--json").json()[
            "depth"
        ]
        == 2001
    )


def test_eval_draws_an_agent(tmp_path):
    assert gpfarm_command("eval", "santa-fe", "MOVE", "--picture", tmp_path / "ant.png").status == 0
    assert (tmp_path / "ant.png").read_bytes().startswith(b"\x89PNG")


def test_list():
    listed = gpfarm_command("list", "--json").json()
    assert {"quartic", "multiplexer-20", "parity-5", "foraging", "table"} <= listed[
        "problems"
    ].keys()
    assert {"standard", "scpc", "wcpc"} <= listed["crossovers"].keys()
    assert all(
        summary for kind in listed.keys() - {"primitives"} for summary in listed[kind].values()
    )
    assert "dhaeseleer" in gpfarm_command("list").output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("eval", "quartic", "(+ X)"), "takes 2"),
        (("eval", "quartic", "X", "--seed", "-1"), "seed"),
        (("eval", "quartic", "X", "--picture", "a.png"), "only a robot or an ant"),
        (("eval", "robot", "MOP", "--picture", "a.bmp"), ".png"),
        (("eval", "quartic", "X", "--set", "constants"), "key=value"),
        (("run", "quickstart", "--out", "out", "--shard", "half"), "I/N"),
        (("run", "quickstart", "--out", "out", "--workers", "-1"), "workers"),
        (("run", "quickstart", "--out", "out", "--set", "problems=[quartic]"), "quotes"),
        (("run", "quickstart", "--out", "ftp://host/out"), "s3://"),
        (("new", "a/b.toml", "--from", "majid"), "did you mean 'majeed'"),
        (("status", "nowhere"), "not a gpfarm store"),
        (("export", "nowhere", "runs", "--out", "a.csv"), "not a gpfarm store"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = gpfarm_command(*arguments)
    assert (done.status, done.output) == (2, "")
    assert message in done.errors
    assert list(tmp_path.iterdir()) == []
