"""Files as people save them give the clean table, or a message that names the cause."""

import datetime
import decimal
import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from farm.datasets import cells
from farm.datasets.reading import read_dataset
from gpcore.errors import InputError
from problems.dataset import PLAIN_TEXT

CLEAN = "site,Größe (m),load\nnorth,1.5,1200\nsouth,-2.25,\neast,0.125,800\n"
NUMBERS = {"Größe (m)": [1.5, -2.25, 0.125], "load": [1200, np.nan, 800]}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(path, **options)

    return read


def assert_clean(dataset):
    np.testing.assert_equal(dataset.columns, {k: np.array(v) for k, v in NUMBERS.items()})
    assert dataset.text_columns == {"site": PLAIN_TEXT}


VARIANTS = {
    "clean": (CLEAN, {}),
    "semicolons": (CLEAN.replace(",", ";"), {}),
    "tabs": (CLEAN.replace(",", "\t"), {}),
    "a given separator": (CLEAN.replace(",", ":"), {"separator": ":"}),
    "gzip": (gzip.compress(CLEAN.replace(",", "\t").encode()), {"name": "data.tsv.gz"}),
    "a name like a pattern": (CLEAN, {"name": "load=1 [it's *].csv"}),
    "byte-order mark": ("\ufeff" + CLEAN, {}),
    "old Mac line ends": (CLEAN.replace("\n", "\r"), {}),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 2).rstrip(), {}),
    "blank rows": ("\n,,\n" + CLEAN.replace("\n", "\n \n") + ",,\n", {}),
    "spaces": (CLEAN.replace(",", " , "), {}),
    "trailing separators": (CLEAN.replace("\n", ",\n"), {}),
    "quotes": (CLEAN.replace("north,1.5", '"a ""b"",\nc","1.5"'), {}),
    "a row that starts with #": (CLEAN.replace("north", "#north"), {}),
    "decomposed accents": (CLEAN.replace("ö", "o\u0308"), {}),
    "other missing cell": (CLEAN.replace("25,\n", "25,#N/A\n"), {}),
    "typeset minus and exponent": (CLEAN.replace("-2.25", "−0.225E+1"), {}),
    "thousands spaces": (CLEAN.replace("1200", "1\u00a0200"), {}),
    "thousands commas": (CLEAN.replace("1200", '"1,200.0"'), {}),
    "decimal commas": (EUROPEAN, {"decimal": ","}),
    "thousands points": (EUROPEAN.replace("1200", "1.200,0"), {"decimal": ","}),
    "title": ('A "title\n\n' + CLEAN, {"skip_rows": 2}),
    "Windows text": (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
    "UTF-16": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
}


