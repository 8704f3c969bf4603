"""A mix: operators with weights. Each kind of operator splits its own share of the work."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gpcore.errors import InputError
from gpcore.operators.catalogue import make_operator
from gpcore.operators.operator import Operator
from gpcore.randomness import Random
from gpcore.registry import OPERATOR_KINDS, Kind
from gpcore.settings import Evolution


@dataclass(frozen=True)
class Mix:
    weighted: tuple[tuple[Operator, float], ...]

    @cached_property
    def kinds(self) -> dict[Kind, dict[Operator, float]]:
        """The weight of each operator of each kind."""
        return {
            kind: {
                found: weight for found, weight in self.weighted if found.definition.kind == kind
            }
            for kind in OPERATOR_KINDS
        }

    def split(self, kind: Kind, count: int, rng: Random) -> list[tuple[Operator, int]]:
        """Draw an operator for each of `count` uses, and say how many each one got."""
        weights, counts = self.kinds[kind], [count]
        if len(weights) > 1:
            wheel = np.cumsum(list(weights.values()))
            drawn = np.searchsorted(wheel / wheel[-1], rng.randoms(count), side="right")
            counts = np.bincount(drawn, minlength=len(weights)).tolist()
        return [(operator, uses) for operator, uses in zip(weights, counts) if uses]


def make_mix(
    weights: Mapping[str, float],
    settings: Evolution,
    operator_tables: Mapping[str, Mapping[str, Any]] | None = None,
) -> Mix:
    """The mix with these weights. A kind that it does not name gets its default operator."""
    tables = operator_tables or {}
    for label, weight in weights.items():
        if (
            isinstance(weight, bool)
            or not isinstance(weight, int | float)
            or not 0 <= weight < np.inf
        ):
            raise InputError(f"the weight of {label!r} must be a number from 0 up, not {weight!r}")
    if not any(weights.values()):
        raise InputError("a mix needs an operator with a weight above 0")
    # Sorted, so that the order in which a mix is written does not change a run.
    operators = [make_operator(label, settings, tables.get(label)) for label in sorted(weights)]
    weighted = [(found, float(weights[found.label])) for found in operators if weights[found.label]]
    defaults = {"crossover": "standard", "mutation": "mutation", "selection": settings.selection}
    for kind, label in defaults.items():
        named = [operator.label for operator, _ in weighted if operator.definition.kind == kind]
        if named and kind == "mutation" and not settings.mutation:
            raise InputError(
                f"{named[0]!r} is a mutation, but evolution.mutation is 0, so it would never run"
            )
        if not named:
            weighted.append((make_operator(label, settings, tables.get(label)), 1.0))
            if weighted[-1][0].definition.kind != kind:
                raise InputError(f"{label!r} is a {weighted[-1][0].definition.kind}, not a {kind}")
    return Mix(tuple(weighted))
