"""Keeps problems' data in the store, so that later passes need nothing else."""

import contextlib
from collections.abc import Iterable, Mapping

import numpy as np

from farm.errors import DamageError
from farm.experiment.cell import Cell
from farm.experiment.problems import build_problem
from farm.store.columns import arrays_of, table_of
from farm.store.files import Files
from farm.store.layout import cases_folder, cases_path, dataset_path
from farm.store.sealed import SealedFile, write_sealed
from farm.store.spares import copy, read_either, spare_path
from gpcore.arrays import Array
from gpcore.errors import PluginError
from gpcore.problem import Problem
from problems.dataset import Dataset


def keep_dataset(files: Files, digest: str, dataset: Dataset) -> None:
    path = dataset_path(digest)
    if not (files.exists(path) and files.exists(spare_path(path))):
        note = {"name": dataset.name, "text_columns": dataset.text_columns}
        write_sealed(files, path, table_of(dataset.columns), note, use_dictionary=False)
        copy(files, path, spare_path(path))


def keep_cases(files: Files, cell: Cell, seed: int, cases: Mapping[str, Array] | None) -> None:
    if cases is None:
        return
    if not files.exists(path := cases_path(cell, seed)):
        write_sealed(files, path, table_of(cases), compression="snappy", use_dictionary=False)
    elif cell.spec.plugins:
        _refuse_other_cases(files, cell, seed, cases)


def refuse_changed_cases(files: Files, cell: Cell, datasets: Mapping[str, Dataset]) -> None:
    """Try one stored seed of a user's problem: its code may read data that no digest covers."""
    stems = (entry.base_name.partition(".")[0] for entry in files.listing(cases_folder(cell)))
    seed = min((int(stem) for stem in stems if stem.isdecimal()), default=None)
    if seed is not None:
        _refuse_other_cases(files, cell, seed, build_problem(cell, seed, datasets).cases() or {})


def _refuse_other_cases(files: Files, cell: Cell, seed: int, cases: Mapping[str, Array]) -> None:
    # A damaged file is for `verify` to name.
    with contextlib.suppress(DamageError):
        stored = arrays_of(SealedFile(files, cases_path(cell, seed)).table())
        if stored.keys() != cases.keys() or not all(_agree(stored[k], cases[k]) for k in stored):
            raise PluginError(
                f"the problem {cell.problem!r} now has other cases for seed {seed} than "
                f"{files.location} holds. If its data has changed, use another --out; if it draws "
                'them at random, draw from `stream(seed, "cases")`'
            )


def _agree(stored: Array, given: Array) -> bool:
    """But for the last bits, in which CPUs differ."""
    if stored.size != given.size or stored.dtype.kind != "f":
        return np.array_equal(stored, given.ravel())
    scale = np.abs(stored).max(initial=0, where=np.isfinite(stored))
    return np.allclose(stored, given.ravel(), rtol=0, atol=1e-6 * scale, equal_nan=True)


def stored_datasets(files: Files, cells: Iterable[Cell]) -> dict[str, Dataset]:
    """The tables of data that these cells use, by digest."""
    digests = {digest for cell in cells for digest in cell.spec.dataset_digests().values()}
    opened = {digest: read_either(files, dataset_path(digest), SealedFile) for digest in digests}
    return {
        digest: Dataset(file.note["name"], arrays_of(file.table()), file.note["text_columns"])
        for digest, file in opened.items()
    }


def stored_problem(files: Files, cell: Cell, seed: int, datasets: Mapping[str, Dataset]) -> Problem:
    """A run's problem, on the cases that the run met."""
    problem = build_problem(cell, seed, datasets)
    if problem.cases() is None:
        return problem
    return problem.restore(arrays_of(SealedFile(files, cases_path(cell, seed)).table()))
