"""Reads every file of a store, and names each one that is missing, cut short or altered."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Literal

from farm.errors import DamageError
from farm.experiment.cell import Cell, PlannedCell, RunKey
from farm.progress import Progress
from farm.store import layout, metadata
from farm.store.files import Files, Location
from farm.store.layout import MARKER, Record
from farm.store.passes import Pass, marker_path
from farm.store.sealed import SealedFile
from farm.store.spares import listed_in_either, spare_path
from farm.store.survey import doubling, files_by_seed
from gpcore.errors import InputError

#: `copy` is a file that has a spare, or that spare; `foreign` is one that gpfarm did not write.
Kind = Literal["marker", "copy", "run", "cases", "pass", "foreign"]
_THREADS = 8


@dataclass(frozen=True)
class Fault:
    kind: Kind
    path: str
    #: A sentence that names the file.
    message: str
    #: The run that a `run` or `cases` file belongs to.
    run: RunKey | None = None


@dataclass
class Verdict:
    faults: list[Fault] = field(default_factory=list)
    #: How many runs are finished and whole, and how many are still to be made.
    whole: int = 0
    unfinished: int = 0
    #: What a repair has put right.
    repaired: list[Fault] = field(default_factory=list)


def verify(results: Location, *, quiet: bool = False) -> Verdict:
    """Check a store, changing nothing. A run that has not been made yet is no fault."""
    files = Files(results)
    verdict = Verdict(check_metadata(files))
    try:
        grid = metadata.stored_grid(files)
    except DamageError as damage:
        verdict.faults.append(Fault("copy", "", f"no run could be checked: {damage}"))
        return verdict
    datasets = {
        layout.dataset_path(digest)
        for planned in grid
        for digest in planned.cell.spec.dataset_digests().values()
    }
    for path in sorted(datasets):
        verdict.faults += _check_copies(files, path, SealedFile)
    with (
        ThreadPoolExecutor(_THREADS) as threads,
        Progress(quiet).stage("verifying", sum(len(planned.seeds) for planned in grid)) as stage,
    ):
        try:
            cases: dict[str, RunKey] = {}
            for planned in grid:
                _check_cell(files, planned, threads, verdict, cases, stage.advance)
            verdict.faults += _check_sealed(files, "cases", cases, threads)
            for entry in files.listing("passes", recursive=False):
                if not entry.is_file:
                    verdict.faults += _check_pass(files, entry.base_name, threads)
        finally:
            threads.shutdown(cancel_futures=True)
    folders = {planned.cell.folder for planned in grid}
    for table in layout.TABLES:
        names = (entry.base_name for entry in files.listing(table, recursive=False))
        verdict.faults += _foreign(f"{table}/{name}" for name in names if name not in folders)
    return verdict


def check_metadata(files: Files) -> list[Fault]:
    faults = []
    try:
        if not metadata.is_store(files):
            if not metadata.has_lost_marker(files):
                raise InputError(f"{files.location} is not a gpfarm store: it has no {MARKER}")
            faults.append(Fault("marker", MARKER, f"{MARKER} is missing"))
    except DamageError:
        faults.append(Fault("marker", MARKER, f"{MARKER} has been altered"))
    for folder in ("cells", "experiments"):
        for path in listed_in_either(files, folder, ".json"):
            faults += _check_copies(files, path, metadata.checked_json)
    return faults


def damage_of(files: Files, path: str, read: Callable[[Files, str], Any] = SealedFile) -> str:
    """What is wrong with a file; empty if nothing is."""
    try:
        read(files, path)
    except DamageError as damage:
        return str(damage)
    return ""


def _check_copies(files: Files, path: str, read: Callable[[Files, str], Any]) -> Iterator[Fault]:
    # The spare is written second, so a kill can leave a file without one.
    for place in (path, *filter(files.exists, [spare_path(path)])):
        if message := damage_of(files, place, read):
            yield Fault("copy", place, message)


def _check_sealed(
    files: Files, kind: Kind, paths: Mapping[str, RunKey | None], threads: ThreadPoolExecutor
) -> Iterator[Fault]:
    messages = threads.map(lambda path: damage_of(files, path), paths)
    for (path, run), message in zip(paths.items(), messages):
        if message:
            yield Fault(kind, path, message, run)


def _check_pass(files: Files, pass_id: str, threads: ThreadPoolExecutor) -> Iterator[Fault]:
    marker, folder = marker_path(pass_id), f"passes/{pass_id}"
    paths = {path for path in files.sizes(folder) if path.endswith(".parquet") and _shown(path)}
    # A pass without a marker is unfinished, and one without files was deleted on purpose.
    if files.exists(marker) or (paths and files.exists(spare_path(marker))):
        yield from _check_copies(files, marker, metadata.checked_json)
        with contextlib.suppress(DamageError):
            tables = Pass(**metadata.read_json(files, marker)).files.values()
            paths.update(f"{folder}/{entry[0]}" for table in tables for entry in table)
    yield from _check_sealed(files, "pass", dict.fromkeys(sorted(paths)), threads)


def _check_cell(
    files: Files,
    planned: PlannedCell,
    threads: ThreadPoolExecutor,
    verdict: Verdict,
    cases: dict[str, RunKey],
    advance: Callable[[], None],
) -> None:
    """Add to the verdict, and to `cases` the files of cases that the cell's runs need."""
    cell, listed = planned.cell, files_by_seed(files, planned.cell)
    stored_cases = files.sizes(layout.cases_folder(cell))
    runs = [(seed, listed.pop(str(seed), {})) for seed in planned.seeds]
    checked = threads.map(lambda run: _check_run(files, cell, *run), runs)
    for seed, (record, faults) in zip(planned.seeds, checked):
        verdict.faults += faults
        if all(fault.kind == "foreign" for fault in faults):
            done = bool(record and record.reaches(cell.evolution.generations))
            verdict.whole += done
            verdict.unfinished += not done
        if (path := layout.cases_path(cell, seed)) in stored_cases or (record and record.has_cases):
            cases[path] = cell.key(seed)
        advance()
    verdict.faults += _foreign(path for paths in listed.values() for path in paths)


