"""Expands an experiment into its cells, checking all of it before anything runs."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from farm.experiment.cell import Cell, PlannedCell, StoredPrimitive
from farm.experiment.fingerprints import fingerprints
from farm.experiment.idle import idle_operators
from farm.experiment.loading import LoadedExperiment
from farm.experiment.model import Experiment, SchemataSettings
from farm.experiment.modules import modules_from
from farm.experiment.patterns import fitting_patterns
from farm.experiment.plugins import load_plugins
from farm.experiment.problems import ResolvedProblem, resolve_problem
from gpcore.errors import InputError
from gpcore.mix import make_mix
from gpcore.operators.catalogue import make_operator
from gpcore.operators.operator import Operator
from gpcore.options import stored_options, validate, validate_keys
from gpcore.registry import OPERATOR_KINDS, definitions, lookup
from gpcore.run import Run
from gpcore.settings import Evolution
from problems.dataset import Dataset

MAX_RUNS, MAX_CELLS, MAX_LABEL_LENGTH = 10_000_000, 100_000, 200


@dataclass(frozen=True)
class Grid:
    experiment: Experiment
    cells: list[PlannedCell]
    problems: dict[str, ResolvedProblem]
    schemata: SchemataSettings | None

    @property
    def run_count(self) -> int:
        return sum(len(planned.seeds) for planned in self.cells)

    @property
    def datasets(self) -> dict[str, Dataset]:
        return {
            digest: data
            for found in self.problems.values()
            for digest, data in found.datasets.items()
        }

    @property
    def notes(self) -> list[str]:
        """What the user should be told before the runs."""
        problems = self.problems.items()
        notes = [f"{label}: {note}" for label, found in problems for note in found.built.notes]
        return notes + idle_operators(planned.cell for planned in self.cells)

    def shard(self, index: int, count: int) -> list[PlannedCell]:
        """The runs whose place in the whole sorted grid is `index` mod `count`."""
        if not 0 <= index < count:
            raise InputError(f"there is no shard {index}/{count}: shards are counted from 0 to N-1")
        shard, place = [], 0
        for planned in sorted(self.cells, key=lambda planned: planned.cell.key(0)):
            seeds = planned.seeds[(index - place) % count :: count]
            shard.append(PlannedCell(planned.cell, seeds, planned.store_populations))
            place += len(planned.seeds)
        return shard


def make_grid(loaded: LoadedExperiment) -> Grid:
    experiment = loaded.experiment
    _check_labels(experiment)
    load_plugins(loaded.plugin_paths)
    validate_keys("evolution", experiment.evolution, Evolution.model_fields)
    schemata = (
        None
        if experiment.schemata is None
        else validate("schemata", SchemataSettings, experiment.schemata)
    )
    if schemata and not experiment.store_populations:
        raise InputError(
            "the schema pass reads populations: remove [schemata] or store_populations = false"
        )
    variants = list(_variants(experiment))
    cells, problems = [], {}
    for label in experiment.problems:
        table = dict(experiment.problem.get(label, {}))
        seeds = _seeds(table.pop("seeds", experiment.seeds))
        own = table.pop("evolution", {})
        if not isinstance(own, Mapping):
            raise InputError(
                f"problem.{label}.evolution must be a table, such as {{ population = 1000 }}"
            )
        validate_keys(f"problem.{label}.evolution", own, Evolution.model_fields)
        source = table.pop("modules_from", None)
        if source is not None and not all(experiment.sweep.get("modules", ())):
            raise InputError(
                f"problem.{label}.modules_from would add its modules to the variant modules=[] "
                "too; list them in the sweep instead"
            )
        problems[label] = resolved = resolve_problem(label, table, loaded.folder, seeds[0])
        language = resolved.built.language
        found = () if source is None else modules_from(label, source, loaded.folder, language)
        for variant, swept in variants:
            settings = validate("evolution", Evolution, {**experiment.evolution, **own, **swept})
            if found:
                modules = tuple(dict.fromkeys(settings.modules + found))
                settings = settings.model_copy(update={"modules": modules})
            for cell in _cells(experiment, label, variant, resolved, settings):
                cells.append(PlannedCell(cell, seeds, experiment.store_populations))
    if schemata:
        fitting_patterns(
            schemata.patterns, {label: found.built.language for label, found in problems.items()}
        )
    grid = Grid(experiment, cells, problems, schemata)
    if grid.run_count > MAX_RUNS:
        raise InputError(f"the grid has {grid.run_count:,} runs; the limit is {MAX_RUNS:,}")
    return grid


def _cells(
    experiment: Experiment, label: str, variant: str, resolved: ResolvedProblem, settings: Evolution
) -> Iterator[Cell]:
    language = resolved.built.language
    primitives = tuple(
        StoredPrimitive(
            name=primitive.name, arity=primitive.arity, symbol=symbol if primitive.name else ""
        )
        for primitive, symbol in zip(language.primitives, language.symbols)
    )
    for name, table in experiment.operator.items():
        make_operator(name, settings, table)
    known = {*experiment.operator, *(found.name for found in definitions(*OPERATOR_KINDS))}
    if settings.selection not in known:
        # Refused here, since it is no fault of a mix.
        lookup(settings.selection, "selection")
    for name, weights in experiment.mixes.items():
        try:
            mix = make_mix(weights, settings, experiment.operator)
        except InputError as error:
            raise InputError(f"mix {name!r}: {error}") from None
        Run(resolved.built, settings, mix, 0)
        operators = [operator for operator, _ in mix.weighted]
        yield Cell(
            problem=label,
            variant=variant,
            mix=name,
            spec=resolved.spec,
            evolution=settings,
            weights={operator: weight for operator, weight in weights.items() if weight},
            operators={op.label: _operator_table(op, experiment.operator) for op in operators},
            operator_plugins=fingerprints(operator.definition for operator in operators),
            primitives=primitives,
        )


def _operator_table(operator: Operator, tables: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    label = operator.label
    options = stored_options(f"operator.{label}", operator.options, tables.get(label, {}))
    return {"kind": operator.definition.name, **options}


def _check_labels(experiment: Experiment) -> None:
    for label in (*experiment.problems, *experiment.mixes, *experiment.operator):
        if (
            not label.strip()
            or len(label) > MAX_LABEL_LENGTH
            or any(letter < " " for letter in label)
        ):
            raise InputError(
                f"{label[:60]!r} cannot be a name: use one line of 1 to {MAX_LABEL_LENGTH} letters"
            )
    _refuse_repeats("problems", experiment.problems)
    for label in experiment.problem:
        if label not in experiment.problems:
            raise InputError(f"[problem.{label}] is not used: list {label!r} under `problems`")


def _refuse_repeats(where: str, values: Sequence[Any]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise InputError(f"{where} lists {value!r} more than once")


def _seeds(given: Any) -> Sequence[int]:
    if type(given) is int and 0 < given <= MAX_RUNS:
        return range(given)
    listed = isinstance(given, list | tuple | range) and 0 < len(given) <= MAX_RUNS
    if not listed or not all(type(seed) is int and 0 <= seed < 2**63 for seed in given):
        raise InputError(
            f"seeds is a count from 1 to {MAX_RUNS:,}, or a list of whole numbers from 0 up; "
            f"not {given!r:.80}"
        )
    _refuse_repeats("seeds", given)
    return sorted(given)


def _variants(experiment: Experiment) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each point of the sweep, and its name."""
    try:
        validate_keys("sweep", experiment.sweep, Evolution.model_fields)
    except InputError as error:
        raise InputError(
            f"{str(error).rstrip('.')}\nOnly [evolution] is swept. To vary an option, give each "
            "value an [operator.LABEL] or [problem.LABEL] of its own, with the same `kind`"
        ) from None
    count = len(experiment.problems) * len(experiment.mixes)
    for key, values in experiment.sweep.items():
        if not values:
            raise InputError(f"sweep.{key} lists no values")
        _refuse_repeats(f"sweep.{key}", [_spelled(value) for value in values])
        count *= len(values)
    if count > MAX_CELLS:
        raise InputError(f"the grid has {count:,} cells; the limit is {MAX_CELLS:,}")
    keys = sorted(experiment.sweep)
    for values in itertools.product(*(experiment.sweep[key] for key in keys)):
        yield (
            ",".join(f"{key}={_spelled(value)}" for key, value in zip(keys, values)),
            dict(zip(keys, values)),
        )


def _spelled(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{' '.join(map(_spelled, value))}]"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
