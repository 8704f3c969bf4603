"""Reads the rows that a filter selects from a list of files."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from farm.experiment.cell import Cell
from farm.store.columns import bytes_column, bytes_of, column, values_of
from farm.store.files import Files
from farm.store.sealed import SealedFile
from gpcore.errors import InputError, unknown
from gpcore.options import validate_keys
from gpcore.primitives import Language

Item = TypeVar("Item")
Result = TypeVar("Result")


class Selection(NamedTuple):
    """The values wanted of each key; None is all."""

    problem: frozenset[str] | None = None
    variant: frozenset[str] | None = None
    mix: frozenset[str] | None = None
    seed: frozenset[int] | None = None
    generation: frozenset[int] | None = None

    @classmethod
    def of(cls, filters: Mapping[str, Any]) -> "Selection":
        """From one value or several for each key."""
        validate_keys("", filters, cls._fields)
        given = {key: values for key, values in filters.items() if values is not None}
        several: dict[str, Any] = {k: [v] if np.isscalar(v) else v for k, v in given.items()}
        return cls(**{key: frozenset(values) for key, values in several.items()})

    def has_cell(self, cell: Cell) -> bool:
        return self.has_labels(cell.problem, cell.variant, cell.mix)

    def has_labels(self, *labels: str) -> bool:
        return all(wanted is None or label in wanted for label, wanted in zip(labels, self))

    def has_seed(self, seed: int) -> bool:
        return self.seed is None or seed in self.seed

    def has_generation_in(self, first: int, last: int) -> bool:
        return self.generation is None or any(first <= number <= last for number in self.generation)


def programs_as_text(language: Language, programs: pa.ChunkedArray) -> pa.Array:
    # Imported here, so that reading summaries does not wait for Numba.
    from gpcore.encoding import decode
    from gpcore.text import format_programs

    forest = decode(language, *bytes_of(programs))
    return bytes_column(*format_programs(language, forest, forest.offsets), text=True)


def read_files(
    files: Files,
    sources: Sequence[tuple[str, Cell | None]],
    columns: Sequence[str] | None,
    selection: Selection,
    text: bool,
) -> Iterator[pa.Table]:
    """A table for each file, in order. A file's cell decodes its programs."""
    extra = ["generation"] if columns and selection.generation is not None else []
    needed = columns and list(dict.fromkeys((*columns, *extra)))

    def read(source: tuple[str, Cell | None]) -> pa.Table:
        path, cell = source
        table = SealedFile(files, path).table(needed)
        if selection.generation is not None:
            if "generation" not in table.column_names:
                raise InputError("this table has no generations to filter by")
            table = table.filter(
                column(np.isin(values_of(table["generation"]), list(selection.generation)))
            )
        if text and cell and table.schema.get_field_index("program") >= 0:
            printed = programs_as_text(cell.language, table["program"])
            table = table.set_column(table.column_names.index("program"), "program", printed)
        if needed and table.num_columns < len(needed):
            known = SealedFile(files, path).table().column_names
            raise unknown("column", next(name for name in needed if name not in known), known)
        return table.select(columns) if columns and extra else table

    return map_reads(files, read, sources)


def map_reads(
    files: Files, read: Callable[[Item], Result], items: Iterable[Item], threads: int = 8
) -> Iterator[Result]:
    """Threads hide a remote store's latency. On a local one they would only fight for the GIL."""
    return map(read, items) if files.is_local else _mapped_ahead(read, items, threads)


def _mapped_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Like `map`, on threads that keep only a little ahead of the consumer."""
    with ThreadPoolExecutor(threads) as pool:
        pending = deque[Future[Result]]()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
