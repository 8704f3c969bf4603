"""What the agent problems share: programs that act in a world, with lazy branches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpcore.anatomy import Anatomy
from gpcore.arrays import Flags, Floats, Integers, frozen
from gpcore.compiling.intrinsics import copy_range
from gpcore.compiling.kernels import Function, kernel, specialise
from gpcore.population import Population, find_twins
from gpcore.primitives import Language, Primitive
from gpcore.problem import Ancestry, Effects, Problem, Scores, Survey
from gpcore.trees import Forest, Tree
from problems.linking import CODE, NEXT, RESULT, TERMINAL, Program, begin, overwrite

NOOP = Primitive("NOOP", drawn=False)
_MOST_PATH_POINTS = 20_000


class Probe(NamedTuple):
    """What is recorded of one simulation."""

    #: Scratch: two numbers for each node, and two more.
    registers: Integers
    case_errors: Floats
    #: Rows of (track, row, column) after a first row that counts them; empty unless wanted.
    path: Integers
    #: Whether the final state matters. If not, a simulation may stop once its error is certain.
    to_the_end: bool


@kernel(inline=True)
def note_place(probe: Probe, track: int, row: int, column: int) -> None:
    """Add a point to an agent's path, if one is being drawn."""
    if len(probe.path):
        probe.path[0, 0] += 1
        point = probe.path[0, 0]
        probe.path[point, 0], probe.path[point, 1], probe.path[point, 2] = track, row, column


@kernel(inline=True)
def mixed(digest: int, value: int) -> int:
    """Add a value to the 64-bit digest of a world's state."""
    digest = (digest ^ value) * -7046029254386353131
    return digest ^ (digest >> 29 & 0x7FFFFFFFF)


@dataclass(frozen=True)
class Scene:
    """A world after a program has run, for drawing."""

    title: str
    #: Grids of flags, by what they mark, bottom layer first.
    layers: Mapping[str, Flags]
    #: The (row, column) points that each agent passed.
    paths: Sequence[Integers]


class _Results(NamedTuple):
    errors: Floats
    hits: Integers
    ran: Flags
    states: Integers
    case_errors: Floats


class _Known(NamedTuple):
    """What the parents' simulations showed, and whose results each child shares."""

    errors: Floats
    hits: Integers
    ran: Flags
    offsets: Integers
    sizes: Integers
    parent: Integers
    position: Integers
    #: The first equal program, among the parents and then the children.
    twins: Integers


@kernel(inline=True)
def _inherit(forest: Forest, child: int, known: _Known, results: _Results) -> bool:
    """Take over the results of an equal program, or of a parent that never ran what changed."""
    start, size = forest.offsets[child], forest.offsets[child + 1] - forest.offsets[child]
    twin, parent_count = known.twins[child], len(known.errors)
    if twin < parent_count:
        results.errors[child], results.hits[child] = known.errors[twin], known.hits[twin]
        copy_range(results.ran, start, known.ran, known.offsets[twin], size)
        return True
    if (twin := twin - parent_count) < child:
        results.errors[child], results.hits[child] = results.errors[twin], results.hits[twin]
        results.states[child] = results.states[twin]
        cases = results.case_errors.shape[1]
        copy_range(results.case_errors, child * cases, results.case_errors, twin * cases, cases)
        copy_range(results.ran, start, results.ran, forest.offsets[twin], size)
        return True
    if not parent_count or known.position[child] < 0:
        return False
    parent, position = known.parent[child], known.position[child]
    cut = known.offsets[parent] + position
    if known.ran[cut]:
        return False
    results.errors[child], results.hits[child] = known.errors[parent], known.hits[parent]
    resumes = position + forest.sizes[start + position]
    copy_range(results.ran, start, known.ran, cut - position, position)
    copy_range(results.ran, start + resumes, known.ran, cut + known.sizes[cut], size - resumes)
    return True


def _population_loop(simulate: Function) -> Function:
    def loop(
        world: Any,
        forest: Forest,
        flows: Integers,
        known: _Known,
        jumps: Integers,
        shared: Probe,
        results: _Results,
    ) -> None:
        for index in range(len(results.errors)):
            if _inherit(forest, index, known, results):
                continue
            start, end = forest.offsets[index], forest.offsets[index + 1]
            codes, sizes = forest.codes[start:end], forest.sizes[start:end]
            program = Program(codes, sizes, flows, jumps, results.ran[start:end])
            begin(program)
            probe = Probe(
                shared.registers, results.case_errors[index], shared.path, shared.to_the_end
            )
            results.hits[index], results.states[index] = simulate(world, program, probe)
            results.errors[index] = probe.case_errors.sum()

    return loop


class _Trials(NamedTuple):
    """Nodes that give way to a terminal, one at a time, and what comes of each."""

    nodes: Integers
    owners: Integers
    terminal: int
    errors: Floats
    states: Integers


def _trial_loop(simulate: Function) -> Function:
    def loop(
        world: Any,
        forest: Forest,
        flows: Integers,
        jumps: Integers,
        ran: Flags,
        probe: Probe,
        trials: _Trials,
    ) -> None:
        for index, owner in enumerate(trials.owners):
            start, end = forest.offsets[owner], forest.offsets[owner + 1]
            program = Program(forest.codes[start:end], forest.sizes[start:end], flows, jumps, ran)
            # Trials of one program share its jumps.
            if not index or owner != trials.owners[index - 1]:
                begin(program)
            row, code, after, result = overwrite(
                program, trials.nodes[index] - start, trials.terminal
            )
            trials.states[index] = simulate(world, program, probe)[1]
            trials.errors[index] = probe.case_errors.sum()
            jumps[row, CODE], jumps[row, NEXT], jumps[row, RESULT] = code, after, result

    return loop


