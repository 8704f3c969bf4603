"""Puts right what `verify` finds, from the store alone and the user's plug-ins."""

import dataclasses
from collections.abc import Iterable, Sequence
from os import PathLike

from farm.experiment.cell import PlannedCell
from farm.experiment.fingerprints import code_behind
from farm.experiment.model import SchemataSettings
from farm.experiment.plugins import load_plugins
from farm.experiment.problems import build_problem
from farm.pool.tasks import Pool, Supplies
from farm.pool.workers import Workers
from farm.progress import Progress
from farm.running.coordinator import Backlog, make_runs
from farm.schemata.passes import make_pass
from farm.store import metadata, spares
from farm.store.cases import keep_cases, stored_datasets
from farm.store.files import Files, Location
from farm.store.layout import SPARES
from farm.store.passes import marker_path
from farm.store.repeating import refuse_changed_problems
from farm.store.sealed import SealedFile
from farm.store.store import Store
from farm.store.verify import Fault, Verdict, damage_of, verify
from gpcore.options import validate


def repair(
    results: Location,
    *,
    plugins: Iterable[str | PathLike[str]] = (),
    workers: int | None = None,
    address: str | None = None,
    quiet: bool = False,
) -> Verdict:
    """Make a store's damaged files again. The verdict's `faults` are those that remain."""
    files, progress = Files(results), Progress(quiet)
    load_plugins(plugins)
    with Workers(workers, address) as pool:
        before = verify(results, quiet=quiet)
        files.sweep()
        if not before.faults:
            return before
        for fault in before.faults:
            if fault.kind == "marker":
                metadata.write_marker(files)
            elif fault.kind == "copy" and fault.path:
                _restore_copy(files, fault.path)
        _remake_runs(files, before.faults, pool, progress)
        damaged = (fault.path for fault in before.faults if fault.kind == "pass")
        _remake_passes(files, list(damaged), pool, progress)
    after = verify(results, quiet=True)
    remaining = {fault.path for fault in after.faults}
    after.repaired = [fault for fault in before.faults if fault.path not in remaining]
    return after


def _restore_copy(files: Files, path: str) -> None:
    original = path.removeprefix(f"{SPARES}/")
    twin = spares.spare_path(path) if path == original else original
    if not damage_of(files, twin, metadata.checked_json if path.endswith(".json") else SealedFile):
        spares.copy(files, twin, path)


def _remake_runs(files: Files, faults: Sequence[Fault], pool: Pool, progress: Progress) -> None:
    if not (faults := [fault for fault in faults if fault.run]):
        return
    grid = {planned.cell.key(0)[:3]: planned for planned in metadata.stored_grid(files)}
    found = [(fault, grid[fault.run[:3]].cell, fault.run.seed) for fault in faults if fault.run]
    cells = list({cell.folder: cell for _, cell, _ in found}.values())
    supplies = Supplies(code_behind(cells), stored_datasets(files, cells))
    refuse_changed_problems(files, cells, supplies.datasets)
    seeds: dict[tuple[str, str, str], set[int]] = {}
    for fault, cell, seed in found:
        if fault.kind == "cases":
            cases = build_problem(cell, seed, supplies.datasets).cases()
            files.delete(fault.path)
            keep_cases(files, cell, seed, cases)
        else:
            seeds.setdefault(cell.key(0)[:3], set()).add(seed)
    backlog: list[PlannedCell] = [
        dataclasses.replace(grid[labels], seeds=sorted(damaged))
        for labels, damaged in seeds.items()
    ]
    time_limit = metadata.requests(files)[-1]["experiment"]["time_limit"]
    make_runs(files, Backlog(backlog, 0, 0), {}, pool, supplies, progress, time_limit)


def _remake_passes(files: Files, damaged: Sequence[str], pool: Pool, progress: Progress) -> None:
    if not damaged:
        return
    store = Store(files.location)
    for old in store.passes:
        if any(path.startswith(f"passes/{old.id}/") for path in damaged):
            read = {tuple(entry[1:]) for table in old.files.values() for entry in table}
            problems = {labels[0] for labels in read}
            runs = [run for run in store.runs(problem=list(problems)) if run.key in read]
            settings = validate("schemata", SchemataSettings, old.settings)
            new = make_pass(store, runs, settings, pool, progress)
            if new.id == old.id:
                # As it was, so that a repair does not make an old pass the latest.
                metadata.write_json(files, marker_path(old.id), dataclasses.asdict(old))
            else:
                spares.delete_both(files, marker_path(old.id))
                progress.say(
                    f"The runs or gpfarm have changed since the pass {old.id}, so the pass "
                    f"{new.id} takes its place."
                )
    # What is still damaged belongs to no committed pass.
    for path in damaged:
        if damage_of(files, path):
            files.delete(path)
