"""Users' operators: compiled or plain, right or wrong.

Compiling a user's function takes a second and is never cached, so most mistakes are made in
plain Python. Those that compiled code could get away with are made there too.
"""

import inspect
import random
import runpy
from pathlib import Path

import numba
import numpy as np
import pytest

from gpcore.compiling.kernels import specialise
from gpcore.compiling.user_code import SlowPluginWarning
from gpfarm import (
    PluginError,
    Tree,
    crossover,
    evolve,
    grow,
    grow_module,
    koza_point,
    mutation,
    selection,
    size,
    subtree,
    tree_from,
)
from problems.catalogue import make_problem
from tests.making import breed_from, make_run, texts
from tests.naive import trees

pytestmark = pytest.mark.filterwarnings("error::gpcore.compiling.user_code.SlowPluginWarning")

PROBLEM = make_problem("quartic", constants=(-1, 1))
SETTINGS = {"population": 40, "generations": 4, "crossover": 0.6, "mutation": 0.3}


def last_programs(name, seed=0):
    *_, last = make_run(PROBLEM, {name: 1}, seed, **SETTINGS)
    return texts(last.population)


def fault_of(decorator, function, compiled=False):
    """The message that breeding gives, after which the parents must be as they were."""
    decorator("mine", compiled=compiled)(function)
    run = make_run(PROBLEM, {"mine": 1}, **SETTINGS)
    first = run.first()
    before = texts(first.population), first.scores.errors.tolist()
    with pytest.raises(PluginError) as raised:
        run.breed(first)
    assert (texts(first.population), first.scores.errors.tolist()) == before
    return str(raised.value)


def line(function, offset=0):
    return f'File "{__file__}", line {inspect.getsourcelines(function)[1] + offset}: '


def like_standard(first, second, rng):
    return koza_point(first, rng), koza_point(second, rng)


def like_mutation(tree, grammar, rng, depth=4):
    # These two never run, but one compiled function must be able to return trees of every origin.
    if depth == 0:
        return 0, subtree(tree, 1)
    if depth == 1:
        return 0, tree_from(tree.codes, tree.constants, tree.arities)
    return rng.integers(size(tree)), grow(grammar, rng, depth)


def like_tournament(candidates, count, rng, tournament_size=2):
    winners = []
    for _ in range(count):
        winner = rng.integers(len(candidates.errors))
        for _ in range(tournament_size - 1):
            rival = rng.integers(len(candidates.errors))
            if candidates.errors[rival] < candidates.errors[winner]:
                winner = rival
        winners.append(winner)
    return winners


@pytest.mark.parametrize(
    ("decorator", "function", "built_in"),
    [
        (crossover, like_standard, "standard"),
        (mutation, like_mutation, "mutation"),
        (selection, like_tournament, "tournament"),
    ],
)
def test_compiled_and_plain_give_the_run_of_their_built_in_twin(decorator, function, built_in):
    decorator("compiled")(function)
    decorator("plain", compiled=False)(function)
    assert last_programs("compiled") == last_programs("plain") == last_programs(built_in)


def test_a_grown_tree_stays_as_it_is_while_more_are_grown():
    def first_of_many(tree, grammar, rng):
        first = grow(grammar, rng, 3)
        for _ in range(100):
            grow(grammar, rng, 4)
        return 0, first

    mutation("compiled")(first_of_many)
    mutation("plain", compiled=False)(first_of_many)
    assert last_programs("compiled") == last_programs("plain")


def test_plain_python_may_keep_the_trees_that_it_grows():
    kept = []

    @mutation(compiled=False)
    def keeping(tree, grammar, rng):
        grown = grow(grammar, rng, 4)
        kept.append((grown, grown.codes.tolist()))
        return 0, grown

    list(make_run(PROBLEM, {"mutation": 1, "keeping": 1}, **SETTINGS))
    assert len(kept) > 10
    assert all(tree.codes.tolist() == codes for tree, codes in kept)


