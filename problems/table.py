"""Symbolic regression on a table of the user's data."""

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from gpcore.arrays import Flags, Floats, Integers
from gpcore.errors import InputError
from gpcore.problem import Problem, problem
from gpcore.randomness import shuffle, stream
from problems.arithmetic import KOZA_FUNCTIONS
from problems.dataset import PLAIN_TEXT, Dataset
from problems.regression import ErrorMeasure, Precision, Regression
from problems.regression_options import Constants, NonNegative, constant_range

DEFAULT_HOLDOUT = 0.25
#: The default tolerance, as a share of the target's standard deviation. A run stops once every
#: row is a hit, so a hit has to mean an exact fit, whatever the target's unit.
RELATIVE_TOLERANCE = 1e-6


class TableRegression(Regression):
    #: Places among the file's rows of data, from 0; for the test, in its own file if it has one.
    training_rows: Integers
    test_rows: Integers

    @property
    def columns_used(self) -> frozenset[str]:
        return frozenset((*self.input_names, self.target_name))

    def cases(self) -> None:
        """The store keeps the dataset itself, and the seed gives the split."""
        return None


@problem
def table(
    seed: int,
    path: Dataset,
    target: str,
    inputs: tuple[str, ...] | None = None,
    exclude: tuple[str, ...] = (),
    functions: tuple[str, ...] = KOZA_FUNCTIONS,
    constants: Constants = (-1.0, 1.0),
    error: ErrorMeasure = "rmse",
    scaling: bool = True,
    tolerance: NonNegative | None = None,
    precision: Precision = "float64",
    holdout: Annotated[float, Field(ge=0, lt=1)] | None = None,
    split_seed: Annotated[int, Field(ge=0, strict=True)] | None = None,
    test: Dataset | None = None,
) -> Problem:
    """Predict one column of a CSV, TSV or Parquet file from the others."""
    if test is not None and (holdout or split_seed is not None):
        raise InputError("a test file takes the place of a hold-out: drop holdout and split_seed")
    path.numbers(target)
    notes: list[str] = []
    names = _input_names(path, target, inputs, exclude, notes)
    places = _complete_rows(path, [*names, target], notes, insist=inputs is not None)
    columns, rows = _rows_of(path, [*names, target], places), len(places)
    if test is None:
        share = DEFAULT_HOLDOUT if holdout is None else holdout
        held_out = _hold_out(rows, share, seed if split_seed is None else split_seed)
    else:
        others = _complete_rows(test, list(columns), notes, insist=inputs is not None)
        tested = _rows_of(test, columns, others)
        columns = {name: np.concatenate((columns[name], tested[name])) for name in columns}
        places = np.concatenate((places, others))
        held_out = np.arange(len(places)) >= rows
    targets = columns.pop(target)
    training = targets[~held_out]
    if len(training) < 3:
        raise InputError(f"{path.name} leaves {len(training)} row(s) to train on; 3 are needed")
    if training.min() == training.max():
        raise InputError(f"{path.name}: {target!r} is {training[0]:g} in every training row")
    built = TableRegression(
        columns,
        targets,
        functions,
        constants=constant_range(constants),
        error=error,
        scaling=scaling,
        tolerance=RELATIVE_TOLERANCE * float(training.std()) if tolerance is None else tolerance,
        precision=precision,
        held_out=held_out,
        target_name=target,
    )
    built.training_rows, built.test_rows = places[~held_out], places[held_out]
    if precision == "float32" and (blurred := _blurred({**columns, target: targets})):
        notes.append(
            f"{path.name}: float32 cannot tell apart the values of {_listed(blurred)}; shift or "
            "scale them, or use float64"
        )
    summary = (
        f"{path.name}: {target!r} from {_listed(names)}; {len(training):,} rows train and "
        f"{np.count_nonzero(held_out):,} test"
    )
    built.notes = (summary, *notes)
    return built


