"""`gpfarm run`."""

import os
import re
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option

from farm.cli.options import Address, Assignments, ExperimentName, Json, Out, WorkerCount
from farm.cli.output import print_json, print_table, resumable
from gpcore.errors import InputError

if TYPE_CHECKING:
    from farm.running.experiments import Outcome


def run(
    experiment: ExperimentName,
    out: Out,
    workers: WorkerCount = None,
    address: Address = None,
    assignments: Assignments = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Make only every Nth run, from the Ith on.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check the experiment and say what is missing.")
    ] = False,
    no_report: Annotated[bool, Option("--no-report", help="Skip the report.")] = False,
    as_json: Json = False,
) -> None:
    """Make the runs that the store lacks, then the schema pass and the report."""
    share = _parse_shard(shard) if shard else None
    with resumable():
        if dry_run:
            return _show_plan(experiment, out, assignments or [], share, as_json)
        outcome = _run(experiment, out, assignments or [], workers, address, share)
        made = None
        if not no_report and not share and outcome.made + outcome.kept:
            from farm.cli.report import print_report
            from farm.report.making import report

            made = report(outcome.store, schema_pass=outcome.schema_pass)
            if not as_json:
                print_report(made)
    if as_json:
        counts = {
            "made": outcome.made,
            "kept": outcome.kept,
            "failed": [key._asdict() for key in outcome.failed],
        }
        print_json({**counts, "pass": outcome.schema_pass, "report": made and made.as_json()})
    if outcome.failed:
        print(
            f"{len(outcome.failed):,} run(s) failed. `gpfarm status` shows why, and the same "
            "command tries them again.",
            file=sys.stderr,
        )
        sys.exit(1)


def _run(
    experiment: str,
    out: str,
    overrides: list[str],
    workers: int | None,
    address: str | None,
    shard: tuple[int, int] | None,
) -> "Outcome":
    from farm.experiment.loading import load_experiment
    from farm.pool.workers import Workers
    from farm.store.layout import MARKER

    with Workers(workers, address) as pool:
        # A new store is sure to need workers. One gets ready while Numba is imported here.
        if "://" not in out and not os.path.exists(os.path.expanduser(f"{out}/{MARKER}")):
            load_experiment(experiment, overrides)
            pool.start_early()
        from farm.running import experiments

        return experiments.run(experiment, out, overrides=overrides, workers=pool, shard=shard)


def _parse_shard(text: str) -> tuple[int, int]:
    if not (parts := re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)):
        raise InputError(f"--shard takes I/N, such as 0/4, not {text!r}")
    return int(parts[1]), int(parts[2])


def _show_plan(
    experiment: str, out: str, overrides: list[str], shard: tuple[int, int] | None, as_json: bool
) -> None:
    from farm.running.experiments import plan

    grid, backlog = plan(experiment, out, overrides=overrides, shard=shard)
    missing = {planned.cell.folder: len(planned.seeds) for planned in backlog.cells}
    rows = [
        {
            "problem": planned.cell.problem,
            "variant": planned.cell.variant,
            "mix": planned.cell.mix,
            "population": planned.cell.evolution.population,
            "generations": planned.cell.evolution.generations,
            "runs": len(planned.seeds),
            "to_make": missing.get(planned.cell.folder, 0),
        }
        for planned in grid.cells
    ]
    notes = grid.notes
    if as_json:
        return print_json(
            {"to_make": backlog.count, "kept": backlog.kept, "cells": rows, "notes": notes}
        )
    print_table(rows)
    print(*notes, f"{backlog.count:,} runs to make, {backlog.kept:,} already there", sep="\n")
