"""Finds problems by name and builds them."""

import importlib
import inspect
import pkgutil
import re
from collections.abc import Mapping
from typing import Any

import problems
from gpcore.compiling.user_code import generators_seeded, where_defined
from gpcore.errors import PluginError, unknown
from gpcore.options import resolve_options
from gpcore.problem import Problem
from gpcore.randomness import stream
from gpcore.registry import Definition, definitions

# Importing a module registers its problems.
for _module in pkgutil.iter_modules(problems.__path__, "problems."):
    importlib.import_module(_module.name)


def problem_names() -> dict[str, Definition]:
    """Every problem's name; a family such as `parity-N` gives its examples."""
    names: dict[str, Definition] = {}
    for found in definitions("problem"):
        members = [f"{found.name[:-1]}{n}" for n in found.traits["examples"]]
        names |= dict.fromkeys(members or [found.name], found)
    return names


def find_problem(kind: str) -> tuple[Definition, dict[str, Any]]:
    """The problem's definition, and the option that a family member's name carries."""
    known = {found.name: found for found in definitions("problem")}
    if kind in known:
        return known[kind], {}
    if (member := re.fullmatch(r"(.*-)([0-9]{1,9})", kind)) and f"{member[1]}N" in known:
        return known[f"{member[1]}N"], {"n": int(member[2])}
    raise unknown("problem", kind, problem_names())


def option_parameters(definition: Definition) -> list[inspect.Parameter]:
    """The parameters after the seed."""
    parameters = list(inspect.signature(definition.function).parameters.values())
    if not parameters:
        raise PluginError(
            f"{where_defined(definition.function)}: a problem takes the seed as its first argument"
        )
    return parameters[1:]


def problem_options(
    kind: str, given: Mapping[str, Any], label: str | None = None
) -> dict[str, Any]:
    """Every option of the problem, checked, with defaults filled in."""
    definition, from_name = find_problem(kind)
    where = f"problem.{label or kind}"
    return resolve_options(
        where, definition.function, option_parameters(definition), {**given, **from_name}
    )


def make_problem(kind: str, seed: int = 0, **options: Any) -> Problem:
    """The problem with this name, on the cases of this seed."""
    definition, _ = find_problem(kind)
    checked = problem_options(kind, options)
    if definition.builtin:
        return definition.function(seed, **checked)
    with generators_seeded(int(stream(seed, "problem").state[0]) >> 32):
        built = definition.function(seed, **checked)
    if not isinstance(built, Problem) or not hasattr(built, "language"):
        raise PluginError(
            f"{where_defined(definition.function)}: {kind} must return a Problem that has a "
            "language"
        )
    if type(built).score is Problem.score and "score" not in vars(built):
        raise PluginError(
            f"{where_defined(definition.function)}: {type(built).__name__} must define "
            "score(tree), which returns an error and a number of hits. Leave `evaluate` to gpfarm"
        )
    return built
