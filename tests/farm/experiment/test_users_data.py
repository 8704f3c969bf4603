"""A user's problem gives every worker, mix and later command the same cases, or is refused."""

import math
import random
import re
import types
import weakref
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import gpfarm
from farm.experiment import plugins
from farm.experiment.variables import spelled
from gpcore import registry
from gpcore.problem import _comparable
from tests.farm.helpers import snapshot
from tests.in_process import gpfarm_command

pytestmark = pytest.mark.usefixtures("own_definitions", "no_ray")

X = np.linspace(1, 2, 9)
MIXES = {"standard": {"standard": 1}, "scpc": {"scpc": 1}}
GOALS, CALLS = [9], []
SETTINGS = types.ModuleType("settings")
LINE = """\
import numpy as np
from gpfarm import Regression, problem

{top}

@problem
def mine(seed):
    x = {x}
    return Regression({{"x": x}}, x * x + 7, ["+", "*"])
"""


def run(tmp_path, **keys):
    described = {"problems": ["mine"], "seeds": 1, "evolution": {"population": 9, "generations": 2}}
    return gpfarm.run(described | keys, tmp_path / "out", quiet=True)


def plug_in(path, source):
    path.parent.mkdir(exist_ok=True)
    path.write_text(source)
    return path


def line(x):
    return gpfarm.Regression({"x": x}, x * x + 7, ["+", "*"])


class Counting(gpfarm.Problem):
    language = gpfarm.Language(
        [gpfarm.Primitive("ADD", 2, lambda a, b: a + b), gpfarm.Primitive("ONE", 0, lambda: 1)]
    )

    def score(self, tree):
        CALLS.append(1)
        return min(abs(gpfarm.size(tree) - np.max(GOALS[place])) for place in [0]) + 0.5, 0


@pytest.mark.parametrize("holding", [list, np.array, pd.Series])
def test_changed_data_in_a_notebook_is_refused_and_a_log_is_not(tmp_path, monkeypatch, holding):
    gpfarm.problem("mine")(lambda seed: Counting())
    monkeypatch.setitem(globals(), "GOALS", holding([9]))
    store = run(tmp_path, schemata={}).store
    assert CALLS and run(tmp_path, seeds=2).made == 1
    monkeypatch.setitem(globals(), "GOALS", holding([1000]))
    before = snapshot(tmp_path / "out")
    with pytest.raises(gpfarm.InputError, match="programs of seed 0 other errors"):
        run(tmp_path, seeds=3)
    with pytest.raises(gpfarm.InputError, match="programs of seed 1 other errors"):
        store.problem(gpfarm.Store(tmp_path / "out").run(seed=1))
    assert snapshot(tmp_path / "out") == before
    next((tmp_path / "out").glob("populations/*/1/*.parquet")).unlink()
    with pytest.raises(gpfarm.InputError, match="other errors"):
        gpfarm.repair(tmp_path / "out", quiet=True)


def test_a_changed_array_that_an_operator_reads_is_refused(tmp_path):
    places = np.zeros(1, np.int64)
    gpfarm.crossover("fixed", compiled=False)(lambda first, second, rng: (places[0], 0))
    keys = {"problems": ["parity-3"], "mixes": {"fixed": {"fixed": 1}}}
    assert (run(tmp_path, **keys).made, run(tmp_path, **keys).kept) == (1, 1)
    places[0] = 1
    with pytest.raises(gpfarm.InputError, match="fixed: places has changed"):
        run(tmp_path, **keys)


@dataclass
class Config:
    place: int = 0
    seeds: int = 1


def test_the_settings_that_an_operator_reads_are_watched_and_its_logs_are_not(tmp_path):
    config, named, listed, log, cache = Config(), {"place": 0, "seeds": 1}, [0, 0], [], {}

    @gpfarm.crossover(compiled=False)
    def fixed(first, second, rng):
        log.append(len(log))
        cache[len(log)] = len(cache)
        return config.place + named["place"] + max(listed), 0

    def made():
        keys = {"problems": ["parity-3"], "mixes": {"fixed": {"fixed": 1}}}
        return run(tmp_path, seeds=config.seeds, **keys).made

    assert made() == 1 and log
    config.seeds = named["seeds"] = 2
    assert made() == 1
    watched = [(vars(config), "place", "config.place"), (named, "place", "named['place']")]
    for holder, key, expression in [*watched, (listed, 1, "listed")]:
        holder[key] = 1
        with pytest.raises(gpfarm.InputError, match=re.escape(f"fixed: {expression} has changed")):
            made()
        holder[key] = 0
    assert made() == 0


