"""What the tasks of a pass share: where their files go, and the generations that they read."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from farm.errors import DamageError
from farm.experiment.cell import folder_name
from farm.experiment.model import SchemataSettings
from farm.store.columns import arrays_of, bytes_of
from farm.store.files import Files
from farm.store.layout import Segment
from farm.store.run_files import RunFiles
from farm.store.sealed import SealedFile, write_sealed
from farm.store.store import StoredRun
from gpcore.anatomy import Anatomy
from gpcore.arrays import Array
from gpcore.encoding import decode
from gpcore.population import Population
from gpcore.primitives import Language
from gpcore.problem import Problem

#: Generations are scanned together up to this many stored bytes, which is about as many nodes.
BATCH_BYTES = 1 << 18
# A task is cut at the estimated seconds of evolving its generations, since scanning them takes
# several times as long, and at the individuals whose every instance it has to hold.
_TASK_SECONDS, _LISTED_INDIVIDUALS = 5.0, 1 << 12
# Setting zstd up for each column costs a table of fewer rows more than all the rest.
_SMALL_ROWS = 1000


@dataclass(frozen=True)
class PassFolder:
    """Paths are relative to the pass's folder."""

    files: Files
    id: str
    settings: SchemataSettings

    def write(self, path: str, table: pa.Table, note: dict[str, int] | None = None) -> None:
        repetitive = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
        write_sealed(
            self.files,
            f"passes/{self.id}/{path}",
            table,
            note,
            use_dictionary=repetitive,
            write_statistics=False,
            compression="snappy" if len(table) < _SMALL_ROWS else "zstd",
        )

    def open(self, path: str) -> SealedFile:
        return SealedFile(self.files, f"passes/{self.id}/{path}")

    def patterns(self, path: str) -> list[str]:
        return self.open(path).table(["pattern"])["pattern"].to_pylist()

    def arrays(self, path: str) -> dict[str, Array]:
        """A table of numbers and flags, by column."""
        table = self.open(path).table()
        return arrays_of(table) if len(table) else {}

    def has(self, *paths: str) -> bool:
        """Whether these files are all there and whole, from an earlier start of this pass."""
        with contextlib.suppress(DamageError):
            return all(map(self.open, paths))
        return False


class Span(NamedTuple):
    """Generations of a run that one task scans. They lie in one segment."""

    run: StoredRun
    segment: Segment
    numbers: range

    def path(self, table: str) -> str:
        return run_path(table, self.run, f"-{self.numbers[0]:06}-{self.numbers[-1]:06}")

    def batches(self, files: Files, language: Language) -> Iterator[tuple[range, Anatomy]]:
        """Some generations at a time, as one population."""
        stored = RunFiles(files, self.run.cell, self.run.seed).open("populations", self.segment)
        data, starts = bytes_of(stored.table(["program"])["program"])
        size, first = self.run.cell.evolution.population, self.segment.first
        bounds = starts[::size]
        start, stop = self.numbers.start - first, self.numbers.stop - first
        while start < stop:
            fitting = int(np.searchsorted(bounds, bounds[start] + BATCH_BYTES, side="right")) - 1
            end = min(max(fitting, start + 1), stop)
            forest = decode(language, data, starts[start * size : end * size + 1])
            yield (
                range(first + start, first + end),
                Anatomy(Population.from_forest(language, forest)),
            )
            start = end


def spans(run: StoredRun, problem: Problem, settings: SchemataSettings) -> Iterator[Span]:
    """The run's segments, cut further where the scan of one would be long or large."""
    individuals = _TASK_SECONDS / max(problem.seconds_per_program, 1e-9)
    if settings.instances:
        individuals = min(individuals, _LISTED_INDIVIDUALS)
    length = max(int(individuals / run.cell.evolution.population), 1)
    for segment in run.record.segments:
        numbers = range(segment.first, segment.last + 1)
        for start in range(0, len(numbers), length):
            yield Span(run, segment, numbers[start : start + length])


def run_path(table: str, run: StoredRun, suffix: str = "") -> str:
    return f"{table}/{run.cell.folder}/{run.seed}{suffix}.parquet"


def problem_path(table: str, problem: str) -> str:
    return f"{table}/{folder_name(problem)}.parquet"


def last_generation(files: Files, run: StoredRun, language: Language) -> Anatomy:
    stored, record = RunFiles(files, run.cell, run.seed), run.record
    return Anatomy(stored.generation(language, record.segments, record.last_generation).population)
