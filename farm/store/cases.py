"""Keeps problems' data in the store, so that later passes need nothing else."""

from collections.abc import Iterable, Mapping

from farm.experiment.cell import Cell
from farm.experiment.problems import build_problem
from farm.store.columns import arrays_of, table_of
from farm.store.files import Files
from farm.store.layout import cases_path, dataset_path
from farm.store.repeating import refuse_other_scores
from farm.store.sealed import SealedFile, write_sealed
from farm.store.spares import copy, read_either, spare_path
from gpcore.arrays import Array
from gpcore.problem import Problem
from problems.dataset import Dataset


def keep_dataset(files: Files, digest: str, dataset: Dataset) -> None:
    path = dataset_path(digest)
    if not (files.exists(path) and files.exists(spare_path(path))):
        note = {"name": dataset.name, "text_columns": dataset.text_columns}
        write_sealed(files, path, table_of(dataset.columns), note, use_dictionary=False)
        copy(files, path, spare_path(path))


def keep_cases(files: Files, cell: Cell, seed: int, cases: Mapping[str, Array] | None) -> None:
    if cases is not None and not files.exists(path := cases_path(cell, seed)):
        write_sealed(files, path, table_of(cases), compression="snappy", use_dictionary=False)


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
        if cell.spec.plugins:
            refuse_other_scores(files, cell, seed, problem)
        return problem
    return problem.restore(arrays_of(SealedFile(files, cases_path(cell, seed)).table()))
