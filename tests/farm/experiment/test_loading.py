"""Experiment files: what they expand to, and what is refused."""

import re

import pytest

from farm.experiment.grid import make_grid
from farm.experiment.loading import load_experiment
from farm.experiment.model import Experiment
from farm.programs import load_problem
from gpcore.errors import InputError

CLEAN = """\
seeds = [5, 2]
problems = ["multiplexer-6", "größe"]

[evolution]
population = 40

[mixes]
"75/25" = { scpc = 0.75, standard = 0.25 }
standard = { standard = 1 }

[problem."größe"]
kind = "parity-3"
seeds = 3
evolution = { population = 20, max_depth = 5 }

[sweep]
max_depth = [10, 17]
"""


def grid_of(tmp_path, content, *overrides):
    file = tmp_path / "experiment.toml"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return make_grid(load_experiment(file, overrides))


def test_a_file_expands_to_its_grid(tmp_path):
    found = [
        (*p.cell.key(0)[:3], list(p.seeds), p.cell.evolution.population, p.cell.evolution.max_depth)
        for p in grid_of(tmp_path, CLEAN).cells
    ]
    assert found == [
        (problem, f"max_depth={depth}", mix, seeds, population, depth)
        for problem, seeds, population in [("multiplexer-6", [2, 5], 40), ("größe", [0, 1, 2], 20)]
        for depth in (10, 17)
        for mix in ("75/25", "standard")
    ]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "  \n\n").replace(" = ", "\t=\t").rstrip().encode(),
    ],
    ids=["byte-order mark", "CRLF", "CR", "blanks and tabs"],
)
def test_a_file_as_editors_save_it_reads_like_a_clean_one(tmp_path, saved):
    assert grid_of(tmp_path, saved).cells == grid_of(tmp_path, CLEAN).cells


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named(tmp_path, encoding):
    with pytest.raises(InputError, match="not UTF-8"):
        grid_of(tmp_path, CLEAN.encode(encoding))


def test_an_override_wins_everywhere(tmp_path):
    grid = grid_of(
        tmp_path, CLEAN, "seeds=1", "population=8", "evolution.max_depth=4", 'mixes."75/25".scpc=2'
    )
    assert {
        (p.cell.variant, len(p.seeds), p.cell.evolution.population, p.cell.evolution.max_depth)
        for p in grid.cells
    } == {("", 1, 8, 4)}
    assert grid.cells[0].cell.weights == {"scpc": 2, "standard": 0.25}


def test_overriding_the_problems_drops_the_others_tables(tmp_path):
    assert list(grid_of(tmp_path, CLEAN, 'problems=["quartic"]').problems) == ["quartic"]


@pytest.mark.parametrize("count", [1, 3, 7, 25])
def test_shards_deal_out_the_sorted_grid(tmp_path, count):
    grid = grid_of(tmp_path, CLEAN)

    def keys(cells):
        return sorted(planned.cell.key(seed) for planned in cells for seed in planned.seeds)

    for index in range(count):
        assert keys(grid.shard(index, count)) == keys(grid.cells)[index::count]
    with pytest.raises(InputError, match="counted from 0"):
        grid.shard(count, count)


