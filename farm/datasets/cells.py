"""Reads a file into an Arrow table whose columns have proper names."""

import functools
import gzip
import tempfile
import unicodedata
import zlib
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from gpcore.errors import InputError

MAX_COLUMNS = 20_000
MAX_CELLS = 200_000_000
MAX_TEXT_BYTES = 2_000_000_000
MAX_LINE_LENGTH = 1_000_000
PARQUET_SUFFIXES = (".parquet", ".pq")
_SEPARATORS = ",;\t|"
_OTHER_FORMATS = (".xlsx", ".xlsm", ".xls", ".ods", ".zip", ".bz2", ".xz", ".zst", ".json")
#: The column of row numbers that pandas and R add. The first stands in for a name that is blank.
ROW_LABELS = ("(row labels)", "Unnamed: 0", "__index_level_0__")
_SUMMARY = r"(?i)^\s*(?:(?:grand |sub)?totals?|sum|mean|average)\s*:?\s*$"
_TITLE_ADVICE = "If a title stands above the header, set skip_rows to the number of lines it takes"


def read_cells(
    path: Path,
    *,
    separator: str | None = None,
    skip_rows: int = 0,
    encoding: str = "utf-8",
    every_row: bool = False,
) -> pa.Table:
    """The file's cells, without blank lines. Those of a text file stay text.

    `every_row` keeps rows of empty cells and of totals, where they cannot pass for cases.
    """
    try:
        if path.suffix.lower() in _OTHER_FORMATS:
            raise InputError("this format is not read; save the table as CSV, TSV or Parquet")
        if path.suffix.lower() in PARQUET_SUFFIXES:
            cells = _read_parquet(path)
        else:
            cells = _under_header(_read_text(path, separator, skip_rows, encoding), every_row)
        if not every_row:
            _refuse_summary(cells)
        return _checked(cells)
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {encoding} text; save it as UTF-8, or set encoding, "
            'such as encoding = "cp1252" or "utf-16"'
        ) from None
    except (InputError, OSError, EOFError, zlib.error, pa.ArrowException) as fault:
        if isinstance(fault, OSError) and fault.strerror:
            raise InputError(f"cannot read {path}: {fault.strerror}") from None
        raise InputError(f"{path.name}: {fault}") from None


def _within(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"it is past the limit of {limit:,} {what}")


def _read_parquet(path: Path) -> pa.Table:
    import pyarrow.parquet as pq

    with path.open("rb") as stream:
        file = pq.ParquetFile(stream)
        _within(file.metadata.num_columns, MAX_COLUMNS, "columns")
        _within(file.metadata.num_columns * file.metadata.num_rows, MAX_CELLS, "cells")
        return file.read().replace_schema_metadata()


def _read_text(path: Path, separator: str | None, skip_rows: int, encoding: str) -> pa.Table:
    import duckdb

    if separator is not None and not (isinstance(separator, str) and len(separator) == 1):
        raise InputError(f'separator is one character, such as ";" or "\\t", not {separator!r}')
    if type(skip_rows) is not int or skip_rows < 0:
        raise InputError(f"skip_rows is a number of lines, not {skip_rows!r}")
    _within(path.stat().st_size, MAX_TEXT_BYTES, "bytes of text; save it as Parquet")
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with tempfile.TemporaryDirectory() as folder:
        # DuckDB reads few encodings and one kind of line end, and takes a path for a pattern.
        plain = Path(folder, "table.csv")
        line_count = _decode(path, plain, encoding, skip_rows)
        with duckdb.connect(config={**offline, "temp_directory": folder}) as database:
            try:
                rows = database.read_csv(
                    str(plain),
                    header=False,
                    all_varchar=True,
                    sep=separator,
                    quotechar='"',
                    escapechar='"',
                    # Left to guess these two, DuckDB drops lines without a word.
                    comment="",
                    skiprows=0,
                    store_rejects=True,
                    rejects_limit=1000,
                    hive_partitioning=False,
                )
                _within(len(rows.columns), MAX_COLUMNS, "columns")
                _within(len(rows.columns) * line_count, MAX_CELLS, "cells")
                cells = pa.table(rows)
                rejected = database.sql(
                    "SELECT line, error_type, csv_line FROM reject_errors ORDER BY line LIMIT 1"
                ).fetchall()
            except duckdb.Error as fault:
                raise InputError(
                    'it cannot be split into rows and columns; look for a quote (") that is not '
                    f"closed ({str(fault).splitlines()[0].replace(str(plain), path.name)})"
                ) from None
    if rejected:
        raise _misfit(cells.num_columns, *rejected[0])
    return cells


