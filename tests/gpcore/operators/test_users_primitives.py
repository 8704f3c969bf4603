"""Users' primitives: compiled, plain, and raising."""

import decimal
import inspect
import traceback

import numpy as np
import pytest

from gpcore.compiling.user_code import SlowPluginWarning
from gpfarm import PluginError, Population, Regression, primitive
from tests.making import make_run, texts

X = np.linspace(-2, 2, 9)


def problem_with(function, **traits):
    primitive("mine", **traits)(function)
    return Regression({"X": X}, X**3 + 1, functions=("+", "*", "mine"))


def larger(a, b):
    return a if a > b else b


def larger_in_plain_python(a, b):
    return a if decimal.Decimal(a) > decimal.Decimal(b) else b


def last_generation(problem, mix=None):
    *_, last = make_run(problem, mix, population=40, generations=4, max_depth=5)
    return texts(last.population), last.scores.errors.tolist()


@pytest.mark.filterwarnings("error")
def test_a_compiled_primitive_computes_its_function():
    problem = problem_with(larger)
    outputs = problem.outputs(Population.parse(problem.language, ["(mine X (* X X))"]))
    assert outputs[0].tolist() == np.maximum(X, X * X).tolist()


def test_a_plain_primitive_gives_the_run_of_its_compiled_twin():
    # `effective` reads the identity, and evaluates by the schema pass's route.
    compiled = last_generation(problem_with(larger, identity=-9.0), {"effective": 1})
    with pytest.warns(SlowPluginWarning):
        plain = problem_with(larger_in_plain_python, identity=-9.0)
        assert last_generation(plain, {"effective": 1}) == compiled


def raises_compiled(a):
    if a < 0:
        raise ValueError("negative")
    return a


def raises_plain(a):
    return float(decimal.Decimal(a).sqrt())


@pytest.mark.filterwarnings("ignore::gpcore.compiling.user_code.SlowPluginWarning")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(("function", "offset"), [(raises_compiled, 0), (raises_plain, 1)])
def test_a_primitive_that_raises_stops_the_run_and_names_the_users_line(function, offset):
    problem = problem_with(function)
    with pytest.raises((PluginError, decimal.InvalidOperation)) as raised:
        last_generation(problem)
    line = inspect.getsourcelines(function)[1] + offset
    assert f'File "{__file__}", line {line}' in "".join(traceback.format_exception(raised.value))
    # The problem is still good for programs that do not raise.
    harmless = Population.parse(problem.language, ["(mine (* X X))"])
    assert np.isfinite(problem.evaluate(harmless).errors).all()


def divides(a, b):
    try:
        return a / b
    except ZeroDivisionError:
        return 1


def divides_whatever_happens(a, b):
    try:
        return a / b
    except:  # noqa: E722
        return 1


def has_a_helper_divide(a, b):
    return divides_whatever_happens(a, b)


@pytest.mark.parametrize("function", [divides, divides_whatever_happens, has_a_helper_divide])
def test_a_division_protected_by_try_is_protected(function):
    problem = problem_with(function)
    with pytest.warns(SlowPluginWarning):
        outputs = problem.outputs(Population.parse(problem.language, ["(mine X 0)", "(mine X 2)"]))
    assert outputs.tolist() == [[1] * len(X), (X / 2).tolist()]
