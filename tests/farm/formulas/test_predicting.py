"""From a table's file to a store, and from its formula to predictions for another file."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpfarm
from tests.in_process import gpfarm_command

EXAMPLE = Path(__file__).parents[3] / "examples" / "table_regression"
NEW = EXAMPLE / "new_trials.csv"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """The example's store. The table that it was made from is gone."""
    folder = tmp_path_factory.mktemp("pendulum")
    shutil.copytree(EXAMPLE, folder / "example")
    gpfarm.run(folder / "example" / "experiment.toml", folder / "results", workers=0)
    shutil.rmtree(folder / "example")
    return folder / "results"


def command(*arguments, status=0):
    done = gpfarm_command(*arguments)
    assert done.status == status, done.errors
    return done.errors if status else done.output


def test_the_formula_is_the_best_in_training_and_has_its_stored_errors(results):
    runs = gpfarm.Store(results).table("runs").to_pylist()
    for run in runs:
        found = gpfarm.formula(results, seed=run["seed"])
        stored = run["best_program"], run["best_error"], run["test_error"]
        assert (found.program, found.error, found.test_error) == stored
    assert gpfarm.formula(results).error == min(run["best_error"] for run in runs)


def test_predict_matches_columns_by_name_and_agrees_with_the_printed_source(results):
    rows = list(csv.DictReader(io.StringIO(command("predict", results, NEW))))
    assert [row.pop("Trial") for row in rows] == ["N1", "N2", "N3", "N4"]
    columns = {name: [float(row[name] or "nan") for row in rows] for name in rows[0]}
    namespace = {}
    exec(command("formula", results, "--as", "numpy"), namespace)
    np.testing.assert_array_equal(namespace["predict"](columns), columns["prediction"])
    periods = 2 * np.pi * np.sqrt(np.array([0.25, 1, np.nan, 2]) / 9.81)
    np.testing.assert_allclose(columns["prediction"], periods, rtol=0.15)


def test_a_typed_program_gets_the_stores_scaling_or_none(results):
    typed = "--program", '"Length (m)"', "--json"
    scaled = json.loads(command("predict", results, NEW, *typed))
    assert scaled["predictions"][1] == scaled["intercept"] + scaled["slope"] != 1
    assert json.loads(command("predict", NEW, *typed))["predictions"] == [0.25, 1, None, 2]


def test_the_formula_command_prints_each_form(results):
    typed = "--program", '(/ "Length (m)" 2)'
    described = json.loads(command("formula", results, *typed, "--json"))
    assert described["latex"].startswith(r"\text{Period (s)} = ")
    printed = command("formula", results, *typed)
    assert f"Period (s) = {described['infix']}\n  where pdiv(a, b) is" in printed


def test_output_keeps_rows_and_text_and_is_safe_in_a_spreadsheet(tmp_path):
    source = tmp_path / "new.csv"
    source.write_text("id;=note;x;prediction\n007;=1+1;-1,5;a\n;;;\n008;@b;2;b\n")
    for name in ("out.csv", "out.parquet"):
        gpfarm.predict("(* x 2)", source, tmp_path / name, decimal=",")
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines())) == [
        ["id", "'=note", "x", "prediction", "prediction_"],
        ["007", "'=1+1", "-1.5", "a", "-3"],
        [""] * 5,
        ["008", "'@b", "2", "b", "4"],
    ]
    stored = pq.read_table(tmp_path / "out.parquet").to_pydict()
    assert (stored["=note"], stored["prediction_"]) == (["=1+1", None, "@b"], [-3, None, 4])


def test_labels_that_look_like_numbers_pass_through_as_they_are(tmp_path):
    labels = {
        "version": ["1.1", "1.10"],
        "well": ["1E5", "2E3"],
        "phone": ["+4412", "4413"],
        "alarm": ["none", "-"],
    }
    numbers = {"x": ["1", "1.0"], "y": ["2.50", "NA"]}
    pd.DataFrame({"rating": ["Good", "Average"], **labels, **numbers}).to_csv(
        tmp_path / "new.csv", index=False
    )
    found = gpfarm.predict("(+ x x)", tmp_path / "new.csv").to_pydict()
    assert {name: found[name] for name in labels} == labels
    assert (found["x"], found["y"], found["prediction"]) == ([1, 1], [2.5, None], [2, 2])


