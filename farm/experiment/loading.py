"""Reads an experiment from a file or a preset, and applies `--set`."""

import copy
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from farm.experiment.model import Experiment
from farm.presets import presets
from gpcore.errors import InputError, unknown
from gpcore.settings import Evolution

MAX_FILE_BYTES = 10_000_000

#: A file, a preset's name, an `Experiment`, or a dictionary laid out like the file.
ExperimentSource = str | PathLike[str] | Experiment | Mapping[str, Any]


@dataclass(frozen=True)
class LoadedExperiment:
    experiment: Experiment
    #: What the experiment's relative paths start from.
    folder: Path

    @property
    def plugin_paths(self) -> list[Path]:
        return [self.folder / path.expanduser() for path in self.experiment.plugins]


def load_experiment(
    source: ExperimentSource, overrides: Mapping[str, Any] | Sequence[str] = ()
) -> LoadedExperiment:
    """Overrides are values by dotted key, or `key=value` texts."""
    folder = Path.cwd()
    if isinstance(source, Experiment):
        document = source.model_dump(exclude_unset=True)
    elif isinstance(source, Mapping):
        document = copy.deepcopy(dict(source))
    elif Path(source).is_file():
        document, folder = _read(Path(source)), Path(source).absolute().parent
    elif source in presets():
        document = _read(presets()[str(source)])
    elif Path(source).suffix or len(Path(source).parts) > 1:
        raise InputError(f"there is no experiment file {source}")
    else:
        nearby = sorted(path.name for path in folder.glob("*.toml"))
        raise unknown("experiment file or preset", str(source), [*presets(), *nearby])
    if isinstance(overrides, str):
        overrides = [overrides]
    changes = (
        overrides.items() if isinstance(overrides, Mapping) else map(parse_assignment, overrides)
    )
    for key, value in changes:
        _override(document, _key_path(key), value)
    return LoadedExperiment(Experiment(**{str(key): document[key] for key in document}), folder)


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(
                f"{path} is larger than an experiment file's limit, {MAX_FILE_BYTES:,} bytes"
            )
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # Spelled out, the line shows what the eye misses, such as a no-break space.
        lines = [
            text.split("\n")[int(number) - 1] for number in re.findall(r"at line (\d+)", str(error))
        ]
        shown = "".join(f": {line!r:.200}" for line in lines)
        if path.suffix.lower() != ".toml":
            shown += ". `gpfarm new` writes an experiment, which can name your data and plug-ins"
        elif any("\\" in line for line in lines):
            shown += '. Between " and " a backslash is an escape; write a path with / instead'
        raise InputError(f"{path} is not valid TOML: {error}{shown}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def parse_assignment(text: str) -> tuple[str, Any]:
    """`key=value`, where the value is TOML or else plain text."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"expected key=value, not {text!r}")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        if value.lstrip().startswith(("[", "{")):
            raise InputError(
                f'{text}: the value is not valid TOML; text in a list needs quotes, as ["a", "b"]'
            ) from None
        return key.strip(), value.strip()


def _key_path(key: str) -> list[str]:
    try:
        level = tomllib.loads(f"{key} = 0")
    except tomllib.TOMLDecodeError:
        raise InputError(
            f'{key!r} is not a key; quote odd parts, as in mixes."50/50".scpc'
        ) from None
    path = []
    while isinstance(level, dict):
        [(part, level)] = level.items()
        path.append(part)
    return ["evolution", *path] if path[0] in Evolution.model_fields else path


def _override(document: dict[str, Any], path: list[str], value: Any) -> None:
    table = document
    for part in path[:-1]:
        table = table.setdefault(part, {})
        if not isinstance(table, dict):
            raise InputError(f"cannot set {'.'.join(path)}: {part} is not a table")
    table[path[-1]] = value
    # An override must win, so the narrower settings that would hide it go.
    problem_tables = _table(document, "problem")
    for label in list(problem_tables):
        if path == ["seeds"]:
            _table(problem_tables, label).pop("seeds", None)
        elif path[:-1] == ["evolution"]:
            _table(_table(problem_tables, label), "evolution").pop(path[-1], None)
        elif path == ["problems"] and isinstance(value, list) and label not in value:
            del problem_tables[label]
    if path[:-1] == ["evolution"]:
        _table(document, "sweep").pop(path[-1], None)


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    """The table under a key. Anything else there is left for validation to name."""
    return parent[key] if isinstance(parent.get(key), dict) else {}
