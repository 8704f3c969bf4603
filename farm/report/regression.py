"""A regression's test errors and its error-against-size front. Test errors choose nothing."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
import pyarrow as pa

from farm.report.contests import Contest, Course, Entrant, floats
from farm.report.results import FrontMember, Generalisation
from farm.store.store import Store, StoredRun
from gpcore.arrays import Floats, Integers
from gpcore.errors import InputError
from gpcore.quartiles import quartiles

if TYPE_CHECKING:
    from problems.regression import Regression

_DIGITS = 4
# A larger program must be better by more than rounding.
_GAIN = 1e-9
_EVERY_PROGRAM = "populations", ("size", "error", "generation", "individual")
_BEST_PROGRAMS = "generations", ("best_size", "best_error", "generation")


class Fits(NamedTuple):
    generalisation: list[Generalisation]
    front: list[FrontMember]
    #: The linear fit's training and test errors on the front's cases.
    linear: tuple[float, float | None] | None
    #: What the formulas' protected functions mean.
    definitions: list[str]
    notes: list[str]


class _Candidate(NamedTuple):
    entrant: Entrant
    size: int
    error: float
    generation: int
    #: None for the generation's best, where populations are not stored.
    individual: int | None = None


class Regressions:
    """Builds each seed's problem once, for all of a problem's variants."""

    def __init__(self, store: Store, run: StoredRun) -> None:
        self._store, self._cell = store, run.cell
        self._linear: dict[int, tuple[float, float | None]] = {}
        self._available, self._fault = False, ""
        # Every regression has numbers. A report of other problems need not wait for Numba.
        if any(not primitive.name for primitive in run.cell.primitives):
            from farm.experiment.fingerprints import code_behind
            from farm.store.cases import stored_datasets
            from problems.regression import Regression

            self._datasets = stored_datasets(store.files, [run.cell])
            try:
                code_behind([run.cell], operators=False)
                self._available = isinstance(self._problem(run.seed), Regression)
            except InputError as error:
                self._fault = str(error)

    def _problem(self, seed: int) -> "Regression":
        from farm.store.cases import stored_problem

        return cast(
            "Regression", stored_problem(self._store.files, self._cell, seed, self._datasets)
        )

    def _linear_errors(self, seed: int) -> tuple[float, float | None]:
        if seed not in self._linear:
            self._linear[seed] = self._problem(seed).linear_baseline()
        return self._linear[seed]

    def fits(self, contest: Contest) -> Fits:
        tested = [
            self._generalisation(contest, entrant)
            for entrant in contest.entrants
            if not np.isnan(entrant.courses[0].history.test_error).all()
        ]
        if not self._available:
            note = f"{contest.problem}: no formulas or linear fit can be shown, as {self._fault}."
            return Fits(tested, [], None, [], [note] if self._fault else [])
        # Errors are comparable only on the same cases, and those depend on the seed.
        _, seed = min(
            (error, course.seed)
            for entrant in contest.entrants
            for error, course in zip(entrant.best_errors, entrant.courses)
        )
        members, definitions = self._front(contest, seed)
        return Fits(tested, members, self._linear_errors(seed), definitions, [])

    def _generalisation(self, contest: Contest, entrant: Entrant) -> Generalisation:
        tests = np.array([course.history.test_error[course.best] for course in entrant.courses])
        linear_training = linear_test = beaten = None
        if self._available:
            linear = np.array([self._linear_errors(run.seed) for run in entrant.courses], float)
            linear_training, linear_test = quartiles(linear)[1].tolist()
            beaten = int(np.count_nonzero(tests < linear[:, 1]))
        q1, median, q3 = quartiles(tests).tolist()
        return Generalisation(
            contest.problem,
            contest.variant,
            entrant.mix,
            float(quartiles(entrant.best_errors)[1]),
            q1,
            median,
            q3,
            linear_training,
            linear_test,
            len(tests),
            beaten,
        )

    def _front(self, contest: Contest, seed: int) -> tuple[list[FrontMember], list[str]]:
        from farm.formulas.formula import Formula

        candidates = [
            candidate
            for entrant in contest.entrants
            for course in entrant.courses
            if course.seed == seed
            for candidate in self._candidates(entrant, course)
        ]
        sizes, errors = np.reshape(
            [(candidate.size, candidate.error) for candidate in candidates], (-1, 2)
        ).T
        problem, members, definitions = self._problem(seed), [], []
        for candidate in (candidates[index] for index in undominated(sizes, errors)):
            formula = Formula(problem, self._program(candidate, seed))
            definitions += formula.definitions()
            members.append(
                FrontMember(
                    contest.problem,
                    contest.variant,
                    candidate.entrant.mix,
                    seed,
                    candidate.generation,
                    candidate.size,
                    candidate.error,
                    formula.test_error,
                    formula.infix(_DIGITS),
                    formula.latex(_DIGITS),
                    formula.program,
                )
            )
        return members, list(dict.fromkeys(definitions))

    def _candidates(self, entrant: Entrant, course: Course) -> Iterator[_Candidate]:
        [run] = (run for run in entrant.status.runs if run.seed == course.seed)
        source, columns = _EVERY_PROGRAM if run.record.has_populations else _BEST_PROGRAMS
        within = range(len(course.history.evaluations))
        for table in self._store.batches(
            source, columns, seed=course.seed, generation=within, **entrant.filters
        ):
            rows = table.take(pa.array(undominated(*floats(table, columns[:2]))))
            yield from (_Candidate(entrant, *map(row.get, columns)) for row in rows.to_pylist())

    def _program(self, candidate: _Candidate, seed: int) -> str:
        filters = {"seed": seed, **candidate.entrant.filters}
        if candidate.individual is None:
            best = self._store.table(
                "generations", ["best_program"], generation=candidate.generation, **filters
            )
            return best["best_program"][0].as_py()
        stored = self._store.generation(self._store.run(**filters), candidate.generation)
        return stored.population.text(candidate.individual)


def undominated(sizes: Floats, errors: Floats) -> Integers:
    """By size, the programs that are better than all that are as small; of equals, the first."""
    order = np.lexsort((errors, sizes))
    order = order[np.isfinite(errors[order])]
    ranked = errors[order]
    rounding = _GAIN * ranked[0] if len(order) else 0
    least_before = np.minimum.accumulate(np.append(np.inf, ranked))[:-1]
    return order[ranked < least_before - rounding]
