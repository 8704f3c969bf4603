"""One run's files: finding what is whole, adding segments, and committing the record."""

import dataclasses
import functools
import json
import platform
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import llvmlite.binding
import numba
import numpy as np
import pyarrow as pa

import farm
from farm.errors import DamageError
from farm.experiment.cell import Cell
from farm.store import layout
from farm.store.columns import bytes_of, keyed_table, text_column, values_of
from farm.store.compression import write_options
from farm.store.files import Files
from farm.store.layout import SEGMENT_TABLES, Record, Segment
from farm.store.sealed import SealedFile, write_sealed
from gpcore.arrays import Floats
from gpcore.encoding import decode
from gpcore.population import Population
from gpcore.primitives import Language


class StoredGeneration(NamedTuple):
    number: int
    population: Population
    errors: Floats


class RunFiles:
    def __init__(self, files: Files, cell: Cell, seed: int) -> None:
        self.files, self.cell, self.seed = files, cell, seed
        self.key = cell.key(seed)

    def path(self, table: str, segment: Segment | tuple[int, int]) -> str:
        return layout.segment_path(table, self.cell, self.seed, segment[0], segment[1])

    def record(self) -> Record | None:
        """None if the run was never committed."""
        path = layout.record_path(self.cell, self.seed)
        return (
            Record.from_note(SealedFile(self.files, path).note) if self.files.exists(path) else None
        )

    def drop_record(self) -> None:
        self.files.delete(layout.record_path(self.cell, self.seed))

    def present(self) -> dict[str, tuple[int, int]]:
        """The generations that each of the run's segment files is named by, by path."""
        folders = (layout.segment_folder(table, self.cell, self.seed) for table in SEGMENT_TABLES)
        ranges = {
            path: layout.segment_range(path)
            for folder in folders
            for path in self.files.sizes(folder)
        }
        return {path: found for path, found in ranges.items() if found}

    def open(self, table: str, segment: Segment) -> SealedFile:
        """A file of a committed segment."""
        file = SealedFile(self.files, self.path(table, segment))
        if file.note["digest"] != segment.digest:
            raise DamageError(f"{self.path(table, segment)} is from another attempt at the run")
        return file

    def whole_segments(
        self, present: Mapping[str, tuple[int, int]]
    ) -> Iterator[tuple[Segment, SealedFile]]:
        """The unbroken chain of segments from generation 0, each with its `generations` file."""
        predecessor, first = "", 0
        for span in sorted(set(present.values())):
            if span[0] != first:
                continue
            try:
                opened = {
                    table: SealedFile(self.files, self.path(table, span))
                    for table in SEGMENT_TABLES
                }
            except DamageError:
                continue
            digest = opened["generations"].note["digest"]
            if all(
                (file.note["digest"], file.note["follows"]) == (digest, predecessor)
                for file in opened.values()
            ):
                yield (
                    Segment(*span, digest, {table: file.size for table, file in opened.items()}),
                    opened["generations"],
                )
                predecessor, first = digest, span[1] + 1

    def write_table(
        self, name: str, span: tuple[int, int], table: pa.Table, note: Mapping[str, Any]
    ) -> int:
        return write_sealed(
            self.files, self.path(name, span), table, note, **write_options(name, table)
        )

    def generation(
        self, language: Language, segments: Iterable[Segment], number: int
    ) -> StoredGeneration:
        """One stored population."""
        [segment] = (segment for segment in segments if segment.first <= number <= segment.last)
        table = self.open("populations", segment).table(["program", "error"])
        (data, starts), errors = bytes_of(table["program"]), values_of(table["error"])
        count = self.cell.evolution.population
        row = (number - segment.first) * count
        population = Population.from_forest(
            language, decode(language, data, starts[row : row + count + 1])
        )
        return StoredGeneration(number, population, errors[row : row + count])

    def commit(self, record: Record, totals: "RunTotals", cpu_seconds: float) -> int:
        """Write the run's row. Returns the file's size."""
        best, solved = totals.best, totals.solved
        columns = {
            "last_generation": np.array([record.last_generation], np.int32),
            "solved_generation": _single(solved, "generation"),
            "solved_evaluations": _single(solved, "evaluations"),
            "solution_size": _single(solved, "solution_size"),
            "solution_program": _single(solved, "solution_program"),
            "best_generation": best["generation"],
            **{
                name: best[name]
                for name in ("best_error", "test_error", "best_size", "best_program")
            },
            "evaluations": np.array([totals.evaluations], np.int64),
            "nodes": np.array([totals.nodes], np.int64),
            "cpu_seconds": np.array([cpu_seconds]),
            "segments": text_column([json.dumps([segment[:3] for segment in record.segments])]),
            "platform": text_column([_platform()]),
        }
        path = layout.record_path(self.cell, self.seed)
        table = keyed_table(self.key, columns)
        return write_sealed(
            self.files, path, table, dataclasses.asdict(record), **write_options("runs", table)
        )


def _single(rows: pa.Table, name: str) -> pa.ChunkedArray | pa.Array:
    return rows[name] if len(rows) else pa.nulls(1, rows[name].type)


class RunTotals:
    """What a run's row says, gathered from its `generations` tables in order."""

    #: The rows of the first generation with the lowest error, and of the first that solved, if any.
    best: pa.Table
    solved: pa.Table

    def __init__(self) -> None:
        self.nodes = self.evaluations = 0

    def add(self, generations: pa.Table) -> None:
        errors, first = values_of(generations["best_error"]), self.nodes == 0
        if first or errors.min() < values_of(self.best["best_error"])[0]:
            self.best = generations.slice(errors.argmin(), 1)
        if first or not len(self.solved):
            solving = np.flatnonzero(values_of(generations["solvers"]))
            self.solved = (
                generations.slice(solving[0], 1) if len(solving) else generations.slice(0, 0)
            )
        self.nodes += int(values_of(generations["nodes"]).sum())
        self.evaluations = int(values_of(generations["evaluations"])[-1])


@functools.cache
def _platform() -> str:
    described = {
        "system": platform.system(),
        "machine": platform.machine(),
        "python": platform.python_version(),
    }
    described["cpu"] = llvmlite.binding.get_host_cpu_name()
    libraries = {module.__name__: module.__version__ for module in (np, numba, pa)}
    return json.dumps({"gpfarm": farm.__version__, **libraries, **described})
