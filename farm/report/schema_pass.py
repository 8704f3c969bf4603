"""What a schema pass adds to a report."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from farm.report.contests import Contest, Course, Entrant, by_seed, floats
from farm.report.curves import Band, band
from farm.report.results import CodeSummary, Module
from farm.report.spelling import counted
from farm.report.summaries import defined_quartiles
from farm.store.passes import Pass, last_scanned
from farm.store.store import Store
from gpcore.arrays import Floats
from gpcore.errors import InputError

#: How many of a problem's ranked modules a report holds.
MODULES_KEPT = 15
MEASURES = ("dead_share", "never_ran_share", "copies_per_carrier", "top_coordinate_share")
_Series = dict[str, list[tuple[Course, Floats]]]


class RunSchemata(NamedTuple):
    mix: str
    seed: int
    #: The best supported first.
    patterns: list[str]
    contributions: pa.Table

    def rows_of(self, pattern: str) -> pa.Table:
        return self.contributions.filter(pc.equal(self.contributions["pattern"], pattern))


class PassReader:
    def __init__(self, store: Store, found: Pass) -> None:
        self._store, self.found = store, found
        #: The last generation that was scanned, by a cell's labels and then by seed.
        self._reached: dict[tuple[str, ...], dict[int, int]] = defaultdict(dict)
        for path, *labels, seed in found.files["contributions"]:
            reached = self._reached[tuple(labels)]
            reached[seed] = max(reached.get(seed, 0), last_scanned(path))

    def _reach(self, entrant: Entrant) -> dict[int, int]:
        return self._reached[tuple(entrant.filters.values())]

    def covered(self, entrant: Entrant) -> list[Course]:
        reach = self._reach(entrant)
        return [course for course in entrant.courses if course.seed in reach]

    def notes(self, contests: Sequence[Contest]) -> list[str]:
        entrants = [entrant for contest in contests for entrant in contest.entrants]
        covered = sum(len(self.covered(entrant)) for entrant in entrants)
        runs = sum(len(entrant.courses) for entrant in entrants)
        partial = f"The schema pass {self.found.id} covers {covered:,} of these {runs:,} runs."
        extended = sum(
            self._reach(entrant)[course.seed] < len(course.history.evaluations) - 1
            for entrant in entrants
            for course in self.covered(entrant)
        )
        stale = (
            f"The schema pass {self.found.id} lacks the last generations of "
            f"{counted(extended, 'run')}, extended since; `gpfarm schemata` makes a new one."
        )
        return [partial] * (covered < runs) + [stale] * (extended > 0) + self.found.notes

    def require(
        self, contests: Sequence[Contest], schemata: Mapping[str, str], seeds: Sequence[int]
    ) -> None:
        """Refuse a choice of schema, by problem, or of seeds that leaves nothing to draw."""
        chosen = [found for found in contests if not schemata or found.problem in schemata]
        if (schemata or seeds) and not any(
            next(self.runs(found, seeds, schemata.get(found.problem)), None) for found in chosen
        ):
            raise InputError(
                f"in the schema pass {self.found.id}, no run{' with those seeds' * bool(seeds)} "
                f"has {next(iter(schemata.values()), 'a schema')}; `gpfarm schemata --pattern` "
                "measures any schema in every run"
            )

    def _table(self, name: str, columns: Sequence[str] | None, **filters: object) -> pa.Table:
        return self._store.table(name, columns, text=False, schema_pass=self.found.id, **filters)

    def modules(self, problem: str) -> list[Module]:
        if not any(entry[1] == problem for entry in self.found.files.get("modules", ())):
            return []
        ranked = self._table("modules", list(Module.__annotations__), problem=problem)
        return [Module(**row) for row in ranked.slice(0, MODULES_KEPT).to_pylist()]

    def code(self, contest: Contest, entrant: Entrant) -> tuple[CodeSummary, dict[str, Band]]:
        """Dead code and propagation, for an entrant that the pass covers."""
        courses = {course.seed: course for course in self.covered(entrant)}
        series = self._dead_code(entrant, courses) | self._propagation(entrant, courses)
        medians = (
            defined_quartiles([values[-1] for _, values in series.get(name, ())])[1]
            for name in MEASURES
        )
        summary = CodeSummary(contest.problem, contest.variant, entrant.mix, len(courses), *medians)
        return summary, {name: band(contest, runs) for name, runs in series.items()}

    def _dead_code(self, entrant: Entrant, courses: dict[int, Course]) -> _Series:
        series: _Series = defaultdict(list)
        if "dead_code" in self.found.files:
            names = MEASURES[:2]
            table = self._table("dead_code", ["seed", *names], seed=courses, **entrant.filters)
            for name, values in zip(names, floats(table, names)):
                for seed, rows in by_seed(table):
                    reach = len(courses[seed].history.evaluations)
                    series[name].append((courses[seed], values[rows][:reach]))
        return series

    def _propagation(self, entrant: Entrant, courses: dict[int, Course]) -> _Series:
        """Pooled over a run's schemata. Generalised ones are shapes, not blocks that travel."""
        filters = {"seed": courses, **entrant.filters}
        names = ["generation", "instances", "carriers", "top_coordinate_share"]
        schemata = self._table("schemata", ["seed", "pattern", "origin"], **filters)
        schemata = schemata.filter(pc.not_equal(schemata["origin"], "generalised"))
        blocks = {seed: schemata["pattern"][rows] for seed, rows in by_seed(schemata)}
        table = self._table("propagation", ["seed", "pattern", *names], **filters)
        series: _Series = defaultdict(list)
        for seed, rows in by_seed(table):
            if seed not in blocks:
                continue
            own = table[rows].select(names).filter(pc.is_in(table["pattern"][rows], blocks[seed]))
            generations, instances, carriers, top = floats(own, names)
            reach = len(courses[seed].history.evaluations)
            copies, holders, in_place = (
                np.bincount(generations.astype(np.int64), weights, reach)[:reach]
                for weights in (instances, carriers, instances * top)
            )
            with np.errstate(invalid="ignore"):
                series["copies_per_carrier"].append((courses[seed], copies / holders))
                series["top_coordinate_share"].append((courses[seed], in_place / copies))
        return series

    def runs(
        self, contest: Contest, seeds: Sequence[int], pattern: str | None
    ) -> Iterator[RunSchemata]:
        """The runs that have this schema, or any, in the experiment's order."""
        found = (
            (entrant, seed, patterns)
            for entrant in contest.entrants
            for seed, patterns in self._patterns(entrant, seeds)
            if pattern is None or pattern in patterns
        )
        for entrant, seed, patterns in found:
            table = self._table("contributions", None, seed=seed, **entrant.filters)
            yield RunSchemata(entrant.mix, seed, patterns, table)

    def _patterns(self, entrant: Entrant, seeds: Sequence[int]) -> Iterator[tuple[int, list[str]]]:
        wanted = [run.seed for run in self.covered(entrant) if not seeds or run.seed in seeds]
        if wanted:
            table = self._table("schemata", None, seed=wanted, **entrant.filters)
            for seed, rows in by_seed(table):
                yield seed, table[rows].sort_by([("support", "descending")])["pattern"].to_pylist()
