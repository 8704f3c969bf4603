"""The generation loop. A run is a pure function of its problem, settings, mix and seed."""

import functools
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from gpcore.arrays import Integers, frozen
from gpcore.errors import InputError
from gpcore.generation import REPRODUCTION, Generation, Lineage, blank_lineage
from gpcore.growth import MAX_INITIAL_DEPTH, Grammar, grammar_of, initial_population
from gpcore.memory import keep_memory_for
from gpcore.mix import Mix
from gpcore.operators.operator import Brood, Operator, Parents
from gpcore.population import Population, join_trees
from gpcore.problem import Ancestry, Problem
from gpcore.randomness import Random, shuffle, stream
from gpcore.recipes import joined
from gpcore.settings import Evolution
from gpcore.splice import splice
from gpcore.text import parse_pattern
from gpcore.trees import Tree

#: Gives a generation that was made earlier, for a run that is resumed.
History = Callable[[int], Population]


class Run:
    """Iterate over a run to evolve it, generation by generation."""

    def __init__(
        self,
        problem: Problem,
        settings: Evolution,
        mix: Mix,
        seed: int,
        history: History | None = None,
    ) -> None:
        self.problem, self.settings, self.mix, self.seed = problem, settings, mix, seed
        self._history = history
        self.grammar = self._grammar_with(settings.modules)
        for text, depth in zip(settings.modules, self.grammar.module_depths):
            if depth > MAX_INITIAL_DEPTH:
                raise InputError(
                    f"the module {text} is deeper than {MAX_INITIAL_DEPTH}, so no tree can draw it"
                )
        variation = [*mix.kinds["crossover"], *mix.kinds["mutation"]]
        self.operator_names = ["initial", "reproduction", *(found.label for found in variation)]
        self._offspring = settings.offspring_counts()
        self._surveyors = [found for found in variation if found.definition.traits.get("survey")]
        self._surveys: dict[str, tuple[int, Grammar]] = {}

    def _grammar_with(self, modules: Iterable[str | Tree]) -> Grammar:
        language = self.problem.language
        trees = [parse_pattern(language, m) if isinstance(m, str) else m for m in modules]
        return grammar_of(language, trees)

    def __iter__(self) -> Iterator[Generation]:
        first = self.first()
        yield first
        yield from self.after(first)

    def after(self, generation: Generation) -> Iterator[Generation]:
        """The generations that follow this one, until the run ends."""
        while generation.number + 1 < self.settings.generations and not self.stops_at(generation):
            generation = self.breed(generation)
            yield generation

    def stops_at(self, generation: Generation) -> bool:
        """Whether the run ends here, however many generations are asked for."""
        return self.settings.stops_at(generation.evaluations, bool(generation.solved.any()))

    def first(self) -> Generation:
        """Generation 0, which does not depend on the mix."""
        settings = self.settings
        population = initial_population(
            self.problem.language,
            self.grammar,
            stream(self.seed, "initial"),
            settings.population,
            settings.initialiser,
            settings.max_depth,
            settings.max_size,
        )
        return self.restore(0, population, len(population))

    def restore(self, number: int, population: Population, evaluations: int) -> Generation:
        """A stored population as a generation to go on from. Its lineage is left blank."""
        scores = self.problem.evaluate(population)
        lineage = blank_lineage(len(population))
        return Generation(
            number, population, scores, lineage, evaluations, self.problem.solved(scores)
        )

    def breed(self, generation: Generation) -> Generation:
        """The next generation: select, choose points, splice, evaluate."""
        number, settings = generation.number + 1, self.settings
        keep_memory_for(len(generation.population.forest.codes))
        parents = Parents(self.problem, settings, generation.population, generation.scores)
        # Neighbours mate, and those that no operator takes are copied.
        chosen = self._select(parents, stream(self.seed, "selection", number))
        grammars, trials = {}, 0
        for operator in self._surveyors:
            grammars[operator], spent = self._survey(operator, parents, generation.number)
            trials += spent
        broods = self._vary(parents, chosen, grammars, stream(self.seed, "variation", number))
        recipes, grafts, shares = [], [], []
        for label, brood in broods:
            recipes.append(brood.recipes)
            grafts += [brood.grafts] if brood.grafts else []
            shares.append((self.operator_names.index(label), len(brood.recipes.parents)))
            trials += brood.trials
        if len(grafts) > 1:
            grafts = [join_trees(self.problem.language, grafts)]
        children, origins, roots = splice(
            parents.population,
            joined(chosen, recipes),
            grafts[0] if grafts else None,
            settings.max_depth,
            settings.max_size,
        )
        ancestry = Ancestry(
            parents.population, parents.scores, roots, origins.parent, origins.parent_position
        )
        scores = self.problem.evaluate(children, ancestry)
        lineage = Lineage(_operator_column(tuple(shares), len(chosen)), *origins)
        evaluations = generation.evaluations + len(chosen) + trials
        return Generation(
            number, children, scores, lineage, evaluations, self.problem.solved(scores)
        )

    def _select(self, parents: Parents, rng: Random) -> Integers:
        """Each child's parent, the elite last."""
        elitism, parts = self.settings.elitism, []
        for operator, count in self.mix.split("selection", self.settings.population - elitism, rng):
            parts.append(operator.select(parents, count, rng))
        chosen = parts[0] if len(parts) == 1 else np.concatenate(parts)
        # The order in which a selection returns them must not matter.
        shuffle(rng, chosen)
        if elitism:
            elite = np.argsort(parents.scores.errors, kind="stable")[:elitism]
            return np.concatenate((chosen, elite))
        return chosen

    def _vary(
        self, parents: Parents, chosen: Integers, grammars: dict[Operator, Grammar], rng: Random
    ) -> Iterator[tuple[str, Brood]]:
        (pairs, mutants), used = self._offspring, 0
        for operator, count in self.mix.split("crossover", pairs, rng):
            yield operator.label, operator.cross(parents, chosen[used : used + 2 * count], rng)
            used += 2 * count
        first_graft = len(parents.population)
        for operator, count in self.mix.split("mutation", mutants, rng) if mutants else ():
            grammar, own = grammars.get(operator, self.grammar), chosen[used : used + count]
            yield operator.label, operator.mutate(parents, own, grammar, first_graft, rng)
            used, first_graft = used + count, first_graft + count

    def _survey(self, operator: Operator, parents: Parents, number: int) -> tuple[Grammar, int]:
        """The grammar that a mutation of generation `number` gets, and the evaluations it cost."""
        survey = operator.definition.traits["survey"]
        surveyed, spent = number - number % operator.options["every"], 0
        if surveyed == number or self._surveys.get(operator.label, (None,))[0] != surveyed:
            population, scores = parents.population, parents.scores
            if surveyed != number:
                if self._history is None:
                    raise InputError(f"{operator.label!r} needs generation {surveyed} to go on")
                population = self._history(surveyed)
                scores = self.problem.evaluate(population)
            rng = stream(self.seed, "survey", surveyed)
            modules, spent = survey(self.problem, population, scores, rng, **operator.options)
            self._surveys[operator.label] = surveyed, self._grammar_with(modules)
        return self._surveys[operator.label][1], spent if surveyed == number else 0


@functools.lru_cache(maxsize=1)
def _operator_column(shares: tuple[tuple[int, int], ...], population: int) -> Integers:
    """Each child's operator, from the index and the number of children of each in turn."""
    operators, used = np.full(population, REPRODUCTION, np.int16), 0
    for index, count in shares:
        operators[used : used + count] = index
        used += count
    return frozen(operators)
