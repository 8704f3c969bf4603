"""Each estimate and test against worked examples, SciPy or a plain definition."""

import math

import numpy as np
import pytest
from scipy import stats

from farm.statistics.comparing import chance_of_lower, holm, paired_permutation, pooled_ranks
from farm.statistics.effort import effort, effort_ratio, runs_needed
from farm.statistics.proportions import clopper_pearson, wilson
from gpcore.quartiles import quartiles


def costs_of(population, generations, runs):
    unsolved = [math.inf] * (runs - len(generations))
    return np.array([population * (generation + 1.0) for generation in generations] + unsolved)


@pytest.mark.parametrize(
    ("population", "solved_at", "expected", "generation"),
    [
        (500, [4, 4, 9, 9, 9, 19, 19, 29], 35_000, 9),
        (4000, [54] * 8, 660_000, 54),
        (4000, [56] * 7, 912_000, 56),
        (4000, [63] * 3, 3_328_000, 63),
        (500, [0] * 10, 500, 0),
    ],
)
def test_effort_of_worked_examples(population, solved_at, expected, generation):
    estimate, budget = effort(costs_of(population, solved_at, 10))
    assert (estimate.value, budget) == (expected, population * (generation + 1))
    assert estimate.low <= estimate.value < estimate.high < math.inf


def test_runs_needed_at_the_edges():
    chances = [0, 0.5, 9 / 10, 0.899, 99 / 100, 0.995, 1]
    assert runs_needed(chances).tolist() == [math.inf, 7, 2, 3, 1, 1, 1]


def test_with_no_solved_run_effort_is_undefined():
    none, some, rng = costs_of(500, [], 10), costs_of(500, [3], 10), np.random.default_rng(0)
    assert effort(none) is None
    assert effort_ratio(none, some, rng) is None
    assert effort_ratio(some, none, rng) is None


def test_a_clear_ratio_of_efforts_excludes_one():
    rng = np.random.default_rng(0)
    quick = rng.integers(5, 15, 100) * 500.0
    ratio = effort_ratio(quick, 4 * quick, rng)
    assert ratio.low < ratio.value == 0.25 < ratio.high < 1


@pytest.mark.parametrize(("ours", "method"), [(wilson, "wilson"), (clopper_pearson, "exact")])
@pytest.mark.parametrize("runs", [1, 10, 37])
def test_limits_of_a_share_agree_with_scipy(ours, method, runs):
    expected = [stats.binomtest(k, runs).proportion_ci(method=method) for k in range(runs + 1)]
    np.testing.assert_allclose(np.transpose(ours(range(runs + 1), runs)), expected, atol=1e-9)


@pytest.mark.parametrize(("pairs", "tolerance"), [(2, 1e-12), (9, 1e-12), (40, 0.03)])
def test_the_permutation_test_agrees_with_scipy(pairs, tolerance):
    rng = np.random.default_rng(pairs)
    for _ in range(4):
        ours, theirs = rng.integers(0, 8, (2, pairs)) / 10 + [[0.1], [0]]
        expected = stats.permutation_test(
            (ours - theirs,), np.mean, permutation_type="samples", rng=rng
        ).pvalue
        assert paired_permutation(ours, theirs, rng) == pytest.approx(expected, abs=tolerance)


def test_equal_samples_never_differ_and_a_sampled_p_is_never_zero():
    values, rng = np.arange(60.0), np.random.default_rng(0)
    assert paired_permutation(values, values, rng) == 1
    assert 0 < paired_permutation(values + 1, values, rng) < 1e-4


def test_ranks_and_effect_size_take_ties_and_infinity():
    ours, theirs = np.array([1, 2, 2, np.inf, 5]), np.array([2, np.inf, 7, 0, np.inf])
    ranks = np.concatenate(pooled_ranks(ours, theirs)) + 0.5
    assert ranks.tolist() == stats.rankdata([*ours, *theirs]).tolist()
    wins = [(a < b) + (a == b) / 2 for a in ours for b in theirs]
    assert chance_of_lower(ours, theirs) == pytest.approx(np.mean(wins))


def test_holm_steps_down_and_never_reorders():
    adjusted = holm(np.array([0.01, 0.04, 0.03, 0.005, 0.7, 0.6]))
    assert adjusted == pytest.approx([0.05, 0.12, 0.12, 0.03, 1, 1])


def test_quartiles_skip_missing_values_and_keep_infinite_ones():
    values = np.random.default_rng(0).normal(size=(11, 6))
    values[values > 0.8] = np.nan
    np.testing.assert_allclose(quartiles(values), np.nanquantile(values, [0.25, 0.5, 0.75], axis=0))
    assert quartiles([1, 3, np.inf]).tolist() == [2, 3, np.inf]
    assert quartiles([-np.inf, 1, 3]).tolist() == [-np.inf, 1, 2]
    assert quartiles([np.inf] * 4).tolist() == [np.inf] * 3
    assert np.isnan([quartiles([]), quartiles([np.nan])]).all()
