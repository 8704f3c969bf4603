"""NumPy arrays as Arrow columns and back, without copying and without importing pandas."""

import functools
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pyarrow as pa

from farm.experiment.cell import RunKey
from gpcore.arrays import Array, Bytes, Flags, Integers, offsets_of

KEYS = RunKey._fields


def _bits(flags: Flags) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def column(values: Array, valid: Flags | None = None) -> pa.Array:
    """Numbers or flags, null where not `valid`."""
    values = np.ascontiguousarray(values).ravel()
    data = _bits(values) if values.dtype == np.bool_ else pa.py_buffer(values)
    validity = None if valid is None else _bits(valid)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def bytes_column(
    data: Bytes, starts: Integers, text: bool = False, valid: Flags | None = None
) -> pa.Array:
    """Stretches of bytes, as binary or as text."""
    buffers = [None if valid is None else _bits(valid), pa.py_buffer(starts), pa.py_buffer(data)]
    return pa.Array.from_buffers(
        pa.large_string() if text else pa.large_binary(), len(starts) - 1, buffers
    )


def text_column(texts: Sequence[str | None]) -> pa.Array:
    encoded = [(text or "").encode() for text in texts]
    starts = offsets_of(np.fromiter(map(len, encoded), np.int64))
    valid = np.array([text is not None for text in texts], np.bool_) if None in texts else None
    return bytes_column(np.frombuffer(b"".join(encoded), np.uint8), starts, True, valid)


@functools.lru_cache(maxsize=16)
def _names(*names: str) -> pa.Array:
    return text_column(names)


def named_column(names: Sequence[str], indices: Integers, valid: Flags | None = None) -> pa.Array:
    """Text with few distinct values."""
    return pa.DictionaryArray.from_arrays(column(indices, valid), _names(*names), safe=False)


def table_of(
    columns: Mapping[str, pa.Array | Array], nullable: Collection[str] | None = None
) -> pa.Table:
    """Every column may hold nulls, or only those named; the others are written faster."""
    arrays = [
        column(values) if isinstance(values, np.ndarray) else values for values in columns.values()
    ]
    fields = [
        pa.field(name, array.type, nullable is None or name in nullable)
        for name, array in zip(columns, arrays)
    ]
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def keyed_table(
    key: RunKey, columns: Mapping[str, pa.Array | Array], nullable: Collection[str] | None = None
) -> pa.Table:
    """The columns, after the run's four keys."""
    first = next(iter(columns.values()))
    rows = first.size if isinstance(first, np.ndarray) else len(first)
    same = column(np.zeros(rows, np.int8))
    labels = {
        name: pa.DictionaryArray.from_arrays(same, _names(label), safe=False)
        for name, label in zip(KEYS, key[:3])
    }
    return table_of({**labels, "seed": np.full(rows, key.seed, np.int64), **columns}, nullable)


def values_of(numbers: pa.ChunkedArray) -> Array:
    """A column without nulls, as an array."""
    if pa.types.is_boolean(numbers.type):
        return values_of(numbers.cast(pa.uint8())).view(np.bool_)
    return np.from_dlpack(numbers.combine_chunks())


def arrays_of(table: pa.Table) -> dict[str, Array]:
    """A table of numbers and flags, by column."""
    return dict(zip(table.column_names, map(values_of, table.columns)))


def bytes_of(programs: pa.ChunkedArray) -> tuple[Bytes, Integers]:
    """The inverse of `bytes_column`."""
    array = programs.cast(pa.large_binary()).combine_chunks()
    _, starts, data = array.buffers()
    starts = np.frombuffer(starts, np.int64)[array.offset : array.offset + len(array) + 1]
    return np.frombuffer(data or b"", np.uint8), starts
