"""Gathers a run's generations into the three tables of a segment."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from farm.experiment.cell import RunKey
from farm.store.columns import bytes_column, column, keyed_table, named_column
from gpcore.arrays import Array, Bytes, Flags, Floats, Integers, offsets_of
from gpcore.encoding import decode, encode
from gpcore.generation import (
    OUTCOMES,
    Generation,
    Lineage,
    best_solvers,
    count_outcomes,
    diversities,
)
from gpcore.population import Population
from gpcore.problem import Problem
from gpcore.text import format_programs
from gpcore.trees import Forest

# A segment is cut when it reaches any of these. They bound a worker's memory and the work that a
# crash can lose, and none depends on the clock.
MAX_NODES, MAX_ROWS, MAX_ESTIMATED_SECONDS = 1 << 24, 1 << 17, 60.0
LINKS = list(Lineage._fields[2:])


class _Held(NamedTuple):
    """What is kept of a generation; or of all a segment's, with a row for each in every array."""

    errors: Floats
    hits: Integers
    solved: Flags
    sizes: Integers
    depths: Integers
    roots: Integers
    evaluations: Any
    lineage: Lineage


def _medians(errors: Floats) -> Floats:
    """Each row's median. NumPy's own looks for NaN too, which makes it four times as slow."""
    half, is_odd = divmod(errors.shape[1], 2)
    split = np.partition(errors, half, axis=1)
    return split[:, half] if is_odd else (split[:, :half].max(axis=1) + split[:, half]) / 2


class SegmentBuilder:
    """`parent_errors` are those of the generation before the first, if there is one."""

    def __init__(
        self,
        key: RunKey,
        problem: Problem,
        operator_names: Sequence[str],
        populations: bool,
        first: int,
        parent_errors: Floats | None,
    ) -> None:
        self.first, self.last = first, first - 1
        self._key, self._problem, self._operator_names = key, problem, operator_names
        self._parent_errors = parent_errors
        self._keeps_populations = populations
        self._programs: list[tuple[Bytes, Integers]] = []
        self._held: list[_Held] = []
        self._nodes = self._rows = 0

    def add(self, generation: Generation) -> None:
        # Only held: statistics cost far less over a whole segment than for each generation.
        population, scores = generation.population, generation.scores
        self._programs.append(encode(population.language, population.forest))
        self._held.append(
            _Held(
                scores.errors,
                scores.hits,
                generation.solved,
                population.sizes,
                population.depths,
                population.roots,
                generation.evaluations,
                generation.lineage,
            )
        )
        self.last = generation.number
        self._nodes += len(population.forest.codes)
        self._rows += len(population)

    @property
    def full(self) -> bool:
        slow = self._rows * self._problem.seconds_per_program >= MAX_ESTIMATED_SECONDS
        return slow or self._nodes >= MAX_NODES or self._rows >= MAX_ROWS

    def finish(self, predecessor: str) -> tuple[str, dict[str, pa.Table]]:
        """The segment's digest and its tables."""
        fields: Any = list(zip(*self._held))
        held = _Held._make([*map(np.array, fields[:-1]), Lineage(*map(np.array, zip(*fields[-1])))])
        held = held._replace(sizes=held.sizes.astype(np.int32))
        digest = hashlib.sha256(predecessor.encode())
        for values in (held.errors, held.sizes, held.lineage.parent):
            digest.update(values.data)
        numbers = np.arange(self.first, self.last + 1, dtype=np.int32)
        tables = {
            "operators": self._operators(held, numbers),
            "generations": self._generations(held, numbers),
        }
        if self._keeps_populations:
            tables = {"populations": self._populations(held, numbers), **tables}
        return digest.hexdigest(), {
            name: keyed_table(self._key, columns, LINKS if name == "populations" else None)
            for name, columns in tables.items()
        }

    def _populations(self, held: _Held, numbers: Array) -> dict[str, Any]:
        count = held.errors.shape[1]
        links = {name: getattr(held.lineage, name) for name in LINKS}
        return {
            "generation": numbers.repeat(count),
            "individual": np.tile(np.arange(count, dtype=np.int32), len(numbers)),
            "program": pa.chunked_array([bytes_column(*encoded) for encoded in self._programs]),
            "error": held.errors,
            "hits": held.hits,
            "size": held.sizes,
            "depth": held.depths,
            "operator": named_column(self._operator_names, held.lineage.operator),
            "rejected": held.lineage.rejected,
            **{name: column(values, values >= 0) for name, values in links.items()},
        }

    def _generations(self, held: _Held, numbers: Array) -> dict[str, Any]:
        language = self._problem.language
        best = np.arange(len(numbers)), held.errors.argmin(axis=1)
        forest = self._forest(best[1])
        test_errors = self._problem.test_errors(Population.from_forest(language, forest))
        solutions = best_solvers(held.errors, held.solved)
        solvers = np.fromiter(map(np.count_nonzero, held.solved), np.int32)
        nodes, count = held.sizes.sum(axis=1, dtype=np.int64), held.sizes.shape[1]
        return {
            "generation": numbers,
            "best_error": held.errors[best],
            "median_error": _medians(held.errors),
            "test_error": pa.nulls(len(numbers), pa.float64())
            if test_errors is None
            else test_errors,
            "best_hits": held.hits[best],
            "best_size": held.sizes[best],
            "best_program": self._texts(forest),
            "mean_size": nodes / count,
            "max_size": held.sizes.max(axis=1),
            "mean_depth": held.depths.sum(axis=1, dtype=np.int64) / count,
            "diversity": diversities(held.roots),
            "solvers": solvers,
            "solution_size": column(held.sizes[best[0], solutions], solvers > 0),
            "solution_program": self._texts(self._forest(solutions), solvers > 0),
            "evaluations": held.evaluations.astype(np.int64),
            "nodes": nodes,
        }

    def _forest(self, individuals: Integers) -> Forest:
        """One program of each generation."""
        programs = [
            data[starts[index] : starts[index + 1]]
            for (data, starts), index in zip(self._programs, individuals.tolist())
        ]
        starts = offsets_of(np.fromiter(map(len, programs), np.int64))
        return decode(self._problem.language, np.concatenate(programs), starts)

    def _texts(self, forest: Forest, valid: Flags | None = None) -> pa.Array:
        text, starts = format_programs(self._problem.language, forest, forest.offsets)
        return bytes_column(text, starts, True, valid)

    def _operators(self, held: _Held, numbers: Array) -> dict[str, Any]:
        counts = count_outcomes(
            held.errors, held.lineage, self._parent_errors, len(self._operator_names)
        )
        rows, used = np.nonzero(counts.any(axis=2))
        return {
            "generation": numbers[rows],
            "operator": named_column(self._operator_names, used),
            "children": counts[rows, used].sum(axis=1, dtype=np.int32),
            **dict(zip(OUTCOMES, counts[rows, used].T)),
        }
