"""An operator with its options settled, and how each kind is applied to a generation."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpcore.anatomy import Anatomy
from gpcore.arrays import Floats, Integers, batches_of, frozen
from gpcore.compiling.freezing import as_it_stands
from gpcore.compiling.kernels import Function
from gpcore.compiling.user_code import run_operator, where_defined, where_raised
from gpcore.errors import InputError, PluginError
from gpcore.growth import Grammar
from gpcore.operators import loops
from gpcore.operators.cuts import FAULTS, both_children, find_fault
from gpcore.operators.declare import REQUIRED_PARAMETERS, Candidates
from gpcore.population import Population, forest_of, gather_nodes
from gpcore.primitives import Language
from gpcore.problem import Ancestry, Problem, Scores, finite_or_infinite
from gpcore.randomness import Random
from gpcore.recipes import DONOR_POSITION, Recipes
from gpcore.registry import Definition
from gpcore.schemata.dead_code import dead_nodes
from gpcore.settings import Evolution
from gpcore.splice import splice
from gpcore.trees import Forest

_NODES_PER_TRIAL_BATCH = 1 << 22
_MOST_CASE_ERROR_BYTES = 512 << 20
_NO_CASES = frozen(np.empty((0, 0)))


class Parents(NamedTuple):
    """The generation that is being bred from."""

    problem: Problem
    settings: Evolution
    population: Population
    scores: Scores


class Brood(NamedTuple):
    """The children that one operator asks for."""

    recipes: Recipes
    grafts: Forest | None = None
    #: The evaluations that were spent on choosing.
    trials: int = 0


def option_parameters(definition: Definition) -> list[inspect.Parameter]:
    """The parameters of an operator's function that are its options."""
    parameters = list(inspect.signature(definition.function).parameters.values())
    positional = all(parameter.kind == parameter.POSITIONAL_OR_KEYWORD for parameter in parameters)
    if len(parameters) < REQUIRED_PARAMETERS or not positional:
        raise PluginError(
            f"{where_defined(definition.function)}: a {definition.kind} takes "
            f"{REQUIRED_PARAMETERS} arguments and then its options, with no * or /"
        )
    return parameters[REQUIRED_PARAMETERS:]


@dataclass(frozen=True, eq=False)
class Operator:
    """`options` holds a value for each of the function's options, in order.

    What a user's operator chooses is checked each time; the tests vouch for the built-in ones.
    """

    label: str
    definition: Definition
    options: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def _builtin(self) -> bool:
        return self.definition.builtin

    @cached_property
    def _compilable(self) -> Function | None:
        definition = self.definition
        return as_it_stands(definition.function) if definition.traits["compiled"] else None

    def select(self, parents: Parents, count: int, rng: Random) -> Integers:
        """Choose `count` individuals."""
        cases = self._case_errors(parents) if self.definition.traits["case_errors"] else _NO_CASES
        errors = frozen(parents.scores.errors.view())
        candidates = Candidates(errors, parents.population.sizes, cases)
        chosen = self._run(loops.selection_loop, rng, candidates, count)
        if self._builtin:
            return chosen
        if chosen.shape != (count,) or chosen.dtype.kind not in "iu":
            raise self._fault(
                f"must return {count} integers, not {chosen.dtype}{list(chosen.shape)}"
            )
        if chosen.min() < 0 or chosen.max() >= len(parents.population):
            raise self._fault(f"chose an individual outside 0..{len(parents.population) - 1}")
        return chosen.astype(np.int64)

    def cross(self, parents: Parents, mates: Integers, rng: Random) -> Brood:
        """Two children for each two mates."""
        forest, trials = parents.population.forest, 0
        if self.definition.traits["dead_code"]:
            forest, trials = _with_dead_code(parents, mates)
        if self.definition.traits["keep_best"]:
            donors = mates.reshape(-1, 2)[:, ::-1].ravel()
            starts, cuts = self._run(loops.crossover_loop, rng, forest, mates, 1)
            candidates = self._checked(forest, Recipes(mates, donors, starts, cuts), disjoint=False)
            best, tried = _best_trials(parents, candidates)
            return Brood(best, trials=trials + tried)
        starts, cuts = self._run(loops.crossover_loop, rng, forest, mates, 2)
        recipes = both_children(mates, starts, cuts)
        return Brood(self._checked(forest, recipes), trials=trials)

    def mutate(
        self, parents: Parents, chosen: Integers, grammar: Grammar, first_graft: int, rng: Random
    ) -> Brood:
        """One child for each chosen parent. Its grafts are numbered from `first_graft`."""
        language, forest = parents.population.language, parents.population.forest
        cuts, codes, sizes, constants, offsets = self._run(
            loops.mutation_loop, rng, forest, chosen, grammar
        )
        if self._builtin:
            grafts = forest_of(language, codes, constants, offsets, sizes)
        else:
            grafts = self._checked_grafts(language, codes, constants, offsets)
        donors = np.arange(first_graft, first_graft + len(chosen))
        recipes = Recipes(chosen, donors, np.arange(len(chosen) + 1), cuts)
        return Brood(self._checked(forest, recipes), grafts)

    def _checked_grafts(
        self, language: Language, codes: Integers, constants: Floats, offsets: Integers
    ) -> Forest:
        if (codes == language.wildcard).any():
            raise self._fault("returned a tree that still holds a #")
        if not np.isfinite(constants).all():
            raise self._fault("returned a tree with a number that has no finite value")
        try:
            return forest_of(language, codes, constants, offsets)
        except InputError:
            raise self._fault("returned nodes that do not spell one whole program") from None

    def _case_errors(self, parents: Parents) -> Floats:
        problem, population = parents.problem, parents.population
        row = problem.case_errors(population.take(np.zeros(1, np.int64)))
        if row.nbytes * len(population) > _MOST_CASE_ERROR_BYTES:
            raise InputError(
                f"{self.label!r} needs the error of {len(population):,} programs on {row.size:,} "
                f"cases, which is past the limit of {_MOST_CASE_ERROR_BYTES >> 20} MiB; use fewer "
                "cases, a smaller population, or tournament selection"
            )
        errors = np.ascontiguousarray(problem.case_errors(population))
        if errors.ndim != 2 or len(errors) != len(population):
            raise PluginError(
                f"{where_defined(problem.case_errors)}: case_errors must return a row for each "
                f"program, not an array of shape {errors.shape}"
            )
        return frozen(finite_or_infinite(errors) if errors.dtype.kind == "f" else errors.view())

    def _run(self, template: Function, rng: Random, *arguments: Any) -> Any:
        function, options = self.definition.function, tuple(self.options.values())
        try:
            return run_operator(template, function, self._compilable, rng, *arguments, options)
        except loops.BadChoice as fault:
            raise self._fault(str(fault)) from None
        except Exception as error:
            line = where_raised(function, error)
            if self._builtin or (isinstance(error, PluginError) and not line):
                raise
            what = f"{type(error).__name__}: {error}"
            if line:
                raise self._fault(f"raised {what}", line) from error
            # With no line of the user's in the traceback, it is the returned value that is wrong.
            raise self._fault(f"returned something that cannot be used ({what})") from error

    def _checked(self, forest: Forest, recipes: Recipes, disjoint: bool = True) -> Recipes:
        if self._builtin:
            return recipes
        fault, position, size = find_fault(forest, recipes, disjoint)
        if fault >= 0:
            raise self._fault(FAULTS[fault].format(position=position, size=size))
        return recipes

    def _fault(self, what: str, where: str | None = None) -> PluginError:
        where = where or where_defined(self.definition.function)
        return PluginError(f"{where}: the {self.definition.kind} {self.label!r} {what}")


