"""Applies a formula to a table."""

import os
import sys
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import ArrayLike

from farm.datasets.cells import read_cells
from farm.datasets.reading import dataset_of, in_arrow
from farm.formulas.finding import typed_formula
from farm.formulas.formula import Formula
from farm.store.layout import MARKER
from farm.table_files import spreadsheet_safe, write_table_file
from gpcore.errors import InputError
from problems.dataset import Dataset

#: Cells that would not survive as float64: codes such as 007, +44 or 1E5, long numbers, truths.
_NOT_QUANTITIES = r"(?i)^\s*(?:0\d|\+|(?:\d+e\d+|\d{16,})\s*$|true|false)"


def predict(
    formula: Formula | str,
    data: str | PathLike[str] | Dataset | Mapping[str, ArrayLike],
    out: str | PathLike[str] | None = None,
    *,
    separator: str | None = None,
    decimal: str = ".",
    skip_rows: int = 0,
    encoding: str = "utf-8",
) -> pa.Table:
    """The table with one more column, `prediction`; also written to `out`, as CSV or Parquet.

    `data` is a file, or columns by name, as in a dict or a DataFrame. A formula given as text is
    applied as it stands. A prediction is null where a cell that the formula reads is missing.
    """
    target = None if out is None else Path(out).expanduser()
    if isinstance(data, str | PathLike):
        path = Path(data).expanduser()
        cells = read_cells(
            path, separator=separator, skip_rows=skip_rows, encoding=encoding, every_row=True
        )
        if target and target.exists() and target.samefile(path):
            raise InputError(f"{out} is the table being read; write the predictions elsewhere")
        name = path.name
    else:
        name = "the data"
        cells = in_arrow(name, data.columns if isinstance(data, Dataset) else data)
    dataset = dataset_of(name, cells, decimal)
    if isinstance(formula, str):
        if os.path.exists(os.path.join(formula, MARKER)):
            raise InputError(f"{formula} is a store; pass gpfarm.formula({formula!r}) instead")
        formula = typed_formula(formula, dataset)
    predictions = formula.values(dataset, cells.num_rows)
    columns = {
        header: _typed(cells[header], dataset.columns.get(header), header in formula.columns)
        for header in cells.column_names
    }
    header = "prediction"
    while header in columns:
        header += "_"
    table = pa.table({**columns, header: _with_nulls(predictions)})
    if target:
        write_table_file([table if target.suffix.lower() != ".csv" else _flat(table)], target)
    return table


def print_csv(table: pa.Table) -> None:
    pyarrow.csv.write_csv(spreadsheet_safe(_flat(table)), sys.stdout.buffer)


def _flat(table: pa.Table) -> pa.Table:
    for field in table.schema:
        if pa.types.is_nested(field.type) or "binary" in str(field.type):
            raise InputError(f"CSV cannot hold the column {field.name!r}; write a .parquet file")
    return table


def _with_nulls(numbers: ArrayLike) -> pa.Array:
    return pa.array(numbers, mask=np.isnan(numbers))


def _typed(cells: pa.ChunkedArray, numbers: ArrayLike | None, is_read: bool) -> pa.ChunkedArray:
    """A column for the output: numbers where text spelled them, and all other text plain."""
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    if kind not in (pa.string(), pa.large_string(), pa.string_view()):
        return cells
    text = cells.cast(pa.large_string())
    if numbers is None or pc.any(pc.match_substring_regex(text, _NOT_QUANTITIES)).as_py():
        return text
    return _with_nulls(numbers) if is_read or not _merges_labels(text, numbers) else text


def _merges_labels(text: pa.ChunkedArray, numbers: ArrayLike) -> bool:
    """Whether cells such as 1.1 and 1.10 would become one number, or words would all be lost."""
    values = np.asarray(numbers, np.float64)
    rows = np.flatnonzero(~np.isnan(values))
    if not len(rows):
        return text.null_count < len(text)
    # Sorting the numbers is many times quicker than counting the distinct texts.
    bits = values.view(np.int64)
    rows = rows[np.argsort(bits[rows])]
    twins = np.flatnonzero(np.diff(bits[rows]) == 0)
    first, second = (pc.utf8_trim_whitespace(text.take(rows[twins + step])) for step in (0, 1))
    return not first.equals(second)
