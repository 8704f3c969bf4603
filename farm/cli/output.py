"""Prints results, as a table or as JSON."""

import contextlib
import json
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any


def print_json(result: Any) -> None:
    """JSON has no infinity, so an infinite error is the text "inf"."""
    print(json.dumps(_finite(result), indent=1, allow_nan=False))


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def print_table(rows: Sequence[Mapping[str, Any]], title: str = "") -> None:
    """Print rows that have the same keys. Columns with nothing in them are left out."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    keys = [
        key for key in (rows[0] if rows else ()) if any(row[key] not in ("", None) for row in rows)
    ]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for key in keys:
        numeric = any(isinstance(row[key], int | float) for row in rows)
        table.add_column(
            Text(key.replace("_", " ")), justify="right" if numeric else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(spell(row[key])) for key in keys))
    # Lines that go to a file or a pipe are never wrapped.
    console = Console(width=None if sys.stdout.isatty() else 100_000)
    if title:
        console.print(Text(title, style="bold"))
    console.print(table)


def spell(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    return (
        f"{value:,.0f}" if isinstance(value, int) or 1000 <= abs(value) < 1e12 else f"{value:.4g}"
    )


def warn_of_unfinished(count: int) -> None:
    if count:
        print(f"Note: {count:,} run(s) are unfinished; `gpfarm status` says why.", file=sys.stderr)


@contextlib.contextmanager
def resumable() -> Iterator[None]:
    """Around work that Ctrl-C or SIGTERM may stop."""
    try:
        yield
    except KeyboardInterrupt:
        print("Stopped. What was finished is kept: run the same command to go on.", file=sys.stderr)
        sys.exit(130)
