"""A cell of the grid: everything but the seed that decides a run."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from gpcore.options import Settings
from gpcore.primitives import Language, Primitive
from gpcore.settings import Evolution


class RunKey(NamedTuple):
    """The four keys of a run, which every table has as columns."""

    problem: str
    variant: str
    mix: str
    seed: int

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.problem, self.variant, self.mix, f"seed {self.seed}")))


class StoredPrimitive(Settings):
    """A row of the table that decodes programs; its index is its code."""

    #: Empty for the terminal that carries a float64.
    name: str
    arity: int
    #: How it prints.
    symbol: str


class ProblemSpec(Settings):
    kind: str
    #: Every option's value. A table of data is {"dataset": its digest}.
    options: Mapping[str, Any]
    #: The digests of the users' code that defines the problem and its primitives.
    plugins: Mapping[str, str] = {}

    def dataset_digests(self) -> dict[str, str]:
        """By option."""
        tables = self.options.items()
        return {
            key: value["dataset"]
            for key, value in tables
            if isinstance(value, Mapping) and "dataset" in value
        }


class Cell(Settings):
    problem: str
    variant: str
    mix: str
    spec: ProblemSpec
    evolution: Evolution
    weights: Mapping[str, float]
    #: The `kind` and options of every operator that the cell uses, by label.
    operators: Mapping[str, Mapping[str, Any]]
    operator_plugins: Mapping[str, str] = {}
    primitives: tuple[StoredPrimitive, ...]

    def key(self, seed: int) -> RunKey:
        return RunKey(self.problem, self.variant, self.mix, seed)

    @cached_property
    def folder(self) -> str:
        """The cell's name in paths."""
        return folder_name(self.problem, self.variant, self.mix)

    @cached_property
    def language(self) -> Language:
        """Enough to read and print the cell's programs, with no plug-in."""
        return Language(
            [Primitive(primitive.name, primitive.arity) for primitive in self.primitives]
        )

    def settings(self) -> dict[str, Any]:
        """All that must stay the same for the runs of a cell to be comparable, by dotted key."""
        total = sum(self.weights.values())
        return dict(
            _flattened(
                {
                    "problem": {"kind": self.spec.kind, **self.spec.options},
                    "evolution": self.evolution.model_dump(mode="json", exclude={"generations"}),
                    "mix": {
                        label: round(weight / total, 12) for label, weight in self.weights.items()
                    },
                    "operator": self.operators,
                    "plug-in": self.spec.plugins,
                    "operator's plug-in": self.operator_plugins,
                    "problem.primitives": [primitive.symbol for primitive in self.primitives],
                }
            )
        )

    @cached_property
    def digest(self) -> str:
        return json_digest(self.settings())


@dataclass(frozen=True)
class PlannedCell:
    """A cell and the seeds asked of it. `cell.evolution.generations` is the target."""

    cell: Cell
    seeds: Sequence[int]
    store_populations: bool = True


def json_digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def folder_name(*labels: str) -> str:
    """Readable, safe on every file system, and different for different labels."""
    readable = re.sub(r"[^a-z0-9]+", "-", " ".join(labels).lower())[:60].strip("-")
    return f"{readable or 'cell'}-{json_digest(labels)[:10]}"


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
