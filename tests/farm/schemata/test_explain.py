import dataclasses
from itertools import combinations

import pytest

import gpfarm
from tests.in_process import gpfarm_command
from tests.naive import boolean, robot, trees
from tests.naive import schemata as naive

PROGRAM = "(IF A0 (OR D1 D1) (AND (NOT (NOT D0)) (OR A1 (NOT A1))))"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    experiment = {
        "problems": ["quartic", "robot"],
        "seeds": 2,
        "evolution": {"population": 20, "generations": 4},
    }
    return gpfarm.run(experiment, tmp_path_factory.mktemp("runs"), workers=0, quiet=True).store


@pytest.mark.parametrize("neutraliser", ["identity", "mean"])
@pytest.mark.parametrize(
    ("name", "program"),
    [
        ("multiplexer-6", PROGRAM),
        ("robot", "(V8A (FROG [2,1]) (PROGN [3,3] (IF-OBSTACLE (FROG LEFT) MOP)))"),
    ],
)
def test_each_node_is_as_the_naive_method_finds_it(name, program, neutraliser):
    problem, tree = gpfarm.load_problem(name), trees.parse(program)
    world = naive.boolean_world(boolean.multiplexer(6))
    if name == "robot":
        world = naive.agent_world(robot.run, problem.language.functions)
    found, places = gpfarm.explain(name, program, neutraliser=neutraliser), naive.parts(tree)
    dead, ran = naive.dead_positions(world, tree), world.run(tree)[2]
    assert len(found.nodes) == len(places)
    for position, (where, part) in enumerate(places):
        one = naive.instance_at(world, tree, position, neutraliser)
        assert dataclasses.asdict(found.nodes[position]) == {
            "position": position,
            "parent": trees.coordinates(tree).index(where[:-1]) if where else None,
            "level": len(where),
            "symbol": trees.label(part),
            "size": one.size,
            "contribution": one.fitness_contribution,
            "neutralised_error": one.neutralised_error,
            "unmeasured": one.unmeasured,
            "dead": position in dead,
            "ran": ran and position in ran,
        }
    assert world.result(trees.parse(found.pruned)) == world.result(tree)
    assert found.pruned_size == trees.size(trees.parse(found.pruned)) < len(places)


def test_the_tree_in_the_terminal():
    assert gpfarm_command("explain", "multiplexer-6", PROGRAM).output.splitlines() == [
        "error 16, hits 48, size 13, depth 5",
        "",
        "contribution  error without  subtree",
        "           ·                 IF",
        "           ·                 ├─ A0",
        "        +32%             24  ├─ OR",
        "          0%             16  │  ├─ D1  [dead]",
        "          0%             16  │  └─ D1  [dead]",
        "        +32%             24  └─ AND",
        "        +32%             24     ├─ NOT",
        "           ·                    │  └─ NOT",
        "           ·                    │     └─ D0",
        "          0%             16     └─ (OR A1 (NOT A1))  [dead, 4 nodes]",
        "           ·  unmeasured: nothing neutral can take its place",
        "",
        "Dead nodes: 6 of 13. Pruned to 4, with the same result on every case:",
        "(IF A0 D1 D0)",
    ]


def test_what_never_ran_and_an_infinite_error_are_named():
    assert (
        "LEFT  [never ran]" in gpfarm_command("explain", "robot", "(IF-OBSTACLE LEFT MOP)").output
    )
    overflowing = "explain", "quartic", "(+ X (exp (exp 9)))"
    assert "the program's error is infinite" in gpfarm_command(*overflowing).output
    described = gpfarm_command(*overflowing, "--json").json()
    assert described["evaluation"]["error"] == "inf"
    assert {node["contribution"] for node in described["nodes"]} == {None}


def test_a_stored_program_is_explained_on_its_own_cases(store):
    run, keys = store.run(problem="quartic", seed=1), ["--problem", "quartic", "--seed", 1]
    [row] = store.table("runs", problem="quartic", seed=1).to_pylist()
    individuals = store.table("populations", problem="quartic", seed=1, generation=2).to_pylist()
    best = min(individuals, key=lambda one: one["error"])
    for options, program, error in [
        ([], row["best_program"], row["best_error"]),
        (["--generation", 2], best["program"], best["error"]),
        (["--generation", 2, "--individual", 5], *map(individuals[5].get, ("program", "error"))),
        (["X"], "X", gpfarm.evaluate("quartic", "X", seed=1).error),
    ]:
        found = gpfarm_command("explain", store.files.location, *keys, *options, "--json").json()
        assert (found["program"], found["evaluation"]["error"]) == (program, error)
    explained = gpfarm.explain(store.problem(run), gpfarm.stored_program(store, run))
    assert explained == gpfarm.explain("quartic", row["best_program"], seed=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["STORE"], "4 runs match; choose by problem, seed"),
        (["STORE", "--problem", "robot", "--seed", 0, "--generation", 9], "0 to 3, not 9"),
        (["STORE", "--problem", "robot", "--seed", 0, "--individual", 20], "0 to 19, not 20"),
        (["STORE", "--set", "scaling=true"], "a store has its own"),
        (["quartic"], "after a problem, give a program"),
        (["quartic", "X", "--generation", 1], "either a program, or"),
        (["quartic", "(exp #)"], "cannot be in a program"),
        (["quartic", "X", "--neutraliser", "meen"], "did you mean 'mean'?"),
        (["quartic", "X", "--picture", "tree.gif"], "must end in .png, .svg or .pdf"),
        (["quartic", "(sin " * 20_000 + "X" + ")" * 20_000], "at most 20,000 can be explained"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input(store, arguments, message):
    refused = gpfarm_command(
        "explain", *(store.files.location if a == "STORE" else a for a in arguments)
    )
    assert refused.status == 2 and message in refused.errors


@pytest.mark.parametrize(
    ("name", "call", "leaf", "pruned"),
    [("multiplexer-6", "(NOT ", "D0", "D0"), ("robot", "(IF-OBSTACLE LEFT ", "MOP", "MOP")],
)
def test_a_program_deeper_than_python_can_recurse(name, call, leaf, pruned, tmp_path):
    picture = ["--picture", tmp_path / "deep.svg"] if name == "multiplexer-6" else []
    shown = gpfarm_command("explain", name, call * 1100 + leaf + ")" * 1100, *picture)
    lines = shown.output.splitlines()
    assert "depth 1101" in lines[0] and lines[-1] == pruned
    assert max(map(len, lines)) < 130
    assert not picture or "<svg" in picture[1].read_text()


def test_the_picture_labels_every_node_and_no_label_hides_another(tmp_path):
    problem = gpfarm.Regression({"$a long name$": [1.0, 2.0], "b": [3.0, 5.0]}, [4.0, 9.0])
    program = '(+ (* (+ b 0) (sin "$a long name$")) (- (/ (+ b b) (exp (* b 0.123456789))) b))'
    found = gpfarm.explain(problem, program)
    figure = gpfarm.draw_explanation(found, tmp_path / "tree.png")
    assert (tmp_path / "tree.png").read_bytes().startswith(b"\x89PNG")
    labels = figure.axes[0].texts
    for node, label in zip(found.nodes, labels, strict=True):
        figures = "" if node.dead else node.percentage
        assert label.get_text().split() == f"{node.symbol} {figures}".split()
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in labels]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
