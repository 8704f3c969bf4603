"""One program on one problem: typed in, or picked from a store."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from farm.experiment.loading import ExperimentSource, load_experiment
from farm.experiment.plugins import load_plugins
from farm.experiment.problems import GRID_KEYS, resolve_problem
from gpcore.errors import InputError, unknown
from gpcore.population import Population
from gpcore.problem import Problem
from problems.catalogue import find_problem


def load_problem(
    name: str,
    seed: int = 0,
    *,
    experiment: ExperimentSource | None = None,
    plugins: Iterable[str | PathLike[str]] = (),
    **options: Any,
) -> Problem:
    """A problem by its name and options, or by its label in an experiment."""
    if seed < 0:
        raise InputError(f"a seed is a whole number from 0 up, not {seed}")
    load_plugins(plugins)
    folder = Path.cwd()
    if experiment is not None:
        loaded = load_experiment(experiment)
        folder = loaded.folder
        load_plugins(loaded.plugin_paths)
        if name not in (*loaded.experiment.problems, *loaded.experiment.problem):
            try:
                find_problem(name)
            except InputError:
                raise unknown("problem", name, loaded.experiment.problems) from None
        table = loaded.experiment.problem.get(name, {})
        options = {
            **{key: value for key, value in table.items() if key not in GRID_KEYS},
            **options,
        }
    return resolve_problem(name, options, folder, seed).built


@dataclass(frozen=True)
class Evaluation:
    error: float
    hits: int
    size: int
    depth: int
    solved: bool
    #: None unless the problem has held-out cases.
    test_error: float | None


def evaluate(problem: Problem | str, program: str, seed: int = 0) -> Evaluation:
    """Score a program that is given as text. The seed applies where the problem is a name."""
    problem = load_problem(problem, seed) if isinstance(problem, str) else problem
    population = Population.parse(problem.language, [program])
    scores, test_errors = problem.evaluate(population), problem.test_errors(population)
    return Evaluation(
        float(scores.errors[0]),
        int(scores.hits[0]),
        int(population.sizes[0]),
        int(population.depths[0]),
        bool(problem.solved(scores)[0]),
        None if test_errors is None else float(test_errors[0]),
    )
