"""What evolution and the schema pass need of a problem."""

import sys
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from gpcore.anatomy import Anatomy
from gpcore.arrays import Array, Flags, Floats, Integers, frozen
from gpcore.compiling.kernels import kernel
from gpcore.compiling.user_code import where_defined, where_raised
from gpcore.errors import PluginError
from gpcore.population import NO_FLAGS, Population, find_twins
from gpcore.primitives import Language
from gpcore.registry import declare
from gpcore.schemata.rebuilding import rebuilt_programs
from gpcore.trees import Tree

_SCORED_TWICE = 5


def problem(target: Any = None, /, *, examples: tuple[int, ...] = ()) -> Any:
    """Register `function(seed, **options) -> Problem` under its own name or the one given.

    A name that ends in `-N` stands for a family: the number is passed as `n`, and `examples`
    are the members to list.
    """
    return declare("problem", target, examples=examples)


class Scores(NamedTuple):
    """How well each program did."""

    #: Lower is better. Never NaN.
    errors: Floats
    hits: Integers
    #: Which nodes ran, where the problem has lazy branches; else empty.
    ran: Flags = NO_FLAGS


class Ancestry(NamedTuple):
    """Where children came from, so that an evaluator can reuse what it knows of the parents."""

    parents: Population
    scores: Scores
    #: The parents' ids in the children's table of subtrees; 0 for one that is not in it.
    roots: Integers
    #: For each child, the parent that gave it its root.
    parent: Integers
    #: Where it differs from that parent, or -1 if that is not one place.
    position: Integers

    @classmethod
    def none(cls, population: Population) -> "Ancestry":
        """For programs of which nothing is known."""
        nothing = np.empty(0, np.int32)
        scores = Scores(frozen(np.empty(0)), frozen(nothing.copy()))
        return cls(population, scores, nothing, nothing, nothing)


class Effects(NamedTuple):
    """What became of programs when one subtree in each was replaced."""

    errors: Floats
    #: Whether any case's result changed.
    changed: Flags


class Survey(NamedTuple):
    """What whole programs do, to compare neutralised ones with."""

    errors: Floats
    #: Each program's results as one comparable value.
    results: Array
    #: Which nodes ran, where the problem has lazy branches.
    ran: Flags | None


