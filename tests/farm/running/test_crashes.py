"""Kills and signals, on real Ray."""

import os
import signal
import sys

import pytest

from tests.farm.helpers import Command, cli, snapshot, wait_for
from tests.farm.traps import Traps
from tests.in_process import gpfarm_command

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="processes are found in /proc")


def test_an_actor_killed_in_mid_write_costs_only_a_retry(tmp_path):
    traps = Traps(tmp_path)
    traps.set("die-1")
    # Launched from a folder that is not the plug-in's, and whose files have our packages' names.
    (tmp_path / "problems.py").write_text("raise SystemExit('the wrong problems')")
    result = cli(*traps.run, "--workers", 2, cwd=tmp_path, env={"PYTHONHASHSEED": "1"})
    assert (result.status, result.json()["made"]) == (0, 4), result.errors
    assert traps.sprung("die-1")
    [half] = (traps.out / "tmp").iterdir()
    assert half.read_bytes().startswith(b"PAR1") and not half.read_bytes().endswith(b"PAR1")
    traps.assert_undisturbed()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_stopped_coordinator_leaves_no_process_and_a_store_that_resumes(tmp_path, number):
    traps = Traps(tmp_path)
    traps.set("hold-2")
    with Command(*traps.run, "--workers", 1) as command:
        command.wait_for(lambda: traps.sprung("hold-2"))
        assert int(traps.sprung("hold-2")[0]) in command.processes()
        # A terminal and `timeout` signal the whole group.
        (os.kill if number == signal.SIGKILL else os.killpg)(command.process.pid, number)
        result = command.result()
        wait_for(lambda: not command.processes(), patience=60)
    if number != signal.SIGKILL:
        assert result.status == 130, result.errors
        assert result.errors.endswith("run the same command to go on.\n")
        assert "Traceback" not in result.errors and "SIGTERM" not in result.errors
    status = gpfarm_command("status", traps.out, "--json").json()
    assert (status["done"], status["partial"], status["missing"]) == (2, 1, 1)

    before = snapshot(traps.out)
    assert gpfarm_command(*traps.run, "--workers", 0).json()["made"] == 2
    assert before.items() <= snapshot(traps.out).items()
    traps.assert_undisturbed()


def test_two_coordinators_at_once_double_nothing(tmp_path):
    traps = Traps(tmp_path)
    traps.set("hold-0")
    with (
        Command(*traps.run, "--workers", 1, env={"PYTHONHASHSEED": "2"}) as first,
        Command(*traps.run, "--workers", 1, env={"PYTHONHASHSEED": "3"}) as second,
    ):
        # One is held in its first run until the other has made that same run; then they race.
        wait_for(lambda: traps.sprung("hold-0") and any(traps.out.glob("runs/*/0.parquet")))
        traps.set("release")
        results = first.result(), second.result()
    assert [result.status for result in results] == [0, 0], results
    assert [result.json()["made"] for result in results] == [4, 4]
    traps.assert_undisturbed()
