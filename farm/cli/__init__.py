"""The `gpfarm` command. A command imports what it needs when it runs, so that `--help` is quick."""

import importlib
import io
import os
import signal
import sys
from typing import Annotated

import typer

from farm import __version__
from farm.errors import FarmError
from farm.garbage import collect_garbage_rarely
from gpcore.errors import InputError

#: Each command's module and function.
COMMANDS = {
    "run": "run.run",
    "schemata": "schemata.schemata",
    "report": "report.report",
    "status": "status.status",
    "verify": "verify.verify",
    "submit": "submit.submit",
    "export": "export.export",
    "eval": "evaluate.evaluate",
    "explain": "explain.explain",
    "formula": "formulas.formula",
    "predict": "formulas.predict",
    "list": "discover.list_names",
    "new": "discover.new",
}

app = typer.Typer(
    help="A run farm for genetic programming research.",
    epilog="To see it work: gpfarm run quickstart --out results",
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name, _place in COMMANDS.items():
    _module, _function = _place.split(".")
    # A program may be a negative number, which is no option.
    _settings = {"ignore_unknown_options": _name in ("eval", "explain")}
    _command = getattr(importlib.import_module(f"farm.cli.{_module}"), _function)
    # Left to itself, the list of commands cuts their summaries short.
    _summary = (_command.__doc__ or "").partition("\n")[0]
    app.command(_name, context_settings=_settings, short_help=_summary)(_command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"gpfarm {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Exits with 2 for bad input, and with 1 for failed runs or damaged data."""
    collect_garbage_rarely()
    # On import, NumPy and SciPy would each spin a thread on every core, which the workers need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="gpfarm")
    except (InputError, FarmError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
