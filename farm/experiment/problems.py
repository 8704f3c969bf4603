"""Resolves a `[problem.LABEL]` table, and builds the problem again from what the store keeps."""

import hashlib
import json
import typing
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from farm.datasets.reading import dataset_of, in_arrow, read_dataset
from farm.experiment.cell import Cell, ProblemSpec
from farm.experiment.fingerprints import fingerprints
from farm.experiment.model import refuse_top_key
from farm.experiment.plugins import users_lines
from gpcore.errors import InputError, PluginError
from gpcore.options import option_hints, stored_options, validate_keys
from gpcore.primitives import Language
from gpcore.problem import Problem
from gpcore.registry import Definition, definitions
from gpcore.settings import Evolution
from problems.catalogue import find_problem, make_problem, option_parameters, problem_options
from problems.dataset import Dataset

#: The keys of the table that are the grid's, and not options of the problem.
GRID_KEYS = ("seeds", "evolution", "modules_from")
_READING_KEYS = {"separator": str, "decimal": str, "skip_rows": int, "encoding": str}


class ResolvedProblem(NamedTuple):
    spec: ProblemSpec
    #: By digest.
    datasets: dict[str, Dataset]
    built: Problem


def resolve_problem(
    label: str, table: Mapping[str, Any], folder: Path, seed: int = 0
) -> ResolvedProblem:
    """Check the options, read the data files that they name, and build the problem once."""
    given = dict(table)
    kind = str(given.pop("kind", label))
    try:
        definition, _ = find_problem(kind)
    except InputError as error:
        if "kind" in table or "path" not in table:
            raise
        advice = f'For a table of data, add kind = "table" to [problem.{label}]'
        raise InputError(f"{error}. {advice}") from None
    names = [parameter.name for parameter in option_parameters(definition)]
    _refuse_misplaced_keys(label, [key for key in given if key not in names])
    if file_options := _dataset_options(definition, names):
        validate_keys(f"problem.{label}", given, [*names, *_READING_KEYS])
        reading = {key: given.pop(key) for key in _READING_KEYS if key in given}
        for key, value in reading.items():
            if type(value) is not _READING_KEYS[key]:
                raise InputError(
                    f"problem.{label}.{key}: expected {_READING_KEYS[key].__name__}, not {value!r}"
                )
        for key in file_options:
            if given.get(key) is not None:
                given[key] = _dataset(f"problem.{label}.{key}", given[key], folder, reading)
    options = problem_options(kind, given, label)
    built = _build(definition, kind, seed, options)
    datasets = {}
    for key, value in options.items():
        if isinstance(value, Dataset):
            # Stores get published, so a column that was left out must not ride along.
            used = getattr(built, "columns_used", None)
            value = value if used is None else value.keeping(used)
            datasets[digest := dataset_digest(value)] = value
            options[key] = {"dataset": digest}
    plugins = fingerprints(_definitions_of(definition, built))
    stored = stored_options(f"problem.{label}", options, given)
    spec = ProblemSpec(kind=kind, options=stored, plugins=plugins)
    return ResolvedProblem(spec, datasets, built)


def _refuse_misplaced_keys(label: str, strays: list[str]) -> None:
    for key in strays:
        if key in Evolution.model_fields:
            raise InputError(
                f"{key} belongs under [evolution], or in [problem.{label}] as "
                f"evolution = {{ {key} = … }}"
            )
        if key not in GRID_KEYS:
            refuse_top_key(f"problem.{label}", key)


def _dataset(where: str, given: Any, folder: Path, reading: Mapping[str, Any]) -> Dataset:
    if isinstance(given, Dataset):
        return given
    if isinstance(given, str | PathLike):
        return read_dataset(folder / Path(given).expanduser(), **reading)
    return dataset_of(where, in_arrow(where, given), reading.get("decimal", "."))


def build_problem(cell: Cell, seed: int, datasets: Mapping[str, Dataset]) -> Problem:
    """The problem of a cell, whose code must have been found by `code_behind`."""
    spec = cell.spec
    tables = {key: datasets[digest] for key, digest in spec.dataset_digests().items()}
    built = _build(find_problem(spec.kind)[0], spec.kind, seed, {**spec.options, **tables})
    if _shapes(built.language) != _shapes(cell.language):
        raise PluginError(
            f"the problem {spec.kind!r} has other primitives for seed {seed} than the store has "
            "for it. They and their order may not depend on the seed, or on the order of a set"
        )
    return built


def _shapes(language: Language) -> list[tuple[str, int]]:
    return [(primitive.name, primitive.arity) for primitive in language.primitives]


def _build(definition: Definition, kind: str, seed: int, options: Mapping[str, Any]) -> Problem:
    try:
        return make_problem(kind, seed, **options)
    except Exception as error:
        if definition.builtin or isinstance(error, PluginError):
            raise
        lines = users_lines(error, definition.function.__code__.co_filename)
        raise PluginError(f"the problem {kind!r} could not be built:\n{lines}") from error


def _definitions_of(definition: Definition, built: Problem) -> list[Definition]:
    used = [
        found
        for found in definitions("primitive")
        if found.traits["primitive"] in built.language.primitives
    ]
    return [definition, *used]


def _dataset_options(definition: Definition, names: list[str]) -> list[str]:
    hints = option_hints(definition.function, names)
    return [
        name for name, hint in hints.items() if hint is Dataset or Dataset in typing.get_args(hint)
    ]


def dataset_digest(dataset: Dataset) -> str:
    """Of the content, so that the same table saved another way is the same data."""
    digest = hashlib.sha256(
        json.dumps([list(dataset.columns), list(dataset.text_columns)]).encode()
    )
    for column in dataset.columns.values():
        digest.update(np.ascontiguousarray(column, "<f8").data)
    return digest.hexdigest()
