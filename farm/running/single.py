"""One run in this process, with nothing stored."""

from collections.abc import Mapping
from typing import Any

from farm.programs import load_problem
from gpcore.errors import InputError
from gpcore.mix import make_mix
from gpcore.options import validate
from gpcore.problem import Problem
from gpcore.run import Run
from gpcore.settings import Evolution


def evolve(
    problem: Problem | str,
    mix: Mapping[str, float] | str = "standard",
    seed: int = 0,
    operators: Mapping[str, Mapping[str, Any]] | None = None,
    **settings: Any,
) -> Run:
    """A run to iterate over, generation by generation. It equals the farm's run of that seed.

    `settings` are those of `[evolution]`, and `operators` the `[operator.LABEL]` tables.
    """
    if not isinstance(problem, Problem | str):
        raise InputError(f"the problem is a name or a Problem, not {problem!r:.80}")
    if not isinstance(mix, Mapping | str):
        raise InputError(f"the mix is an operator's name, or weights by name, not {mix!r:.80}")
    evolution = validate("evolution", Evolution, settings)
    problem = load_problem(problem, seed) if isinstance(problem, str) else problem
    return Run(
        problem,
        evolution,
        make_mix({mix: 1} if isinstance(mix, str) else mix, evolution, operators),
        seed,
    )