def test_labels_are_told_from_repeated_numbers_wherever_they_stand():
    rest = ["2", "NA", "-3", " 2", "1.1"]
    table = {"x": range(7), "label": ["1.10", *rest, "0"], "number": ["1.1", *rest, "0"]}
    found = gpfarm.predict("(+ x x)", table).to_pydict()
    assert found["label"] == table["label"]
    assert found["number"] == [1.1, 2, None, -3, 2, 1.1, 0]


def test_a_choice_among_unfinished_runs_says_so(results, tmp_path):
    store = shutil.copytree(results, tmp_path / "store")
    commands = [
        ("formula", store),
        ("predict", store, NEW),
        ("export", store, "runs", "--out", tmp_path / "runs.csv"),
    ]
    assert not any("unfinished" in gpfarm_command(*words).errors for words in commands)
    next(store.glob("runs/*/0.parquet")).unlink()
    for words in commands:
        assert "1 run(s) are unfinished" in gpfarm_command(*words).errors
        assert "unfinished" not in gpfarm_command(*words, "--seed", 1).errors


def test_advice_is_spelled_as_the_caller_would_type_it(results, tmp_path):
    (tmp_path / "new.csv").write_text("x;y\n1,5;2\n")
    typed = "predict", tmp_path / "new.csv", "--program", "x"
    assert 'set --decimal ","' in command(*typed, status=2)
    with pytest.raises(gpfarm.InputError, match=r"is a store; pass gpfarm\.formula"):
        gpfarm.predict(str(results), NEW)


def test_categories_from_parquet_are_safe_too_and_lists_are_refused(tmp_path):
    columns = {"x": [1], "kind": pa.array(["=1"]).dictionary_encode()}
    gpfarm.predict("1.5", columns, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == '1,"\'=1",1.5'
    with pytest.raises(gpfarm.InputError, match="cannot hold the column 'many'"):
        gpfarm.predict("x", {**columns, "many": [[1]]}, tmp_path / "out.csv")


def test_neither_the_input_nor_a_store_is_overwritten(results, tmp_path):
    source, link = Path(shutil.copy(NEW, tmp_path)), tmp_path / "link.csv"
    link.symlink_to(source)
    assert "being read" in command("predict", results, link, "--out", source, status=2)
    assert source.read_bytes() == NEW.read_bytes()
    stored = next((results / "datasets").iterdir())
    assert "store's own files" in command("predict", results, NEW, "--out", stored, status=2)


def test_bad_input_is_named(results, tmp_path):
    (tmp_path / "other.csv").write_text("length (m),b\n1,oops\n2,3\n")
    other = tmp_path / "other.csv"
    assert "did you mean 'length (m)'" in command("predict", results, other, status=2)
    assert "holds 'oops'" in command("predict", other, "--program", "b", status=2)
    assert "--program" in command("predict", other, status=2)


def test_a_store_of_several_problems_needs_a_choice(tmp_path):
    evolution = {"population": 10, "generations": 1}
    experiment = {"seeds": 1, "problems": ["quartic", "parity-3"], "evolution": evolution}
    gpfarm.run(experiment, tmp_path, workers=0)
    assert gpfarm.formula(tmp_path, "(* X X)", problem="quartic").infix() == "X * X"
    with pytest.raises(gpfarm.InputError, match="choose one of: quartic, parity-3"):
        gpfarm.formula(tmp_path)
    with pytest.raises(gpfarm.InputError, match="only a regression problem"):
        gpfarm.formula(tmp_path, problem="parity-3")


def test_a_table_in_memory_gives_the_run_of_its_file(tmp_path, monkeypatch):
    def made(data):
        table = {"path": data, "target": "Period (s)"}
        experiment = gpfarm.Experiment(
            problems=["table"],
            problem={"table": table},
            seeds=1,
            evolution={"population": 10, "generations": 2},
        )
        return gpfarm.run(experiment, tmp_path, workers=0, quiet=True).made

    monkeypatch.setenv("HOME", str(EXAMPLE))
    assert made(gpfarm.read_dataset("~/pendulum.csv")) == 1
    # The store would refuse other data.
    assert made(pd.read_csv(EXAMPLE / "pendulum.csv")) == 0
