import numpy as np
import pytest

from gpcore.errors import InputError
from gpcore.population import Population
from gpcore.vector import problem as vector
from problems.catalogue import make_problem
from problems.regression import Regression
from tests.making import ALL_CROSSOVERS, make_run, population_of, random_programs, replace_each
from tests.naive import arithmetic, trees
from tests.naive.chance import assert_drawn_by, uniform

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MEASURES = {
    "sum-absolute": np.sum,
    "mae": np.mean,
    "mse": lambda misses: np.mean(misses**2),
    "rmse": lambda misses: np.sqrt(np.mean(misses**2)),
}
# Their outputs vary and are moderate, so that a line through them is well determined.
SMOOTH = [
    trees.parse(text)
    for text in ("X", "(* X Y)", "(- (sin Y) (exp X))", "(+ 1000.0 (* X X))", "(log (+ Y 9.0))")
]


def table(rows, precision="float64"):
    """Columns that hold some exact zeros, and a target."""
    x, y = np.random.default_rng(rows).uniform(-3, 3, (2, rows)).astype(precision)
    x[2::7] = 0
    return {"X": x, "Y": y}, x * y + np.sin(x)


def quartic_table(problem):
    x, target, _ = problem.cases().values()
    return {"X": x}, target


def misses(program, inputs, target, line=(0.0, 1.0)):
    with np.errstate(all="ignore"):
        found = np.abs(
            line[0] + line[1] * arithmetic.outputs(program, inputs).astype(float) - target
        )
    return np.where(np.isnan(found), np.inf, found)


def error_of(program, inputs, target, measure="sum-absolute", line=(0.0, 1.0)):
    with np.errstate(all="ignore"):
        return MEASURES[measure](misses(program, inputs, target, line))


def least_squares(program, inputs, target):
    outputs = arithmetic.outputs(program, inputs).astype(float)
    return np.polynomial.Polynomial.fit(outputs, target.astype(float), 1).convert().coef


def errors_of(problem, *texts):
    return problem.evaluate(Population.parse(problem.language, texts)).errors.tolist()


def assert_close(found, due, tolerance=1e-12):
    np.testing.assert_allclose(found, due, rtol=tolerance, atol=0, equal_nan=False)


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("rows", [1, 20, 33, 512, 513, 2500])
def test_outputs_are_numpys_bit_for_bit_and_errors_their_sums(rows, precision):
    inputs, target = table(rows, precision)
    problem = Regression(inputs, target, precision=precision, tolerance=0.5)
    programs = random_programs(problem.language, 60, 6)
    population = population_of(problem.language, programs)
    due = np.array([arithmetic.outputs(program, inputs) for program in programs])
    np.testing.assert_array_equal(problem.outputs(population), due, strict=True)
    due = np.array([misses(program, inputs, target) for program in programs])
    scores = problem.evaluate(population)
    np.testing.assert_array_equal(problem.case_errors(population), due)
    assert_close(scores.errors, [error_of(program, inputs, target) for program in programs])
    assert scores.hits.tolist() == (due <= 0.5).sum(axis=1).tolist()


@pytest.mark.parametrize("measure", MEASURES)
def test_each_error_measure(measure):
    inputs, target = table(700)
    problem = Regression(inputs, target, error=measure)
    programs = random_programs(problem.language, 40)
    errors = problem.evaluate(population_of(problem.language, programs)).errors
    assert_close(errors, [error_of(program, inputs, target, measure) for program in programs])


def test_division_and_log_are_protected_at_zero_alone():
    problem = Regression({"X": [-4.0, 0.0, -0.0, 1e-300]}, np.zeros(4))
    outputs = problem.outputs(Population.parse(problem.language, ["(/ 2 X)", "(log X)"]))
    assert outputs.tolist() == [[-0.5, 1, 1, 2 / 1e-300], [np.log(4), 0, 0, np.log(1e-300)]]


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("scaling", [False, True])
@pytest.mark.parametrize("measure", ["sum-absolute", "rmse"])
def test_overflow_gives_an_infinite_error_and_no_warning(measure, scaling, precision):
    x = np.arange(101.0)
    problem = Regression(
        {"X": x}, x, error=measure, scaling=scaling, precision=precision, held_out=x % 2 == 1
    )
    texts = ["(exp (exp X))", "(sin (exp (exp X)))", "(- (exp (exp X)) (exp (exp X)))"]
    population = Population.parse(problem.language, texts)
    assert problem.evaluate(population).errors.tolist() == [np.inf] * 3
    assert problem.test_errors(population).tolist() == [np.inf] * 3
    assert not np.isnan(problem.case_errors(population)).any()
    # Nor may the kernels leave a floating-point flag set for NumPy to find.
    assert (x + 1).sum() == 5151


