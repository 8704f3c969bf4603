import os
import shutil
from unittest import mock

import numpy as np
import pytest

import gpfarm
from farm.store.files import Files, temporary_path
from farm.store.verify import damage_of
from gpcore import registry
from gpfarm import Dataset
from tests.farm.helpers import TINY, rows, snapshot
from tests.farm.traps import Traps
from tests.in_process import gpfarm_command

PROBLEMS = """
import numpy as np
from gpfarm import Dataset, load_problem, problem

@problem
def drawn(seed, path: Dataset):
    built = load_problem("multiplexer-6", seed)
    built.cases = lambda: {"x": path.numbers("x") + seed}
    return built
"""
#: One file of each kind.
KINDS = [
    "gpfarm.json",
    "cells/*.json",
    "experiments/*.json",
    "datasets/*.parquet",
    "cases/*/1.parquet",
    "runs/*/1.parquet",
    "generations/*/1/000000-*.parquet",
    "operators/*/1/000003-*.parquet",
    "populations/*/0/000000-*.parquet",
    "passes/*/pass.json",
    "passes/*/schemata/*/1.parquet",
    "passes/*/contributions/*/0-000003-*.parquet",
    "passes/*/modules/*.parquet",
]


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


def remove(path):
    path.unlink()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A store with every kind of file, runs of two segments, and the plug-in that made it."""
    folder = tmp_path_factory.mktemp("original")
    (folder / "drawn.py").write_text(PROBLEMS)
    experiment = {
        "plugins": [folder / "drawn.py"],
        "problems": ["drawn"],
        "problem": {"drawn": {"path": Dataset("data", {"x": np.arange(9.0)})}},
        "seeds": 2,
        "evolution": {"population": 20, "generations": 3},
    }
    gpfarm.run(experiment, folder / "store", workers=0, quiet=True)
    further = {"generations": 6, "schemata": {"min_support": 0.1}}
    gpfarm.run(experiment, folder / "store", overrides=further, workers=0, quiet=True)
    return folder


@pytest.fixture
def store(original, tmp_path):
    return shutil.copytree(original / "store", tmp_path / "store")


def timeless(folder):
    """The bytes of every file that holds no timing."""
    timed = ("runs/", "generations/")
    return {
        path: data for path, (_, data) in snapshot(folder).items() if not path.startswith(timed)
    }


def test_a_whole_store_passes_and_is_left_alone(store):
    before = snapshot(store)
    for options in ([], ["--repair"]):
        result = gpfarm_command("verify", store, *options)
        assert (result.status, result.output) == (0, "2 run(s) are whole. No file is damaged.\n")
    assert snapshot(store) == before


@pytest.mark.parametrize("harm", [flip, cut, remove])
@pytest.mark.parametrize("pattern", KINDS)
def test_damage_to_any_file_is_named_and_repaired(original, store, pattern, harm):
    path = max(store.glob(pattern))
    harm(path)
    found = gpfarm_command("verify", store, "--json")
    named = [fault["path"] for fault in found.json(status=1)["faults"]]
    assert named == [path.relative_to(store).as_posix()]

    mended = gpfarm_command("verify", store, "--repair", "--workers", 0, "--json")
    assert mended.json()["repaired"] == found.json(status=1)["faults"]
    assert timeless(store) == timeless(original / "store")
    assert rows(store, ["runs", "generations"]) == rows(original / "store", ["runs", "generations"])


def test_a_pass_is_read_from_its_spare_marker(original, store):
    remove(max(store.glob("passes/*/pass.json")))
    assert gpfarm.Store(store).passes == gpfarm.Store(original / "store").passes != []


def test_a_folder_that_appears_while_it_is_listed_is_no_failure(store):
    files = Files(store)
    whole = files.listing("runs")
    files.filesystem = mock.Mock(**{"get_file_info.side_effect": [FileNotFoundError(), whole]})
    assert len(files.sizes("runs")) == 2


def test_a_flipped_bit_is_found_wherever_it_is(store):
    path = next(store.glob("operators/*/0/*.parquet"))
    whole, files = path.read_bytes(), Files(store)
    for place in [*range(0, len(whole), 7), *range(len(whole) - 8, len(whole))]:
        path.write_bytes(
            whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :]
        )
        assert damage_of(files, path.relative_to(store).as_posix()), place


def test_sql_names_a_damaged_file_and_a_table_that_was_not_asked_for(store):
    flip(max(store.glob("operators/*/1/*.parquet")))
    opened = gpfarm.Store(store)
    with pytest.raises(gpfarm.DamageError, match=r"operators/.* has been altered"):
        opened.sql("SELECT count(*) FROM operators")
    with pytest.raises(gpfarm.InputError, match="ask for it with --instances"):
        opened.sql("SELECT count(*) FROM instances")
    assert opened.sql("SELECT count(*) AS instances FROM runs").to_pylist() == [{"instances": 2}]
    assert opened.table("runs", "seed").to_pydict() == {"seed": [0, 1]}


def test_one_of_everything_is_repaired_at_once(original, store):
    for pattern in KINDS:
        flip(max(store.glob(pattern)))
    verdict = gpfarm.repair(store, workers=0, quiet=True)
    assert (verdict.faults, len(verdict.repaired), verdict.whole) == ([], len(KINDS), 2)
    assert timeless(store) == timeless(original / "store")


def test_a_whole_file_of_another_run_is_found(original, store):
    first, second = sorted(store.glob("populations/*/*/000003-*.parquet"))
    shutil.copy(first, second)
    [fault] = gpfarm.verify(store, quiet=True).faults
    assert fault.run.seed == 1 and "another run" in fault.message
    assert not gpfarm.repair(store, workers=0, quiet=True).faults
    assert rows(store) == rows(original / "store")


def test_a_segment_that_doubles_rows_is_found_and_removed(original, store):
    [segment] = store.glob("generations/*/0/000000-*.parquet")
    shutil.copy(segment, segment.with_name("000000-000001.parquet"))
    assert "repeats generations" in gpfarm_command("status", store).output
    assert len(gpfarm.repair(store, workers=0, quiet=True).repaired) == 1
    assert rows(store) == rows(original / "store")


def test_a_file_of_the_users_is_named_and_never_deleted(store):
    [record] = store.glob("runs/*/0.parquet")
    for name in ("0 (copy).parquet", ".DS_Store"):
        shutil.copy(record, record.with_name(name))
    result = gpfarm_command("verify", store, "--repair")
    assert result.status == 1 and "0 (copy).parquet is not part of any run" in result.output
    assert ".DS_Store" not in result.output and record.with_name("0 (copy).parquet").exists()


def test_a_damaged_spare_is_restored_and_two_bad_copies_are_named(store):
    [spare] = store.glob("spares/cells/*")
    flip(spare)
    assert len(gpfarm.repair(store, workers=0, quiet=True).repaired) == 1
    flip(spare), cut(store / "cells" / spare.name)
    result = gpfarm_command("verify", store, "--repair")
    assert result.status == 1 and "delete both and run the experiment again" in result.output


def test_a_pass_over_runs_that_have_changed_is_replaced(store):
    [old] = gpfarm.Store(store).passes
    cut(max(store.glob("passes/*/schemata/*/*.parquet")))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("farm.__version__", "later")
        assert not gpfarm.repair(store, workers=0, quiet=True).faults
    [new] = gpfarm.Store(store).passes
    assert new.id != old.id and new.settings == old.settings


def test_a_repair_needs_the_plug_in_that_made_the_runs(tmp_path, monkeypatch):
    traps = Traps(tmp_path)
    gpfarm.run(traps.experiment, traps.out, workers=0, quiet=True)
    cut(max(traps.out.glob("populations/*/2/*")))
    monkeypatch.delitem(registry._definitions, ("problem", "trapped"))
    repair = ("verify", traps.out, "--repair", "--workers", 0)
    result = gpfarm_command(*repair)
    assert result.status == 2 and "mine.py, which is not loaded" in result.errors
    (tmp_path / "mine.py").write_text(traps.plugin.read_text() + "# edited")
    result = gpfarm_command(*repair, "--plugin", tmp_path / "mine.py")
    assert result.status == 2 and "mine.py, which has changed" in result.errors
    assert gpfarm_command(*repair, "--plugin", traps.plugin).status == 0
    traps.assert_undisturbed()


def test_run_itself_names_a_cut_file_and_makes_its_run_again(tmp_path, capsys):
    gpfarm.run(TINY, tmp_path, workers=0, quiet=True)
    before, path = rows(tmp_path), max(tmp_path.glob("populations/*/*/*"))
    cut(path)
    with pytest.raises(gpfarm.DamageError, match="cut short"):
        gpfarm.Store(tmp_path).table("runs")
    assert gpfarm.run(TINY, tmp_path, workers=0).made == 1
    assert f"{path.relative_to(tmp_path)} is cut short" in capsys.readouterr().err
    assert rows(tmp_path) == before


def test_only_our_own_abandoned_temporary_files_are_swept(store):
    old, fresh, theirs = store / temporary_path(), store / temporary_path(), store / "tmp/notes"
    for path in (old, fresh, theirs):
        path.touch()
    for path in (old, theirs):
        os.utime(path, (0, 0))
    gpfarm.repair(store, quiet=True)
    assert set((store / "tmp").iterdir()) == {fresh, theirs}


@pytest.mark.parametrize("command", [["status"], ["verify"], ["verify", "--repair"], ["report"]])
def test_a_store_of_a_newer_format_is_refused(store, command):
    (store / "gpfarm.json").write_text('{"format": 2}')
    before = snapshot(store)
    for arguments in ([*command, store], ["run", "quickstart", "--out", store]):
        result = gpfarm_command(*arguments)
        assert result.status == 2 and "has format 2" in result.errors and "upgrade" in result.errors
    assert snapshot(store) == before


def test_a_folder_that_is_no_store_is_refused(tmp_path):
    (tmp_path / "runs").mkdir()
    run = ["run", "quickstart", "--out", tmp_path]
    for arguments in (["verify", tmp_path, "--repair"], run, [*run, "--dry-run"]):
        result = gpfarm_command(*arguments, "--workers", 0)
        assert result.status == 2 and "not a gpfarm store" in result.errors
    assert snapshot(tmp_path) == {}
