"""`gpfarm formula` and `gpfarm predict`."""

import re
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from farm.cli.options import Json, Mixes, Plugins, Problems, Results, Seeds, Variants
from farm.cli.output import print_json, spell, warn_of_unfinished
from gpcore.errors import InputError

if TYPE_CHECKING:
    from farm.formulas.formula import Formula

Program = Annotated[
    str | None,
    Option(metavar="TEXT", help="Such as '(* x y)', in place of the best by training error."),
]

#: How advice on reading a file names a key of an experiment.
_READING_KEY = re.compile(r"(?<=set )(separator|decimal|skip_rows|encoding)\b(?: =)?|(encoding) =")


def _as_option(key: re.Match[str]) -> str:
    return "--" + (key[1] or key[2]).replace("_", "-")


class Notation(StrEnum):
    INFIX = "infix"
    LATEX = "latex"
    NUMPY = "numpy"


def _described(found: "Formula") -> dict[str, Any]:
    return {
        **(found.run._asdict() if found.run else {}),
        "target": found.problem.target_name,
        "measure": found.problem.error,
        "error": found.error,
        "test_error": found.test_error,
        "size": found.size,
        "program": found.program,
        "intercept": found.intercept,
        "slope": found.slope,
    }


def _stored(results: str, program: str | None, filters: dict[str, Any]) -> "Formula":
    from farm.formulas import finding
    from farm.store.store import Store

    store = Store(results)
    found = finding.formula(store, program, **filters)
    warn_of_unfinished(store.unfinished(**filters))
    return found


def _origin(found: "Formula") -> str:
    test_error = found.test_error
    tested = "" if test_error is None else f" and {spell(test_error)} in the test"
    return (
        f"{found.run}: {found.size:,} nodes, {found.problem.error} {spell(found.error)} in "
        f"training{tested}"
    )


def formula(
    results: Results,
    program: Program = None,
    notation: Annotated[
        Notation | None, Option("--as", help="Print only the formula, in this notation.")
    ] = None,
    digits: Annotated[
        int | None, Option(metavar="N", help="Round the numbers in infix and LaTeX.")
    ] = None,
    problem: Problems = None,
    variant: Variants = None,
    mix: Mixes = None,
    seed: Seeds = None,
    plugins: Plugins = None,
    as_json: Json = False,
) -> None:
    """Print a regression's best formula as infix, LaTeX or NumPy source."""
    from farm.experiment.plugins import load_plugins

    load_plugins(plugins or ())
    filters = {"problem": problem, "variant": variant, "mix": mix, "seed": seed}
    found = _stored(results, program, filters)
    forms = {"infix": found.infix(digits), "latex": found.latex(digits), "numpy": found.numpy()}
    if as_json:
        print_json({**_described(found), **forms, "definitions": found.definitions()})
    elif notation:
        print(forms[notation].rstrip("\n"))
    else:
        rounding = "" if digits is None else ", before rounding"
        print(f"{_origin(found)}{rounding}\n\n{found.problem.target_name} = {forms['infix']}")
        for definition in found.definitions():
            print(f"  where {definition}")


def predict(
    paths: Annotated[
        list[str],
        Argument(
            metavar="[RESULTS] FILE",
            help="A store, and a CSV, TSV or Parquet file. With --program the store is optional.",
        ),
    ],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A .csv or .parquet file; else CSV is printed.")
    ] = None,
    program: Program = None,
    problem: Problems = None,
    variant: Variants = None,
    mix: Mixes = None,
    seed: Seeds = None,
    separator: Annotated[
        str | None, Option(metavar="MARK", help="Found from the file by default.")
    ] = None,
    decimal: Annotated[str, Option(metavar="MARK", help="The decimal mark: . or ,")] = ".",
    skip_rows: Annotated[int, Option(metavar="N", help="The lines above the header.")] = 0,
    encoding: Annotated[str, Option(metavar="NAME", help="Such as cp1252 or utf-16.")] = "utf-8",
    plugins: Plugins = None,
    as_json: Json = False,
) -> None:
    """Apply a regression's best formula, or a typed one, to a new table."""
    from farm.experiment.plugins import load_plugins
    from farm.formulas import predicting

    load_plugins(plugins or ())
    filters = {"problem": problem, "variant": variant, "mix": mix, "seed": seed}
    found: Formula | str
    if len(paths) == 2:
        found = _stored(paths[0], program, filters)
        print(_origin(found), file=sys.stderr)
    elif len(paths) == 1 and program is not None and not any(filters.values()):
        found = program
    else:
        raise InputError("give a store and a table's file, or a table's file and --program")
    try:
        table = predicting.predict(
            found,
            paths[-1],
            out,
            separator="\t" if separator == r"\t" else separator,
            decimal=decimal,
            skip_rows=skip_rows,
            encoding=encoding,
        )
    except InputError as error:
        raise InputError(_READING_KEY.sub(_as_option, str(error))) from None
    predictions = table.columns[-1]
    if as_json:
        result = {"program": found} if isinstance(found, str) else _described(found)
        result |= {"file": str(out)} if out else {"predictions": predictions.to_pylist()}
        print_json({**result, "rows": len(table), "missing": predictions.null_count})
    elif out:
        print(f"Wrote {len(table):,} rows to {out}, {predictions.null_count:,} with no prediction")
    else:
        predicting.print_csv(table)