def test_infinity_inside_a_program_need_not_reach_its_error():
    problem = Regression({"X": [50.0, 100.0]}, [0.0, 0.0])
    assert errors_of(problem, "(/ 1 (exp (exp X)))") == [0]


@pytest.mark.parametrize(("precision", "tolerance"), [("float64", 1e-9), ("float32", 1e-5)])
@pytest.mark.parametrize("rows", [30, 2500])
@pytest.mark.parametrize("measure", ["mae", "mse"])
def test_linear_scaling_fits_the_least_squares_line(measure, rows, precision, tolerance):
    inputs, target = table(rows, precision)
    problem = Regression(inputs, target, error=measure, scaling=True, precision=precision)
    population = population_of(problem.language, SMOOTH)
    lines = [least_squares(program, inputs, target) for program in SMOOTH]
    np.testing.assert_allclose(
        np.transpose(problem.lines(population)), lines, rtol=tolerance, atol=tolerance
    )
    due = [misses(program, inputs, target, line) for program, line in zip(SMOOTH, lines)]
    assert_close(problem.evaluate(population).errors, [*map(MEASURES[measure], due)], tolerance)
    np.testing.assert_allclose(problem.case_errors(population), due, atol=10 * tolerance)


def test_a_scaled_constant_predicts_the_mean():
    inputs, target = table(600)
    problem = Regression(inputs, target, error="mse", scaling=True)
    assert_close(errors_of(problem, "0.1", "(- X X)", "(exp 30.3)"), [target.var()] * 3)


def test_scaling_solves_up_to_a_line_even_far_from_zero():
    x = np.linspace(-1, 1, 50)
    problem = Regression({"X": x}, 7 - 3 * x * x, scaling=True)
    population = Population.parse(problem.language, ["(* X X)", "(+ 1e9 (* X X))", "X"])
    assert problem.solved(problem.evaluate(population)).tolist() == [True, True, False]


@pytest.mark.parametrize("scaling", [False, True])
def test_held_out_rows_give_the_test_error_and_nothing_else(scaling):
    inputs, target = table(1700)
    held_out = np.arange(1700) % 3 == 0
    target[held_out] += 5
    training, test = (
        ({name: column[rows] for name, column in inputs.items()}, target[rows])
        for rows in (~held_out, held_out)
    )
    problem = Regression(inputs, target, error="rmse", scaling=scaling, held_out=held_out)
    alone = Regression(*training, error="rmse", scaling=scaling)
    programs = [*SMOOTH[::-1], SMOOTH[2]]
    population = population_of(problem.language, programs)
    assert np.array_equal(problem.evaluate(population).errors, alone.evaluate(population).errors)
    assert alone.test_errors(population) is None
    lines = [least_squares(program, *training) if scaling else (0, 1) for program in programs]
    due = [error_of(program, *test, "rmse", line) for program, line in zip(programs, lines)]
    assert_close(problem.test_errors(population), due, 1e-9)
    restored = alone.restore(problem.cases())
    assert np.array_equal(restored.test_errors(population), problem.test_errors(population))


@pytest.mark.parametrize("scaling", [False, True])
def test_work_done_in_parts_gives_the_same_bits(scaling, monkeypatch):
    problem = Regression(*table(1300), scaling=scaling)
    programs = random_programs(problem.language, 40)
    population = population_of(problem.language, programs)

    def results():
        effects, _ = replace_each(problem, programs, [0.0, 1.0], 150)
        return *problem.evaluate(population)[:2], problem.outputs(population), *effects

    at_once = results()
    for scratch_bytes in (12 * vector.BLOCK_BYTES, 1):
        monkeypatch.setattr(vector, "MAX_VALUE_BYTES", scratch_bytes)
        for found, due in zip(results(), at_once):
            np.testing.assert_array_equal(found, due)


