"""A mix may name operators of every kind."""

from collections import Counter

import pytest

from gpcore.errors import InputError
from gpcore.mix import make_mix
from gpcore.settings import Evolution
from problems.catalogue import make_problem
from tests.making import breed_from, make_run, texts
from tests.naive import trees
from tests.naive.chance import assert_drawn_by

PROBLEM = make_problem("multiplexer-3")


def test_each_kind_splits_its_own_share():
    weights = {"point": 1, "hoist": 3, "one-point": 5}
    run, children = breed_from(
        PROBLEM, [("NOT", ("NOT", "D0"))], 4000, weights, crossover=0.5, mutation=0.5
    )
    names = [run.operator_names[index] for index in children.lineage.operator]
    assert Counter(names)["one-point"] == 2000
    assert_drawn_by((name for name in names if name != "one-point"), {"point": 0.25, "hoist": 0.75})
    # Each child holds the graft of its own mutation.
    for name, size in zip(names, children.population.sizes):
        assert (size < 3) == (name == "hoist")


def test_selections_mix_too():
    settings = Evolution(population=4000, crossover=0)
    tables = {
        "blind": {"kind": "tournament", "tournament_size": 1},
        "greedy": {"kind": "tournament", "tournament_size": 100},
    }
    run, _ = breed_from(PROBLEM, ["A0"], 4000, crossover=0)
    run.mix = make_mix({"blind": 3, "greedy": 1}, settings, tables)
    _, parents = breed_from(PROBLEM, ["A0", trees.parse("(IF A0 D1 D0)")], 4000, crossover=0)
    solving = parents.solved.mean()
    share = 0.75 * solving + 0.25
    assert_drawn_by(run.breed(parents).solved.tolist(), {True: share, False: 1 - share})


def test_neither_the_order_nor_the_scale_of_the_weights_matters():
    def last(weights):
        *_, generation = make_run(PROBLEM, weights, population=50, generations=4)
        return texts(generation.population)

    assert last({"scpc": 1, "uniform": 3}) == last({"uniform": 0.75, "wcpc": 0, "scpc": 0.25})


def test_an_option_comes_from_its_table_then_the_settings_then_its_default():
    def entrants(tables, **settings):
        mix = make_mix({"tournament": 1}, Evolution(**settings), tables)
        return next(iter(mix.kinds["selection"])).options["tournament_size"]

    assert entrants({"tournament": {"tournament_size": 2}}, tournament_size=3) == 2
    assert entrants({}, tournament_size=3) == 3
    assert entrants({}) == 7


@pytest.mark.parametrize(
    ("weights", "tables", "settings", "message"),
    [
        ({"sizefair": 1}, {}, {}, "did you mean 'size-fair'"),
        ({"scpc": -1}, {}, {}, "from 0 up"),
        ({"scpc": "1"}, {}, {}, "from 0 up"),
        ({"scpc": float("nan")}, {}, {}, "from 0 up"),
        ({"scpc": 0}, {}, {}, "above 0"),
        ({"point": 1}, {}, {}, "evolution.mutation is 0"),
        ({"scpc": 1}, {}, {"selection": "uniform"}, "is a crossover, not a selection"),
        ({"partial": 1}, {"partial": {"k": -1}}, {}, "operator.partial.k"),
        ({"partial": 1}, {"partial": {"k": 1.5}}, {}, "operator.partial.k"),
        ({"partial": 1}, {"partial": {"K": 1}}, {}, "did you mean 'k'"),
        ({"uniform": 1}, {"uniform": {"chance": 50}}, {}, "operator.uniform.chance"),
        ({"scpc": 1}, {"mutation": {"depth": 100}}, {}, "operator.mutation.depth"),
        ({"mine": 1}, {"mine": {"kind": 3}}, {}, "operator.mine.kind"),
    ],
)
def test_a_bad_mix_is_refused(weights, tables, settings, message):
    with pytest.raises(InputError, match=message):
        make_mix(weights, Evolution(**settings), tables)