def test_data_is_spelled_by_its_contents():
    def values(number):
        ring = [number]
        ring.append(ring)
        holders = [{"a": [number]}, {number, "b"}, Config(number), types.SimpleNamespace(a=number)]
        return [*holders, ring, pd.Series([number, "c"]), pd.DataFrame({"a": [number]})]

    for value, same, other in zip(values(1), values(1), values(2)):
        assert spelled(value) == spelled(same) != spelled(other)


def test_a_compiled_primitive_follows_a_variable_that_has_changed():
    gpfarm.primitive("scaled")(lambda a: factor * a)
    for factor in (2.0, 3.0):
        problem = gpfarm.Regression({"x": X}, factor * X, ["scaled"])
        assert gpfarm.evaluate(problem, "(scaled x)").error == 0


def test_a_problem_that_is_used_again_follows_its_primitives_data(monkeypatch):
    large = np.ones(200_000)
    gpfarm.primitive("scaled")(lambda a: SETTINGS.factor * large[7] * a)
    problem = gpfarm.Regression({"x": X}, 6 * X, ["scaled"])
    for factor, weight, error in [(6.0, 1.0, 0), (3.0, 1.0, 3 * X.sum()), (3.0, 2.0, 0)]:
        monkeypatch.setattr(SETTINGS, "factor", factor, raising=False)
        large[7] = weight
        assert gpfarm.evaluate(problem, "(scaled x)").error == error


def test_a_primitive_follows_a_modules_array_that_it_reads_in_a_comprehension(monkeypatch):
    gpfarm.primitive("scaled")(lambda a: np.array([SETTINGS.table[7] * a for _ in range(1)])[0])
    problem, tables = gpfarm.Regression({"x": X}, 2 * X, ["scaled"]), []
    for weight, error in [(2.0, 0), (3.0, X.sum())]:
        monkeypatch.setitem(vars(SETTINGS), "table", np.full(200_000, weight))
        tables.append(weakref.ref(SETTINGS.table))
        assert gpfarm.evaluate(problem, "(scaled x)").error == error
    monkeypatch.undo()
    assert all(table() is not None for table in tables)


def test_a_changed_file_that_a_plug_in_reads_is_refused(tmp_path):
    data = tmp_path / "x.txt"
    files = [plug_in(tmp_path / "mine.py", LINE.format(top="", x=f"np.loadtxt({str(data)!r})"))]
    np.savetxt(data, X)
    run(tmp_path, plugins=files)
    np.savetxt(data, np.nextafter(X, 3))
    assert run(tmp_path, plugins=files, mixes=MIXES).made == 1
    np.savetxt(data, X + 0.001)
    before = snapshot(tmp_path / "out")
    with pytest.raises(gpfarm.InputError, match="other cases for seed 0"):
        run(tmp_path, plugins=files, seeds=2)
    assert snapshot(tmp_path / "out") == before


def test_the_global_generators_follow_the_seed():
    gpfarm.problem("mine")(lambda seed: line(np.random.rand(9) + random.random()))
    first, again, other = (gpfarm.load_problem("mine", seed).inputs.tolist() for seed in (0, 0, 1))
    assert first == again != other


def test_a_plug_in_draws_the_same_data_in_every_process(tmp_path):
    file, drawn = plug_in(tmp_path / "mine.py", LINE.format(top="X = np.random.rand(9)", x="X")), []
    for _ in range(2):
        plugins._loaded.clear()
        drawn.append(gpfarm.load_problem("mine", plugins=[file]).inputs.tolist())
    assert drawn[0] == drawn[1]


def test_cases_that_the_seed_does_not_control_stop_the_grid_after_one_run(tmp_path):
    gpfarm.problem("mine")(lambda seed: line(np.random.default_rng().random(9)))
    with pytest.raises(gpfarm.PluginError, match="other cases for seed 0"):
        run(tmp_path, seeds=5)
    assert len(gpfarm.Store(tmp_path / "out").runs()) == 1


def test_a_default_that_the_problem_alters_is_fresh_each_time():
    @gpfarm.problem
    def mine(seed, settings={"factor": 5.0}):  # noqa: B006
        return line(X * settings.pop("factor"))

    assert [gpfarm.load_problem("mine").inputs[0, 0] for _ in range(2)] == [5, 5]


def test_primitives_that_depend_on_the_seed_fail_their_run(tmp_path):
    gpfarm.problem("mine")(lambda seed: gpfarm.Regression({"ab"[seed]: X}, X * X, ["+"]))
    assert "other primitives for seed 1" in run(tmp_path, seeds=2).store.status[0].failures[1]


