"""Tries a user's problem against what a stored run met. No digest covers all that it may read."""

import contextlib
from collections.abc import Iterable, Mapping

import numpy as np

from farm.errors import DamageError
from farm.experiment.cell import Cell
from farm.experiment.problems import build_problem
from farm.store.columns import arrays_of
from farm.store.files import Files
from farm.store.layout import cases_path, segment_folder
from farm.store.sealed import SealedFile
from gpcore.arrays import Array
from gpcore.errors import InputError, PluginError
from gpcore.population import Population
from gpcore.problem import Problem
from problems.dataset import Dataset

_PROGRAMS = 5
#: CPUs differ in their last bits.
_TOLERANCE = 1e-6


def refuse_changed_problems(
    files: Files, cells: Iterable[Cell], datasets: Mapping[str, Dataset]
) -> None:
    """Try one stored run of each problem among these cells that users' code defines."""
    tried: set[str] = set()
    for cell in (cell for cell in cells if cell.spec.plugins and cell.problem not in tried):
        names = (entry.base_name for entry in files.listing(f"generations/{cell.folder}", False))
        if seeds := [int(name) for name in names if name.isdecimal()]:
            refuse_other_problem(files, cell, min(seeds), datasets)
            tried.add(cell.problem)


def refuse_other_problem(
    files: Files, cell: Cell, seed: int, datasets: Mapping[str, Dataset]
) -> None:
    """Build the problem anew, and compare its cases, or else its scores, with a run's."""
    problem = build_problem(cell, seed, datasets)
    if (cases := problem.cases()) is None:
        return refuse_other_scores(files, cell, seed, problem)
    # A damaged file is for `verify` to name.
    with contextlib.suppress(DamageError):
        stored = arrays_of(SealedFile(files, cases_path(cell, seed)).table())
        if stored.keys() != cases.keys() or not all(_agree(stored[k], cases[k]) for k in stored):
            raise _refusal(files, cell, f"has other cases for seed {seed}")


def refuse_other_scores(files: Files, cell: Cell, seed: int, problem: Problem) -> None:
    """Score a few of the run's best programs again. They are known to come to an end."""
    if not (paths := files.sizes(segment_folder("generations", cell, seed))):
        return
    try:
        table = SealedFile(files, min(paths)).table(["best_program", "best_error"])
        errors = dict(zip(*table.to_pydict().values()))
        programs = list(errors)[:: len(errors) // _PROGRAMS + 1]
        found = problem.evaluate(Population.parse(problem.language, programs)).errors
    except (DamageError, InputError):  # Scoring may need what only the workers have.
        return
    if not np.allclose(found, [errors[program] for program in programs], _TOLERANCE, 1e-12):
        raise _refusal(files, cell, f"gives the programs of seed {seed} other errors")


def _agree(stored: Array, given: Array) -> bool:
    if stored.size != given.size or stored.dtype.kind != "f":
        return np.array_equal(stored, given.ravel())
    scale = np.abs(stored).max(initial=0, where=np.isfinite(stored))
    return np.allclose(stored, given.ravel(), rtol=0, atol=_TOLERANCE * scale, equal_nan=True)


def _refusal(files: Files, cell: Cell, what: str) -> PluginError:
    return PluginError(
        f"the problem {cell.problem!r} now {what} than {files.location} holds. Either its data or "
        "code has changed, or it draws from a generator that the seed does not control, in place "
        'of `stream(seed, "cases")`. Put it back as it was, or use another --out'
    )