def _check_run(
    files: Files, cell: Cell, seed: int, present: Mapping[str, int]
) -> tuple[Record | None, list[Fault]]:
    record_path, record = layout.record_path(cell, seed), None
    spans = {path: span for path in present if (span := layout.segment_range(path))}
    messages: dict[str, str] = {}
    if record_path in present:
        try:
            record = Record.from_note(SealedFile(files, record_path).note)
        except DamageError as damage:
            messages[record_path] = str(damage)
    links = _links(cell, seed, record) if record else {}
    for path in sorted({*spans, *links}):
        try:
            note = SealedFile(files, path).note
            if path in links and (note.get("follows"), note.get("digest")) != links[path]:
                messages[path] = f"{path} is from another run, or another attempt at this one"
        except DamageError as damage:
            messages[path] = str(damage)
    if record:
        for path in doubling(record, spans):
            messages[path] = f"{path} repeats generations that other files hold"
    elif not messages and _has_ended(files, cell, spans):
        messages[record_path] = f"{record_path} is missing"
    faults = [Fault("run", path, message, cell.key(seed)) for path, message in messages.items()]
    return record, [*faults, *_foreign(present.keys() - spans - {record_path})]


def _links(cell: Cell, seed: int, record: Record) -> dict[str, tuple[str, str]]:
    """The digests of its predecessor and of itself that each of a run's files must name."""
    digests = ["", *(segment.digest for segment in record.segments)]
    return {
        layout.segment_path(table, cell, seed, *segment[:2]): (predecessor, segment.digest)
        for predecessor, segment in zip(digests, record.segments)
        for table in segment.sizes
    }


def _has_ended(files: Files, cell: Cell, spans: Mapping[str, tuple[int, int]]) -> bool:
    """Whether a run's last generation is stored, so that it should have a record."""
    summaries = [path for path in spans if path.startswith("generations/")]
    if not summaries:
        return False
    table = SealedFile(files, max(summaries, key=spans.__getitem__)).table()
    [last], settings = table.slice(len(table) - 1).to_pylist(), cell.evolution
    stops = settings.stops_at(last["evaluations"], last["solvers"] > 0)
    return stops or last["generation"] + 1 >= settings.generations


def _shown(path: str) -> bool:
    """Readers of Parquet folders skip hidden files."""
    return not any(part.startswith((".", "_")) for part in path.split("/"))


def _foreign(paths: Iterable[str]) -> Iterator[Fault]:
    for path in sorted(paths):
        if _shown(path) and not path.startswith("failures/"):
            why = "is not part of any run, and plain reads would take it in: move it away"
            yield Fault("foreign", path, f"{path} {why}")
