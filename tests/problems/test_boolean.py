import functools

import numpy as np
import pytest

from gpcore.errors import InputError
from gpcore.population import Population
from gpcore.vector import problem as vector
from gpcore.vector.routines import primitive
from problems.boolean import TruthTable
from problems.catalogue import make_problem
from tests.making import ALL_CROSSOVERS, make_run, population_of, random_programs, replace_each
from tests.naive import boolean, trees


@functools.cache
def cases_of(name):
    family, inputs = name.split("-")
    return getattr(boolean, family)(int(inputs))


def odd_table(rows):
    """A table that does not fill its last word, as a problem and as plain cases."""
    bits = np.random.default_rng(rows).random((4, rows)) < 0.5
    problem = TruthTable(dict(zip("ABC", bits)), bits[3], list(boolean.FUNCTIONS))
    return problem, [(dict(zip("ABC", row)), row[3]) for row in bits.T.tolist()]


def assert_agrees(problem, cases, programs):
    population = population_of(problem.language, programs)
    due = [boolean.case_errors(program, cases) for program in programs]
    scores = problem.evaluate(population)
    assert problem.case_errors(population).tolist() == due
    assert scores.errors.tolist() == [sum(row) for row in due]
    assert scores.hits.tolist() == [row.count(0) for row in due]
    assert problem.solved(scores).tolist() == [not any(row) for row in due]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("multiplexer-3", 100),
        ("multiplexer-6", 100),
        ("multiplexer-11", 10),
        ("parity-2", 100),
        ("parity-5", 100),
        ("parity-7", 40),
    ],
)
def test_random_programs(name, count):
    problem = make_problem(name)
    assert_agrees(problem, cases_of(name), random_programs(problem.language, count))


@pytest.mark.parametrize("rows", [1, 63, 65, 130])
def test_the_spare_bits_of_the_last_word_are_no_cases(rows):
    problem, cases = odd_table(rows)
    assert_agrees(problem, cases, random_programs(problem.language, 40, 4))


@pytest.mark.parametrize("name", ["multiplexer-6", "parity-4"])
def test_every_error_of_a_run(name):
    settings = {"population": 40, "generations": 12, "mutation": 0.1, "max_size": 50}
    error = functools.cache(lambda program: boolean.error(program, cases_of(name)))
    for generation in make_run(make_problem(name), ALL_CROSSOVERS, **settings):
        due = [error(program) for program in trees.programs(generation.population)]
        assert generation.scores.errors.tolist() == due


def test_errors_stay_true_through_a_long_run():
    """By its end the table of subtrees has been compacted many times."""
    problem, other = make_problem("multiplexer-11"), make_problem("multiplexer-11")
    for generation in make_run(problem, ALL_CROSSOVERS, population=100, mutation=0.1):
        afresh = Population.from_forest(problem.language, generation.population.forest)
        due = other.evaluate(afresh)
        assert np.array_equal(generation.scores.errors, due.errors)
    programs = trees.programs(generation.population.take(np.arange(2)))
    due = [boolean.error(program, cases_of("multiplexer-11")) for program in programs]
    assert generation.scores.errors[:2].tolist() == due


def test_the_20_multiplexer_spans_many_blocks():
    def selector(bit, address):
        if bit < 0:
            return f"D{address}"
        return ("IF", f"A{bit}", selector(bit - 1, address + 2**bit), selector(bit - 1, address))

    problem, perfect = make_problem("multiplexer-20"), selector(3, 0)
    programs = [perfect, ("NOT", perfect), "D15", selector(2, 0), "TRUE"]
    errors = problem.evaluate(population_of(problem.language, programs)).errors
    # A data bit that the address does not select is right half the time.
    assert (errors / 2**20).tolist() == [0, 1, 15 / 32, 1 / 4, 1 / 2]


@pytest.mark.parametrize("scratch_bytes", [vector.MAX_VALUE_BYTES, 400])
@pytest.mark.parametrize("rows", [5, 70])
def test_a_replaced_node_has_the_effect_that_a_rebuilt_program_has(
    rows, scratch_bytes, monkeypatch
):
    monkeypatch.setattr(vector, "MAX_VALUE_BYTES", scratch_bytes)
    problem, cases = odd_table(rows)
    programs = random_programs(problem.language, 25, 4)
    effects, pairs = replace_each(problem, programs, ["TRUE", "FALSE", ("OR", "A", "C")])
    assert effects.errors.tolist() == [boolean.error(after, cases) for _, after in pairs]
    assert effects.changed.tolist() == [
        boolean.outputs(before, cases) != boolean.outputs(after, cases) for before, after in pairs
    ]
    assert 0 < effects.changed.sum() < len(pairs)


@pytest.mark.parametrize(
    ("name", "functions"),
    [("multiplexer-6", {"AND", "OR", "NOT", "IF"}), ("parity-4", {"AND", "OR", "NAND", "NOR"})],
)
def test_the_primitives(name, functions):
    drawn_functions, drawn_terminals = trees.vocabulary(make_problem(name).language)
    assert set(drawn_functions) == functions
    assert drawn_terminals == list(cases_of(name)[0][0])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("multiplexer-7", "3, 6, 11 or 20 inputs"),
        ("parity-1", "greater than or equal to 2"),
        ("parity-25", "less than or equal to 24"),
        ("multiplxer-11", "did you mean 'multiplexer-11'"),
    ],
)
def test_a_size_that_does_not_exist_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        make_problem(name)


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(InputError, match="one value for each"):
        TruthTable({"A": [0, 1, 1]}, [0, 1])


@pytest.mark.usefixtures("own_definitions")
@pytest.mark.parametrize(
    "compute",
    [lambda c, a, b: a if c else b, lambda a: not a, lambda a, b: a and b, lambda a, b: a != b],
)
def test_a_primitive_written_for_one_case_is_refused(compute):
    primitive("MINE")(compute)
    with pytest.raises(InputError, match="gets 64 cases at once"):
        TruthTable({"a": [0, 1]}, [1, 0], ["MINE"])