def test_what_numba_cannot_compile_runs_as_plain_python_with_one_warning():
    @crossover
    def plain(first, second, rng):
        first_point = koza_point(first, rng)
        return [
            koza_point(tree, rng) if tree is second else first_point for tree in (first, second)
        ]

    with pytest.warns(SlowPluginWarning, match="cannot compile plain") as warned:
        assert last_programs("plain") == last_programs("standard")
    assert len(warned) == 1


def test_the_example_compiles_and_swaps_subtrees_of_nearer_size():
    runpy.run_path(Path(__file__).parents[3] / "examples/own_crossover/near_size.py")

    def mean_change(name):
        parents, children = evolve(PROBLEM, name, generations=2, stop_when_solved=False)
        sizes = parents.population.sizes[children.lineage.parent]
        return np.abs(children.population.sizes - sizes).mean()

    assert mean_change("near-size") < 0.8 * mean_change("standard")


@pytest.mark.parametrize("compiled", [True, False])
def test_several_cuts_may_come_as_a_list_in_any_order(compiled):
    @crossover(compiled=compiled)
    def crosswise(first, second, rng):
        return [(2, 1, 1), (0, 0, 0), (1, 2, 1)]

    programs = [("+", 1.0, 2.0), ("*", 3.0, 4.0)]
    _, children = breed_from(PROBLEM, programs, 20, {"crosswise": 1}, crossover=1.0)
    donors = [programs[donor % 2] for donor in children.lineage.donor]
    assert trees.programs(children.population) == [(name, b, a) for name, a, b in donors]


@pytest.mark.parametrize("keep_best", [True, False])
def test_no_cuts_give_copies(keep_best):
    crossover("idle", keep_best=keep_best, compiled=False)(lambda first, second, rng: [])
    parents, children = evolve(PROBLEM, "idle", population=20, generations=2)
    assert texts(children.population) == texts(parents.population.take(children.lineage.parent))
    assert (children.lineage.donor == -1).all()


@pytest.mark.parametrize("keep_best", [True, False])
def test_an_operator_whose_every_child_breaks_the_limit_ends_with_all_rejected(keep_best):
    @crossover(keep_best=keep_best, compiled=False)
    def deepen(first, second, rng):
        return 1, 0

    @mutation(compiled=False)
    def lengthen(tree, grammar, rng):
        return 1, tree

    run = make_run(
        PROBLEM,
        {"deepen" if keep_best else "lengthen": 1},
        population=20,
        generations=4,
        max_depth=2,
        crossover=float(keep_best),
        mutation=float(not keep_best),
    )
    _, *bred = run
    assert len(bred) == 3
    for generation in bred:
        assert generation.lineage.rejected.all()
        assert (generation.lineage.donor == -1).all()
        assert generation.population.depths.max() == 2
        assert generation.evaluations == 20 * (generation.number + 1)


def global_draws(first, second, rng):
    return random.randrange(size(first)), np.random.randint(size(second))


@pytest.mark.parametrize("compiled", [True, False])
def test_the_global_generators_keep_a_run_reproducible_and_are_left_as_they_were(compiled):
    crossover("mine", compiled=compiled)(global_draws)
    runs = []
    for disturbance in range(2):
        random.seed(disturbance)
        np.random.seed(disturbance)
        runs.append(last_programs("mine"))
        assert random.random() == random.Random(disturbance).random()
        assert np.random.random() == np.random.RandomState(disturbance).random()
    assert runs[0] == runs[1] != last_programs("mine", seed=1)


GENERATOR = np.random.default_rng(0)


def any_node(tree):
    return next(GENERATOR.integers(size(tree)) for _ in range(1))


def test_a_generator_that_the_seed_does_not_control_is_refused():
    def lasting(first, second, rng):
        return GENERATOR.integers(size(first)), 0

    def unseeded(first, second, rng):
        return np.random.default_rng().integers(size(first)), 0

    def by_a_helper(first, second, rng):
        return any_node(first), 0

    assert "draws from `GENERATOR`" in fault_of(crossover, lasting)
    assert "draws from `GENERATOR`" in fault_of(crossover, by_a_helper)
    assert "draws from `default_rng()`" in fault_of(crossover, unseeded)


