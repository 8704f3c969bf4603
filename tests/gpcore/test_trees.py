import numpy as np
import pytest

from gpcore import trees as helpers
from gpcore.anatomy import Anatomy
from gpcore.errors import InputError
from gpcore.population import Population
from gpcore.regions import shared_positions
from gpcore.text import format_program, parse_program
from problems.catalogue import make_problem
from tests.making import assert_holds, population_of, random_programs
from tests.naive import trees


@pytest.fixture(scope="module", params=["multiplexer-6", "quartic"])
def sample(request):
    language = make_problem(request.param).language
    programs = random_programs(language, 60)
    return language, programs, population_of(language, programs)


def test_a_population_knows_its_sizes_depths_and_equal_subtrees(sample):
    _, programs, population = sample
    assert_holds(population, programs)


def test_each_node_has_its_arity_level_subtree_and_children(sample):
    language, programs, population = sample
    for program, tree in zip(programs, population):
        places = trees.coordinates(program)
        assert helpers.size(tree) == trees.size(program)
        assert helpers.levels(tree).tolist() == [len(place) for place in places]
        for position, (place, subtree) in enumerate(zip(places, trees.subtrees(program))):
            arity = len(trees.arguments(subtree))
            assert helpers.arity(tree, position) == arity
            assert helpers.subtree_end(tree, position) == position + trees.size(subtree)
            assert format_program(language, helpers.subtree(tree, position)) == trees.show(subtree)
            for branch in range(1, arity + 1):
                assert places[helpers.child(tree, position, branch)] == (*place, branch)


def test_coordinates_and_positions_are_inverses(sample):
    _, programs, population = sample
    for program, tree in zip(programs, population):
        for position, place in enumerate(trees.coordinates(program)):
            assert tuple(helpers.coordinates(tree, position)) == place
            assert helpers.position_at(tree, np.array(place, np.int64)) == position
            past_the_last = len(trees.arguments(trees.subtree_at(program, place))) + 1
            for missing in (0, past_the_last):
                assert helpers.position_at(tree, np.array([*place, missing])) == -1


def arities_agree_above(first, second, place):
    return all(
        len(trees.subtree_at(first, place[:level])) == len(trees.subtree_at(second, place[:level]))
        for level in range(len(place))
    )


@pytest.mark.parametrize("equal_arities", [False, True])
def test_shared_positions_pair_up_equal_coordinates(sample, equal_arities):
    _, programs, population = sample
    for one in range(len(programs)):
        for other in range(one % 5, len(programs), 5):
            first, second = programs[one], programs[other]
            here, there = trees.coordinates(first), trees.coordinates(second)
            expected = [
                [here.index(place), there.index(place)]
                for place in trees.shared_coordinates(first, second)
                if not equal_arities or arities_agree_above(first, second, place)
            ]
            found = shared_positions(population[one], population[other], equal_arities)
            assert found.tolist() == expected


def test_positions_and_branches_outside_the_tree_raise():
    tree = parse_program(make_problem("multiplexer-6").language, "(AND A0 (NOT D1))")
    for helper, *arguments in [
        (helpers.arity, 4),
        (helpers.subtree, 4),
        (helpers.subtree_end, 4),
        (helpers.coordinates, 4),
        (helpers.coordinates, -1),
        (helpers.child, 0, 0),
        (helpers.child, 0, 3),
        (helpers.child, 1, 1),
    ]:
        with pytest.raises(IndexError):
            helper(tree, *arguments)


def test_tree_from_takes_only_one_whole_program():
    language = make_problem("multiplexer-6").language
    tree = parse_program(language, "(AND A0 (NOT D1))")
    rebuilt = helpers.tree_from(tree.codes.copy(), np.empty(0), language.arities)
    assert rebuilt.sizes.tolist() == [4, 1, 2, 1]
    for codes in (tree.codes[:0], tree.codes[:-1], tree.codes[1:], [999], [-1]):
        with pytest.raises(ValueError, match="whole program"):
            helpers.tree_from(np.array(codes, np.int16), np.empty(0), language.arities)


def test_anatomy_links_each_node_to_its_parent(sample):
    _, programs, population = sample
    expected, start = [], 0
    for owner, program in enumerate(programs):
        places = trees.coordinates(program)
        expected.append((owner, -1, 0, 0))
        for place in places[1:]:
            expected.append((owner, start + places.index(place[:-1]), place[-1] - 1, len(place)))
        start += len(places)
    anatomy = Anatomy(population)
    assert list(zip(anatomy.owners, *anatomy.links)) == expected


def test_anatomy_expands_ids_to_their_subtrees(sample):
    language, programs, population = sample
    anatomy = Anatomy(population)
    expanded = Population.from_forest(language, anatomy.expand(anatomy.ids))
    assert_holds(expanded, [below for program in programs for below in trees.subtrees(program)])


@pytest.mark.parametrize("members", [[7, 0, 7, 59, -2], []])
def test_take_reorders_and_repeats(sample, members):
    _, programs, population = sample
    assert_holds(population.take(np.array(members, np.int64)), [programs[m] for m in members])


def test_many_distinct_subtrees_outgrow_the_first_table():
    language = make_problem("quartic").language
    programs = [("+", float(index), ("*", index + 0.5, "X")) for index in range(1500)]
    population = population_of(language, programs)
    assert_holds(population, programs)


def test_zeros_of_either_sign_are_different_programs():
    population = Population.parse(make_problem("quartic").language, ["0.0", "-0.0", "0"])
    assert population.roots[0] == population.roots[2] != population.roots[1]


def test_a_population_cannot_be_written_into(sample):
    tree = sample[2][0]
    for values in (tree.codes, tree.sizes, tree.constants, tree.arities):
        with pytest.raises(ValueError, match="read-only"):
            values[:] = 0


def test_trees_of_another_problem_are_refused():
    tree = parse_program(make_problem("quartic").language, "(+ X 1.5)")
    with pytest.raises(InputError, match="another problem"):
        Population.from_trees(make_problem("parity-3").language, [tree])
