import numpy as np
import pytest

from gpcore import scouting
from gpcore.mix import make_mix
from gpcore.population import Population
from gpcore.recipes import single_cuts
from gpcore.run import Run
from gpcore.settings import Evolution
from gpcore.subtrees import compacted
from problems.catalogue import make_problem
from tests.making import population_of, random_programs, texts
from tests.naive import trees


@pytest.fixture
def always_scouting(monkeypatch):
    return lambda: monkeypatch.setattr(scouting, "CACHED_ROWS", 0)


@pytest.mark.parametrize("name", ["multiplexer-6", "quartic"])
def test_each_walk_ends_at_its_cut_and_the_table_is_untouched(name, always_scouting):
    language, rng = make_problem(name).language, np.random.default_rng(0)
    programs = random_programs(language, 50)
    made = population_of(language, programs)
    table, new_ids = compacted(made.subtrees, made.roots, 2)
    population = Population(language, made.forest, table, new_ids[made.roots])
    parents = rng.integers(len(programs), size=75)
    positions = rng.integers([trees.size(programs[parent]) for parent in parents])
    recipes = single_cuts(parents, positions, parents, 0)
    due = population.node_ids[population.forest.offsets[parents] + positions]
    assert not len(scouting.room_for_walks(table))
    always_scouting()
    walks, before, reached = scouting.room_for_walks(table), table.rows[: table.used[0]].copy(), []
    for first in range(0, len(parents), len(walks)):
        scouting.scout(table, population.forest, population.roots, recipes, first, walks)
        reached += walks[: len(parents) - first, scouting._ID].tolist()
    assert reached == due.tolist()
    assert np.array_equal(table.rows[: table.used[0]], before)


@pytest.mark.parametrize("name", ["multiplexer-6", "quartic"])
def test_a_run_is_the_same_with_scouting(name, always_scouting):
    def evolved():
        settings = Evolution(
            population=101, generations=12, crossover=0.7, mutation=0.2, stop_when_solved=False
        )
        mix = make_mix({"standard": 0.5, "uniform": 0.5}, settings)
        run = Run(make_problem(name), settings, mix, 0)
        return [(texts(each.population), each.scores.errors.tolist()) for each in run]

    plain = evolved()
    always_scouting()
    assert evolved() == plain
