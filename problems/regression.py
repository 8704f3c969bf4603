"""Symbolic regression on columns of numbers."""

import copy
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from gpcore.anatomy import Anatomy
from gpcore.arrays import Array, Flags, Floats, Integers
from gpcore.errors import InputError, unknown
from gpcore.population import Population
from gpcore.primitives import Language, Primitive, number_primitive
from gpcore.problem import Scores, finite_or_infinite
from gpcore.vector.problem import Sweep, VectorProblem
from gpcore.vector.routines import named_primitive
from problems.arithmetic import KOZA_FUNCTIONS, arithmetic_functions
from problems.regression_tallies import (
    HITS,
    INTERCEPT,
    ORIGIN,
    PRODUCTS,
    SLOPE,
    SQUARES,
    SUM,
    TOLERANCE,
    TOTAL,
    add_absolute,
    add_moments,
    add_squared,
)

ErrorMeasure = Literal["sum-absolute", "mae", "mse", "rmse"]
Precision = Literal["float64", "float32"]


class Line(NamedTuple):
    """Each program predicts `intercept + slope * output`."""

    intercepts: Floats | float
    slopes: Floats | float


class Regression(VectorProblem):
    """Fit a target with a formula over named inputs.

    `constants` is the range of random constants. `scaling` fits a least-squares line to each
    program's output before it is scored. Rows marked in `held_out` give only the test error.
    A case within `tolerance` is a hit, and a program that hits every case solves the problem.
    """

    def __init__(
        self,
        inputs: Mapping[str, ArrayLike],
        target: ArrayLike,
        functions: Sequence[str] = KOZA_FUNCTIONS,
        *,
        constants: tuple[float, float] | None = None,
        error: ErrorMeasure = "sum-absolute",
        scaling: bool = False,
        tolerance: float = 0.01,
        precision: Precision = "float64",
        held_out: ArrayLike | None = None,
        target_name: str = "y",
    ) -> None:
        if error not in get_args(ErrorMeasure):
            raise unknown("error measure", error, get_args(ErrorMeasure))
        if precision not in get_args(Precision):
            raise unknown("precision", precision, get_args(Precision))
        if isinstance(inputs, np.ndarray | list | tuple):
            raise InputError('a regression\'s inputs are columns by name, such as {"x": X[:, 0]}')
        if not list(inputs) or not functions:
            raise InputError("a regression needs at least one input and one function")
        for name in functions:
            if name not in arithmetic_functions():
                raise unknown("function", name, arithmetic_functions())
        is_pair = np.shape(constants) == (2,)  # type: ignore[arg-type]
        if constants is not None and not (is_pair and constants[0] <= constants[1]):
            raise InputError(
                f"constants is a range of two numbers, lowest first, not {constants!r:.80}"
            )
        self.input_names, self.target_name = list(inputs), target_name
        self.error, self.precision = error, precision
        self.scaling, self.tolerance = scaling, tolerance
        terminals = [*map(Primitive, inputs), number_primitive(drawn=constants is not None)]
        self.language = Language([*map(named_primitive, functions), *terminals], constants)
        self._load([*inputs.values(), target], held_out)

    def _load(self, columns: Sequence[ArrayLike], held_out: ArrayLike | None) -> None:
        self._columns = [np.asarray(column, np.float64) for column in columns]
        shape = self._columns[-1].shape
        self._held_out = (
            np.zeros(shape, np.bool_) if held_out is None else np.asarray(held_out, np.bool_)
        )
        if len(shape) != 1:
            raise InputError(f"a regression's target is one column, not of shape {shape}")
        if self._held_out.shape != shape:
            raise InputError("held_out is a mask: it needs one flag for each value of the target")
        if any(column.shape != shape for column in self._columns):
            raise InputError(
                "each input of a regression needs one value for each value of the target"
            )
        for name, column in zip((*self.input_names, self.target_name), self._columns):
            if not np.abs(column).max(initial=0) <= np.finfo(self.precision).max:
                raise InputError(
                    f"{name!r} has a value that is missing, or too large for {self.precision}"
                )
        if self._held_out.all():
            raise InputError("a regression needs at least one case to train on")
        #: The same problem on the held-out rows.
        self.test: Regression | None = None
        if self._held_out.any():
            self.test = self.on_cases([column[self._held_out] for column in self._columns])
        training = ~self._held_out
        inputs = np.empty((len(columns) - 1, np.count_nonzero(training)), self.precision)
        with np.errstate(all="ignore"):
            for row, column in zip(inputs, self._columns):
                row[:] = column[training]
            target = self._columns[-1][training]
            self._target_mean = target.mean()
            targets = np.stack((target, target - self._target_mean)).astype(self.precision)
        super().__init__(
            self.language, {name: row for row, name in enumerate(self.input_names)}, inputs, targets
        )
        self.case_count = len(target)

    def on_cases(
        self, columns: Sequence[ArrayLike], held_out: ArrayLike | None = None
    ) -> "Regression":
        """The same problem on other cases: a column for each input, in order, then the target."""
        other = copy.copy(self)
        other._load(columns, held_out)
        return other

    def cases(self) -> Mapping[str, Array] | None:
        # Numbered, since an input may have any name.
        columns = {f"input_{index}": column for index, column in enumerate(self._columns[:-1])}
        return {**columns, "target": self._columns[-1], "held_out": self._held_out}

    def restore(self, cases: Mapping[str, Array]) -> "Regression":
        *columns, held_out = cases.values()
        return self.on_cases(columns, held_out)

    def measure(self, sweep: Sweep, count: int) -> Scores:
        return self._scores(sweep, count, self._fit(sweep, count))

    def _fit(self, sweep: Sweep, count: int) -> Line:
        if not self.scaling:
            return Line(0.0, 1.0)
        moments = np.zeros((count, 5))
        sweep(add_moments, moments)
        with np.errstate(all="ignore"):
            means = moments[:, SUM] / self.case_count
            slopes = moments[:, PRODUCTS] / (moments[:, SQUARES] - means * moments[:, SUM])
            # An output that does not vary can only predict the mean.
            slopes[~np.isfinite(slopes)] = 0.0
            return Line(self._target_mean - slopes * (moments[:, ORIGIN] + means), slopes)

    def _scores(self, sweep: Sweep, count: int, line: Line) -> Scores:
        records = np.zeros((count, 5))
        records[:, TOLERANCE] = self.tolerance
        records[:, INTERCEPT], records[:, SLOPE] = line
        sweep(add_squared if self._squares_errors else add_absolute, records)
        return Scores(self._errors(records[:, TOTAL]), records[:, HITS].astype(np.int32))

    @property
    def _squares_errors(self) -> bool:
        return self.error in ("mse", "rmse")

    def _errors(self, totals: Floats) -> Floats:
        """The error measure, from sums over the cases."""
        errors = finite_or_infinite(totals)
        if self.error != "sum-absolute":
            errors /= self.case_count
        return np.sqrt(errors) if self.error == "rmse" else errors

    def solved(self, scores: Scores) -> Flags:
        return scores.hits == self.case_count

    def lines(self, population: Population) -> Line:
        """Each program's linear scaling, fitted on the training cases; 0 and 1 without scaling."""
        roots, twins, line = self._distinct_lines(population)
        return Line(*(np.broadcast_to(values, len(roots))[twins] for values in line))

    def test_errors(self, population: Population) -> Floats | None:
        if self.test is None:
            return None
        roots, twins, line = self._distinct_lines(population)
        sweep = self.test.sweep(population.subtrees, roots)
        return self.test._scores(sweep, len(roots), line).errors[twins]

    def _distinct_lines(self, population: Population) -> tuple[Integers, Integers, Line]:
        """The distinct programs' ids, each program's place among them, and their lines."""
        roots, twins = np.unique(population.roots, return_inverse=True)
        return roots, twins, self._fit(self.sweep(population.subtrees, roots), len(roots))

    def case_errors(self, population: Population) -> Floats:
        intercepts, slopes = (np.reshape(values, (-1, 1)) for values in self.lines(population))
        errors = self.outputs(population).astype(np.float64, copy=False)
        with np.errstate(all="ignore"):
            errors *= slopes
            errors += intercepts
            errors -= self.targets[0]
        return np.fmin(np.abs(errors, out=errors), np.inf, out=errors)

    def linear_baseline(self) -> tuple[float, float | None]:
        """The training and test errors of the least-squares fit of all inputs and an intercept."""
        design = self.inputs.T.astype(np.float64)
        centres = design.mean(axis=0)
        design -= centres
        # In common units, or the solver would take a column of small numbers for rounding noise.
        spreads = np.ptp(design, axis=0)
        spreads[spreads == 0] = np.inf
        design /= spreads
        weights = np.linalg.lstsq(design, self.targets[0] - self._target_mean)[0] / spreads

        def error_on(cases: Regression) -> float:
            fitted = self._target_mean + (cases.inputs.T - centres) @ weights
            misses = np.abs(fitted - cases.targets[0])
            total = np.sum(misses**2 if self._squares_errors else misses, keepdims=True)
            return float(cases._errors(total)[0])

        return error_on(self), error_on(self.test) if self.test else None

    def means(self, anatomy: Anatomy, nodes: Integers) -> Integers:
        ids, twins = np.unique(anatomy.ids[nodes], return_inverse=True)
        moments = np.zeros((len(ids), 5))
        self.sweep(anatomy.subtrees, ids)(add_moments, moments)
        # Measured from the first output, so that a constant is its own mean to the last bit.
        origins = moments[:, ORIGIN]
        means = np.where(np.isinf(origins), origins, origins + moments[:, SUM] / self.case_count)
        return anatomy.terminals(np.full(len(ids), self.language.number), means)[twins]
