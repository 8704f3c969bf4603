"""A table as LaTeX and as CSV."""

import dataclasses
import itertools
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.csv

from farm.latex import latex_text
from farm.report.contests import title_of
from farm.report.results import Report
from farm.report.tables import Column, Layout
from farm.table_files import spreadsheet_safe

#: A table with more lines than this breaks across pages.
_PAGE_LINES = 45
#: A formula of more nodes than this would run off the page.
_FORMULA_NODES = 17


def _cell(column: Column, row: Any) -> str:
    if column.kind == "formula":
        equation = row.latex.partition(r", \quad \text{where }")[0]
        return f"${equation}$" if row.size <= _FORMULA_NODES else "(see the CSV file)"
    text = latex_text(column.spell(row))
    if column.kind == "number":
        return re.sub("^-", "$-$", text)
    return rf"\texttt{{{text}}}" if column.kind == "code" else text


def _lines(columns: list[Column], rows: list[Any]) -> Iterator[str]:
    for title, own in itertools.groupby(
        rows, lambda r: title_of(r.problem, getattr(r, "variant", ""))
    ):
        yield r"\midrule"
        yield rf"\multicolumn{{{len(columns)}}}{{l}}{{\textit{{{latex_text(title)}}}}} \\"
        yield from (" & ".join(_cell(column, row) for column in columns) + r" \\" for row in own)


def as_latex(layout: Layout, report: Report) -> bytes:
    """For \\input. The caption is a comment, and an unfinished grid is labelled in the table."""
    rows = getattr(report, layout.source)
    columns = layout.filled(rows)
    body = list(_lines(columns, rows))
    environment = "longtable" if len(body) > _PAGE_LINES else "tabular"
    alignment = "".join("r" if column.kind == "number" else "l" for column in columns)
    unfinished = rf"\multicolumn{{{len(columns)}}}{{l}}{{Provisional: the grid is unfinished.}} \\"
    lines = [
        f"% {layout.title}. {layout.caption}",
        r"% Needs \usepackage{amsmath,booktabs,longtable}.",
        rf"\begin{{{environment}}}{{{alignment}}}",
        r"\toprule",
        " & ".join(latex_text(column.heading) for column in columns) + r" \\",
        *[r"\endhead"] * (environment == "longtable"),
        *body,
        r"\bottomrule",
        *[unfinished] * (not report.complete),
        rf"\end{{{environment}}}",
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def as_csv(rows: list[Any] | pa.Table) -> bytes:
    """Every field, unrounded. An undefined one is empty."""
    if isinstance(rows, list):
        rows = pa.Table.from_pylist(list(map(dataclasses.asdict, rows)))
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(spreadsheet_safe(rows), sink)
    return sink.getvalue().to_pybytes()
