"""Dead code, pruning, and the memory of what programs did."""

import numpy as np
import pytest

import gpfarm
from gpcore.anatomy import Anatomy
from gpcore.population import Population
from gpcore.schemata import recall
from gpcore.schemata.dead_code import dead_nodes
from gpcore.schemata.pruning import prune
from gpcore.text import format_program, parse_program
from tests.making import population_of, random_programs
from tests.naive import boolean, robot, trees
from tests.naive import schemata as naive

FAMILIES = ["quartic", "multiplexer-6", "robot"]


def problem_and_world(name):
    problem = gpfarm.load_problem(name)
    if name == "quartic":
        cases = problem.cases()
        return problem, naive.arithmetic_world({"X": cases["input_0"]}, cases["target"])
    if name == "robot":
        return problem, naive.agent_world(robot.run, problem.language.functions)
    return problem, naive.boolean_world(boolean.multiplexer(6))


def pruned(problem, text):
    return format_program(problem.language, prune(problem, parse_program(problem.language, text)))


@pytest.mark.parametrize("name", FAMILIES)
def test_the_dead_nodes_of_random_programs(name):
    problem, world = problem_and_world(name)
    programs = random_programs(problem.language, 20)
    if name == "quartic":
        programs += [("+", tree, ("*", ("-", "X", "X"), tree)) for tree in programs[:5]]
    dead, trials = dead_nodes(problem, Anatomy(population_of(problem.language, programs)))
    expected, tried = [], 0
    for tree in programs:
        positions, places = naive.dead_positions(world, tree), trees.coordinates(tree)
        expected += [position in positions for position in range(len(places))]
        tried += sum(
            world.stand_in(tree, where, "identity") is not None
            and places.index(where[:-1]) not in positions
            for where in places
        )
    assert (dead.tolist(), trials) == (expected, tried)
    assert 0 < sum(expected) < len(expected)


@pytest.mark.parametrize(
    ("name", "program", "dead", "left"),
    [
        # Each is dead, but not both at once.
        ("multiplexer-6", "(OR D0 D0)", [1, 2], "D0"),
        ("multiplexer-6", "(NOT (NOT D0))", [], "D0"),
        ("multiplexer-6", "(AND A0 (OR D1 (NOT D1)))", [2, 3, 4, 5], "A0"),
        # The error is 32 either way, but on other cases.
        ("multiplexer-6", "(AND A0 A1)", [], "(AND A0 A1)"),
        ("quartic", "(* X (/ X X))", [2, 3, 4], "X"),
        # NaN equals NaN.
        ("quartic", "(+ X (sin (* 1e300 1e300)))", [1], "(sin (* 1e+300 1e+300))"),
        # The turn mops nothing, but it is part of the final state.
        ("robot", "(PROGN MOP LEFT)", [], "(PROGN MOP LEFT)"),
        ("robot", "(IF-OBSTACLE LEFT MOP)", [1], "MOP"),
    ],
)
def test_known_programs(name, program, dead, left):
    problem = gpfarm.load_problem(name)
    flags, _ = dead_nodes(problem, Anatomy(Population.parse(problem.language, [program])))
    assert np.flatnonzero(flags).tolist() == dead
    assert pruned(problem, program) == left


def test_code_is_alive_even_if_only_the_last_of_many_cases_shows_it():
    last = np.arange(2000) == 1999
    problem = gpfarm.Regression({"x": np.ones(2000), "last": last, "none": 0 * last}, last)
    program = Population.parse(problem.language, ["(+ (+ x last) none)"])
    assert np.flatnonzero(dead_nodes(problem, Anatomy(program))[0]).tolist() == [4]


@pytest.mark.parametrize("name", FAMILIES)
def test_pruning_keeps_every_result_and_leaves_no_subtree_to_spare(name):
    problem, world = problem_and_world(name)
    saved = 0
    for tree in random_programs(problem.language, 20, seed=2):
        left = trees.parse(pruned(problem, trees.show(tree)))
        assert world.result(left) == world.result(tree)
        saved += trees.size(tree) - trees.size(left)
        for where, part in naive.parts(left):
            for new in (world.stand_in(left, where, "identity"), *trees.arguments(part)):
                if new is not None and trees.size(new) < trees.size(part):
                    assert world.result(trees.replace_at(left, where, new)) != world.result(tree)
    assert saved > 0


def counting_surveys(problem):
    counts, survey = [], problem.survey
    problem.survey = lambda population: counts.append(len(population)) or survey(population)
    return counts


@pytest.mark.parametrize("slots", [1 << 16, 1 << 9], ids=["roomy", "often emptied"])
def test_recall_gives_what_a_simulation_would(slots, monkeypatch):
    monkeypatch.setattr(recall, "_SLOTS", slots)
    monkeypatch.setattr(recall, "_PROGRAMS_AT_ONCE", 4)
    problem = gpfarm.load_problem("foraging")
    population = population_of(problem.language, random_programs(problem.language, 500))
    expected, counts = problem.survey(population), counting_surveys(problem)
    recalling = recall.with_recall(problem)
    for _ in range(2):
        for found, wanted in zip(recalling.survey(population), expected):
            assert found.tolist() == wanted.tolist()
    assert max(counts) == 4
    assert (sum(counts) < len(set(population.roots))) == (slots == 1 << 16)


def test_recall_tells_constants_apart():
    class Total(gpfarm.Problem):
        language = gpfarm.load_problem("quartic").language

        def score(self, tree):
            return abs(tree.constants.sum()), 0

    problem = Total()
    counts, recalling = counting_surveys(problem), recall.with_recall(problem)
    for programs, errors in ((["(+ 1 2)"], [3]), (["(+ 1 3)", "(+ 1 2)"], [4, 3])):
        survey = recalling.survey(Population.parse(problem.language, programs))
        assert (survey.errors.tolist(), survey.ran) == (errors, None)
    assert counts == [1, 1]
