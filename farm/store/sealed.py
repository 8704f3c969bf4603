"""Parquet files that prove their own wholeness.

A file's footer has the key `gpfarm`, whose value is `gpfarm-seal:`, then the SHA-256 of the whole
file with those 64 digits set to zeros, then a JSON note. Any cut or flipped bit breaks the seal.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from farm.errors import DamageError
from farm.store.files import Files

_MARK, _BLANK = b"gpfarm-seal:", b"0" * 64
_ROWS_PER_GROUP = 1 << 18


def write_sealed(
    files: Files, path: str, table: pa.Table, note: Mapping[str, Any] | None = None, **options: Any
) -> int:
    """Store the table and a note. Returns the file's size."""
    # Arrow's own allocator gives its pages back between files, and faulting them in again is slow.
    pool = pa.system_memory_pool()
    sink = pa.BufferOutputStream(pool)
    # Without Arrow's own schema, dictionary columns read back as plain text everywhere.
    settings = {
        "compression": "zstd",
        "store_schema": False,
        "write_page_checksum": True,
        **options,
    }
    writer = pq.ParquetWriter(sink, table.schema, memory_pool=pool, **settings)
    writer.write_table(table, _ROWS_PER_GROUP)
    writer.add_key_value_metadata({"gpfarm": _MARK + _BLANK + json.dumps(note or {}).encode()})
    writer.close()
    data = memoryview(sink.getvalue()).cast("B")
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    start = footer + bytes(data[footer:]).rfind(_MARK + _BLANK) + len(_MARK)
    data[start : start + len(_BLANK)] = hashlib.sha256(data).hexdigest().encode()
    files.write(path, data)
    return len(data)


class SealedFile:
    """A stored file, read and found whole."""

    def __init__(self, files: Files, path: str) -> None:
        data = files.read(path)
        if data is None:
            raise DamageError(f"{path} is missing")
        start = data.rfind(_MARK) + len(_MARK)
        if start < len(_MARK) or not data.endswith(b"PAR1"):
            raise DamageError(f"{path} is cut short or overwritten")
        end = start + len(_BLANK)
        digest = hashlib.sha256(memoryview(data)[:start])
        digest.update(_BLANK + data[end:])
        if digest.hexdigest().encode() != data[start:end]:
            raise DamageError(f"{path} has been altered")
        self.size = len(data)
        self.note: dict[str, Any] = json.JSONDecoder().raw_decode(data[end:].decode("latin-1"))[0]
        self._data = data

    def table(self, columns: Sequence[str] | None = None) -> pa.Table:
        file = pq.ParquetFile(pa.BufferReader(self._data), pre_buffer=False)
        return file.read(columns, use_threads=False).replace_schema_metadata()
