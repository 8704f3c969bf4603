import random

import numpy as np
import pytest

from gpcore.arrays import offsets_of
from gpcore.operators.cuts import both_children
from gpcore.population import Population
from gpcore.recipes import Recipes, single_cuts
from gpcore.splice import splice
from problems.catalogue import make_problem
from tests.making import assert_holds, population_of, random_programs, texts
from tests.naive import trees


@pytest.fixture(scope="module", params=["multiplexer-6", "quartic"])
def language(request):
    return make_problem(request.param).language


def random_cuts(rng, parent, donor, chance, whole_chance):
    """Rows of (position, donor position, whole), in rising order and not overlapping."""
    donated, cuts, free_from = trees.subtrees(donor), [], 0
    for position, subtree in enumerate(trees.subtrees(parent)):
        if position < free_from or rng.random() > chance:
            continue
        arity = len(trees.arguments(subtree))
        alike = [at for at, other in enumerate(donated) if len(trees.arguments(other)) == arity]
        if rng.random() < whole_chance:
            cuts.append((position, rng.randrange(len(donated)), 1))
            free_from = position + trees.size(subtree)
        elif arity and alike:
            cuts.append((position, rng.choice(alike), 0))
    return cuts


def rebuilt(parent, donor, cuts):
    places, donated = trees.coordinates(parent), trees.subtrees(donor)
    for position, donor_position, whole in cuts:
        new = donated[donor_position]
        if not whole:
            new = (trees.label(new), *trees.arguments(trees.subtree_at(parent, places[position])))
        parent = trees.replace_at(parent, places[position], new)
    return parent


def random_brood(rng, parents, grafts, count, chance, whole_chance):
    """Recipes, and for each the parent and the child that it should give."""
    donors = [*parents, *grafts]
    pairs = [(rng.randrange(len(parents)), rng.randrange(len(donors))) for _ in range(count)]
    cuts = [random_cuts(rng, parents[p], donors[d], chance, whole_chance) for p, d in pairs]
    recipes = Recipes(
        *np.array(pairs).T.copy(),
        offsets_of(np.array([len(rows) for rows in cuts])),
        np.array([row for rows in cuts for row in rows], np.int64).reshape(-1, 3),
    )
    return recipes, [
        (parents[p], rebuilt(parents[p], donors[d], rows)) for (p, d), rows in zip(pairs, cuts)
    ]


def random_swaps(rng, first, second, stray_chance):
    """Cuts that rise in both trees, and have the same coordinates unless they stray."""
    places, others = trees.coordinates(first), trees.coordinates(second)
    cuts, free_from = [], [1, 1]
    for here, place in enumerate(places):
        if rng.random() < stray_chance:
            place = rng.choice(others)
        there = others.index(place) if place in others else 0
        if here < free_from[0] or there < free_from[1] or rng.random() < 0.4:
            continue
        pair = trees.subtrees(first)[here], trees.subtrees(second)[there]
        arities = [len(trees.arguments(subtree)) for subtree in pair]
        whole = not 0 < arities[0] == arities[1] or rng.random() < 0.3
        cuts.append((here, there, int(whole)))
        free_from = [at + (trees.size(s) if whole else 1) for at, s in zip((here, there), pair)]
    return cuts


def mirrored_brood(rng, programs, pairs, stray_chance):
    """Like `random_brood`, for both children of each pair."""
    mates = [rng.randrange(len(programs)) for _ in range(2 * pairs)]
    swaps, due = [], []
    for first, second in zip(mates[::2], mates[1::2]):
        first, second = programs[first], programs[second]
        swaps.append(random_swaps(rng, first, second, stray_chance))
        mirrored = [(there, here, whole) for here, there, whole in swaps[-1]]
        due += [
            (first, rebuilt(first, second, swaps[-1])),
            (second, rebuilt(second, first, mirrored)),
        ]
    rows = np.array([row for rows in swaps for row in rows], np.int64)
    starts = offsets_of(np.array([len(rows) for rows in swaps]))
    return both_children(np.array(mates), starts, rows), due


def test_every_single_cut_between_two_trees(language):
    programs = sorted(random_programs(language, 30, max_depth=4), key=trees.size)[-2:]
    first, second = programs
    cuts = np.indices((trees.size(first), trees.size(second))).reshape(2, -1)
    recipes = single_cuts(np.zeros_like(cuts[0]), cuts[0], np.ones_like(cuts[0]), cuts[1])
    children, origins, _ = splice(population_of(language, programs), recipes)
    donated = trees.subtrees(second)
    assert_holds(children, [trees.replace(first, here, donated[there]) for here, there in cuts.T])
    assert not origins.rejected.any()


@pytest.mark.parametrize(
    ("chance", "whole_chance"),
    [(0.3, 1.0), (0.6, 0.0), (0.6, 0.3), (1.0, 0.2), (0.0, 1.0)],
    ids=["subtrees", "nodes", "both", "everywhere", "no cuts"],
)
def test_many_cuts_from_parents_and_grafts(language, chance, whole_chance):
    programs, grafts = random_programs(language, 30), random_programs(language, 10, 3, seed=1)
    parents = population_of(language, programs)
    recipes, due = random_brood(random.Random(0), programs, grafts, 120, chance, whole_chance)
    children, origins, _ = splice(parents, recipes, population_of(language, grafts).forest)
    assert_holds(children, [child for _, child in due])
    assert not origins.rejected.any()
    assert_holds(parents, programs)


