"""The page, figures and tables, and the command that makes them."""

import base64
import csv
import dataclasses
import io
import json
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path
from statistics import median
from xml.etree import ElementTree

import numpy as np
import pytest
from typer.testing import CliRunner

import gpfarm
from farm.cli import app
from farm.latex import latex_text
from farm.report import spelling
from farm.report.charts import styled
from farm.report.contests import read_contest
from farm.report.curves import Band
from farm.report.figures import band_figure, overview

MARKUP, FORMULA, MATHS = "<b>75/25 & 50%_x", "=1+1", "_$a^2$"
EXPERIMENT = f"""
seeds = 3
problems = ["quartic", "parity-2"]
[evolution]
population = 40
generations = 6
[mixes]
standard = {{ standard = 1 }}
"{MARKUP}" = {{ scpc = 0.75, standard = 0.25 }}
"{FORMULA}" = {{ wcpc = 1 }}
"{MATHS}" = {{ uniform = 1 }}
"""
LONE = "seeds = 1\nproblems = ['multiplexer-6']\n[evolution]\npopulation = 10\ngenerations = 1"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.texts, self.tags = [], []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)


def svg_texts(path):
    return [node.text for node in ElementTree.parse(path).findall(".//{*}text")]


@pytest.fixture(scope="module")
def store(make_store):
    made = make_store(EXPERIMENT)
    gpfarm.schemata(made, problem="quartic", workers=0, quiet=True, sample=3, min_support=0.3)
    return made


@pytest.fixture(scope="module")
def report(store):
    return gpfarm.report(store)


@pytest.fixture(scope="module")
def folder(report):
    return Path(report.page).parent


@pytest.fixture
def lone(make_store):
    return make_store(LONE)


def test_every_figure_and_table_comes_in_both_forms(report, folder):
    def stems(pattern):
        return {path.stem for path in folder.glob(pattern)}

    assert stems("figures/*.svg") == stems("figures/*.pdf")
    assert {stem.partition("--")[2] for stem in stems("figures/*.svg")} >= {
        *("success", "individuals", "effort", "effort-by-scpc", "error", "size", "front"),
        *("dead-code", "propagation", "propagation-places", "schema-1", "schemata"),
    }
    assert stems("tables/*.csv") == stems("tables/*.tex") >= {"effort", "comparisons", "modules"}
    assert all((folder / path).stat().st_size for path in report.files)
    assert b"/Type3" not in (folder / "figures/quartic--error.pdf").read_bytes()


def test_the_page_holds_its_figures_and_links_only_to_its_own_files(report, folder):
    tags = Page(report.page).tags
    images = {base64.b64decode(found["src"].split(",")[1]) for tag, found in tags if tag == "img"}
    assert images == {path.read_bytes() for path in folder.glob("figures/*.svg")}
    links = {found["href"] for tag, found in tags if tag == "a" and found["href"][0] != "#"}
    assert links == set(report.files) - {"index.html"}
    assert "script" not in dict(tags)


def test_odd_names_stay_text(report, folder):
    names = {MARKUP, FORMULA, MATHS}
    assert names <= set(Page(report.page).texts)
    assert "<b>75" not in Path(report.page).read_text(encoding="utf-8")
    for figure in ("quartic--error", "parity-2--effort"):
        assert names <= set(svg_texts(folder / f"figures/{figure}.svg"))
    latex = (folder / "tables/effort.tex").read_text(encoding="utf-8")
    assert r"\textless{}b\textgreater{}75/25 \& 50\%\_x &" in latex
    assert r"\_\$a\textasciicircum{}2\$ &" in latex
    for path in ("tables/effort.csv", "data/curves.csv"):
        with (folder / path).open(encoding="utf-8", newline="") as file:
            mixes = {row["mix"] for row in csv.DictReader(file)}
        assert mixes == {"standard", MARKUP, "'=1+1", MATHS}


def test_the_overview_names_each_problem_and_variant_in_full(report):
    compared = [
        dataclasses.replace(
            report.comparisons[-1], problem=problem, variant=variant, effort_ratio=1.0
        )
        for problem in ("multiplexer-6", "multiplexer-11")
        for variant in ("evolution.max_depth=10", "evolution.max_depth=12")
    ]
    with styled():
        [picture] = overview(compared)
    names = [
        text for text in svg_texts(io.BytesIO(picture.svg)) if "multi" in text or "max" in text
    ]
    variants = [row.variant for row in compared[:2]]
    assert names == ["multiplexer-6", *variants, "multiplexer-11", *variants]


def test_latex_leaves_no_command_option_or_ligature():
    assert latex_text("[a]\\b---c\n") == r"{[}a{]}\textbackslash{}b-{}-{}-c "


def test_the_pass_is_named_with_its_limits(store, report):
    text = " ".join(Page(report.page).texts)
    assert report.schema_pass == gpfarm.Store(store).schema_pass().id
    assert f"The schema pass {report.schema_pass} covers 12 of these 24 runs." in text
    assert "Fitness was measured on a seeded sample" in text