def assigns(first, second, rng):
    first.codes[0] = 1
    return 0, 0


def assigns_flat(first, second, rng):
    first.codes.flat[0] = 1
    return 0, 0


def assigns_in_subtree(tree, grammar, rng):
    subtree(tree, 1).constants[0] = 1.0
    return 0, tree


def penalises_in_place(candidates, count, rng):
    candidates.errors[:] += candidates.sizes
    return np.zeros(count, np.int64)


def reads_far_outside(first, second, rng):
    return first.sizes[10**12], 0


def asks_for_no_node(first, second, rng):
    return koza_point(first, rng, 10**9), 0


def raises(first, second, rng):
    raise KeyError("my own fault")


def counts_with_len(first, second, rng):
    return rng.integers(len(first)), 0


def draws_with_len(candidates, count, rng):
    return np.array([rng.integers(len(candidates)) for _ in range(count)])


def seldom_counts_with_len(first, second, rng):
    return (0 if rng.random() > 1e-9 else len((first, second)[rng.integers(2)])), 0


@numba.njit
def last_node(tree):
    return len(tree) - 1


def misspells(first, second, rng):
    return first.size, 0


@pytest.mark.parametrize(
    ("decorator", "function", "message"),
    [
        (crossover, assigns, "read-only"),
        (crossover, assigns_flat, "read-only"),
        (mutation, assigns_in_subtree, "read-only"),
        (selection, penalises_in_place, "read-only"),
        (crossover, reads_far_outside, "IndexError"),
        (crossover, asks_for_no_node, "IndexError"),
        (crossover, raises, "the crossover 'mine' raised KeyError: 'my own fault'"),
        (crossover, counts_with_len, "use size(tree)"),
        (crossover, seldom_counts_with_len, "use size(tree)"),
        (selection, draws_with_len, "use len(candidates.errors)"),
        (crossover, misspells, "no attribute 'size'"),
    ],
)
def test_an_exception_names_the_users_line(decorator, function, message):
    fault = fault_of(decorator, function, compiled=True)
    assert fault.startswith(line(function, 1))
    assert message in fault


@pytest.mark.parametrize(
    ("choice", "compiled", "message"),
    [
        ((10**12, 0), True, "chose position 1000000000000 in a tree of"),
        ((0, -1), False, "chose position -1"),
        ((0.0, 0.5), True, "not a position in each parent"),
        (None, False, "returned None"),
        (0, False, "not a position in each parent"),
        ("ab", False, "not a position in each parent"),
        ((0, 0, 1, 1), False, "not a position in each parent"),
        ([(0, 0), (1,)], False, "cannot be used"),
        ([(0, 0), (1, 1)], False, "overlap"),
        ([(1, 1), (1, 1)], False, "overlap"),
        ([(0, 1, 0)], False, "not a function of its arity"),
    ],
)
def test_a_crossovers_bad_choice_is_refused(choice, compiled, message):
    def choose(first, second, rng):
        return choice

    fault = fault_of(crossover, choose, compiled)
    assert fault.startswith(line(choose))
    assert message in fault


@pytest.mark.parametrize("compiled", [True, False])
def test_len_of_a_tree_is_refused_in_a_helper_that_the_user_compiled(compiled):
    fault = fault_of(crossover, lambda first, second, rng: (last_node(first), 0), compiled)
    assert f"{line(last_node.py_func, 2)}a tree has no len()" in fault


def test_a_crossover_that_returns_its_trees_is_told_to_return_positions():
    assert "returned trees" in fault_of(crossover, lambda first, second, rng: (second, first))


def test_a_survey_may_give_its_patterns_as_text():
    @mutation(survey=lambda *_, every: (["(* X #)"], 0), compiled=False)
    def product(tree, grammar, rng, every=1):
        return 0, grow_module(grammar, rng, 0, 3)

    *_, last = evolve(PROBLEM, "product", population=9, generations=2, crossover=0, mutation=1)
    assert all(text.startswith("(* X ") for text in texts(last.population))