@pytest.mark.parametrize(("max_depth", "max_size"), [(5, 1000), (100, 14), (5, 14)])
def test_a_child_past_a_limit_is_a_copy_of_its_parent(language, max_depth, max_size):
    programs = [program for program in random_programs(language, 60) if trees.size(program) <= 14]
    recipes, due = random_brood(random.Random(1), programs, [], 300, 0.3, 0.8)
    children, origins, _ = splice(
        population_of(language, programs), recipes, None, max_depth, max_size
    )
    too_big = [trees.depth(child) > max_depth or trees.size(child) > max_size for _, child in due]
    assert origins.rejected.tolist() == too_big
    assert 0 < sum(too_big) < len(due)
    assert_holds(children, [parent if big else child for (parent, child), big in zip(due, too_big)])


@pytest.mark.parametrize("stray_chance", [0.0, 0.2], ids=["aligned", "partly aligned"])
@pytest.mark.parametrize(("max_depth", "max_size"), [(100, 1000), (5, 1000), (100, 25)])
def test_both_children_of_many_swaps(language, stray_chance, max_depth, max_size):
    programs = [program for program in random_programs(language, 80) if trees.size(program) > 8]
    recipes, due = mirrored_brood(random.Random(4), programs, 200, stray_chance)
    counts = np.diff(recipes.starts)
    assert (counts > 2).sum() > 50
    children, origins, _ = splice(
        population_of(language, programs), recipes, None, max_depth, max_size
    )
    too_big = [
        bool(count) and (trees.depth(child) > max_depth or trees.size(child) > max_size)
        for count, (_, child) in zip(counts, due)
    ]
    assert origins.rejected.tolist() == too_big
    assert_holds(children, [parent if big else child for (parent, child), big in zip(due, too_big)])


@pytest.mark.parametrize(("parents", "donors"), [((0, 1), (1, 2)), ((0, 2), (1, 0))])
def test_neighbours_with_mirrored_cuts_but_other_mates(parents, donors):
    language = make_problem("multiplexer-6").language
    leaves = ["A0 A1", "D0 D1", "D2 D3"]
    population = Population.parse(language, [f"(AND {pair})" for pair in leaves])
    cuts = np.array([(1, 1, 1), (2, 2, 1)] * 2)
    recipes = Recipes(np.array(parents), np.array(donors), np.array([0, 2, 4]), cuts)
    children, _, _ = splice(population, recipes)
    assert texts(children) == [population.text(donor) for donor in donors]


def test_ids_stay_true_through_many_rounds(language):
    """The table of subtrees fills up and is compacted several times on the way."""
    rng, programs = random.Random(2), random_programs(language, 80)
    population = population_of(language, programs)
    for turn in range(25):
        grafts = random_programs(language, 40, 4, seed=turn)
        recipes, due = random_brood(rng, programs, grafts, 80, 0.3, 0.7)
        forest = population_of(language, grafts).forest
        children, origins, parent_ids = splice(population, recipes, forest, max_size=40)
        programs = [
            parent if refused else child for (parent, child), refused in zip(due, origins.rejected)
        ]
        assert texts(children) == [trees.show(program) for program in programs]
        is_same_text = np.equal.outer(texts(children), texts(population))
        assert (
            parent_ids[recipes.parents].all()
            and parent_ids[origins.donor[origins.donor >= 0]].all()
        )
        is_same_id = np.equal.outer(children.roots, parent_ids)
        assert np.array_equal(is_same_id, is_same_text & (parent_ids > 0))
        population = children
    assert_holds(population, programs)


def test_parents_past_the_last_donor_are_copied(language):
    programs = random_programs(language, 20)
    recipes, due = random_brood(random.Random(3), programs, [], 5, 0.5, 1.0)
    recipes = recipes._replace(parents=np.concatenate((recipes.parents, [7, 0])))
    children, origins, _ = splice(population_of(language, programs), recipes)
    assert_holds(children, [*(child for _, child in due), programs[7], programs[0]])
    assert [links[5:].tolist() for links in origins] == [[False] * 2, [7, 0], *[[-1] * 2] * 3]


def test_a_graft_brings_the_first_number():
    language = make_problem("quartic").language
    zero = np.zeros(1, np.int64)
    plain, _, _ = splice(
        Population.parse(language, ["(+ X X)"]), single_cuts(zero, zero + 1, zero, 0)
    )
    assert plain[0].constants.tolist() == [0] * 5
    graft = Population.parse(language, ["2.5"]).forest
    children, _, _ = splice(plain, single_cuts(zero, zero + 2, zero + 1, 0), graft)
    assert children[0].constants.tolist() == [0, 0, 2.5, 0, 0]


def test_a_cut_2000_levels_down():
    language = make_problem("multiplexer-6").language
    parents = Population.parse(language, ["(NOT " * 2000 + "D0" + ")" * 2000])
    zero = np.zeros(1, np.int64)
    children, _, _ = splice(parents, single_cuts(zero, np.array([2000]), zero, 0))
    assert children.text(0) == "(NOT " * 4000 + "D0" + ")" * 4000
    assert children.depths.tolist() == [4001]