def test_a_pass_that_is_older_than_an_extension_is_named(make_store, lone):
    gpfarm.schemata(lone, workers=0, quiet=True)
    assert "extended since" not in " ".join(gpfarm.report(lone, write=False).notes)
    make_store(LONE.replace("generations = 1", "generations = 2"), lone)
    assert "last generations of 1 run, extended" in gpfarm.report(lone, write=False).notes[0]


def test_figures_of_the_pass_follow_from_its_tables(store, report):
    opened = gpfarm.Store(store)
    own = {"problem": "quartic", "mix": "standard"}
    dead = {row["seed"]: row for row in opened.table("dead_code", **own).to_pylist()}
    schemata = opened.table("schemata", **own).to_pylist()
    selected = {(row["seed"], row["pattern"]) for row in schemata if row["origin"] == "selected"}
    counts = np.zeros((3, 2))
    for row in opened.table("propagation", **own).to_pylist():
        last = row["generation"] == dead[row["seed"]]["generation"]
        if last and (row["seed"], row["pattern"]) in selected:
            counts[row["seed"]] += row["instances"], row["carriers"]
    assert report.code[0].dead_share == median(row["dead_share"] for row in dead.values())
    assert report.code[0].copies_per_carrier == median(a / b for a, b in counts if b)
    assert vars(report.modules[0]) == opened.table("modules").to_pylist()[0]


def test_a_schema_and_a_run_can_be_chosen(store, tmp_path):
    own = {"problem": "quartic", "mix": "standard"}
    row = gpfarm.Store(store).table("schemata", **own).to_pylist()[-1]
    chosen = {"schema": row["pattern"], "schema_seeds": [row["seed"]], "out": tmp_path}
    made = gpfarm.report(store, **own, **chosen)
    assert f"The schema {row['pattern']} in one run." in Page(made.page).texts
    titles = svg_texts(tmp_path / "figures/quartic--schema-1.svg")
    assert any(title.endswith(f"standard, seed {row['seed']}") for title in titles)
    with pytest.raises(gpfarm.InputError, match="no run has"):
        gpfarm.report(store, schema="(log (log (log (log X))))", write=False)


def test_a_curve_fades_and_ends_as_runs_drop_out(store):
    opened = gpfarm.Store(store)
    contest = read_contest(opened, opened.status[:1], "standard")
    sizes, going = np.arange(6.0), np.array([1, 0.9, 0.8, 0.5, 0.4, 0.1])
    with styled():
        chart, words = band_figure(contest, {"standard": Band(sizes, sizes, sizes, going)}, "size")
    full, faint = (np.isfinite(line.get_ydata()).sum() for line in chart.axes.lines)
    assert (full, faint) == (2, 4) and "drops out" in words


def test_a_new_report_is_the_same_and_removes_only_the_last_ones_files(lone, folder):
    def contents():
        return {path: path.read_bytes() for path in target.rglob("*") if path.is_file()}

    target = Path(gpfarm.report(lone).page).parent
    first = contents()
    shutil.copytree(folder, target, dirs_exist_ok=True)
    (target / "figures/mine.svg").write_bytes(b"edited")
    gpfarm.report(lone)
    assert contents() == {**first, target / "figures/mine.svg": b"edited"}


def test_other_files_are_never_overwritten(lone, tmp_path):
    (tmp_path / "index.html").write_text("my site")
    with pytest.raises(gpfarm.InputError, match="no report wrote"):
        gpfarm.report(lone, out=tmp_path)
    with pytest.raises(gpfarm.InputError, match="store's own files"):
        gpfarm.report(lone, out=lone / "runs")
    assert [path.name for path in tmp_path.iterdir()] == ["index.html"]


def test_the_command_prints_a_table_or_json(store, report):
    def run(*options):
        result = CliRunner().invoke(app, ["report", str(store), "--no-files", *options])
        assert result.exit_code == 0, result.exception
        return result.stdout

    printed = run()
    assert re.search(rf"{re.escape(MARKUP)} +0/3 +0% \(0%–56%\) +undefined", printed)
    assert all(conclusion.text in printed for conclusion in report.conclusions)
    described = json.loads(run("--json"))
    assert described == report.as_json() | {"page": None, "files": []}


@pytest.mark.parametrize(
    ("spell", "value", "text"),
    [
        (spelling.number, 3_328_000.0, "3,328,000"),
        (spelling.number, float("inf"), "inf"),
        (spelling.number, None, "undefined"),
        (spelling.short, 999_700, "1M"),
        (spelling.percent, 0.9996, "99.96%"),
        (spelling.percent, 0.001, "0.1%"),
        (spelling.p_value, 6e-5, "<0.001"),
    ],
)
def test_numbers_are_spelled_without_misleading(spell, value, text):
    assert spell(value) == text
