"""Plug-in files and users' problems."""

import sys
import types

import numpy as np
import pytest

import gpfarm
from gpcore.compiling.user_code import SlowPluginWarning, warn_of_slowness
from tests.in_process import gpfarm_command

pytestmark = pytest.mark.usefixtures("own_definitions", "no_ray")

COUNTING = """\
from gpfarm import Language, Primitive, Problem, interpret, problem


class Counting(Problem):
    language = Language([Primitive("ADD", 2, lambda a, b: a + b), Primitive("ONE", 0, lambda: 1)])

    def score(self, tree):
        return abs(interpret(self.language, tree) - 9), 0


@problem
def counting(seed):
    return Counting()
"""
ROOTS = """\
from gpfarm import crossover


@crossover(compiled=False)
def roots(first, second, rng):
    return 0, 0
"""


def experiment(tmp_path, mixes=None, **files):
    for name, text in files.items():
        (tmp_path / f"{name}.py").write_text(text)
    return {
        "plugins": [tmp_path / f"{name}.py" for name in files],
        "problems": ["counting"],
        "seeds": 1,
        "evolution": {"population": 10, "generations": 3, "stop_when_solved": False},
        "mixes": mixes or {"standard": {"standard": 1}},
    }


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("class Counting(Problem):", "class Counting(Problem)", 4, "SyntaxError"),
        ("from gpfarm", "from gpfram", 1, "ModuleNotFoundError"),
        ("return Counting()", "return Countin()", 13, "NameError"),
        ("return Counting()", "return Counting", 11, "must return a Problem"),
        ("def counting(seed)", "def counting()", 11, "takes the seed"),
        ("def counting(", "def quartic(", 11, "built-in"),
        ("class Counting", "@problem\nclass Counting", 4, "write one that calls Counting"),
        ("\nclass Counting", "import sys; sys.exit()\nclass Counting", 3, "SystemExit"),
        ("from gpfarm", "from mine", 1, r"cannot import mine\.py"),
        (
            "\nclass Counting",
            "import gpfarm; gpfarm.primitive(abs)\nclass Counting",
            3,
            "calls abs",
        ),
        ("Counting()", "__import__('gpfarm').Regression({'x': [1]}, [1], [abs])", 13, "as text"),
    ],
)
def test_a_mistake_on_loading_points_to_its_line(tmp_path, old, new, line, cause):
    with pytest.raises(gpfarm.PluginError, match=cause) as caught:
        gpfarm.run(experiment(tmp_path, mine=COUNTING.replace(old, new)), tmp_path / "out")
    assert f'mine.py", line {line}' in str(caught.value)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("score", "line", "cause"),
    [
        ("return 1 / 0, 0", 8, "ZeroDivisionError"),
        ("return 1.5", 7, "an error and a number of hits"),
        ("return None, 0", 7, "an error and a number of hits"),
        ("return -1, 0", 7, "from 0 up"),
    ],
)
def test_a_mistake_in_scoring_points_to_its_line(tmp_path, score, line, cause):
    source = COUNTING.replace("return abs(interpret(self.language, tree) - 9), 0", score)
    outcome = gpfarm.run(experiment(tmp_path, mine=source), tmp_path / "out", quiet=True)
    typed = gpfarm_command("eval", "counting", "ONE", "--plugin", tmp_path / "mine.py")
    assert len(outcome.failed) == 1
    assert typed.status == 2
    for message in (outcome.store.status[0].failures[0], typed.errors):
        assert f'mine.py", line {line}' in message
        assert cause in message


def test_status_shows_a_cause_that_runs_share_once(tmp_path):
    described = experiment(tmp_path, mine=COUNTING.replace("- 9", "/ 0"))
    gpfarm.run({**described, "seeds": 3}, tmp_path / "out", quiet=True)
    shown = gpfarm_command("status", tmp_path / "out").output
    assert "seed 0 and 2 more:" in shown
    assert shown.count("score raised ZeroDivisionError") == 1


def test_a_store_explains_a_typed_program_unless_it_has_a_problems_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gpfarm.run(experiment(tmp_path, mine=COUNTING), "out")
    assert gpfarm_command("explain", "out", "ONE").output.startswith("error 8,")
    (tmp_path / "out").rename("parity-3")
    assert gpfarm_command("explain", "parity-3", "TRUE").output.startswith("error 4,")


def test_a_plain_problem_draws_random_constants(tmp_path):
    source = COUNTING.replace("1)])", "1)], constants=(2, 3))")
    (tmp_path / "mine.py").write_text(source)
    gpfarm.load_plugins(tmp_path / "mine.py")
    [first] = gpfarm.evolve("counting", population=10, generations=1)
    drawn = {value for tree in first.population for value in tree.constants[tree.codes == 2]}
    assert len(drawn) > 10
    assert all(2 <= value <= 3 for value in drawn)


