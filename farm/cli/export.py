"""`gpfarm export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from farm.cli.options import Json, Mixes, PassId, Problems, Results, Seeds, Variants
from farm.cli.output import print_json, warn_of_unfinished


def export(
    results: Results,
    table: Annotated[
        str,
        Argument(
            metavar="TABLE", help="runs, generations, operators, populations, or a table of a pass."
        ),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="A .parquet or .csv file.")],
    problem: Problems = None,
    variant: Variants = None,
    mix: Mixes = None,
    seed: Seeds = None,
    generation: Annotated[
        list[int] | None, Option(metavar="N", help="Only this generation. Repeatable.")
    ] = None,
    schema_pass: PassId = None,
    as_json: Json = False,
) -> None:
    """Write a table as one Parquet or CSV file, with programs as text."""
    from farm.store.export import export as export_table
    from farm.store.store import Store

    store, filters = (
        Store(results),
        {"problem": problem, "variant": variant, "mix": mix, "seed": seed},
    )
    rows = export_table(
        store, table, out, schema_pass=schema_pass, generation=generation, **filters
    )
    warn_of_unfinished(store.unfinished(**filters))
    if as_json:
        print_json({"rows": rows, "file": str(out)})
    else:
        print(f"Wrote {rows:,} rows to {out}")