def test_a_tree_is_true_and_can_be_replaced_in_part():
    tree = make_run(PROBLEM, **SETTINGS).first().population[0]
    assert tree and tree._replace(dead=None).codes is tree.codes


OFFSETS = np.array([0])


def offset():
    return OFFSETS[0]


def test_compiled_code_follows_a_global_that_has_changed(monkeypatch):
    @crossover
    def fixed(first, second, rng):
        return min(offset(), size(first) - 1), 0

    def positions():
        *_, last = evolve(PROBLEM, "fixed", population=9, generations=2)
        return set(last.lineage.parent_position[:8:2].tolist())

    assert positions() == {0}
    monkeypatch.setitem(globals(), "OFFSETS", np.array([1]))
    assert positions() == {1}
    compiled = specialise.cache_info().misses
    assert positions() == {1} and specialise.cache_info().misses == compiled


def loose_tree(codes, constants=()):
    """A tree that `tree_from` has not checked."""
    return Tree(np.array(codes), np.ones(1), np.array(constants), PROBLEM.language.arities, None)


X, NUMBER = PROBLEM.language.terminals["X"], PROBLEM.language.number


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (None, "not a position and a tree"),
        (loose_tree([X]), "not a position and a tree"),
        ((0, "X"), "not a position and a tree"),
        ((0.5, loose_tree([X])), "not a position and a tree"),
        ((0, loose_tree([X + 0.5])), "not a position and a tree"),
        ((-1, loose_tree([X])), "chose position -1"),
        ((10**6, loose_tree([X])), "chose position 1000000"),
        ((0, loose_tree([0, X])), "do not spell one whole program"),
        ((0, loose_tree([X, X])), "do not spell one whole program"),
        ((0, loose_tree([X + 2**16])), "do not spell one whole program"),
        ((0, loose_tree([PROBLEM.language.wildcard])), "still holds a #"),
        ((0, loose_tree([NUMBER])), "no finite value"),
        ((0, loose_tree([NUMBER], [np.inf])), "no finite value"),
    ],
)
def test_a_mutations_bad_change_is_refused(change, message):
    def mutate(tree, grammar, rng):
        return change

    fault = fault_of(mutation, mutate)
    assert fault.startswith(line(mutate))
    assert message in fault


def test_a_mutation_can_build_its_own_tree():
    @mutation(compiled=False)
    def halve(tree, grammar, rng):
        codes = np.concatenate(([PROBLEM.language.functions["*"], NUMBER], tree.codes))
        return 0, tree_from(codes, np.concatenate(([0, 0.5], tree.constants)), tree.arities)

    _, children = breed_from(PROBLEM, [("sin", 2.0)], 4, {"halve": 1}, crossover=0, mutation=1)
    assert set(texts(children.population)) == {"(* 0.5 (sin 2.0))"}


@pytest.mark.parametrize(
    ("winners", "message"),
    [
        ([0] * 39, "must return 40 integers"),
        ([0.0] * 40, "must return 40 integers"),
        (None, "must return 40 integers"),
        ([40] * 40, "outside 0..39"),
        ([-1] * 40, "outside 0..39"),
    ],
)
def test_a_selections_bad_choice_is_refused(winners, message):
    def select(candidates, count, rng):
        return winners

    fault = fault_of(selection, select)
    assert fault.startswith(line(select))
    assert message in fault


def test_a_bad_declaration_is_refused():
    crossover("short")(lambda first, second: (0, 0))
    with pytest.raises(PluginError, match="takes 3 arguments and then its options"):
        evolve(PROBLEM, "short")
    with pytest.raises(PluginError, match="'scpc' is a built-in operator"):
        crossover("scpc")(like_standard)
    mutation("surveying", survey=print)(like_mutation)
    with pytest.raises(PluginError, match="needs the option `every`"):
        evolve(PROBLEM, "surveying", mutation=0.1)
