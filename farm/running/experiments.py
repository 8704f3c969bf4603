"""Runs an experiment from start to finish: the grid, and then the schema pass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from farm.experiment.cell import RunKey
from farm.experiment.fingerprints import code_behind
from farm.experiment.grid import Grid, make_grid
from farm.experiment.loading import ExperimentSource, load_experiment
from farm.pool.tasks import Supplies
from farm.pool.workers import Workers
from farm.progress import Progress
from farm.running.coordinator import Backlog, find_backlog, make_runs
from farm.schemata.passes import make_pass
from farm.store import metadata
from farm.store.cases import keep_dataset
from farm.store.files import Files, Location
from farm.store.repeating import refuse_changed_problems
from farm.store.store import Store

Overrides = Mapping[str, Any] | Sequence[str]


@dataclass(frozen=True)
class Outcome:
    """What `run` did."""

    store: Store
    #: How many runs were made now, and how many were there already.
    made: int
    kept: int
    failed: list[RunKey]
    #: The schema pass's id, if the experiment has one.
    schema_pass: str | None = None


def plan(
    experiment: ExperimentSource,
    out: Location,
    *,
    overrides: Overrides = (),
    shard: tuple[int, int] | None = None,
) -> tuple[Grid, Backlog]:
    """Check an experiment against a store and find the runs that it lacks, changing nothing."""
    grid, files = make_grid(load_experiment(experiment, overrides)), Files(out)
    check_store(files, grid)
    return grid, find_backlog(
        files, grid.shard(*shard) if shard else grid.cells, Progress(quiet=True)
    )


def run(
    experiment: ExperimentSource,
    out: Location,
    *,
    overrides: Overrides = (),
    workers: int | Workers | None = None,
    address: str | None = None,
    shard: tuple[int, int] | None = None,
    quiet: bool = False,
) -> Outcome:
    """Make the runs that `out` lacks, then the schema pass if the experiment asks for one.

    `workers` 0 works in this process. A shard (index, count) makes only its share of the runs.
    """
    grid, files, progress = (
        make_grid(load_experiment(experiment, overrides)),
        Files(out),
        Progress(quiet),
    )
    cells = grid.shard(*shard) if shard else grid.cells
    with workers if isinstance(workers, Workers) else Workers(workers, address) as pool:
        enrol(files, grid)
        for note in grid.notes:
            progress.say(note)
        backlog = find_backlog(files, cells, progress)
        progress.say(
            f"{backlog.count:,} runs to make, {backlog.kept:,} already in {files.location}"
        )
        supplies = Supplies(code_behind(planned.cell for planned in cells), grid.datasets)
        costs = {
            label: resolved.built.seconds_per_program for label, resolved in grid.problems.items()
        }
        failed = make_runs(
            files, backlog, costs, pool, supplies, progress, grid.experiment.time_limit
        )
        store, schema_pass = Store(files.location), None
        if grid.schemata and not shard and not failed:
            runs = store.runs(problem=grid.experiment.problems)
            schema_pass = make_pass(store, runs, grid.schemata, pool, progress).id
    return Outcome(store, backlog.count - len(failed), backlog.kept, failed, schema_pass)


def check_store(files: Files, grid: Grid) -> None:
    """Refuse an experiment that cannot go into this place, changing nothing."""
    if not metadata.is_store(files):
        return metadata.refuse_occupied(files)
    staying = metadata.check(files, grid.cells)[0].values()
    asked = (cell for cell in staying if cell.problem in grid.problems)
    refuse_changed_problems(files, asked, grid.datasets)


def enrol(files: Files, grid: Grid) -> str:
    """Put an experiment and its data in the store, or refuse it. Returns its file's path."""
    # Registering makes every other check itself.
    if any(found.spec.plugins for found in grid.problems.values()):
        check_store(files, grid)
    path = metadata.register(files, grid.cells, _as_json(grid))
    for digest, dataset in grid.datasets.items():
        keep_dataset(files, digest, dataset)
    return path


def _as_json(grid: Grid) -> dict[str, Any]:
    """The experiment with every problem's options resolved, and no path of this machine."""
    experiment = grid.experiment
    tables = {
        label: {"kind": found.spec.kind, **found.spec.options}
        for label, found in grid.problems.items()
    }
    for label, table in experiment.problem.items():
        tables[label] |= {key: table[key] for key in ("seeds", "evolution") if key in table}
    described = {
        **dict(experiment),
        "problem": tables,
        "plugins": [path.name for path in experiment.plugins],
    }
    return to_jsonable_python(described, fallback=_listed)


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, range) else repr(value)
