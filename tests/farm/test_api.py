"""What a store shows, against the same runs evolved in memory."""

import csv

import numpy as np
import pyarrow.parquet as pq
import pytest

import gpfarm
from farm.store import segments
from tests.naive import trees

MIXES = {"=1+1": {"scpc": 1, "standard": 1}, "it's; plain": {"standard": 1}}
SETTINGS = {
    "population": 40,
    "generations": 9,
    "max_depth": 6,
    "crossover": 0.8,
    "mutation": 0.1,
    "stop_when_solved": False,
}
OPTIONS = {"quartic": {"constants": [-1, 1]}, "multiplexer-3": {}}
LINKS = ("parent", "donor", "parent_position", "donor_position")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    experiment = gpfarm.Experiment(
        problems=list(OPTIONS), seeds=2, evolution=SETTINGS, mixes=MIXES, problem=OPTIONS
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(segments, "MAX_ROWS", 150)
        # Glob characters in the path must not matter.
        return gpfarm.run(
            experiment, tmp_path_factory.mktemp("api") / "a [b]*'", workers=0, quiet=True
        ).store


def evolved(key):
    problem = gpfarm.load_problem(key.problem, key.seed, **OPTIONS[key.problem])
    run = gpfarm.evolve(problem, MIXES[key.mix], key.seed, **SETTINGS)
    return run.operator_names, list(run)


def test_every_stored_individual_is_the_evolved_one(store):
    for run in store.runs():
        assert len(run.record.segments) == 3
        names, generations = evolved(run.key)
        rows = iter(store.table("populations", **run.key._asdict()).to_pylist())
        for generation in generations:
            lineage = generation.lineage
            for index in range(40):
                text = generation.population.text(index)
                links = {name: getattr(lineage, name)[index] for name in LINKS}
                assert next(rows) == {
                    **run.key._asdict(),
                    "generation": generation.number,
                    "individual": index,
                    "program": text,
                    "error": generation.scores.errors[index],
                    "hits": generation.scores.hits[index],
                    "size": len(text.split()),
                    "depth": trees.depth(trees.parse(text)),
                    "operator": names[lineage.operator[index]],
                    "rejected": lineage.rejected[index],
                    **{name: None if value < 0 else value for name, value in links.items()},
                }
        assert next(rows, None) is None


def test_the_summaries_follow_from_the_populations(store):
    keys = "problem, variant, mix, seed"
    generations = f"""
        SELECT {keys}, generation, min(error) AS best_error, avg(size) AS mean_size,
            max(size) AS max_size, avg(depth) AS mean_depth,
            count(*) FILTER (hits = if(problem = 'quartic', 20, 8)) AS solvers,
            first(program_text(problem, program) ORDER BY error, individual) AS best_program,
            count(DISTINCT program) / count(*) AS diversity, sum(size)::BIGINT AS nodes
        FROM populations GROUP BY ALL"""
    operators = f"""
        SELECT {keys}, c.generation, c.operator, count(*) AS children,
            count(*) FILTER (c.error < p.error) AS improved,
            count(*) FILTER (c.error > p.error) AS worsened,
            count(*) FILTER (c.error = p.error AND NOT c.rejected) AS unchanged,
            count(*) FILTER (c.rejected) AS rejected
        FROM populations c JOIN populations p USING ({keys})
        WHERE p.generation = c.generation - 1 AND p.individual = c.parent GROUP BY ALL"""
    runs = f"""
        SELECT {keys}, max(generation) AS last_generation, min(error) AS best_error,
            min(generation) FILTER (hits = if(problem = 'quartic', 20, 8)) AS solved_generation,
            first(program_text(problem, program) ORDER BY error, generation, individual)
                AS best_program,
            count(*) AS evaluations, sum(size)::BIGINT AS nodes
        FROM populations GROUP BY ALL"""
    for name, query in {"generations": generations, "operators": operators, "runs": runs}.items():
        expected = store.sql(f"{query} ORDER BY ALL")
        stored = store.sql(f"SELECT {', '.join(expected.column_names)} FROM {name} ORDER BY ALL")
        assert stored.to_pylist() == expected.to_pylist()
    assert 0 < store.table("runs")["solved_generation"].null_count < 8
    assert np.sum(store.table("operators")["rejected"]) > 0


@pytest.mark.parametrize("population", [2, 7, 8])
def test_the_median_error_is_numpys(tmp_path, population):
    settings = {"population": population, "generations": 4, "stop_when_solved": False}
    experiment = gpfarm.Experiment(problems=["quartic"], seeds=1, evolution=settings)
    store = gpfarm.run(experiment, tmp_path, workers=0, quiet=True).store
    errors = store.table("populations")["error"].to_numpy().reshape(-1, population)
    medians = store.table("generations")["median_error"].to_pylist()
    assert medians == np.median(errors, axis=1).tolist()


def test_filters_and_columns(store):
    table = store.table(
        "populations", ["mix", "individual"], mix="=1+1", seed=[1], generation=range(3, 6)
    )
    assert table.column_names == ["mix", "individual"]
    assert (len(table), set(table["mix"].to_pylist())) == (2 * 3 * 40, {"=1+1"})
    assert len(store.table("populations", generation=99)) == 0


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda store: store.table("population"), "did you mean 'populations'"),
        (lambda store: store.table("runs", ["best_eror"]), "did you mean 'best_error'"),
        (lambda store: store.table("runs", problem="quartik"), "did you mean 'quartic'"),
        (lambda store: store.table("runs", seeds=1), "did you mean 'seed'"),
        (lambda store: store.table("runs", seed=7), "no finished run"),
        (lambda store: store.table("runs", generation=1), "no generations"),
        (lambda store: store.table("contributions"), "no schema pass"),
        (lambda store: store.run(problem="quartic"), "choose by mix, seed"),
        (lambda store: store.sql("SELECT nothing FROM runs"), "nothing"),
        (lambda store: store.generation(store.runs()[0], 9), "generations 0 to 8"),
        (lambda store: store.ancestry(store.runs()[0], 2, 40), "from 0 to 39"),
    ],
)
def test_a_bad_question_is_named(store, ask, message):
    with pytest.raises(gpfarm.InputError, match=message):
        ask(store)


