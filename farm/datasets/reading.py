"""Reads a CSV, TSV or Parquet file, or a table in memory, as a dataset."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from gpcore.arrays import frozen
from gpcore.errors import InputError
from problems.dataset import PLAIN_TEXT, Dataset


def read_dataset(
    path: str | PathLike[str],
    *,
    separator: str | None = None,
    decimal: str = ".",
    skip_rows: int = 0,
    encoding: str = "utf-8",
) -> Dataset:
    """The file's columns of numbers, and for each other column the reason why it is not one.

    `separator` is found from the file unless given. `skip_rows` counts the lines above the header.
    """
    from farm.datasets.cells import read_cells

    path = Path(path).expanduser()
    cells = read_cells(path, separator=separator, skip_rows=skip_rows, encoding=encoding)
    return dataset_of(path.name, cells, decimal)


def in_arrow(name: str, columns: Any) -> Any:
    """A DataFrame, or a dict of columns, as an Arrow table."""
    import pyarrow as pa

    try:
        return pa.table(columns)
    except (pa.ArrowException, TypeError, ValueError) as fault:
        if isinstance(columns, Mapping) or hasattr(columns, "columns"):
            raise InputError(f"{name}: {'; '.join(map(str, fault.args))}") from None
        raise InputError(f"{name} is neither a file's path nor a table: {fault}") from None


def dataset_of(name: str, cells: Any, decimal: str = ".") -> Dataset:
    """The dataset in an Arrow table."""
    from farm.datasets.cells import ROW_LABELS
    from farm.datasets.numbers import NotNumbers, numbers_in

    if decimal not in (".", ","):
        raise InputError(f'decimal is "." or ",", not {decimal!r}')
    dataset = Dataset(name, {})
    for header, column in zip(cells.column_names, cells.columns):
        if header in ROW_LABELS:
            # Rows are often sorted by the target, which their numbers would give away.
            dataset.text_columns[header] = PLAIN_TEXT
            continue
        try:
            dataset.columns[header] = frozen(numbers_in(column, decimal))
        except NotNumbers as reason:
            dataset.text_columns[header] = str(reason)
    return dataset
