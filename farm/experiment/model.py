"""An experiment, as its file spells it."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, PositiveInt

from gpcore.errors import InputError
from gpcore.options import Settings, checking
from gpcore.settings import Evolution


class SchemataSettings(Settings):
    """The `[schemata]` table."""

    min_support: float = Field(0.5, gt=0, le=1)
    min_depth: int = Field(2, ge=1)
    neutraliser: Literal["identity", "mean"] = "identity"
    #: The user's own patterns, which replace selection.
    patterns: tuple[str, ...] = ()
    #: Whether to store a row for each instance.
    instances: bool = False
    #: The most instances of a schema to measure in a generation; by default the problem decides.
    sample: PositiveInt | Literal["all"] | None = None
    #: How many individuals of each generation are searched for dead code.
    dead_code_sample: int = Field(50, ge=0)
    modules: bool = True
    seed: int = Field(0, ge=0)


class Experiment(Settings):
    """A grid of problems × sweep × mixes × seeds."""

    problems: tuple[str, ...] = Field(min_length=1)
    #: A count, meaning the seeds from 0, or a list.
    seeds: Any = 30
    evolution: Mapping[str, Any] = {}
    #: Operators' weights by the mix's name. The first mix is the report's baseline.
    mixes: Mapping[str, Mapping[str, Any]] = Field({"standard": {"standard": 1}}, min_length=1)
    problem: Mapping[str, Mapping[str, Any]] = {}
    operator: Mapping[str, Mapping[str, Any]] = {}
    sweep: Mapping[str, tuple[Any, ...]] = {}
    schemata: Mapping[str, Any] | None = None
    plugins: tuple[Path, ...] = ()
    store_populations: bool = True
    #: The seconds after which a run is given up as hung.
    time_limit: float | None = Field(None, gt=0)

    if not TYPE_CHECKING:  # Type checkers derive a better signature from the fields.

        def __init__(self, /, **given: Any) -> None:
            given = {key: _plain(value, key == "problem") for key, value in given.items()}
            _refuse_misplaced_keys(given)
            with checking("", Experiment, given):
                super().__init__(**given)


def _plain(value: Any, is_problems: bool = False) -> Any:
    """With Python's numbers and lists in place of NumPy's, but in a problem's columns of data."""
    if is_problems and isinstance(value, Mapping):
        return {label: _plain_problem(table) for label, table in value.items()}
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    return value.tolist() if hasattr(type(value), "tolist") else value


def _plain_problem(table: Any) -> Any:
    if not isinstance(table, Mapping):
        return table
    return {
        key: value if isinstance(value, Mapping) and key != "evolution" else _plain(value)
        for key, value in table.items()
    }


def _refuse_misplaced_keys(document: Mapping[str, Any]) -> None:
    for key in document.keys() & Evolution.model_fields.keys():
        raise InputError(f"{key} belongs under [evolution]")
    if isinstance(document.get("problems"), Mapping):
        raise InputError("problems is a list of names; a problem's options go in [problem.LABEL]")
    for table in ("evolution", "sweep", "mixes"):
        for key, value in document[table].items() if isinstance(document.get(table), dict) else ():
            # A mix may have any name.
            if table != "mixes" or not isinstance(value, Mapping):
                refuse_top_key(table, key)


def refuse_top_key(table: str, key: str) -> None:
    """In TOML a key that follows a header is inside that table, which is easy to miss."""
    if key in Experiment.model_fields:
        raise InputError(
            f"{key} belongs at the top of the file, before [{table}] and every other table"
        )