QUARTIC = 'problems = ["quartic"]\n'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the key problems is missing"),
        ('[problems.wine]\nkind = "table"', "go in [problem.LABEL]"),
        ('problems = ["wine"]\n[problem.wine]\npath = "a.csv"', 'add kind = "table"'),
        ('problems = ["table"]\n[problem.table]\npath = 3', "path is neither a file's path nor"),
        (QUARTIC + 'plugins = ["C:\\Users\\a.py"]', "write a path with /"),
        (QUARTIC + "time_limit = true", "time_limit: expected a number"),
        (QUARTIC + "[evolution]\nmax_evaluations = true", "expected a number"),
        (
            QUARTIC + "[mixes]\na = { scpc = 1 }\nseeds = 3",
            "at the top of the file, before [mixes]",
        ),
        (QUARTIC + "[problem.quartic]\nplugins = []", "plugins belongs at the top"),
        (QUARTIC + "[problem.quartic]\npopulation = 9", "evolution = { population = … }"),
        (QUARTIC + "[problem.quartic]\nconstants = 3", "quartic.constants: expected a list"),
        ("My experiment\n" + QUARTIC, "not valid TOML"),
        ("problems = [“quartic”]", "line 1"),
        (QUARTIC + "seeds =\xa03", r"'seeds =\xa03'"),
        ('problems = "quartic"', "problems: expected a list"),
        ('problems = ["quatric"]', "did you mean 'quartic'"),
        ('problems = ["quartic", "quartic"]', "more than once"),
        ('problems = ["parity-99"]', "less than or equal to 24"),
        ('problems = ["multiplexer-7"]', "3, 6, 11 or 20"),
        (QUARTIC + "sedes = 3", "did you mean 'seeds'"),
        (QUARTIC + "population = 3", "belongs under [evolution]"),
        (QUARTIC + "[evolution]\nseeds = 3", "belongs at the top"),
        (QUARTIC + "seeds = 0", "seeds is a count"),
        (QUARTIC + "seeds = true", "seeds is a count"),
        (QUARTIC + "seeds = [1, -1]", "seeds is a count"),
        (QUARTIC + "seeds = [1, 1]", "more than once"),
        (QUARTIC + "seeds = 100_000_000_000", "10,000,000"),
        (QUARTIC + "[evolution]\npopulaton = 3", "did you mean 'population'"),
        (QUARTIC + "[evolution]\npopulation = 1", "evolution.population"),
        (QUARTIC + "[evolution]\npopulation = true", "expected a number"),
        (QUARTIC + '[evolution]\npopulation = "1.000"', "expected a number"),
        (QUARTIC + "[evolution]\ncrossover = 0,9", "line 3"),
        (QUARTIC + "[evolution]\ncrossover = nan", "evolution.crossover"),
        (QUARTIC + "[evolution]\nmutation = 0.5", "more than 1"),
        (QUARTIC + '[evolution]\nselection = "tournement"', "did you mean 'tournament'"),
        (QUARTIC + '[evolution]\nselection = "best"', "unknown selection 'best'"),
        (QUARTIC + 'problem.quartic.modules_from = "a"\nsweep.modules = [[]]', "modules=[] too"),
        (QUARTIC + "[sweep]\ntries = [1, 2]", "To vary an option"),
        (QUARTIC + '[evolution]\nselection = "scpc"', "not a selection"),
        (QUARTIC + "[mixes]\na = { spcc = 1 }", "mix 'a': unknown operator 'spcc'"),
        (QUARTIC + "[mixes]\na = { scpc = -1 }", "weight"),
        (QUARTIC + "[mixes]\na = {}", "weight above 0"),
        (QUARTIC + "[mixes]\nscpc = 1", "mixes.scpc: expected a table"),
        (QUARTIC + '[mixes]\n"" = { scpc = 1 }', "cannot be a name"),
        (QUARTIC + "[problem.quartic]\nconstant = [0, 1]", "did you mean 'constants'"),
        (QUARTIC + "[problem.other]", "is not used"),
        (QUARTIC + "[sweep]\nmax_dept = [3]", "did you mean 'max_depth'"),
        (QUARTIC + "[sweep]\nmax_depth = []", "no values"),
        (QUARTIC + "[sweep]\nmax_depth = [5, 5.0]", "more than once"),
        (QUARTIC + "[sweep]\nmax_depth = 5", "sweep.max_depth: expected a list"),
        (QUARTIC + "[schemata]\nmin_support = 50", "schemata.min_support"),
        (QUARTIC + '[schemata]\npatterns = ["(AND # #)"]', "unknown function 'AND'"),
        (QUARTIC + "store_populations = false\n[schemata]", "reads populations"),
        (QUARTIC + 'plugins = ["absent.py"]', "cannot read the plug-in"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        grid_of(tmp_path, content)


def test_a_huge_sweep_is_refused_before_it_is_expanded(tmp_path):
    sweep = "".join(
        f"{key} = {list(range(2, 200))}\n" for key in ("population", "generations", "max_depth")
    )
    with pytest.raises(InputError, match="the limit is 100,000"):
        grid_of(tmp_path, f"{QUARTIC}[sweep]\n{sweep}")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("quikstart", "did you mean 'quickstart'"),
        ("none.toml", "no experiment file"),
        ("mine", "did you mean 'mine.toml'"),
        ("mine.csv", "`gpfarm new` writes an experiment"),
    ],
)
def test_a_missing_experiment_is_named(source, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.toml").write_text(QUARTIC)
    (tmp_path / "mine.csv").write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match=message):
        load_experiment(source)


def test_an_experiment_in_python_is_checked_like_a_file():
    with pytest.raises(InputError, match="population belongs under"):
        Experiment(problems=["quartic"], population=3)
    with pytest.raises(InputError, match="problems: expected a list"):
        Experiment(problems="quartic")
    named_like_a_key = Experiment(problems=["quartic"], mixes={"seeds": {"scpc": 1}})
    assert load_experiment(named_like_a_key, "seeds=2").experiment.seeds == 2


def test_one_problem_of_an_experiment_is_loaded_without_the_grids_keys():
    table = {"kind": "parity-3", "seeds": 2, "evolution": {}, "modules_from": "elsewhere"}
    experiment = {"problems": ["small"], "problem": {"small": table}}
    assert "D2" in load_problem("small", experiment=experiment).language.terminals
    with pytest.raises(InputError, match="did you mean 'small'"):
        load_problem("smal", experiment=experiment)


def test_the_user_is_told_of_operators_that_never_run():
    def notes(mixes, **evolution):
        described = {"problems": ["quartic"], "evolution": {"population": 40, **evolution}}
        return make_grid(load_experiment(described | {"mixes": {m: {m: 1} for m in mixes}})).notes

    assert notes(["standard", "scpc"], mutation=0.1) == notes(["standard"], crossover=0) == []
    [crossing], [mutating] = (
        notes(["standard", "scpc"], crossover=0),
        notes(["hoist"], mutation=0.01),
    )
    assert "mix 'scpc': no crossover ever runs" in crossing
    assert "no mutation ever runs, with mutation = 0.01 in a population of 40" in mutating
