import numpy as np
import pyarrow.parquet as pq
import pytest

import gpfarm
from gpcore.errors import InputError
from gpcore.population import Population
from problems.catalogue import make_problem
from problems.dataset import PLAIN_TEXT, Dataset
from tests.making import make_run, texts

A, B = np.random.default_rng(0).uniform(1, 2, (2, 40))
Y = A * B


def data(text=None, **columns):
    return Dataset("data.csv", {"a": A, "b": B, "y": Y, **columns}, text)


def table(dataset=None, seed=0, **options):
    return make_problem("table", seed, **{"path": dataset or data(), "target": "y", **options})


def with_gaps(column, rows):
    column = column.copy()
    column[rows] = np.nan
    return column


def test_the_hold_out_is_a_shuffled_share_that_the_seed_decides():
    def held_out(seed, **options):
        problem = table(data(a=np.arange(40)), seed, **options)
        assert sorted([*problem.inputs[0], *problem.test.inputs[0]]) == list(range(40))
        return problem.test.inputs[0].tolist()

    assert len(held_out(0)) == 10 and len(held_out(0, holdout=0.5)) == 20
    assert np.ptp(held_out(0)) > 20
    assert held_out(0) == held_out(0) == held_out(1, split_seed=0) != held_out(1)
    assert table(holdout=0).test is None
    assert table().cases() is None


def test_the_rows_of_the_split_are_those_of_the_file():
    gappy = data(b=with_gaps(B, [0, 7]))
    split, apart = table(gappy), table(test=gappy)
    assert sorted([*split.training_rows, *split.test_rows]) == sorted({*range(40)} - {0, 7})
    for problem in (split, apart):
        assert problem.inputs[0].tolist() == A[problem.training_rows].tolist()
        assert problem.test.inputs[0].tolist() == A[problem.test_rows].tolist()


def test_the_user_is_told_of_a_column_that_float32_blurs():
    times = data(time=1.7e9 + np.arange(40), tiny=A * 1e-50, same=np.full(40, 0.1))
    assert "values of 'time', 'tiny';" in table(times, precision="float32").notes[-1]
    assert len(table(times).notes) == len(table(precision="float32").notes) == 1


def test_held_out_rows_never_guide_the_search():
    held = np.isin(A, table().test.inputs[0])
    problems = table(), table(data(y=np.where(held, 1e9, Y), b=np.where(held, -5, B)))
    first, second = (list(make_run(p, population=30, generations=3))[-1] for p in problems)
    assert texts(first.population) == texts(second.population)
    assert np.array_equal(first.scores.errors, second.scores.errors)
    assert problems[0].tolerance == problems[1].tolerance


def test_a_test_file_is_matched_by_name():
    test = Dataset(
        "test.csv", {"y": [7, 9, 0], "other": [0, 0, 0], "b": [2, 3, np.nan], "a": [3] * 3}
    )
    problem = table(test=test, error="mae", scaling=False)
    assert problem.case_count == 40
    assert problem.test_errors(Population.parse(problem.language, ["(* a b)"])).tolist() == [0.5]
    assert "test.csv: 1 of 3 rows left out" in problem.notes[-1]


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1, 0), (1e12, 0), (1, 1e6)])
def test_only_an_exact_fit_solves_a_target_of_any_scale(scale, offset):
    problem = table(data(y=offset + scale * Y))
    programs = ["(* a b)", "(+ (* a b) (* 0.001 a))", "0.0"]
    scores = problem.evaluate(Population.parse(problem.language, programs))
    assert problem.solved(scores).tolist() == [True, False, False]


def test_the_user_is_told_what_was_left_out():
    dataset = data(
        {"site": PLAIN_TEXT},
        a=with_gaps(A, [0, 1]),
        y=with_gaps(Y, [1, 2]),
        rare=with_gaps(A, np.s_[5:]),
    )
    problem = table(dataset, holdout=0)
    assert np.array_equal(problem.inputs, [A[3:], B[3:]])
    assert problem.notes == (
        "data.csv: 'y' from 'a', 'b'; 37 rows train and 0 test",
        "data.csv: columns left out as text: 'site'",
        "data.csv: columns left out as more than half empty: 'rare'",
        "data.csv: 3 of 40 rows left out for a missing cell, in 'a' (2), 'y' (2)",
    )