class Problem:
    """A task. A subclass sets `language` and defines `score`; the rest has defaults."""

    language: Language
    #: A rough cost of scoring a program, for ordering runs and spacing checkpoints.
    seconds_per_program: float = 1e-4
    #: How many instances of a schema the pass measures in a generation by default; None is all.
    default_sample: int | None = 30
    #: Whether `replace` costs little for each node, next to what it costs for each call.
    replaces_in_bulk: bool = False
    #: What the user should be told, such as which rows were left out.
    notes: tuple[str, ...] = ()
    #: Whether `score` has been seen to give the same answers twice.
    _repeats = False

    def score(self, tree: Tree) -> tuple[float, int]:
        """One program's error and hits."""
        raise NotImplementedError(f"{type(self).__name__} must define score(tree)")

    def result(self, tree: Tree) -> object:
        """What a program does on the cases. Code is dead if it cannot change this."""
        return self.score(tree)

    def solved(self, scores: Scores) -> Flags:
        """Which programs solve the problem."""
        return scores.errors <= 0

    def evaluate(self, population: Population, ancestry: Ancestry | None = None) -> Scores:
        """Score every program, doing the work once for equal ones and not at all for known ones."""
        known = ancestry or Ancestry.none(population)
        twins = find_twins(population, known.roots)
        new = self.score_members(population, twins.fresh)
        errors, hits = np.empty(len(twins.first)), np.empty(len(twins.first), np.int32)
        new_errors, new_hits = np.asarray(new.errors, np.float64), np.asarray(new.hits, np.int32)
        _share_scores(twins.first, *known.scores[:2], new_errors, new_hits, errors, hits)
        return Scores(frozen(errors), frozen(hits))

    def score_members(self, population: Population, members: Integers) -> Scores:
        """Score these programs, which all differ."""
        pairs = np.array([self._checked_score(population[index]) for index in members], np.float64)
        if not self._repeats and len(members) > 1:
            self._refuse_noise([population[index] for index in members[:_SCORED_TWICE]], pairs)
        errors, hits = pairs.reshape(len(members), 2).T
        return Scores(finite_or_infinite(errors), hits.astype(np.int32))

    def _refuse_noise(self, trees: list[Tree], pairs: Floats) -> None:
        again = [self._checked_score(tree) for tree in trees]
        if not np.allclose(again, pairs[: len(trees)], rtol=1e-9, atol=1e-12, equal_nan=True):
            raise PluginError(
                f"{where_defined(self.score)}: score gave one program two different scores. Equal "
                "programs are scored once, so draw any noise beforehand, from "
                '`stream(seed, "cases")`'
            )
        object.__setattr__(self, "_repeats", True)  # A user's class may be a frozen dataclass.

    def _checked_score(self, tree: Tree) -> tuple[float, int]:
        try:
            scored: Any = self.score(tree)
        except Exception as error:
            where = where_raised(self.score, error) or where_defined(self.score)
            raise PluginError(f"{where}: score raised {type(error).__name__}: {error}") from error
        match scored:
            case (Real(), Real() | np.bool_()) if not scored[0] < 0:
                return float(scored[0]), int(scored[1])
        raise PluginError(
            f"{where_defined(self.score)}: score must return an error and a number of hits, "
            f"the error from 0 up, and not {scored!r:.80}"
        )

    def case_errors(self, population: Population) -> Floats:
        """A row for each program and a column for each case, for lexicase selection."""
        return self.evaluate(population).errors[:, None]

    def test_errors(self, population: Population) -> Floats | None:
        """Errors on cases that never guide the search, if the problem has any."""
        return None

    def cases(self) -> Mapping[str, Array] | None:
        """The cases as named columns, where they are drawn at random, for the store to keep."""
        return None

    def restore(self, cases: Mapping[str, Array]) -> "Problem":
        """This problem on the cases that a store kept."""
        return self

    def survey(self, population: Population) -> Survey:
        """Run each program to its end."""
        results = np.array([_comparable(self.result(tree)) for tree in population], object)
        return Survey(self.evaluate(population).errors, results, None)

    def surveyed(self, anatomy: Anatomy) -> Survey:
        """The survey of an anatomy's programs, which is made once."""
        return anatomy.remember("survey", self.survey)

    def means(self, anatomy: Anatomy, nodes: Integers) -> Integers:
        """For each node, the id of the terminal that the `mean` neutraliser uses, or 0."""
        return np.zeros(len(nodes), np.int32)

    def replace(self, anatomy: Anatomy, nodes: Integers, replacements: Integers) -> Effects:
        """Score the programs that hold these nodes, each with one of them replaced by a subtree."""
        owners = anatomy.owners[nodes]
        errors, results, ran = self.surveyed(anatomy)
        effects = Effects(errors[owners], np.zeros(len(nodes), np.bool_))
        live = np.arange(len(nodes)) if ran is None else np.flatnonzero(ran[nodes])
        for places, rebuilt in rebuilt_programs(anatomy, nodes[live], replacements[live]):
            batch, (new_errors, new_results, _) = live[places], self.survey(rebuilt)
            effects.errors[batch] = new_errors
            effects.changed[batch] = new_results != results[owners[batch]]
        return effects

    def changes(self, anatomy: Anatomy, nodes: Integers, replacements: Integers) -> Flags:
        """Which of these replacements change some case's result."""
        return self.replace(anatomy, nodes, replacements).changed


@kernel(checked=True)
def _share_scores(
    twins: Integers,
    known_errors: Floats,
    known_hits: Integers,
    new_errors: Floats,
    new_hits: Integers,
    errors: Floats,
    hits: Integers,
) -> None:
    new = 0
    for index, twin in enumerate(twins):
        if twin < len(known_errors):
            errors[index], hits[index] = known_errors[twin], known_hits[twin]
        elif twin - len(known_errors) < index:
            errors[index], hits[index] = (
                errors[twin - len(known_errors)],
                hits[twin - len(known_errors)],
            )
        else:
            errors[index], hits[index] = new_errors[new], new_hits[new]
            new += 1


def _comparable(result: object) -> str:
    """As text, in which NaN equals NaN."""
    # An array within a tuple would be rounded and cut short.
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        return repr(result.tolist() if isinstance(result, np.ndarray) else result)


def finite_or_infinite(errors: Floats) -> Floats:
    """The errors, with `inf` for NaN."""
    return np.fmin(errors, np.inf)


def adjusted_fitness(errors: Floats) -> Floats:
    """Koza's 1 / (1 + error): higher is better."""
    return 1 / (1 + errors)
