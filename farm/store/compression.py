"""How each table's columns are encoded. Any choice here reads back the same."""

from typing import Any

import pyarrow as pa

from farm.store.segments import LINKS

_LABELS = ["problem", "variant", "mix", "operator"]
_REPEATED = ["seed", "generation"]
_COUNTS = ["individual", "hits", "size", "depth"]
#: Long programs repeat long stretches. Zstd halves what Snappy leaves of them, at little more cost.
_LONG_PROGRAM_BYTES = 512


def write_options(name: str, table: pa.Table) -> dict[str, Any]:
    """The options of Parquet's writer for a file of a run."""
    if name != "populations":
        # In files this small, starting Zstd for each column would take most of the time.
        codecs = {c: "zstd" if c.endswith("program") else "snappy" for c in table.column_names}
        return {"compression": codecs, "use_dictionary": _LABELS, "write_statistics": False}
    is_long = table["program"].get_total_buffer_size() > _LONG_PROGRAM_BYTES * len(table)
    return {
        "compression": {
            "program": "zstd" if is_long else "snappy",
            **dict.fromkeys([*_REPEATED, "error"], "snappy"),
        },
        "use_dictionary": _LABELS,
        # Packing the small integers is thrice as fast as compressing them.
        "column_encoding": {
            **dict.fromkeys(_COUNTS + LINKS, "DELTA_BINARY_PACKED"),
            "rejected": "PLAIN",
        },
        # The seal covers every byte already.
        "write_page_checksum": False,
        "write_statistics": _REPEATED,
        "write_batch_size": 1 << 11,
        "data_page_size": 1 << 20 if is_long else 1 << 17,
    }
