import errno
import os

import gpfarm
from tests.farm.traps import Traps
from tests.in_process import gpfarm_command


def test_a_failed_run_is_recorded_and_the_rest_go_on(tmp_path):
    traps = Traps(tmp_path)
    traps.set("raise-1")
    result = gpfarm_command(*traps.run, "--workers", 0)
    assert result.json(status=1)["made"] == 3
    assert [key["seed"] for key in result.json(status=1)["failed"]] == [1]

    status = gpfarm_command("status", traps.out)
    assert status.status == 1 and "3 done, 1 failed" in status.output
    assert (
        "mine.py" in status.output and "ZeroDivisionError: the plug-in has a bug" in status.output
    )

    traps.clear("raise-1")
    assert gpfarm_command(*traps.run, "--workers", 0).json()["made"] == 1
    assert gpfarm_command("status", traps.out).status == 0
    assert not any((traps.out / "failures").rglob("*.txt"))
    traps.assert_undisturbed()


def test_a_hung_run_meets_the_time_limit_in_this_process_too(tmp_path):
    traps = Traps(tmp_path)
    traps.set("hang-3")
    result = gpfarm_command(
        *traps.run, "--workers", 0, "--set", "time_limit=0.3", "--set", "seeds=[3]"
    )
    assert result.status == 1 and "past the time limit of 0.3 s" in result.errors
    traps.clear("hang-3")
    assert gpfarm_command(*traps.run, "--workers", 0).status == 0
    traps.assert_undisturbed()


def test_a_full_disk_stops_the_grid_and_leaves_a_store_that_resumes(tmp_path, monkeypatch):
    traps, room = Traps(tmp_path), iter(range(22))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "full")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        result = gpfarm_command(*traps.run, "--workers", 0)
    assert result.status == 1 and "Traceback" not in result.errors
    assert "No space left on device" in result.errors and "same command again" in result.errors
    assert not any((traps.out / "tmp").iterdir())
    assert gpfarm.verify(traps.out, quiet=True) == gpfarm.Verdict(whole=1, unfinished=3)
    assert gpfarm_command(*traps.run, "--workers", 0).json()["made"] == 3
    traps.assert_undisturbed()


def test_a_plug_in_whose_every_run_failed_can_be_mended_in_place(tmp_path):
    traps = Traps(tmp_path)
    mended = traps.plugin.read_text()
    traps.plugin.write_text(mended.replace("next(calls) == 4", "1 / 0"))
    assert len(gpfarm_command(*traps.run, "--workers", 0).json(status=1)["failed"]) == 4
    traps.plugin.write_text(mended)
    assert gpfarm_command(*traps.run, "--workers", 0).status == 0
    traps.assert_undisturbed()