def test_a_slow_operator_is_shown_at_the_line_that_numba_objects_to():
    def slow():
        pass

    for objection, line in (('File "../test_plugins.py", line 7:', 7), ("", None)):
        with pytest.warns(SlowPluginWarning) as caught:
            warn_of_slowness(slow, Exception(objection))
        [warned] = caught
        assert (warned.filename, warned.lineno) == (__file__, line or slow.__code__.co_firstlineno)


def test_a_users_file_that_hides_a_package_is_named(tmp_path, monkeypatch):
    hiding = types.ModuleType("problems")
    hiding.__file__ = str(tmp_path / "problems.py")
    monkeypatch.setitem(sys.modules, "problems", hiding)
    monkeypatch.delitem(sys.modules, "problems.catalogue")
    with pytest.raises(ImportError, match=r"problems\.py hides gpfarm's package"):
        gpfarm.__getattr__("run")


def test_a_changed_plug_in_is_refused_and_a_further_one_is_not(tmp_path):
    out = tmp_path / "out"
    gpfarm.run(experiment(tmp_path, mine=COUNTING), out)
    mixes = {"standard": {"standard": 1}, "roots": {"roots": 1}}
    extended = gpfarm.run(experiment(tmp_path, mixes, mine=COUNTING, more=ROOTS), out)
    assert (extended.made, extended.kept) == (1, 1)
    with pytest.raises(gpfarm.InputError, match=r"plug-in mine\.py has changed"):
        gpfarm.run(experiment(tmp_path, mine=COUNTING.replace("9", "8")), out)
    with pytest.raises(gpfarm.InputError, match=r"plug-in more\.py has changed"):
        gpfarm.run(experiment(tmp_path, mixes, mine=COUNTING, more=ROOTS + "# edited\n"), out)


def test_other_line_ends_are_the_same_plug_in(tmp_path):
    described = experiment(tmp_path, mine=COUNTING)
    gpfarm.run(described, tmp_path / "out")
    (tmp_path / "mine.py").write_bytes(COUNTING.replace("\n", "\r\n").encode("utf-8-sig"))
    assert gpfarm.run(described, tmp_path / "out").kept == 1


def test_a_store_is_read_without_its_plug_in_but_not_scored(tmp_path):
    from farm.experiment import plugins
    from gpcore import registry

    gpfarm.run(experiment(tmp_path, mine=COUNTING), tmp_path / "out")
    del registry._definitions["problem", "counting"]
    plugins._loaded.clear()
    store = gpfarm.Store(tmp_path / "out")
    assert store.table("populations")["program"][0].as_py() == "(ADD ONE ONE)"
    with pytest.raises(gpfarm.PluginError, match=r"mine\.py, which is not loaded"):
        store.problem(store.run())
    (tmp_path / "mine.py").write_text(COUNTING.replace("9", "8"))
    with pytest.raises(gpfarm.PluginError, match="has changed since"):
        gpfarm.Store(tmp_path / "out", [tmp_path / "mine.py"]).problem(store.run())


def test_two_files_cannot_define_one_name(tmp_path):
    with pytest.raises(gpfarm.PluginError, match="both"):
        gpfarm.run(experiment(tmp_path, mine=COUNTING, again=COUNTING + "\n"), tmp_path / "out")


def test_a_scripts_function_is_told_from_an_earlier_one(tmp_path):
    def define(position):
        @gpfarm.crossover(compiled=False)
        def fixed(first, second, rng):
            return min(position, gpfarm.size(first) - 1), 0

    described = {**experiment(tmp_path, {"fixed": {"fixed": 1}}), "problems": ["parity-3"]}
    for position, kept in ((0, 0), (0, 1)):
        define(position)
        assert gpfarm.run(described, tmp_path / "out").kept == kept
    define(1)
    with pytest.raises(gpfarm.InputError, match="crossover fixed has changed"):
        gpfarm.run(described, tmp_path / "out")


def test_interpreting_agrees_with_the_compiled_evaluator():
    problem = gpfarm.load_problem("quartic", constants=(-1, 1))
    *_, last = gpfarm.evolve(problem, population=30, generations=4)
    for tree, outputs in zip(last.population, problem.outputs(last.population)):
        with np.errstate(all="ignore"):
            value = gpfarm.interpret(problem.language, tree, {"X": problem.inputs[0, 0]})
        assert value == pytest.approx(outputs[0], nan_ok=True)
