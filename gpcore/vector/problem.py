"""The base of arithmetic and Boolean problems."""

import copy
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from gpcore.anatomy import Anatomy
from gpcore.arrays import Array, Flags, Floats, Integers
from gpcore.population import Population
from gpcore.primitives import Language
from gpcore.problem import Effects, Problem, Scores, Survey
from gpcore.subtrees import Subtrees
from gpcore.trees import Tree
from gpcore.vector.machine import (
    NO_FAILURE,
    Machine,
    Plan,
    Replacements,
    Sink,
    make_plan,
    run_plan,
    run_replacements,
)
from gpcore.vector.routines import failure_of, routine_table, tally_address

#: Fixed, since errors are summed block by block and must not depend on anything else.
BLOCK_BYTES = 2048
#: The most scratch memory for subtree values. Larger jobs are done in parts.
MAX_VALUE_BYTES = 128 << 20

Tally = Callable[..., None]
#: Passes the outputs of some programs through a tally, each into its own row of records.
Sweep = Callable[[Tally, Floats], None]


class VectorProblem(Problem):
    """Every node has a value for every case, and functions have no side effects.

    `inputs` has a row for each terminal in `input_rows`, and `targets` whatever rows the tallies
    read; both have a column for each case, or for each word of packed cases.
    """

    default_sample = None
    replaces_in_bulk = True

    def __init__(
        self, language: Language, input_rows: Mapping[str, int], inputs: Array, targets: Array
    ) -> None:
        self.language = language
        self.inputs = np.require(inputs, requirements=("C", "W"))
        self.targets = np.require(targets, inputs.dtype, requirements=("C", "W"))
        self._input_rows = np.full(len(language.arities), -1, np.int64)
        for name, row in input_rows.items():
            self._input_rows[language.terminals[name]] = row
        self._block = min(inputs.shape[1], BLOCK_BYTES // inputs.itemsize)
        self._values = np.empty((0, self._block), inputs.dtype)
        self.seconds_per_program = 1e-6 + 1e-9 * inputs[0].nbytes

    def measure(self, sweep: Sweep, count: int) -> Scores:
        """Score `count` programs by sweeping their outputs through tallies.

        A tally is called for each program and block as `tally(output, targets, stride, cases,
        record, spare)`, with pointers: `targets[row * stride + case]` is a target, `record` the
        program's row of records, and `spare` has room for one float64 a case.
        """
        raise NotImplementedError

    def score(self, tree: Tree) -> tuple[float, int]:
        scores = self.evaluate(Population.from_trees(self.language, [tree]))
        return float(scores.errors[0]), int(scores.hits[0])

    def score_members(self, population: Population, members: Integers) -> Scores:
        return self.measure(
            self.sweep(population.subtrees, population.roots[members]), len(members)
        )

    def sweep(self, table: Subtrees, roots: Integers) -> Sweep:
        """The sweep over these distinct subtrees."""
        plans = list(self._plans(table, roots, 0, len(roots)))

        def sweep(tally: Tally, records: Floats) -> None:
            for part, plan in plans:
                self._run(plan, table, self._sink(tally, records[part]))

        return sweep

    def outputs(self, population: Population) -> Array:
        """A row for each program, with its value on every case."""
        roots, twins = np.unique(population.roots, return_inverse=True)
        outputs = np.empty((len(roots), self.inputs.shape[1]), self.inputs.dtype)
        for part, plan in self._plans(population.subtrees, roots, 0, len(roots)):
            self._run(plan, population.subtrees, Sink(0, np.empty((0, 0)), outputs[part]))
        return outputs[twins]

    def survey(self, population: Population) -> Survey:
        # `replace` compares outputs block by block, so none are kept.
        return Survey(self.evaluate(population).errors, np.empty(0), None)

    def replace(self, anatomy: Anatomy, nodes: Integers, replacements: Integers) -> Effects:
        table, nodes = anatomy.subtrees, nodes.astype(np.int64)
        roots = anatomy.population.roots[anatomy.owners[nodes]]
        plan = make_plan(table, np.concatenate((roots, replacements)), keep_all=True)
        if self._too_large(plan) and (roots != roots[0]).any():
            half = len(nodes) // 2
            halves = [
                self.replace(anatomy, nodes[s], replacements[s])
                for s in (np.s_[:half], np.s_[half:])
            ]
            return Effects(*map(np.concatenate, zip(*halves)))
        changed = np.zeros(len(nodes), np.bool_)
        operands = np.empty(1 + self.language.max_arity, np.int32)
        work = Replacements(
            nodes,
            replacements.astype(np.int32),
            anatomy.ids,
            anatomy.links,
            table.rows,
            plan.rows,
            operands,
            changed,
        )

        def sweep(tally: Tally, records: Floats) -> None:
            self._run(plan, table, self._sink(tally, records), work)

        return Effects(self.measure(sweep, len(nodes)).errors, changed)

    def changes(self, anatomy: Anatomy, nodes: Integers, replacements: Integers) -> Flags:
        if self.inputs.shape[1] <= 2 * self._block:
            return super().changes(anatomy, nodes, replacements)
        # Most changes show in the first block of cases, and then need no other.
        first = copy.copy(self)
        first.inputs = self.inputs[:, : self._block].copy()
        first.targets = self.targets[:, : self._block].copy()
        changed = first.changes(anatomy, nodes, replacements)
        if len(rest := np.flatnonzero(~changed)):
            changed[rest] = super().changes(anatomy, nodes[rest], replacements[rest])
        return changed

    def _too_large(self, plan: Plan) -> bool:
        return plan.row_count * self._block * self.inputs.itemsize > MAX_VALUE_BYTES

    def _plans(
        self, table: Subtrees, roots: Integers, start: int, end: int
    ) -> Iterator[tuple[slice, Plan]]:
        plan = make_plan(table, roots[start:end])
        if self._too_large(plan) and end - start > 1:
            yield from self._plans(table, roots, start, (start + end) // 2)
            yield from self._plans(table, roots, (start + end) // 2, end)
        else:
            yield slice(start, end), plan

    def _sink(self, tally: Tally, records: Floats) -> Sink:
        return Sink(tally_address(tally, self.inputs.dtype), records, self._values[:0])

    def _run(
        self, plan: Plan, table: Subtrees, sink: Sink, work: Replacements | None = None
    ) -> None:
        if len(self._values) < plan.row_count:
            self._values = _aligned_rows(plan.row_count * 3 // 2, self._block, self.inputs.dtype)
        machine = Machine(
            routine_table(self.language, self.inputs.dtype),
            self._input_rows,
            self.inputs,
            self.targets,
            self._values,
            np.empty(self._block),
            np.empty(5, np.int64),
        )
        cases = self.inputs.shape[1]
        for start in range(0, cases, self._block):
            count = min(self._block, cases - start)
            failed = run_plan(machine, plan.steps, table.constants, sink, start, count)
            if work is not None and failed == NO_FAILURE:
                failed = run_replacements(machine, work, sink, start, count)
            if failed != NO_FAILURE:
                raise failure_of(self.language.primitives[failed], self.inputs.dtype)


def _aligned_rows(count: int, length: int, dtype: np.dtype) -> Array:
    """Rows that start on a cache line, as vector instructions like them."""
    size = count * length * dtype.itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(count, length)