@pytest.mark.parametrize(
    ("rows", "precision", "scaling"),
    [(20, "float64", False), (1100, "float64", True), (1101, "float32", False)],
)
def test_a_replaced_node_has_the_effect_that_a_rebuilt_program_has(rows, precision, scaling):
    inputs, target = table(rows, precision)
    problem = Regression(inputs, target, precision=precision, scaling=scaling)
    programs = random_programs(problem.language, 30)
    programs += [
        trees.parse("(* (sin (exp (exp 9.0))) (+ X Y))"),
        trees.parse("(* (- X X) (+ X Y))"),
    ] * 3
    effects, pairs = replace_each(problem, programs, [0.0, 1.0, ("cos", "Y")])
    rebuilt = population_of(problem.language, [after for _, after in pairs])
    np.testing.assert_array_equal(effects.errors, problem.evaluate(rebuilt).errors)
    assert effects.changed.tolist() == [
        not np.array_equal(*(arithmetic.outputs(tree, inputs) for tree in pair), equal_nan=True)
        for pair in pairs
    ]
    assert 0 < effects.changed.sum() < len(pairs)


@pytest.mark.parametrize("row", [0, 700, 1299])
def test_a_change_on_one_row_is_a_change(row):
    problem = Regression({"X": np.arange(1300) == row}, np.zeros(1300))
    effects, _ = replace_each(problem, [("sin", "X")], [0.0])
    assert effects.changed.all() and not effects.errors.any()


@pytest.mark.parametrize("constants", [None, (-1, 1)])
def test_every_error_of_a_quartic_run(constants):
    problem = make_problem("quartic", 2, constants=constants)
    for generation in make_run(
        problem, ALL_CROSSOVERS, population=50, generations=15, mutation=0.1
    ):
        programs = trees.programs(generation.population)
        errors, hits = zip(*(arithmetic.score(tree, *quartic_table(problem)) for tree in programs))
        assert_close(generation.scores.errors, errors)
        assert generation.scores.hits.tolist() == list(hits)


def test_a_runs_errors_are_those_of_its_printed_programs_bit_for_bit():
    def fresh():
        return Regression(*table(600), constants=(-1, 1), error="mse", scaling=True)

    run = make_run(fresh(), ALL_CROSSOVERS, population=60, generations=30, mutation=0.1)
    for generation in list(run)[4::5]:
        texts = map(generation.population.text, range(60))
        assert generation.scores.errors.tolist() == errors_of(fresh(), *texts)


def test_quartic_has_20_uniform_points_for_each_seed():
    points = []
    for seed in range(30):
        inputs, target = quartic_table(make_problem("quartic", seed))
        assert_close(target, arithmetic.quartic(inputs["X"]))
        points += inputs["X"].tolist()
    assert len(set(points)) == 30 * 20
    assert_drawn_by(np.floor(np.multiply(points, 4)).tolist(), uniform(range(-4, 4)))


def test_quartic_is_solved_by_20_hits_within_a_hundredth():
    problem, exact = make_problem("quartic"), "(* X (+ 1 (* X (+ 1 (* X (+ 1 X))))))"
    texts = [exact, f"(+ {exact} 0.0099)", f"(+ {exact} 0.0101)", f"(+ {exact} (* 0.02 X))"]
    scores = problem.evaluate(Population.parse(problem.language, texts))
    assert scores.hits[:3].tolist() == [20, 20, 0] and 0 < scores.hits[3] < 20
    assert problem.solved(scores).tolist() == [True, True, False, False]
    functions, terminals = trees.vocabulary(problem.language)
    assert (list(functions), terminals) == (list(arithmetic.FUNCTIONS), ["X"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"error": "rsme"}, "did you mean 'rmse'"),
        ({"constants": (1, -1)}, "lowest first"),
        ({"functions": ["+", "sine"]}, "did you mean 'sin'"),
        ({"held_out": [True, True]}, "at least one case"),
        ({"held_out": [True]}, "held_out is a mask"),
        ({"constants": (-1, 0, 1)}, "two numbers"),
        ({"constants": np.random.random}, "two numbers"),
        ({"target": [[1.0], [2.0]]}, "target is one column"),
        ({"inputs": np.ones((2, 1))}, "columns by name"),
        ({"target": [1.0]}, "one value for each"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        Regression(**{"inputs": {"X": [1.0, 2.0]}, "target": [1.0, 2.0], **options})
