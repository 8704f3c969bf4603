"""Writes a table of a store as one file."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from farm.store.store import Store
from farm.table_files import write_table_file

_PART_BYTES = 8 << 20


def export(store: Store, table: str, out: str | PathLike[str], **filters: Any) -> int:
    """Write a `.parquet` or `.csv` file with programs as text, and return its rows.

    Takes the filters of `Store.table`.
    """
    return write_table_file(_gathered(store.batches(table, **filters)), Path(out).expanduser())


def _gathered(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Small tables put together: each part costs a millisecond, and is a row group of its own."""
    held, size = [], 0
    for table in tables:
        held.append(table)
        size += table.get_total_buffer_size()
        if size >= _PART_BYTES:
            yield pa.concat_tables(held).combine_chunks()
            held, size = [], 0
    if held:
        yield pa.concat_tables(held).combine_chunks()