def _with_dead_code(parents: Parents, mates: Integers) -> tuple[Forest, int]:
    """The parents with the mates' dead code marked, and the evaluations that took."""
    population = parents.population
    _, firsts, twins = np.unique(population.roots[mates], return_index=True, return_inverse=True)
    distinct = population.take(mates[firsts])
    dead, evaluations = dead_nodes(parents.problem, Anatomy(distinct))
    # Individuals that are not mates get marks of the right length that nobody reads.
    origins = np.zeros(len(population), np.int64)
    origins[mates] = distinct.forest.offsets[twins]
    padded = np.concatenate((dead, np.zeros(population.sizes.max(), np.bool_)))
    marks = gather_nodes(padded, origins, np.arange(len(population)), population.forest.offsets)
    return population.forest._replace(dead=frozen(marks)), evaluations


def _best_trials(parents: Parents, candidates: Recipes) -> tuple[Recipes, int]:
    """For each child the first best of its candidate cuts, and how many were legal to try."""
    problem, settings, population, scores = parents
    counts = np.diff(candidates.starts)
    owners = np.repeat(np.arange(len(counts)), counts)
    errors, illegal = np.empty(len(owners)), np.empty(len(owners), np.bool_)
    forest = population.forest
    donated = forest.offsets[candidates.donors[owners]] + candidates.cuts[:, DONOR_POSITION]
    most_nodes = population.sizes[candidates.parents[owners]] + forest.sizes[donated]
    for batch in batches_of(most_nodes, _NODES_PER_TRIAL_BATCH):
        recipients, cuts = candidates.parents[owners[batch]], candidates.cuts[batch]
        trials = Recipes(
            recipients, candidates.donors[owners[batch]], np.arange(len(batch) + 1), cuts
        )
        children, origins, roots = splice(
            population, trials, None, settings.max_depth, settings.max_size
        )
        illegal[batch] = origins.rejected
        ancestry = Ancestry(population, scores, roots, origins.parent, origins.parent_position)
        errors[batch] = problem.evaluate(children, ancestry).errors
    # Where no cut is legal an illegal one is kept, and the child is then rejected as usual.
    ranked = np.lexsort((errors, illegal, owners))
    best = ranked[candidates.starts[:-1][counts > 0]]
    starts = np.concatenate(([0], np.cumsum(counts > 0)))
    return candidates._replace(starts=starts, cuts=candidates.cuts[best]), int((~illegal).sum())