class AgentProblem(Problem):
    """`simulate(world, program, probe)` runs a program, asking `code_at` for each thing to do.

    It fills in `probe.case_errors`, and returns the hits and a digest of the world's final state.
    """

    default_sample = 20

    def __init__(
        self,
        primitives: Sequence[tuple[Primitive, int]],
        simulate: Function,
        world: Any,
        case_count: int = 1,
    ) -> None:
        self.language = Language([primitive for primitive, _ in primitives])
        self.world = world
        self._flows = np.array([flow for _, flow in primitives], np.int8)
        self._noop = self.language.terminals[NOOP.name]
        self._simulate = simulate
        self._case_count = case_count

    def scenes(self, tree: Tree) -> list[Scene]:
        """What the program does, as a scene for each case."""
        path = np.zeros((_MOST_PATH_POINTS, 3), np.int32)
        self._run(Population.from_trees(self.language, [tree]), to_the_end=True, path=path)
        points = path[1 : 1 + path[0, 0]]
        return self.describe_world(
            [points[points[:, 0] == track, 1:] for track in np.unique(points[:, 0])]
        )

    def describe_world(self, paths: list[Integers]) -> list[Scene]:
        """The scenes that show `world` as the last simulation left it."""
        raise NotImplementedError

    def score(self, tree: Tree) -> tuple[float, int]:
        scores = self.evaluate(Population.from_trees(self.language, [tree]))
        return float(scores.errors[0]), int(scores.hits[0])

    def evaluate(self, population: Population, ancestry: Ancestry | None = None) -> Scores:
        results = self._run(population, ancestry)
        return Scores(frozen(results.errors), frozen(results.hits), frozen(results.ran))

    def case_errors(self, population: Population) -> Floats:
        return self._run(population).case_errors

    def survey(self, population: Population) -> Survey:
        results = self._run(population, to_the_end=True)
        return Survey(results.errors, results.states, results.ran)

    def means(self, anatomy: Anatomy, nodes: Integers) -> Integers:
        return anatomy.terminals(np.array([self._noop]), np.zeros(1)).repeat(len(nodes))

    def replace(self, anatomy: Anatomy, nodes: Integers, replacements: Integers) -> Effects:
        if (replacements != self.means(anatomy, nodes[:1])).any():
            return super().replace(anatomy, nodes, replacements)
        errors, states, ran = self.surveyed(anatomy)
        assert ran is not None
        owners, live = anatomy.owners[nodes], ran[nodes]
        count = np.count_nonzero(live)
        trials = _Trials(
            nodes[live].astype(np.int64),
            owners[live],
            self._noop,
            np.empty(count),
            np.empty(count, np.int64),
        )
        jumps, probe = self._scratch(anatomy.population, to_the_end=True)
        loop = specialise(_trial_loop, self._simulate, allocates=False)
        loop(
            self.world,
            anatomy.population.forest,
            self._flows,
            jumps,
            np.empty(len(jumps), np.bool_),
            probe,
            trials,
        )
        effects = Effects(errors[owners], np.zeros(len(nodes), np.bool_))
        effects.errors[live], effects.changed[live] = (
            trials.errors,
            trials.states != states[trials.owners],
        )
        return effects

    def _scratch(
        self, population: Population, to_the_end: bool, path: Integers | None = None
    ) -> tuple[Integers, Probe]:
        rows = int(population.sizes.max(initial=0)) + 1
        path = np.empty((0, 3), np.int32) if path is None else path
        probe = Probe(np.empty(2 * rows, np.int32), np.empty(self._case_count), path, to_the_end)
        return np.empty((2 * rows, 8), np.int32), probe

    def _run(
        self,
        population: Population,
        ancestry: Ancestry | None = None,
        to_the_end: bool = False,
        path: Integers | None = None,
    ) -> _Results:
        count, forest = len(population), population.forest
        ancestry = ancestry or Ancestry.none(population)
        known = _Known(
            *ancestry.scores,
            ancestry.parents.forest.offsets,
            ancestry.parents.forest.sizes,
            ancestry.parent.astype(np.int32, copy=False),
            ancestry.position.astype(np.int32, copy=False),
            find_twins(population, ancestry.roots).first,
        )
        results = _Results(
            np.empty(count),
            np.empty(count, np.int32),
            np.zeros(len(forest.codes), np.bool_),
            np.zeros(count, np.int64),
            np.zeros((count, self._case_count)),
        )
        jumps, probe = self._scratch(population, to_the_end, path)
        loop = specialise(_population_loop, self._simulate, allocates=False)
        loop(self.world, forest, self._flows, known, jumps, probe, results)
        return results


def function(name: str, arity: int, flow: int) -> tuple[Primitive, int]:
    """An agent's function. `NOOP` neutralises any of its arguments."""
    return Primitive(name, arity, identity=NOOP.name), flow


def terminals(*primitives: str | Primitive) -> list[tuple[Primitive, int]]:
    """An agent's terminals."""
    return [
        (Primitive(given) if isinstance(given, str) else given, TERMINAL) for given in primitives
    ]
