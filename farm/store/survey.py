"""Which runs of a grid a store holds, judged from their records and their files' sizes."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from farm.errors import DamageError
from farm.experiment.cell import Cell, PlannedCell
from farm.store import layout
from farm.store.files import Files
from farm.store.layout import SEGMENT_TABLES, Record
from farm.store.reading import map_reads
from farm.store.sealed import SealedFile

State = Literal["done", "partial", "missing", "failed", "damaged"]
STATES: tuple[State, ...] = ("done", "partial", "missing", "failed", "damaged")
_PARALLEL_READS = 16


class RunState(NamedTuple):
    seed: int
    state: State
    #: Of a committed run, which is partial if more generations have been asked for since.
    record: Record | None
    #: What is wrong with a damaged run.
    damage: str
    stored_bytes: int


def survey_cell(files: Files, planned: PlannedCell) -> Iterator[RunState]:
    if not planned.seeds:
        return
    cell, listed = planned.cell, files_by_seed(files, planned.cell)

    def judge(seed: int) -> RunState:
        sizes = listed.get(str(seed), {})
        path, record, stored = layout.record_path(cell, seed), None, 0
        if path in sizes:
            try:
                record = Record.from_note(SealedFile(files, path).note)
                expected = layout.files_of(cell, seed, record)
                for part, size in expected.items():
                    if sizes.get(part) != size:
                        # Another version of PyArrow may have rewritten it, whole, at another size.
                        SealedFile(files, part)
                for stray in doubling(record, sizes.keys() - expected):
                    raise DamageError(f"{stray} repeats generations that other files hold")
            except DamageError as damage:
                return RunState(seed, "damaged", record, str(damage), 0)
            stored = sizes[path] + sum(expected.values())
            if record.reaches(cell.evolution.generations):
                return RunState(seed, "done", record, "", stored)
        if layout.failure_path(cell, seed) in sizes:
            return RunState(seed, "failed", record, "", stored)
        return RunState(seed, "partial" if sizes else "missing", record, "", stored)

    yield from map_reads(files, judge, planned.seeds, _PARALLEL_READS)


def files_by_seed(files: Files, cell: Cell) -> dict[str, dict[str, int]]:
    """The size of each of a cell's files, by the seed that its path names and then by path."""
    found: dict[str, dict[str, int]] = {}
    for folder in ("runs", "failures", *SEGMENT_TABLES):
        for path, size in files.sizes(f"{folder}/{cell.folder}").items():
            found.setdefault(path.split("/")[2].partition(".")[0], {})[path] = size
    return found


def doubling(record: Record, paths: Iterable[str]) -> Iterator[str]:
    """Those of a run's files that cut its committed generations elsewhere."""
    for path in paths:
        span = layout.segment_range(path)
        overlaps = span and span[0] <= record.last_generation
        if overlaps and all(span != segment[:2] for segment in record.segments):
            yield path