def _input_names(
    data: Dataset,
    target: str,
    inputs: Sequence[str] | None,
    exclude: Sequence[str],
    notes: list[str],
) -> list[str]:
    """The chosen columns, or else every column of numbers that is at least half filled."""
    for name in exclude:
        data.require(name)
    if inputs is not None:
        if target in inputs:
            raise InputError(f"the target {target!r} cannot be one of the inputs as well")
        return [name for name in dict.fromkeys(inputs) if name not in exclude]
    unwanted = {target, *exclude}
    text = [name for name in data.text_columns if name not in unwanted]
    for name in text:
        if (fault := data.text_columns[name]) != PLAIN_TEXT:
            raise InputError(
                f"{data.name}, column {name!r}: {fault}. To do without the column, list it in "
                "exclude"
            )
    labelled = ~np.isnan(data.columns[target])
    filled = {
        name: 2 * np.count_nonzero(labelled & ~np.isnan(column)) >= np.count_nonzero(labelled)
        for name, column in data.columns.items()
        if name not in unwanted
    }
    sparse = [name for name in filled if not filled[name]]
    for left_out, why in ((text, "text"), (sparse, "more than half empty")):
        if left_out:
            notes.append(f"{data.name}: columns left out as {why}: {_listed(left_out)}")
    if not any(filled.values()):
        raise InputError(
            "; ".join([f"{data.name} has no column of numbers to predict {target!r} from", *notes])
        )
    return [name for name in filled if filled[name]]


def _complete_rows(data: Dataset, names: Sequence[str], notes: list[str], insist: bool) -> Integers:
    """The rows that miss none of these columns, of which the last is the target."""
    columns = {name: data.numbers(name) for name in names}
    gaps = {name: count for name in names if (count := int(np.isnan(columns[name]).sum()))}
    if not gaps:
        return np.arange(len(columns[names[-1]]))
    complete = ~functools.reduce(np.logical_or, (np.isnan(columns[name]) for name in gaps))
    kept, labelled = np.count_nonzero(complete), len(complete) - gaps.get(names[-1], 0)
    loss = f"{len(complete) - kept:,} of {len(complete):,} rows"
    if not kept or (2 * kept < labelled and not insist):
        raise InputError(
            f"{data.name}: {loss} have a missing cell, in {_worst_first(gaps)}. Fill the cells, "
            "list columns in exclude, or name the inputs to accept the loss"
        )
    notes.append(f"{data.name}: {loss} left out for a missing cell, in {_worst_first(gaps)}")
    return np.flatnonzero(complete)


def _rows_of(data: Dataset, names: Collection[str], places: Integers) -> dict[str, Floats]:
    """These rows of these columns; of a whole table, with no copy."""
    columns = {name: data.numbers(name) for name in names}
    return {name: c if len(c) == len(places) else c[places] for name, c in columns.items()}


def _blurred(columns: Mapping[str, Floats]) -> list[str]:
    """The columns that float32 rounds by more than a thousandth of their range."""
    return [
        name
        for name, column in columns.items()
        if 0 < np.ptp(column) < 1000 * np.abs(column - column.astype(np.float32)).max()
    ]


def _hold_out(rows: int, share: float, seed: int) -> Flags:
    """Drawn at random, since a file's rows often come sorted or in groups."""
    order = np.arange(rows)
    shuffle(stream(seed, "cases"), order)
    return order < (max(1, round(share * rows)) if share else 0)


def _listed(names: Collection[str], counts: Mapping[str, int] | None = None) -> str:
    shown = [repr(name) + (f" ({counts[name]:,})" if counts else "") for name in list(names)[:20]]
    return ", ".join(shown) + (f" and {len(names) - 20:,} more" if len(names) > 20 else "")


def _worst_first(gaps: Mapping[str, int]) -> str:
    return _listed(sorted(gaps, key=lambda name: -gaps[name]), gaps)