@pytest.mark.parametrize(("content", "options"), VARIANTS.values(), ids=VARIANTS)
def test_a_variant_reads_like_the_clean_file(read, content, options):
    assert_clean(read(content, **options))


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("Results\n\n" + CLEAN, {}, "line 3.*skip_rows = 2"),
        ("Results,,\n" + CLEAN, {}, "column 2 has no name.*skip_rows"),
        (CLEAN + "Source: a survey\n", {}, "line 5, 'Source: a survey', has fewer"),
        (CLEAN + "west,1,2,3\n", {}, "line 5.*more cells"),
        (CLEAN + "Total,-0.625,2000\n", {}, "'Total' at its end"),
        (CLEAN.replace("site", "load"), {}, "2 columns are named 'load'"),
        (CLEAN.replace("south", '"south'), {}, "quote"),
        (CLEAN.replace(",", " "), {}, "one column.*separator"),
        (CLEAN.encode("cp1252"), {}, "not utf-8 text.*encoding"),
        (CLEAN, {"encoding": "runic"}, "unknown encoding"),
        (CLEAN, {"separator": ""}, "separator is one character"),
        (CLEAN, {"decimal": ";"}, "decimal is"),
        (CLEAN, {"skip_rows": -1}, "skip_rows is"),
        ("", {}, "is empty"),
        ("a,b\n", {}, "no rows"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], {"name": "data.csv.gz"}, "data.csv.gz"),
        (CLEAN, {"name": "data.parquet"}, "data.parquet.*[Pp]arquet"),
        (CLEAN, {"name": "data.xlsx"}, "save the table as CSV"),
    ],
)
def test_a_faulty_file_is_refused(read, content, options, cause):
    with pytest.raises(InputError, match=cause):
        read(content, **options)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*absent\.csv"):
        read_dataset(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["1", "oops", "3"], "data row 2 holds 'oops'"),
        (["low", "low", "low", "0.5"], "data row 1 holds 'low'"),
        (["1,5", "2,25"], 'decimal comma; set decimal = ","'),
        (["800", "1,200"], "decimals or thousands"),
        (["5%", "7.5%"], "'5%'"),
        (["$1,200.50", "$3.00"], r"'\$1,200.50'"),
        (["3 kg", "4 kg"], "'3 kg'"),
        (["1", "-inf"], "data row 2.*not finite"),
        (["1", "1e999"], "data row 2.*not finite"),
    ],
)
def test_numbers_with_a_fault_are_not_taken_for_text(read, values, cause):
    dataset = read("a;b\n" + "".join(f"1;{value}\n" for value in values))
    assert dataset.text_columns["b"] != PLAIN_TEXT
    with pytest.raises(InputError, match=cause):
        dataset.numbers("b")


def test_a_point_is_not_guessed_to_mark_thousands(read):
    with pytest.raises(InputError, match="decimals or thousands"):
        read("a;b\n1;1.200\n", decimal=",").numbers("b")


def test_dates_codes_and_row_numbers_are_text_and_truth_values_numbers(read):
    dataset = read(
        ",day,tag,id,wet\n0,2007-11-11,11.11.2007,N1,TRUE\n1,2007-11-12,1.2.2008,N2,false\n"
    )
    assert dataset.text_columns == dict.fromkeys(["(row labels)", "day", "tag", "id"], PLAIN_TEXT)
    assert dataset.columns["wet"].tolist() == [1, 0]


def test_numbers_are_read_exactly_and_cannot_be_changed(read):
    values = np.random.default_rng(0).normal(size=200) * 10.0 ** np.arange(-100, 100)
    dataset = read("a,b\n" + "".join(f"{value!r}, {value!r}\n" for value in values.tolist()))
    for column in dataset.columns.values():
        assert np.array_equal(column, values) and not column.flags.writeable


def test_a_fault_far_down_a_long_file_is_found(read):
    with pytest.raises(InputError, match="line 50,002, '3'"):
        read("a,b\n" + "1,2\n" * 50_000 + "3\n")


def test_parquet_columns_of_every_kind(tmp_path):
    columns = {
        "site": pa.array(["north", "south", "east"]).dictionary_encode(),
        "Größe (m)": [decimal.Decimal(text) for text in ("1.5", "-2.25", "0.125")],
        "load": pa.array([1200, None, 800], pa.int16()),
        "spelled": ["1", "NA", "3"],
        "day": [datetime.date(2020, 1, 1)] * 3,
        "lists": [[1], [], None],
    }
    pq.write_table(pa.table(columns), tmp_path / "data.parquet")
    dataset = read_dataset(tmp_path / "data.parquet")
    np.testing.assert_equal(dataset.columns.pop("spelled"), [1, np.nan, 3])
    assert dataset.text_columns.pop("day") == dataset.text_columns.pop("lists") == PLAIN_TEXT
    assert_clean(dataset)


@pytest.mark.parametrize("limit", ["MAX_COLUMNS", "MAX_CELLS", "MAX_TEXT_BYTES", "MAX_LINE_LENGTH"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(cells, limit, 2)
    with pytest.raises(InputError, match="past the limit of 2 "):
        read(CLEAN)
