"""`gpfarm schemata`."""

from typing import Annotated, Any

from typer import Option

from farm.cli.options import Address, Json, Plugins, Problems, Results, WorkerCount
from farm.cli.output import print_json, print_table, resumable

_MODULES_SHOWN, _LONGEST_PATTERN = 10, 48


def schemata(
    results: Results,
    pattern: Annotated[
        list[str] | None,
        Option(
            metavar="TEXT",
            help="Scan for this, such as '(exp #)', in place of selecting. Repeatable.",
        ),
    ] = None,
    neutraliser: Annotated[
        str | None, Option(metavar="NAME", help="identity (the default) or mean.")
    ] = None,
    instances: Annotated[
        bool, Option("--instances", help="Also store a row for each instance.")
    ] = False,
    min_support: Annotated[
        float | None,
        Option(
            metavar="SHARE", help="The share of the last generation that must hold a schema: 0.5."
        ),
    ] = None,
    min_depth: Annotated[
        int | None, Option(metavar="N", help="The least depth of a selected subtree: 2.")
    ] = None,
    sample: Annotated[
        str | None,
        Option(metavar="N|all", help="The most instances to measure for a schema and generation."),
    ] = None,
    dead_code_sample: Annotated[
        int | None,
        Option(metavar="N", help="Individuals to search for dead code in each generation: 50."),
    ] = None,
    modules: Annotated[bool, Option(help="Count every run's schemata in every other run.")] = True,
    seed: Annotated[
        int | None, Option(metavar="N", help="The seed of generalisation and of the samples: 0.")
    ] = None,
    problem: Problems = None,
    workers: WorkerCount = None,
    address: Address = None,
    plugins: Plugins = None,
    as_json: Json = False,
) -> None:
    """Scan every stored generation for schemata, and measure what each contributes."""
    given: dict[str, Any] = {
        "patterns": pattern,
        "neutraliser": neutraliser,
        "instances": instances,
        "min_support": min_support,
        "min_depth": min_depth,
        "sample": sample,
        "dead_code_sample": dead_code_sample,
        "modules": modules,
        "seed": seed,
    }
    settings = {key: value for key, value in given.items() if value is not None}
    with resumable():
        from farm.schemata import passes
        from farm.store.store import Store

        done = passes.schemata(
            results,
            problem=problem,
            workers=workers,
            address=address,
            plugins=plugins or (),
            **settings,
        )
    store = Store(results)
    tables = store.batches("modules", schema_pass=done.id) if modules else ()
    best = [row for table in tables for row in table.slice(0, _MODULES_SHOWN).to_pylist()]
    folder = f"{store.files.location}/passes/{done.id}"
    if as_json:
        return print_json(
            {
                "id": done.id,
                "folder": folder,
                "runs": done.runs,
                "notes": done.notes,
                "modules": best,
            }
        )
    if best:
        print_table(list(map(_shown, best)), "Modules: common and useful in the most runs")
    print(f"Schema pass {done.id}, of {done.runs:,} runs, is in {folder}")


def _shown(row: dict[str, Any]) -> dict[str, Any]:
    pattern = row["pattern"]
    if len(pattern) > _LONGEST_PATTERN:
        pattern = pattern[: _LONGEST_PATTERN - 1] + "…"
    return {
        "problem": row["problem"],
        "pattern": pattern,
        "module in": f"{row['module_runs']} of {row['runs']}",
        "common in": row["common_runs"],
        "instances a run": row["instances_per_run"],
        "where selected": row["instances_per_selecting_run"],
    }
