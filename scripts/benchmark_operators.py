"""Times the operators against `standard`, and lexicase against DEAP's.

    python scripts/benchmark_operators.py [variation] [lexicase]

Prints Markdown tables, and exits with 1 if a target is missed. The lexicase part needs the
`bench` extra.
"""

import random
import runpy
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from gpcore.generation import Generation
from gpcore.mix import make_mix
from gpcore.operators.catalogue import make_operator
from gpcore.operators.operator import Operator, Parents
from gpcore.population import Population
from gpcore.randomness import shuffle, stream
from gpcore.registry import definitions
from gpcore.run import Run
from gpcore.settings import Evolution
from gpcore.splice import splice
from gpcore.subtrees import compacted
from problems.catalogue import make_problem

EXAMPLE = Path(__file__).parents[1] / "examples" / "own_crossover" / "near_size.py"
POPULATIONS = {"multiplexer-11": 4000, "quartic": 500, "robot": 4000}
SEEDS, GENERATION, BROODS = (0, 1, 2), 25, 8
#: A small population gets more rounds, since a short timing is more easily spoilt.
INDIVIDUALS_IN_ALL_ROUNDS = 100_000
MOST_FOR_BUILT_IN, MOST_FOR_EXAMPLE, LEAST_OVER_DEAP = 2.0, 1.3, 20.0
#: Small tables, since on `multiplexer-11` DEAP takes minutes to choose one parent.
LEXICASE_PROBLEMS = ("multiplexer-6", "quartic", "robot")
LEXICASE_POPULATION, LEXICASE_ROUNDS, DEAP_SELECTIONS = 500, 7, 20


def evolved(name: str, population: int, seed: int) -> tuple[Run, Generation]:
    """A run of `standard` with default settings, and its generation 25."""
    settings = Evolution(population=population, generations=GENERATION + 1, stop_when_solved=False)
    run = Run(make_problem(name, seed), settings, make_mix({"standard": 1}, settings), seed)
    *_, last = run
    return run, last


def broods_of(run: Run, generation: Generation) -> list[np.ndarray]:
    """One set of tournament winners, paired anew for each brood.

    It must be one set, since a splice drops from its table the parents that it does not use.
    """
    parents = Parents(run.problem, run.settings, generation.population, generation.scores)
    tournament = make_operator("tournament", run.settings)
    winners = tournament.select(parents, len(generation.population), stream("winners"))
    broods = [winners.copy() for _ in range(BROODS)]
    for number, mates in enumerate(broods):
        shuffle(stream("mates", number), mates)
    return broods


def vary(operator: Operator, run: Run, generation: Generation, broods: list[np.ndarray]) -> float:
    """The CPU seconds for a child, in choosing and splicing these broods of mates."""
    old, settings, rng = generation.population, run.settings, stream("vary")
    # A table of subtrees of its own, which then fills up and is compacted as in a run.
    table, new_ids = compacted(old.subtrees, old.roots, 0)
    roots = new_ids[old.roots]
    start = time.process_time()
    for mates in broods:
        population = Population(old.language, old.forest, table, roots)
        population.sizes, population.depths = old.sizes, old.depths
        parents = Parents(run.problem, settings, population, generation.scores)
        if operator.definition.kind == "crossover":
            brood = operator.cross(parents, mates, rng)
        else:
            brood = operator.mutate(parents, mates, run.grammar, len(population), rng)
        children, _, roots = splice(
            population, brood.recipes, brood.grafts, settings.max_depth, settings.max_size
        )
        table = children.subtrees
    seconds = time.process_time() - start
    if not roots[mates].all():
        sys.exit(f"{operator.label} was timed on parents that its table had dropped")
    return seconds / sum(map(len, broods))


def least_times(timers: Mapping[str, Callable[[], float]], population: int) -> dict[str, float]:
    """Each timer's best round. They take turns, so that a busy spell hits them alike."""
    count = INDIVIDUALS_IN_ALL_ROUNDS // population
    rounds = [[timer() for timer in timers.values()] for _ in range(count)]
    return dict(zip(timers, np.min(rounds, axis=0)))


def variation() -> bool:
    runpy.run_path(str(EXAMPLE))
    limits = {
        found.name: MOST_FOR_BUILT_IN if found.builtin else MOST_FOR_EXAMPLE
        for found in definitions("crossover") + definitions("mutation")
        if not any(found.traits.get(trait) for trait in ("dead_code", "keep_best", "survey"))
    }
    seconds = {label: dict.fromkeys(POPULATIONS, 0.0) for label in limits}
    sizes = dict.fromkeys(POPULATIONS, 0.0)
    for name in POPULATIONS:
        for seed in SEEDS:
            run, generation = evolved(name, POPULATIONS[name], seed)
            population, settings = generation.population, run.settings
            broods = broods_of(run, generation)
            timers = {
                label: partial(vary, make_operator(label, settings), run, generation, broods)
                for label in limits
            }
            for label, least in least_times(timers, len(population)).items():
                seconds[label][name] += least / len(SEEDS)
            sizes[name] += population.sizes.mean() / len(SEEDS)
    base = seconds.pop("standard")
    print_row("Operator", *POPULATIONS, header=True)
    print_row("mean size", *(f"{size:.0f} nodes" for size in sizes.values()))
    print_row("`standard`", *(f"{each * 1e9:.0f} ns a child" for each in base.values()))
    met = True
    for label, times in seconds.items():
        ratios = [times[name] / base[name] for name in POPULATIONS]
        print_row(f"`{label}`", *(f"{ratio:.2f}×" for ratio in ratios))
        met &= max(ratios) <= limits[label]
    return met


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def lexicase() -> bool:
    from deap import base, tools

    print_row("Problem", "Errors", "gpfarm, a parent", "DEAP, a parent", "Ratio", header=True)
    met = True
    for name in LEXICASE_PROBLEMS:
        run, generation = evolved(name, LEXICASE_POPULATION, 0)
        population = generation.population
        parents = Parents(run.problem, run.settings, population, generation.scores)
        operator = make_operator("lexicase", run.settings)
        # Our time includes computing the case errors; DEAP is handed them.
        select = partial(operator.select, parents, len(population), stream("lexicase"))
        ours = min(cpu_seconds(select) for _ in range(LEXICASE_ROUNDS)) / len(population)
        errors = run.problem.case_errors(population)
        fitness = type("Fitness", (base.Fitness,), {"weights": (-1.0,) * errors.shape[1]})
        individuals = [SimpleNamespace(fitness=fitness(tuple(row))) for row in errors.tolist()]
        random.seed(0)
        theirs = (
            cpu_seconds(partial(tools.selLexicase, individuals, DEAP_SELECTIONS)) / DEAP_SELECTIONS
        )
        shape = " × ".join(f"{count:,}" for count in errors.shape)
        times = (f"{seconds * 1e6:,.1f} µs" for seconds in (ours, theirs))
        print_row(f"`{name}`", shape, *times, f"{theirs / ours:,.0f}×")
        met &= theirs / ours >= LEAST_OVER_DEAP
    return met


def print_row(*cells: str, header: bool = False) -> None:
    if header:
        print()
    print("|", " | ".join(cells), "|", flush=True)
    if header:
        print("|---" * len(cells) + "|")


if __name__ == "__main__":
    parts = {"variation": variation, "lexicase": lexicase}
    results = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(0 if all(results) else "a target was missed")
