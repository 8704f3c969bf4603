"""Every figure of a pass equals that of the naive one, on small stored runs of each family."""

import functools
import math
from collections import Counter, defaultdict
from itertools import accumulate
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import gpfarm
from farm.schemata import tasks
from gpcore import registry
from gpcore.randomness import shuffle, stream
from tests.naive import arithmetic, boolean, foraging, robot, santa_fe, trees
from tests.naive import schemata as naive

PLUGIN = Path(__file__).with_name("own_problems.py")
SMALL = {"population": 20, "generations": 4, "max_depth": 6, "tournament_size": 3}
PROBLEMS = {
    "constants": {"kind": "quartic", "constants": True},
    # Without functions that can make an output constant but for its rounding, on which a fitted
    # line would turn.
    "scaled": {"kind": "quartic", "scaling": True, "functions": ["*", "sin", "cos"]},
    "multiplexer-6": {},
    "parity-3": {},
    "robot": {},
    "robot-iterated": {"evolution": {"population": 10, "generations": 3}},
    "santa-fe": {"evolution": {"population": 10, "generations": 3, "max_depth": 6}},
    "foraging": {"evolution": {"population": 4, "generations": 2}},
    "ridge": {},
    "spelling": {},
}
COSTLY = ("foraging", "santa-fe", "robot-iterated")


def spelt(tree):
    parts = [spelt(argument) for argument in trees.arguments(tree)]
    if trees.label(tree) == "FIRST":
        return parts[0][:1]
    return "".join(parts) if parts or tree == "NOTHING" else tree


def spell(tree):
    word = spelt(tree)
    return max(len(word), 8) - sum(a == b for a, b in zip(word, "ABBABAAB")), word, None


class RidgeWorld(naive.World):
    def stand_in(self, tree, where, neutraliser):
        parent = trees.subtree_at(tree, where[:-1])
        if neutraliser == "identity" and where and parent[0] == "gap":
            return parent[2] if where[-1] == 1 else 0.0
        return super().stand_in(tree, where, neutraliser)


def world_of(name, problem):
    cases = problem.cases()
    if name in ("constants", "scaled", "ridge"):
        functions = arithmetic.FUNCTIONS | {"gap": lambda a, b: np.abs(a - b)}
        inputs = {"X": cases["input_0"]}
        world = naive.arithmetic_world(inputs, cases["target"], name == "scaled", functions)
        return RidgeWorld(**vars(world)) if name == "ridge" else world
    if name in ("multiplexer-6", "parity-3"):
        return naive.boolean_world(
            boolean.parity(3) if "parity" in name else boolean.multiplexer(6)
        )
    if name == "spelling":
        return naive.World(spell, lambda subtree: None, {"JOIN": "NOTHING"})
    simulate = {
        "robot": robot.run,
        "robot-iterated": functools.partial(robot.run, iterated=True),
        "santa-fe": santa_fe.run,
        "foraging": lambda tree: foraging.run(tree, cases["random_heading"]),
    }
    return naive.agent_world(simulate[name], problem.language.functions)


class NaiveRun:
    def __init__(self, store, run):
        self.seed, self.world = run.seed, world_of(run.cell.problem, store.problem(run))
        self.generations = [
            trees.programs(store.generation(run, number).population)
            for number in range(run.record.last_generation + 1)
        ]

    def instances(self, pattern, neutraliser, sample):
        """A list for each generation."""
        for number, programs in enumerate(self.generations):
            starts = [0, *accumulate(map(trees.size, programs))]
            lots = stream(0, self.seed, number, "instances").randoms(starts[-1])
            by_program = np.split(lots, starts[1:-1])
            found = naive.instances(self.world, trees.parse(pattern), programs, neutraliser)
            yield naive.sampled(found, sample, by_program) if sample else found

    def dead_code(self, count):
        for number, programs in enumerate(self.generations):
            order = np.arange(len(programs))
            shuffle(stream(0, self.seed, number, "dead code"), order)
            yield naive.dead_code(self.world, [programs[index] for index in order[:count]])


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The store of a problem, with its naive runs."""

    @functools.cache
    def make(name):
        experiment = {
            "plugins": [PLUGIN],
            "problems": [name],
            "seeds": 1 if name in COSTLY else 2,
            "evolution": {**SMALL, "stop_when_solved": False},
            "problem": {name: PROBLEMS[name]},
        }
        store = gpfarm.run(experiment, tmp_path_factory.mktemp(name), workers=0, quiet=True).store
        return store, [NaiveRun(store, run) for run in store.runs()]

    with mock.patch.object(registry, "_definitions", dict(registry._definitions)):
        yield make


def assert_rows(table, expected):
    rows = table.to_pylist()
    assert len(rows) == len(expected)
    for row, wanted in zip(rows, expected):
        for key, value in wanted.items():
            if row[key] != value:
                assert isinstance(value, float) and row[key] is not None, (key, row, wanted)
                assert math.isclose(row[key], value, rel_tol=1e-6, abs_tol=1e-6), (key, row, wanted)


def check_pass(store, runs, **settings):
    """Compare every table, and return the naive instances' statuses."""
    settings = {"min_support": 0.3, "dead_code_sample": 3, "sample": "all", **settings}
    done = gpfarm.schemata(store.files.location, workers=0, quiet=True, **settings)
    table = functools.partial(store.table, schema_pass=done.id)
    own = {run: table("schemata", seed=run.seed)["pattern"].to_pylist() for run in runs}
    candidates, statuses = sorted(set().union(*own.values())), Counter()
    how = done.settings["neutraliser"], None if settings["sample"] == "all" else settings["sample"]
    modules = {pattern: Counter() for pattern in candidates}
    for run in runs:
        check_schemata(table("schemata", seed=run.seed), run.generations[-1], done.settings)
        found = {pattern: list(run.instances(pattern, *how)) for pattern in candidates}
        rows = defaultdict(list)
        for number, dead_code in enumerate(run.dead_code(settings["dead_code_sample"])):
            rows["dead_code"].append({"generation": number, **dead_code})
            for pattern in own[run]:
                keys, these = {"generation": number, "pattern": pattern}, found[pattern][number]
                rows["contributions"].append(keys | naive.contributions(these))
                rows["propagation"] += [keys | naive.propagation(these)] if these else []
                statuses.update(one.unmeasured for one in these)
                if settings.get("instances"):
                    rows["instances"] += [keys | one.row() for one in these]
        for name, expected in rows.items():
            assert_rows(table(name, seed=run.seed), expected)
        for pattern, tally in modules.items():
            count, selected = sum(map(len, found[pattern])), pattern in own[run]
            share = naive.support(trees.parse(pattern), run.generations[-1])
            common = share >= settings["min_support"]
            tally.update(
                instances=count,
                selected=selected,
                if_selected=count * selected,
                common=common,
                module=common and naive.is_useful(found[pattern]),
            )
    check_modules(table("modules"), modules, len(runs))
    assert statuses.total()
    return statuses