def test_a_noisy_score_is_refused():
    class Noisy(Counting):
        def score(self, tree):
            return random.random(), 0

    class Rounded(Counting):
        def score(self, tree):
            return 1 + 1e-14 * random.random(), 0

    assert len(list(gpfarm.evolve(Rounded(), population=9, generations=2))) == 2
    with pytest.raises(gpfarm.PluginError, match="two different scores"):
        list(gpfarm.evolve(Noisy(), population=9))


def test_a_problem_without_score_is_told_to_define_it():
    class Misnamed(gpfarm.Problem):
        language = Counting.language

        def evaluate(self, tree):
            return gpfarm.size(tree)

    gpfarm.problem("mine")(lambda seed: Misnamed())
    with pytest.raises(gpfarm.PluginError, match=r"Misnamed must define score\(tree\)"):
        gpfarm.load_problem("mine")


def test_results_are_compared_whole():
    zeros, other = np.zeros((2, 2000))
    other[900] = 1
    assert _comparable((zeros, 1)) != _comparable((other, 1))
    assert _comparable([X + 1e-13]) != _comparable([X])


def test_plug_ins_of_one_name_are_both_watched(tmp_path):
    crossing = "import gpfarm\n@gpfarm.crossover(compiled=False)\ndef {}(a, b, rng): return 0, 0\n"
    sources = [
        LINE.format(top="", x="np.arange(5.0)"),
        crossing.format("one"),
        crossing.format("two"),
    ]
    files = [plug_in(tmp_path / str(n) / "mine.py", source) for n, source in enumerate(sources)]
    keys = {"plugins": files, "mixes": {"both": {"one": 1, "two": 1}}}
    assert run(tmp_path, **keys).made == 1
    for file, source in zip(files, sources):
        file.write_text(source + "# edited\n")
        with pytest.raises(gpfarm.InputError, match=r"mine\.py.* has changed"):
            run(tmp_path, **keys)
        file.write_text(source)


def test_a_script_that_made_runs_can_be_named_as_their_plug_in(tmp_path):
    source = LINE.format(top="X = np.arange(5.0)", x="X")
    script = plug_in(tmp_path / "script.py", source)
    exec(compile(source, script, "exec"), {"__name__": "script"})
    run(tmp_path)
    del registry._definitions["problem", "mine"]
    assert "is not loaded" in gpfarm_command("explain", tmp_path / "out").errors
    assert gpfarm_command("explain", tmp_path / "out", "--plugin", script).status == 0


def test_defaults_that_json_would_alter_reach_the_run_as_they_are(tmp_path):
    @gpfarm.problem
    def mine(seed, shape=np.sin, scales={1: 2.0}, span=(1, 2), gap=math.nan):  # noqa: B006
        assert isinstance(span, tuple)
        return line(shape(X) * scales[1])

    @gpfarm.crossover(compiled=False)
    def limited(first, second, rng, limit=math.inf):
        return int(limit < 0), 0

    keys = {"mixes": {"limited": {"limited": 1}}}
    assert (run(tmp_path, **keys).made, run(tmp_path, **keys).kept) == (1, 1)
    store = gpfarm.Store(tmp_path / "out")
    assert store.problem(store.run()).inputs[0].tolist() == (2 * np.sin(X)).tolist()
    with pytest.raises(
        gpfarm.InputError, match=r"problem\.mine\.shape: an option is made of numbers"
    ):
        run(tmp_path, problem={"mine": {"shape": np.cos}})


def test_only_the_annotations_of_options_must_exist(tmp_path):
    @gpfarm.crossover(compiled=False)
    def typed(first: "Absent", second, rng, level: "int" = 0):  # noqa: F821
        return 0, 0

    @gpfarm.problem
    def mine(seed, rows: "Absent" = 3):  # noqa: F821
        return line(X)

    assert run(tmp_path, problems=["parity-3"], mixes={"typed": {"typed": 1}}).made == 1
    with pytest.raises(gpfarm.PluginError, match="'Absent' is not defined"):
        gpfarm.load_problem("mine")


def test_numpys_numbers_serve_as_settings(tmp_path):
    given = {
        "problems": ["friedman-1"],
        "problem": {"friedman-1": {"rows": np.int64(9), "evolution": {"elitism": np.int8(1)}}},
        "seeds": np.arange(2),
        "sweep": {"max_depth": np.arange(5, 7)},
        "mixes": {"standard": {"standard": np.int64(1)}},
    }
    variants = run(tmp_path, **given).store.table("runs")["variant"].to_pylist()
    assert variants == ["max_depth=5"] * 2 + ["max_depth=6"] * 2
