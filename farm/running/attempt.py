"""What a worker does: one attempt at one run, from wherever the store left off."""

import contextlib
from dataclasses import dataclass
from typing import NamedTuple

from farm.errors import DamageError
from farm.experiment.cell import Cell
from farm.experiment.problems import build_problem
from farm.pool.tasks import Supplies
from farm.store.cases import keep_cases
from farm.store.files import Files
from farm.store.layout import Record, Segment, failure_path, files_of
from farm.store.run_files import RunFiles, RunTotals
from farm.store.segments import SegmentBuilder
from gpcore.compiling.clock import working_seconds
from gpcore.generation import Generation
from gpcore.mix import make_mix
from gpcore.population import Population
from gpcore.run import Run

_RESTARTS = 2


class RunSummary(NamedTuple):
    """All that the coordinator learns of a run."""

    solved: bool
    seconds: float
    stored_bytes: int


@dataclass(frozen=True)
class RunTask:
    files: Files
    cell: Cell
    seed: int
    store_populations: bool
    #: The `generations` values at which a segment must end.
    horizons: frozenset[int]

    def __call__(self, supplies: Supplies) -> RunSummary:
        for _ in range(_RESTARTS):
            # Another coordinator, with other `generations`, can remove files from under us.
            with contextlib.suppress(DamageError):
                return _Attempt(self, supplies).finish()
        return _Attempt(self, supplies).finish()


class _Attempt:
    def __init__(self, task: RunTask, supplies: Supplies) -> None:
        self._started, self._earlier_seconds, self._bytes = working_seconds(), 0.0, 0
        self._task, cell = task, task.cell
        self._stored = RunFiles(task.files, cell, task.seed)
        self._leftovers = self._stored.present()
        self._segments: list[Segment] = []
        self._totals = RunTotals()
        # Populations that are stored already are never given up.
        self._populations = task.store_populations or any(
            path.startswith("populations") for path in self._leftovers
        )
        problem = build_problem(cell, task.seed, supplies.datasets)
        cases = problem.cases()
        keep_cases(task.files, cell, task.seed, cases)
        self._has_cases = cases is not None
        settings = cell.evolution
        # A run that is made again goes as far as it had gone, and keeps as much.
        if record := self._committed():
            self._populations |= record.has_populations
            generations = max(settings.generations, record.last_generation + 1)
            settings = settings.model_copy(update={"generations": generations})
        mix = make_mix(cell.weights, settings, cell.operators)
        self._run = Run(problem, settings, mix, task.seed, self._stored_population)

    def finish(self) -> RunSummary:
        run, latest = self._run, self._resume()
        builder = self._builder(latest)
        for latest in run if latest is None else run.after(latest):  # noqa: B020
            builder.add(latest)
            at_horizon = latest.number + 1 in self._task.horizons
            if builder.full or at_horizon:
                self._write(builder)
                builder = self._builder(latest)
        assert latest
        if builder.last >= builder.first:
            self._write(builder)
        self._commit(Record(tuple(self._segments), run.stops_at(latest), self._has_cases))
        self._task.files.delete(failure_path(self._task.cell, self._task.seed))
        return RunSummary(
            len(self._totals.solved) > 0, working_seconds() - self._started, self._bytes
        )

    def _resume(self) -> Generation | None:
        """The last generation that is stored whole."""
        for segment, file in self._stored.whole_segments(self._leftovers):
            if segment.last >= self._run.settings.generations:
                break
            self._segments.append(segment)
            self._totals.add(file.table())
            self._earlier_seconds = float(file.note["cpu_seconds"])
        if not self._segments:
            return None
        last = self._segments[-1].last
        self._clear_strays(0, last)
        return self._run.restore(last, self._stored_population(last), self._totals.evaluations)

    def _stored_population(self, number: int) -> Population:
        return self._stored.generation(
            self._run.problem.language, self._segments, number
        ).population

    def _builder(self, latest: Generation | None) -> SegmentBuilder:
        first, errors = (latest.number + 1, latest.scores.errors) if latest else (0, None)
        run = self._run
        return SegmentBuilder(
            self._stored.key, run.problem, run.operator_names, self._populations, first, errors
        )

    def _write(self, builder: SegmentBuilder) -> None:
        predecessor = self._segments[-1].digest if self._segments else ""
        digest, tables = builder.finish(predecessor)
        segment = Segment(builder.first, builder.last, digest, {})
        self._segments.append(segment)
        self._clear_strays(segment.first, segment.last)
        for name, table in tables.items():
            note = {"digest": digest, "follows": predecessor}
            if name == "generations":
                # Of fixed width, so that every attempt writes a file of the same size.
                note["cpu_seconds"] = f"{self._seconds():.6e}"
            segment.sizes[name] = self._stored.write_table(name, segment[:2], table, note)
        self._totals.add(tables["generations"])
        self._bytes += sum(segment.sizes.values())

    def _clear_strays(self, first: int, last: int) -> None:
        """Remove earlier files that cut these generations elsewhere: they would double rows."""
        spans = {segment[:2] for segment in self._segments}
        for path, span in list(self._leftovers.items()):
            if span not in spans and span[0] <= last and span[1] >= first:
                self._stored.drop_record()
                self._task.files.delete(path)
                del self._leftovers[path]

    def _committed(self) -> Record | None:
        with contextlib.suppress(DamageError):
            return self._stored.record()
        return None

    def _commit(self, record: Record) -> None:
        """Leave one chain of files and its record, whatever other attempts have done meanwhile."""
        other, present = self._committed(), self._stored.present()

        def absent(candidate: Record) -> set[str]:
            return files_of(self._task.cell, self._task.seed, candidate).keys() - present

        further = other and not record.ended and other.last_generation > record.last_generation
        kept = other if other and further and not absent(other) else record
        for path in absent(kept):
            raise DamageError(f"{path} was removed while the run was being made")
        spans = {segment[:2] for segment in kept.segments}
        for path in (path for path, span in present.items() if span not in spans):
            self._task.files.delete(path)
        if kept is record:
            self._bytes += self._stored.commit(record, self._totals, self._seconds())

    def _seconds(self) -> float:
        return self._earlier_seconds + working_seconds() - self._started
