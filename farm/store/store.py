"""Reading a store. Only finished runs are shown, and every file is checked as it is read."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from farm.errors import DamageError
from farm.experiment.cell import Cell, PlannedCell, RunKey
from farm.store import layout, metadata
from farm.store.files import Files, Location
from farm.store.layout import Record
from farm.store.passes import PASS_TABLES, Pass, find_passes
from farm.store.reading import Selection, map_reads, read_files
from farm.store.sealed import SealedFile
from farm.store.survey import STATES, survey_cell
from gpcore.errors import InputError, unknown

if TYPE_CHECKING:
    from farm.store.run_files import StoredGeneration
    from gpcore.problem import Problem


class StoredRun(NamedTuple):
    cell: Cell
    seed: int
    record: Record

    @property
    def key(self) -> RunKey:
        return self.cell.key(self.seed)


@dataclass(frozen=True)
class CellStatus:
    planned: PlannedCell
    #: How many runs are done, partial, missing, failed and damaged.
    counts: dict[str, int]
    stored_bytes: int
    #: What is wrong with each damaged run, and each failed run's traceback, by seed.
    damage: dict[int, str]
    failures: dict[int, str]
    #: The committed runs. One that is short of the latest `generations` counts as partial.
    runs: list[StoredRun]


class Store:
    """The results in a folder or under an `s3://` URI, as they are when first read.

    `plugins` are needed only to score programs of a user's own problem again. Nothing that is in
    the store is ever run.
    """

    def __init__(self, location: Location, plugins: Iterable[str | PathLike[str]] = ()) -> None:
        self.files = Files(location)
        if not metadata.is_store(self.files):
            raise InputError(
                f"{self.files.location} is not a gpfarm store: it has no {layout.MARKER}"
            )
        self._passes_read: dict[str, Pass] = {}
        self._whole: set[str] = set()
        if plugins:
            from farm.experiment.plugins import load_plugins

            load_plugins(plugins)

    def __repr__(self) -> str:
        return f"Store({self.files.location!r})"

    @cached_property
    def grid(self) -> list[PlannedCell]:
        """Every cell that was asked for, in the experiment's order."""
        return metadata.stored_grid(self.files)

    @cached_property
    def status(self) -> list[CellStatus]:
        """What each cell holds and lacks."""
        return [self._status(planned) for planned in self.grid]

    def _status(self, planned: PlannedCell) -> CellStatus:
        cell, found = planned.cell, list(survey_cell(self.files, planned))
        counts = Counter(run.state for run in found)
        damage = {run.seed: run.damage for run in found if run.damage}
        failed = (run.seed for run in found if run.state == "failed")
        failures = {
            seed: (self.files.read(layout.failure_path(cell, seed)) or b"").decode()
            for seed in failed
        }
        runs = [
            StoredRun(cell, run.seed, run.record) for run in found if run.record and not run.damage
        ]
        stored_bytes = sum(run.stored_bytes for run in found)
        return CellStatus(
            planned,
            {state: counts[state] for state in STATES},
            stored_bytes,
            damage,
            failures,
            runs,
        )

    def runs(self, **filters: Any) -> list[StoredRun]:
        """The committed runs, of one or several of `problem`, `variant`, `mix` and `seed`."""
        selection = self._selection(filters)
        cells = [status for status in self.status if selection.has_cell(status.planned.cell)]
        for status in cells:
            # Leaving a damaged run out would silently change every figure drawn from the rest.
            for damage in (why for seed, why in status.damage.items() if selection.has_seed(seed)):
                raise DamageError(f"{damage}; `gpfarm verify --repair` makes that run again")
        return [run for status in cells for run in status.runs if selection.has_seed(run.seed)]

    def unfinished(self, **filters: Any) -> int:
        """How many of the runs that were asked for, and that the filters leave, are not done."""
        selection, count = self._selection(filters), 0
        for status in self.status:
            cell = status.planned.cell
            if selection.has_cell(cell):
                target = cell.evolution.generations
                done = {run.seed for run in status.runs if run.record.reaches(target)}
                count += sum(map(selection.has_seed, set(status.planned.seeds) - done))
        return count

    def run(self, **filters: Any) -> StoredRun:
        """The one run that the filters leave."""
        found = self.runs(**filters)
        if len(found) != 1:
            open_keys = [
                key for key in RunKey._fields if len({getattr(run.key, key) for run in found}) > 1
            ]
            raise InputError(
                f"{len(found)} runs match; choose by {', '.join(open_keys)}"
                if found
                else "no finished run matches"
            )
        return found[0]

    def _selection(self, filters: dict[str, Any]) -> Selection:
        selection = Selection.of(filters)
        for key in RunKey._fields[:3]:
            known = dict.fromkeys(getattr(planned.cell, key) for planned in self.grid)
            for label in getattr(selection, key) or ():
                if label not in known:
                    raise unknown(key, str(label), known)
        return selection

    @property
    def passes(self) -> list[Pass]:
        """The finished schema passes, oldest first."""
        return find_passes(self.files)

    def schema_pass(self, id: str | None = None) -> Pass:
        """The pass with this id, or the latest."""
        if id in self._passes_read:
            return self._passes_read[id]
        passes = self._passes_read = {found.id: found for found in self.passes}
        if not passes:
            raise InputError(
                f"{self.files.location} has no schema pass yet: run `gpfarm schemata` on it"
            )
        if id is not None and id not in passes:
            raise unknown("schema pass", id, passes)
        return passes[id or next(reversed(passes))]

    def batches(
        self,
        name: str,
        columns: str | Sequence[str] | None = None,
        *,
        text: bool = True,
        schema_pass: str | None = None,
        **filters: Any,
    ) -> Iterator[pa.Table]:
        """`table`, a file at a time, for tables that are larger than memory."""
        selection = self._selection(filters)
        columns = [columns] if isinstance(columns, str) else columns
        return read_files(
            self.files, self._sources(name, selection, schema_pass), columns, selection, text
        )

    def table(
        self,
        name: str,
        columns: str | Sequence[str] | None = None,
        *,
        text: bool = True,
        schema_pass: str | None = None,
        **filters: Any,
    ) -> pa.Table:
        """A table of the store or of a schema pass (the latest by default), as Arrow.

        Filter by `problem`, `variant`, `mix`, `seed` or `generation`: one value or several.
        `program` comes as text, unless `text` is False.
        """
        return pa.concat_tables(
            self.batches(name, columns, text=text, schema_pass=schema_pass, **filters)
        )

    def _sources(
        self, name: str, selection: Selection, schema_pass: str | None
    ) -> list[tuple[str, Cell | None]]:
        """The files that hold the selected rows, each with the cell that decodes its programs."""
        if name in PASS_TABLES:
            return [(path, None) for path in self.schema_pass(schema_pass).paths(name, selection)]
        if name not in layout.TABLES:
            raise unknown("table", name, (*layout.TABLES, *PASS_TABLES))
        runs = self.runs(**selection._asdict())
        if not runs:
            raise InputError("no finished run matches")
        if name == "runs":
            return [(layout.record_path(run.cell, run.seed), None) for run in runs]
        if name == "populations" and not all(run.record.has_populations for run in runs):
            raise InputError(
                "some of these runs were made with store_populations = false; filter them "
                "out, or run them again with it true"
            )
        segments = [(run, segment) for run in runs for segment in run.record.segments]
        wanted = [(run, s) for run, s in segments if selection.has_generation_in(s.first, s.last)]
        # With none wanted, one is still read, to give an empty table its columns.
        return [
            (layout.segment_path(name, run.cell, run.seed, s.first, s.last), run.cell)
            for run, s in wanted or segments[:1]
        ]

    def sql(
        self, query: str, parameters: Sequence[Any] = (), schema_pass: str | None = None
    ) -> pa.Table:
        """Query the tables with DuckDB. `program_text(problem, program)` prints programs."""
        from farm.store.queries import run_query

        named = [
            name
            for name in (*layout.TABLES, *PASS_TABLES)
            if re.search(rf"\b{name}\b", query, re.IGNORECASE)
        ]
        paths, absent = {}, {}
        for name in named:
            # The word may be a column or an alias, so a table that is not there is left to DuckDB.
            try:
                paths[name] = [path for path, _ in self._sources(name, Selection(), schema_pass)]
            except InputError as why:
                absent[name] = why
        # DuckDB reads only parts of files, and would take damage for data.
        unchecked = [path for found in paths.values() for path in found if path not in self._whole]
        self._whole.update(map_reads(self.files, self._checked, unchecked))
        cells = [planned.cell for planned in self.grid]
        return run_query(self.files, paths, absent, cells, query, parameters)

    def _checked(self, path: str) -> str:
        SealedFile(self.files, path)
        return path

    def problem(self, run: StoredRun) -> "Problem":
        """A run's problem, on the cases that the run met."""
        from farm.experiment.fingerprints import code_behind
        from farm.store.cases import stored_datasets, stored_problem

        code_behind([run.cell], operators=False)
        return stored_problem(
            self.files, run.cell, run.seed, stored_datasets(self.files, [run.cell])
        )

    def generation(self, run: StoredRun, number: int | None = None) -> "StoredGeneration":
        """One generation of a run, the last by default."""
        from farm.store.run_files import RunFiles

        number = run.record.last_generation if number is None else number
        if not run.record.has_populations:
            raise InputError(f"the run ({run.key}) was made with store_populations = false")
        if not 0 <= number <= run.record.last_generation:
            raise InputError(
                f"the run ({run.key}) has the generations 0 to {run.record.last_generation}, "
                f"not {number}"
            )
        return RunFiles(self.files, run.cell, run.seed).generation(
            run.cell.language, run.record.segments, number
        )

    def ancestry(
        self,
        run: StoredRun,
        generation: int | None = None,
        individual: int | None = None,
        donors: bool = False,
    ) -> pa.Table:
        """The rows of an individual and its ancestors, oldest first.

        By default it is the run's solution, or else its best. Only the parents that gave their
        roots are followed, unless `donors` is set.
        """
        from farm.store.ancestry import trace_ancestry

        return trace_ancestry(self, run, generation, individual, donors)
