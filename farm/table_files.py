"""Writes tables for people and their spreadsheets."""

import contextlib
import itertools
import os
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from farm.errors import StorageError
from farm.store.layout import FOLDERS, MARKER
from gpcore.errors import InputError

# A spreadsheet runs text that starts like this as a formula. A plain number is harmless.
_FORMULA_START, _NUMBER = r"^([=+\-@\t\r])", r"^[-+]?[0-9.]+([eE][-+]?[0-9]+)?$"


def spreadsheet_safe(table: pa.Table) -> pa.Table:
    """The table with an apostrophe before each text, header included, that looks like a formula."""

    def guarded(values: pa.Array) -> pa.Array:
        if not (pa.types.is_string(values.type) or pa.types.is_large_string(values.type)):
            return values
        if not pc.any(pc.match_substring_regex(values, _FORMULA_START)).as_py():
            return values
        quoted = pc.replace_substring_regex(values, _FORMULA_START, r"'\1")
        return pc.if_else(pc.match_substring_regex(values, _NUMBER), values, quoted)

    names = guarded(pa.array(table.column_names, pa.string())).to_pylist()
    return pa.Table.from_arrays([guarded(values) for values in table.columns], names=names)


@contextlib.contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A temporary path that becomes the target only if the block succeeds."""
    temporary = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        temporary.replace(target)
    except OSError as error:
        raise StorageError(
            f"cannot write {target}: {os.strerror(error.errno) if error.errno else error}"
        ) from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def write_table_file(parts: Iterable[pa.Table], target: Path) -> int:
    """Write the parts of one table as Parquet or CSV, by the target's suffix. Returns the rows."""
    suffix = target.suffix.lower()
    if suffix not in (".parquet", ".csv"):
        raise InputError(
            f"the output file's name must end in .parquet or .csv, unlike {target.name}"
        )
    for folder in target.resolve().parents:
        if folder.name in FOLDERS and (folder.parent / MARKER).exists():
            raise InputError(f"{target} lies among a store's own files; choose another place")
    tables = map(spreadsheet_safe, parts) if suffix == ".csv" else iter(parts)
    first, rows = next(tables), 0
    with replacing(target) as temporary:
        if suffix == ".csv":
            writer = pyarrow.csv.CSVWriter(temporary, first.schema)
        else:
            writer = pyarrow.parquet.ParquetWriter(temporary, first.schema, compression="zstd")
        with writer:
            for table in itertools.chain([first], tables):
                writer.write_table(table)
                rows += len(table)
    return rows