def check_schemata(table, programs, settings):
    rows = table.to_pylist()
    selected = {row["pattern"] for row in rows if row["origin"] == "selected"}
    assert len({row["pattern"] for row in rows}) == len(rows)
    if settings["patterns"]:
        assert [(r["pattern"], r["origin"]) for r in rows] == [
            (pattern, "user") for pattern in settings["patterns"]
        ]
    else:
        assert selected == naive.select(programs, settings["min_support"], settings["min_depth"])
    for row in rows:
        pattern = trees.parse(row["pattern"])
        assert row["support"] == naive.support(pattern, programs)
        assert (row["size"], row["depth"]) == (trees.size(pattern), trees.depth(pattern))
        if row["origin"] == "generalised":
            assert row["source"] in selected
            assert naive.matches(pattern, trees.parse(row["source"]))


def check_modules(table, tallies, runs):
    def merit(pattern):
        return [-tallies[pattern][key] for key in ("module", "common", "instances")], pattern

    expected = [
        {
            "rank": rank,
            "pattern": pattern,
            "runs": runs,
            "selected_runs": tally["selected"],
            "common_runs": tally["common"],
            "module_runs": tally["module"],
            "instances_per_run": tally["instances"] / runs,
            "instances_per_selecting_run": tally["if_selected"] / tally["selected"],
        }
        for rank, pattern in enumerate(sorted(tallies, key=merit), 1)
        for tally in [tallies[pattern]]
    ]
    assert_rows(table, expected)


@pytest.mark.parametrize("name", PROBLEMS)
def test_every_instance_under_the_identity(stored, name):
    few = {"dead_code_sample": 1, "min_support": 0.7} if name in COSTLY else {}
    if name == "foraging":
        few["patterns"] = ["(IF-CARRYING-FOOD # #)", "PICK-UP"]
    assert check_pass(*stored(name), instances=True, **few)[None]


@pytest.mark.parametrize("name", ["constants", "scaled", "multiplexer-6", "robot", "ridge"])
def test_every_instance_under_the_mean(stored, name):
    statuses = check_pass(*stored(name), instances=True, neutraliser="mean", min_support=0.5)
    assert statuses[None] and not statuses["no_neutraliser"]


@pytest.mark.parametrize("neutraliser", ["identity", "mean"])
def test_trials_as_whole_programs_as_on_a_large_table(stored, neutraliser, monkeypatch):
    monkeypatch.setattr("gpcore.schemata.contribution._REBUILDING_SECONDS", 0)
    monkeypatch.setattr("gpcore.schemata.rebuilding._NODES_PER_BATCH", 200)
    assert check_pass(*stored("scaled"), instances=True, neutraliser=neutraliser, min_support=0.6)[
        None
    ]


def test_a_problem_without_means_has_its_instances_counted_but_not_measured(stored):
    assert set(check_pass(*stored("spelling"), neutraliser="mean")) == {"no_neutraliser"}


@pytest.mark.parametrize("instances", [False, True])
@pytest.mark.parametrize("name", ["multiplexer-6", "robot"])
def test_a_sample(stored, name, instances, monkeypatch):
    # With no margin, the search for the sample often has to look again.
    monkeypatch.setattr("gpcore.schemata.sampling._MARGIN", 0)
    statuses = check_pass(*stored(name), sample=3, instances=instances, min_support=0.5)
    assert statuses[None] and statuses["not_sampled"]


def test_the_users_patterns_a_generation_at_a_time(stored, monkeypatch):
    monkeypatch.setattr(tasks, "BATCH_BYTES", 1)
    monkeypatch.setattr(tasks, "_TASK_SECONDS", 0)
    patterns = ["(exp #)", "X", "(* X #)", "(+ 0.123 #)", "(- # (sin #))"]
    check_pass(*stored("constants"), patterns=patterns, dead_code_sample=1000)


def test_single_terminals_can_be_selected(stored):
    store, runs = stored("constants")
    check_pass(store, runs, min_depth=1, min_support=0.6)
    assert "X" in store.table("schemata")["pattern"].to_pylist()
