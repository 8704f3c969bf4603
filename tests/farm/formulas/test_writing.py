"""Every written form of a program means what the program means."""

import ast
import math

import numpy as np
import pytest

from farm.formulas.formula import Formula
from farm.formulas.predicting import predict
from farm.formulas.spellings import SPELLINGS
from gpcore.errors import InputError
from gpcore.population import Population
from gpcore.registry import definitions
from gpcore.vector.routines import primitive
from problems.regression import Regression
from tests.making import random_programs
from tests.naive import trees

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
EDGES = [-4, 0, -0.0, 1e-12, 0.7, 3, 1e30]
POINTS = dict(zip("xz", np.reshape(np.meshgrid(EDGES, EDGES), (2, -1))))
TRAINING = np.random.default_rng(0).uniform(1, 2, (3, 10))


def problem_of(names=("x", "z"), functions=tuple(SPELLINGS), **options):
    inputs = {name: TRAINING[index % 2] + index for index, name in enumerate(names)}
    return Regression(inputs, TRAINING[2], functions, constants=(-2, 2), **options)


def exported(formula):
    namespace = {}
    exec(formula.numpy(), namespace)
    return namespace["predict"]


def product(formula, columns):
    return predict(formula, columns)["prediction"].to_numpy()


def formulas_of(problem, count):
    programs = map(trees.show, random_programs(problem.language, count))
    population = Population.parse(problem.language, list(programs))
    finite = np.flatnonzero(np.isfinite(problem.evaluate(population).errors))
    assert len(finite) > count / 2
    return [Formula(problem, population.text(index)) for index in finite]


def test_every_arithmetic_primitive_has_a_spelling():
    found = definitions("primitive")
    assert {d.name for d in found if d.function.__module__ == "problems.arithmetic"} == {*SPELLINGS}


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("(/ x 0)", [1, 1, 1]),
        ("(log x)", [math.log(4), 0, math.log(1e-12)]),
        ("(inv x)", [-0.25, 1, 1e12]),
        ("(sqrt x)", [2, 0, 1e-6]),
        ("(pow x 0.5)", [2, 0, 1e-6]),
        ("(aq 1 x)", [17**-0.5, 1, 1]),
        ("(min (cube x) (neg (square x)))", [-64, 0, -1e-24]),
        ("(max (abs x) 1)", [4, 1, 1]),
    ],
)
def test_protected_values(program, expected):
    formula, columns = Formula(problem_of(), program), {"x": [-4, 0, 1e-12]}
    for values in (product(formula, columns), exported(formula)(columns)):
        np.testing.assert_allclose(values, expected, rtol=1e-14)


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("scaling", [False, True])
def test_numpy_source_gives_the_products_values_bit_for_bit(precision, scaling):
    for formula in formulas_of(problem_of(precision=precision, scaling=scaling), 120):
        np.testing.assert_array_equal(
            exported(formula)(POINTS), product(formula, POINTS), formula.program
        )


def test_the_source_of_a_constant_gives_a_value_for_each_row():
    assert exported(Formula(problem_of(), "(+ 1 2)"))({"x": [5, 6]}).tolist() == [3, 3]


def test_predictions_on_the_training_rows_give_the_training_error():
    problem = problem_of(scaling=True, error="mae")
    for formula in formulas_of(problem, 20):
        values = product(formula, dict(zip("xz", problem.inputs)))
        assert np.abs(values - TRAINING[2]).mean() == pytest.approx(formula.error)


def test_infix_read_by_pythons_rules_gives_the_same_values():
    names = {name: getattr(np, name) for name in ("sin", "cos", "tan", "tanh", "exp", "sqrt")}
    names |= {
        "min": np.minimum,
        "max": np.maximum,
        "pdiv": lambda a, b: np.where(b == 0, 1, np.divide(a, b)),
        "pinv": lambda a: np.where(a == 0, 1, np.divide(1, a)),
        "plog": lambda a: np.where(a == 0, 0, np.log(abs(a))),
    }
    problem = problem_of(scaling=True)
    columns = dict(zip("xz", problem.inputs))
    for formula in formulas_of(problem, 120):
        with np.errstate(all="ignore"):
            values = eval(formula.infix().replace("^", "**"), names | columns)
        np.testing.assert_allclose(values, product(formula, columns), 1e-6, err_msg=formula.program)