def _decode(path: Path, plain: Path, encoding: str, skip_rows: int) -> int:
    """Copy the text as UTF-8, and count its lines. Skipped lines stay as blanks, for numbering."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        source = opener(path, "rt", encoding=encoding)
    except (LookupError, TypeError):
        raise InputError(f'unknown encoding {encoding!r}; try "utf-8" or "cp1252"') from None
    count = size = 0
    with source, plain.open("w", encoding="utf-8", newline="\n") as copy:
        for count, line in enumerate(iter(lambda: source.readline(MAX_LINE_LENGTH + 1), ""), 1):
            size += len(line)
            if len(line) > MAX_LINE_LENGTH or size > MAX_TEXT_BYTES:
                _within(len(line), MAX_LINE_LENGTH, "characters in a line")
                _within(size, MAX_TEXT_BYTES, "bytes of text; save it as Parquet")
            if count == skip_rows + 1:
                # DuckDB takes minutes to find that a table is far too wide.
                _within(max(map(line.count, _SEPARATORS)), MAX_COLUMNS, "columns")
            line = line.removeprefix("\ufeff")
            copy.write("\n" if count <= skip_rows or line.isspace() else line)
    return count


def _misfit(width: int, line: int, fault: str, text: str) -> InputError:
    shown = f"line {line:,}, {text.strip()!r:.80},"
    if fault == "TOO MANY COLUMNS":
        return InputError(
            f"{shown} has more cells than the {width} of the first line. If it is the header, set "
            f"skip_rows = {line - 1}; if not, put quotes around a cell that holds the separator"
        )
    if fault == "MISSING COLUMNS":
        return InputError(
            f"{shown} has fewer than the table's {width} cells. Complete it, or delete it if it "
            f"is a note. {_TITLE_ADVICE}"
        )
    return InputError(f'{shown} has a quote (") that is not closed where its cell ends')


def _under_header(cells: pa.Table, keep_empty_rows: bool) -> pa.Table:
    filled = functools.reduce(pc.or_, map(pc.is_valid, cells.columns))
    if not pc.any(filled).as_py():
        raise InputError("it is empty")
    if not pc.all(filled).as_py():
        cells = cells[pc.index(filled, True).as_py() :] if keep_empty_rows else cells.filter(filled)
    headers = [column[0].as_py() or "" for column in cells.columns]
    if len(headers) == 1 and any(len(str(cell).split()) > 1 for cell in cells[0][1:2]):
        raise InputError(f"it reads as one column, {headers[0]!r:.80}; set separator")
    if len(headers) == 1 and set(headers[0]) & set(_SEPARATORS):
        raise InputError(
            f'it reads as one column, {headers[0]!r:.80}; look for a quote (") that is not '
            "closed, or set separator"
        )
    return cells.slice(1).rename_columns(headers)


def _checked(cells: pa.Table) -> pa.Table:
    if not cells.num_rows:
        raise InputError("it has a header, but no rows")
    headers = [unicodedata.normalize("NFC", header).strip() for header in cells.column_names]
    for index, header in enumerate(headers):
        if header or cells[index].null_count == cells.num_rows:
            continue
        if index:
            raise InputError(
                f"column {index + 1} has no name in the header, which starts with "
                f"{cells.column_names[0]!r:.60}. Name it. {_TITLE_ADVICE}"
            )
        headers[0] = ROW_LABELS[0]
    kept = [index for index, header in enumerate(headers) if header]
    cells = cells.rename_columns(headers).select(kept)
    for header, count in Counter(cells.column_names).items():
        if count > 1:
            raise InputError(
                f"{count} columns are named {header!r}; the first line must give each its own name"
            )
    return cells


def _refuse_summary(cells: pa.Table) -> None:
    """A row of totals would pass for one more case."""
    for column in cells.columns[:3]:
        if column.type in (pa.string(), pa.large_string()):
            labels = pc.filter(column[-3:], pc.match_substring_regex(column[-3:], _SUMMARY))
            if len(labels) and pc.sum(pc.equal(column, labels[0])).as_py() == 1:
                raise InputError(
                    f"the row {labels[0].as_py()!r} at its end seems to sum up the others; delete "
                    "it, or rename it if it is a case"
                )
