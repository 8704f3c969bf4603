"""Runs a schema pass: select in each run, scan its generations, rank each problem's modules."""

import dataclasses
import datetime
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any

import farm
from farm.errors import DamageError, FarmError
from farm.experiment.cell import json_digest
from farm.experiment.fingerprints import code_behind
from farm.experiment.model import SchemataSettings
from farm.experiment.patterns import fitting_patterns
from farm.pool.tasks import Failure, Pool, Supplies
from farm.pool.workers import Workers
from farm.progress import Progress
from farm.schemata.modules import RankTask, TrackTask, write_candidates
from farm.schemata.notes import problem_notes
from farm.schemata.scanning import ScanTask, sample_size
from farm.schemata.selecting import SelectTask
from farm.schemata.tasks import PassFolder, run_path, spans
from farm.store.cases import stored_datasets, stored_problem
from farm.store.files import Location
from farm.store.metadata import write_json
from farm.store.passes import PASS_TABLES, Pass, marker_path
from farm.store.store import Store, StoredRun
from gpcore.errors import InputError
from gpcore.options import validate

PassTask = SelectTask | TrackTask | ScanTask | RankTask


def schemata(
    results: Location,
    *,
    problem: str | Sequence[str] | None = None,
    workers: int | None = None,
    address: str | None = None,
    plugins: Iterable[str | PathLike[str]] = (),
    quiet: bool = False,
    **settings: Any,
) -> Pass:
    """Run the schema pass with these `[schemata]` settings, over every problem or those named.

    A pass that was interrupted goes on, and one that is there already is returned as it is.
    """
    checked = validate("schemata", SchemataSettings, settings)
    store = Store(results, plugins)
    with Workers(workers, address) as pool:
        return make_pass(store, store.runs(problem=problem), checked, pool, Progress(quiet))


def make_pass(
    store: Store,
    runs: Sequence[StoredRun],
    settings: SchemataSettings,
    pool: Pool,
    progress: Progress,
) -> Pass:
    notes = []
    readable = [run for run in runs if run.record.has_populations]
    if not readable:
        raise InputError(
            "the schema pass reads populations, and these runs were made with "
            "store_populations = false; run the experiment again with it true"
            if runs
            else f"{store.files.location} has no finished runs to scan"
        )
    if len(readable) < len(runs):
        notes.append(
            f"{len(runs) - len(readable):,} runs have no stored populations, and were left out."
        )
    languages = {run.cell.problem: run.cell.language for run in readable}
    patterns = fitting_patterns(settings.patterns, languages)
    notes += [
        f"{label}: none of the patterns fits it, so it was left out."
        for label in languages
        if label not in patterns
    ]
    by_problem: dict[str, list[StoredRun]] = {label: [] for label in patterns}
    for run in readable:
        by_problem.get(run.cell.problem, []).append(run)
    runs = [run for group in by_problem.values() for run in group]

    cells = [group[0].cell for group in by_problem.values()]
    code = code_behind(cells, operators=False)
    supplies = Supplies(code, stored_datasets(store.files, cells))
    problems = {
        label: stored_problem(store.files, *group[0][:2], supplies.datasets)
        for label, group in by_problem.items()
    }
    read = sorted((*run.key, [segment.digest for segment in run.record.segments]) for run in runs)
    pass_id = json_digest([farm.__version__, settings.model_dump(mode="json"), read])[:12]
    stages = _Stages(PassFolder(store.files, pass_id, settings), pool, supplies, progress)
    folder = stages.folder

    selections = [SelectTask(folder, run, patterns[run.cell.problem]) for run in runs]
    stages.complete("selecting schemata", selections)
    chosen = {
        label: [folder.patterns(run_path("schemata", run)) for run in group]
        for label, group in by_problem.items()
    }
    if settings.modules:
        for label, found in chosen.items():
            write_candidates(folder, label, set().union(*found))
        stages.complete("finding common schemata", [TrackTask(folder, run) for run in runs])
    cut = {
        label: [list(spans(run, problems[label], settings)) for run in group]
        for label, group in by_problem.items()
    }
    scans = [ScanTask(folder, span) for group in cut.values() for parts in group for span in parts]
    # The costly problems go first, so that no worker is left with a long task at the end.
    stages.complete(
        "scanning",
        sorted(scans, key=lambda task: -problems[task.run.cell.problem].seconds_per_program),
    )
    rankings = [RankTask(folder, label, group) for label, group in cut.items() if settings.modules]
    stages.complete("ranking modules", rankings)

    statuses = {label: Counter[str]() for label in by_problem}
    for task in scans:
        statuses[task.run.cell.problem].update(task.totals())
    for label, group in by_problem.items():
        sample = sample_size(settings, problems[label])
        said = problem_notes(group, chosen[label], statuses[label], settings, sample)
        notes += [f"{label}: {note}" for note in said]
    finished = datetime.datetime.now(datetime.UTC).isoformat()
    files = _listing([*selections, *scans, *rankings])
    done = Pass(pass_id, finished, settings.model_dump(mode="json"), len(runs), notes, files)
    # Written again even if it is there, so that the pass just asked for is the latest.
    write_json(store.files, marker_path(pass_id), dataclasses.asdict(done))
    for note in notes:
        progress.say(note)
    return done


@dataclasses.dataclass(frozen=True)
class _Stages:
    folder: PassFolder
    pool: Pool
    supplies: Supplies
    progress: Progress

    def complete(self, title: str, tasks: Sequence[PassTask]) -> None:
        """Do the tasks whose files are not there yet."""
        left = [task for task in tasks if not self.folder.has(*task.paths)]
        with self.progress.stage(title, len(left)) as stage:
            for _, result in self.pool.map(left, len(left), self.supplies):
                if isinstance(result, Failure):
                    if isinstance(result.error, DamageError):
                        raise DamageError(
                            f"{result.error}; `gpfarm verify --repair` makes that run again"
                        )
                    raise result.error or FarmError(
                        f"the schema pass failed while {title}:\n{result.details}"
                    )
                stage.advance()


def _listing(tasks: Iterable[PassTask]) -> dict[str, list[list[Any]]]:
    files = defaultdict(list)
    for task in tasks:
        key = [task.problem] if isinstance(task, RankTask) else task.run.key
        for path in task.paths:
            if (table := path.partition("/")[0]) in PASS_TABLES:
                files[table].append([path, *key])
    return dict(files)
