"""`gpfarm list` and `gpfarm new`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from farm.cli.options import Json, Plugins
from farm.cli.output import print_json, print_table
from farm.presets import presets
from gpcore.errors import InputError, unknown

_STARTER = Path(__file__).parents[1] / "experiment" / "starter.toml"


def list_names(plugins: Plugins = None, as_json: Json = False) -> None:
    """List the problems, operators, primitives and presets."""
    from farm.experiment.names import available
    from farm.experiment.plugins import load_plugins

    load_plugins(plugins or ())
    if as_json:
        return print_json(available())
    for kind, entries in available().items():
        print_table(
            [{"name": name, "summary": summary} for name, summary in entries.items()],
            kind.capitalize(),
        )
        print()


def new(
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="Where to write it; printed if left out.")
    ] = None,
    preset: Annotated[
        str | None, Option("--from", metavar="PRESET", help="Copy this preset instead.")
    ] = None,
) -> None:
    """Write a commented starter experiment."""
    if preset is not None and preset not in presets():
        raise unknown("preset", preset, presets())
    starter = (presets()[preset] if preset else _STARTER).read_text(encoding="utf-8")
    if file is None:
        return print(starter, end="")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as target:
            target.write(starter)
    except OSError as error:
        raise InputError(f"cannot create {file}: {error.strerror}") from None
    print(f"Wrote {file}. Edit it, then: gpfarm run {shlex.quote(str(file))} --out results")
