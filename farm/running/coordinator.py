"""Keeps a pool busy with the runs that a store lacks. It sees only small summaries."""

import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from farm.errors import StorageError
from farm.experiment.cell import PlannedCell, RunKey
from farm.pool.tasks import Failure, Pool, Supplies
from farm.progress import Progress, spell_bytes
from farm.running.attempt import RunSummary, RunTask
from farm.store.files import Files
from farm.store.layout import failure_path
from farm.store.metadata import horizons
from farm.store.repeating import refuse_other_problem
from farm.store.survey import survey_cell

_FAILURES_SHOWN = 3
_SECONDS_BETWEEN_FORECASTS = 0.2


@dataclass(frozen=True)
class Backlog:
    """The runs still to make."""

    cells: list[PlannedCell]
    #: How many were finished already, and their size.
    kept: int
    kept_bytes: int

    @property
    def count(self) -> int:
        return sum(len(planned.seeds) for planned in self.cells)


def find_backlog(files: Files, cells: Sequence[PlannedCell], progress: Progress) -> Backlog:
    pending, kept, kept_bytes = [], 0, 0
    for planned in cells:
        seeds = []
        for run in survey_cell(files, planned):
            if run.damage:
                progress.say(f"{run.damage}, so that run will be made again")
            if (
                run.state == "done"
                and run.record
                and (run.record.has_populations or not planned.store_populations)
            ):
                kept, kept_bytes = kept + 1, kept_bytes + run.stored_bytes
            else:
                seeds.append(run.seed)
        if seeds:
            pending.append(PlannedCell(planned.cell, seeds, planned.store_populations))
    return Backlog(pending, kept, kept_bytes)


@dataclass
class _Group:
    """The runs of one problem and variant, which cost about the same."""

    #: A guess at a run's seconds, good only for comparing groups.
    guess: float
    individuals: int
    cells: list[PlannedCell] = field(default_factory=list)
    left: int = 0
    made: int = 0
    seconds: float = 0.0
    stored_bytes: int = 0

    def runs(self) -> Iterator[tuple[PlannedCell, int]]:
        """Seed by seed, so that a grid that is cut short has treated its mixes alike."""
        rounds = itertools.zip_longest(*(planned.seeds for planned in self.cells))
        return (
            (planned, seed)
            for seeds in rounds
            for planned, seed in zip(self.cells, seeds)
            if seed is not None
        )


def _forecast(groups: Sequence[_Group]) -> tuple[float, float]:
    """The worker-seconds and the bytes still to come."""
    seen = [group for group in groups if group.made]
    pace = sum(g.seconds for g in seen) / (sum(g.guess * g.made for g in seen) or 1)
    weight = sum(g.stored_bytes for g in seen) / (sum(g.individuals * g.made for g in seen) or 1)
    seconds = sum(g.left * (g.seconds / g.made if g.made else g.guess * pace) for g in groups)
    return seconds, sum(
        g.left * (g.stored_bytes / g.made if g.made else g.individuals * weight) for g in groups
    )


def make_runs(
    files: Files,
    backlog: Backlog,
    seconds_per_program: Mapping[str, float],
    pool: Pool,
    supplies: Supplies,
    progress: Progress,
    time_limit: float | None = None,
) -> list[RunKey]:
    """Make the backlog's runs, the costly ones first. Returns those that failed."""
    groups: dict[tuple[str, str], _Group] = {}
    for planned in backlog.cells:
        cell = planned.cell
        individuals = cell.evolution.population * cell.evolution.generations
        guess = individuals * seconds_per_program.get(cell.problem, 1.0)
        group = groups.setdefault((cell.problem, cell.variant), _Group(guess, individuals))
        group.cells.append(planned)
        group.left += len(planned.seeds)
    ordered = sorted(groups.values(), key=lambda group: -group.guess)
    queues = [group.runs() for group in ordered]
    # One run of each group goes first: it shows early what the rest will cost, or that they fail.
    runs = itertools.chain([next(queue) for queue in queues], *queues)
    cuts = {folder: frozenset(values) for folder, values in horizons(files).items()}
    tasks = (
        RunTask(files, p.cell, seed, p.store_populations, cuts[p.cell.folder]) for p, seed in runs
    )
    failed: list[RunKey] = []
    solved, used = 0, backlog.kept_bytes
    left, forecast_due = backlog.count, 0.0
    with progress.stage("runs", backlog.count) as stage:
        for task, result in pool.map(tasks, backlog.count, supplies, time_limit):
            group = groups[task.cell.problem, task.cell.variant]
            group.left, left = group.left - 1, left - 1
            if isinstance(result, RunSummary):
                group.made, group.seconds = group.made + 1, group.seconds + result.seconds
                if group.made == 1 and task.cell.spec.plugins:
                    # Cases that no seed controls show here, before the grid's time is spent.
                    refuse_other_problem(files, task.cell, task.seed, supplies.datasets)
                group.stored_bytes += result.stored_bytes
                solved, used = solved + result.solved, used + result.stored_bytes
            else:
                _record_failure(task, result, progress if len(failed) < _FAILURES_SHOWN else None)
                failed.append(task.cell.key(task.seed))
            # A forecast visits every group, and a sweep can have thousands.
            if not left or time.monotonic() > forecast_due:
                seconds, to_come = _forecast(ordered)
                forecast_due = time.monotonic() + _SECONDS_BETWEEN_FORECASTS
            disk = f"{spell_bytes(used)} on disk" + (
                f" of about {spell_bytes(used + to_come)}" if to_come else ""
            )
            stage.advance(
                seconds / pool.size,
                f"{solved:,} solved, {f'{len(failed):,} failed, ' if failed else ''}{disk}",
            )
    return failed


def _record_failure(task: RunTask, failure: Failure, progress: Progress | None) -> None:
    # If one run cannot be stored, nor can the others.
    if isinstance(failure.error, StorageError):
        raise StorageError(
            f"{failure.error}. The finished runs are safe; mend that and run the same command again"
        )
    task.files.write(failure_path(task.cell, task.seed), failure.details.encode(errors="replace"))
    if progress:
        progress.say(
            f"The run ({task.cell.key(task.seed)}) failed: {failure.error or failure.details}"
        )