@pytest.mark.parametrize("donors", [False, True])
def test_ancestry_follows_the_lineage(store, donors):
    run = store.runs()[0]
    rows = {
        (row["generation"], row["individual"]): row
        for row in store.table("populations", **run.key._asdict()).to_pylist()
    }

    def ancestors(place):
        links = [rows[place][name] for name in ("parent", "donor")[: 1 + donors]]
        return {place}.union(
            *(ancestors((place[0] - 1, link)) for link in links if link is not None)
        )

    expected = [rows[place] for place in sorted(ancestors((8, 3)))]
    assert store.ancestry(run, 8, 3, donors).to_pylist() == expected


def test_ancestry_starts_from_the_solution_or_the_best(store):
    for run, row in zip(store.runs(), store.table("runs").to_pylist()):
        assert store.ancestry(run)["program"][-1].as_py() == (
            row["solution_program"] or row["best_program"]
        )


def test_stored_programs_score_their_stored_errors(store):
    for run in store.runs():
        table, problem = store.table("populations", **run.key._asdict()), store.problem(run)
        again = problem.evaluate(
            gpfarm.Population.parse(problem.language, table["program"].to_pylist())
        )
        assert again.errors.tolist() == table["error"].to_pylist()


def test_export_keeps_text_as_text(store, tmp_path):
    assert gpfarm.export(store, "populations", tmp_path / "a.parquet", generation=2) == 8 * 40
    assert (
        pq.read_table(tmp_path / "a.parquet").to_pylist()
        == store.table("populations", generation=2).to_pylist()
    )
    gpfarm.export(store, "runs", tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["mix"] for row in rows} == {"'=1+1", "it's; plain"}
    assert [float(row["best_error"]) for row in rows] == store.table("runs")[
        "best_error"
    ].to_pylist()


def test_a_failed_export_leaves_everything_as_it_was(store, tmp_path):
    (tmp_path / "kept.csv").write_text("mine")
    inside = f"{store.files.root}/runs/extra.parquet"
    for table, out in [
        ("nothing", tmp_path / "kept.csv"),
        ("runs", tmp_path / "a.xlsx"),
        ("runs", inside),
    ]:
        with pytest.raises(gpfarm.InputError):
            gpfarm.export(store, table, out)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept.csv", "mine")]


@pytest.mark.parametrize("arguments", [(len, "standard"), ("quartic", len)])
def test_evolve_wants_names_and_not_functions(arguments):
    with pytest.raises(gpfarm.InputError, match=r"name.*not <built-in function len>"):
        gpfarm.evolve(*arguments)