def test_a_column_that_is_not_used_costs_no_rows_and_no_error():
    dataset = data({"dose": "data row 3 holds 'oops'"}, b=with_gaps(B, [0]))
    for options in ({"inputs": ["a"]}, {"exclude": ["b", "dose"]}):
        problem = table(dataset, holdout=0, **options)
        assert (problem.input_names, problem.case_count) == (["a"], 40)


PATCHY = data(a=with_gaps(A, np.s_[:15]), b=with_gaps(B, np.s_[-15:]))


def test_named_inputs_may_cost_most_rows():
    assert table(PATCHY, inputs=["a", "b"], holdout=0).case_count == 10


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "Y"}, "did you mean 'y'"),
        ({"exclude": ["c"]}, "unknown column 'c'"),
        ({"inputs": ["a", "y"]}, "cannot be one of the inputs"),
        ({"inputs": []}, "at least one input"),
        ({"exclude": ["a", "b"]}, "no column of numbers"),
        ({"path": data({"dose": "data row 3 holds 'oops'"})}, "'dose': data row 3.*exclude"),
        ({"path": data({"site": PLAIN_TEXT}), "target": "site"}, "'site': it holds text"),
        ({"path": PATCHY}, "30 of 40 rows have a missing cell"),
        ({"path": data(y=np.full(40, np.nan))}, "40 of 40 rows"),
        ({"path": data(y=np.full(40, 3.0))}, "'y' is 3 in every training row"),
        ({"path": data(a=A * 1e40), "precision": "float32"}, "'a'.*too large for float32"),
        ({"holdout": 0.99}, "to train on"),
        ({"holdout": 25}, "holdout"),
        ({"holdout": 0.2, "test": data()}, "takes the place"),
        ({"test": Dataset("test.csv", {"a": A, "y": Y})}, "test.csv: unknown column 'b'"),
        ({"functions": ["+", "AND"]}, "unknown function 'AND'"),
        ({"functions": []}, "one function"),
    ],
)
def test_bad_input_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        table(**options)


@pytest.mark.parametrize(("given", "drawn"), [({}, True), ({"constants": False}, False)])
def test_random_constants_are_on_unless_turned_off(given, drawn):
    problem = table(**given)
    codes = make_run(problem, population=30).first().population.forest.codes
    assert (problem.language.number in codes) == drawn


@pytest.mark.parametrize(
    ("error", "measure"),
    [
        ("rmse", lambda misses: np.sqrt(np.mean(misses**2))),
        ("mse", lambda misses: np.mean(misses**2)),
        ("mae", lambda misses: np.mean(abs(misses))),
        ("sum-absolute", lambda misses: np.sum(abs(misses))),
    ],
)
def test_the_linear_baseline_is_least_squares_whatever_the_units(error, measure):
    awkward = data(a=A * 1e-15, b=B * 1e15, twin=B, flat=np.full(40, 0.1))
    design, held = np.c_[np.ones(40), A, B], np.isin(A, table().test.inputs[0])
    misses = design @ np.linalg.lstsq(design[~held], Y[~held])[0] - Y
    expected = measure(misses[~held]), measure(misses[held])
    assert table(awkward, error=error).linear_baseline() == pytest.approx(expected)
    assert table(holdout=0).linear_baseline()[1] is None


@pytest.mark.parametrize("choice", [{"exclude": ["patient"]}, {"inputs": ["b", "a"]}])
def test_a_column_that_is_left_out_stays_out_of_the_store(choice, tmp_path):
    dataset = data({"remark": PLAIN_TEXT}, patient=np.arange(40.0), rare=with_gaps(A, range(30)))
    experiment = {
        "problems": ["table"],
        "problem": {"table": {"path": dataset, "test": dataset, "target": "y", **choice}},
        "seeds": 1,
        "evolution": {"population": 10, "generations": 2},
    }
    store = gpfarm.run(experiment, tmp_path, workers=0, quiet=True).store
    assert pq.read_table(tmp_path / "datasets").column_names == ["a", "b", "y"]
    [row] = store.table("runs").to_pylist()
    direct = table(dataset, test=dataset, **choice)
    assert gpfarm.evaluate(direct, row["best_program"]).error == row["best_error"]