@pytest.mark.parametrize(
    ("program", "infix", "latex"),
    [
        ("(- (- x z) (+ x z))", "x - z - (x + z)", r"x - z - \left(x + z\right)"),
        ("(* -2 (neg x))", "-2 * (-x)", r"-2 \cdot \left(-x\right)"),
        ("(square (square -1.234))", "((-1.23)^2)^2", r"{\left({\left(-1.23\right)}^2\right)}^2"),
        ("(+ x 1e-12)", "x + 1e-12", r"x + 1 \times 10^{-12}"),
        (
            "(/ (log x) z)",
            "pdiv(plog(x), z)",
            r"\frac{\ln\left|x\right|}{z}, \quad \text{where } \frac{\cdot}{0} = 1,\ \ln 0 = 0",
        ),
    ],
)
def test_how_it_reads(program, infix, latex):
    formula = Formula(problem_of(), program)
    assert (formula.infix(3), formula.latex(3)) == (infix, f"y = {latex}")
    assert len(formula.definitions()) == infix.count("(x)") * 2


def test_any_name_stays_text_and_stays_distinct():
    names = [
        "N",
        "E",
        "exp",
        "#",
        "1",
        "Body Mass (g)",
        "a b",
        "a_b",
        "np",
        "t0",
        "@1",
        "'\"\n\\{%",
    ]
    problem = problem_of(names, target_name='"""\nraise SystemExit')
    symbols = [problem.language.symbols[code] for code in problem.language.terminals.values()]
    formula = Formula(problem, "".join(f"(+ {s} (* 2 " for s in symbols) + "0" + "))" * len(names))
    columns = {name: [float(index)] for index, name in reversed(list(enumerate(names)))}
    expected = [sum(index * 2**index for index in range(len(names)))]
    assert exported(formula)(columns).tolist() == product(formula, columns).tolist() == expected
    literals = {
        n.value for n in ast.walk(ast.parse(formula.numpy())) if isinstance(n, ast.Constant)
    }
    assert literals >= set(names)
    for shown in ('"exp"', '"1"', '"a b"', "(a_b ", '"Body Mass (g)"', '"@1"'):
        assert shown in formula.infix()
    for shown in (r"\text{\#}", r"\text{a\_b}", r"\text{a b}", r" \textbackslash{}\{\%}"):
        assert shown in formula.latex()


def test_a_program_2000_deep():
    formula = Formula(problem_of(), "(- z (sin " * 1000 + "x" + "))" * 1000)
    np.testing.assert_array_equal(exported(formula)(POINTS), product(formula, POINTS))
    assert formula.infix().count("sin(") == formula.latex().count(r"\sin") == 1000


def test_a_missing_cell_gives_no_prediction_even_where_protection_would_hide_it():
    formula, columns = Formula(problem_of(), "(/ x 0)"), {"x": [np.nan, 2], "z": [1, np.nan]}
    np.testing.assert_array_equal(exported(formula)(columns), [np.nan, 1])
    assert predict(formula, columns)["prediction"].to_pylist() == [None, 1]


def test_a_users_primitive_is_passed_to_the_numpy_form():
    @primitive("ramp up")
    def ramp(a):
        return max(a, 0.0)

    formula = Formula(problem_of(functions=["+", "ramp up"]), '("ramp up" (+ x z))')
    assert formula.infix() == '"ramp up"(x + z)'
    values = exported(formula)(POINTS, {"ramp up": ramp})
    np.testing.assert_array_equal(values, product(formula, POINTS))


def test_a_program_that_overflows_cannot_be_scaled():
    with pytest.raises(InputError, match="not finite on every training row"):
        Formula(problem_of(scaling=True), "(exp (exp (exp (exp x))))")
