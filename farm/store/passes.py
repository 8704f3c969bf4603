"""Where a schema pass keeps its tables, and the marker that commits it."""

from dataclasses import dataclass
from typing import Any

from farm.store.files import Files
from farm.store.metadata import read_json
from farm.store.reading import Selection
from farm.store.spares import spare_path
from gpcore.errors import InputError

PASS_TABLES = ("schemata", "contributions", "instances", "dead_code", "propagation", "modules")


def marker_path(pass_id: str) -> str:
    return f"passes/{pass_id}/pass.json"


def last_scanned(path: str) -> int:
    """The last generation in a file of a table that has generations, whose name ends with it."""
    return int(path.removesuffix(".parquet").rpartition("-")[2])


@dataclass(frozen=True)
class Pass:
    id: str
    #: When it finished, in UTC.
    finished: str
    #: Its `[schemata]` settings.
    settings: dict[str, Any]
    #: How many runs it read.
    runs: int
    #: What the user should know, such as which problems were sampled.
    notes: list[str]
    #: For each table, its files as [path within the pass, problem, variant, mix, seed].
    #: A file of `modules` has only the problem.
    files: dict[str, list[list[Any]]]

    def paths(self, table: str, selection: Selection) -> list[str]:
        """The files of a table that hold the selected runs."""
        if not self.files.get(table):
            hint = " (ask for it with --instances)" if table == "instances" else ""
            raise InputError(f"the schema pass {self.id} has no table {table}{hint}")
        paths = [
            f"passes/{self.id}/{path}"
            for path, *key in self.files[table]
            if selection.has_labels(*key[:3]) and all(map(selection.has_seed, key[3:]))
        ]
        if not paths:
            raise InputError(f"no run of the schema pass {self.id} matches; another pass may")
        return paths


def find_passes(files: Files) -> list[Pass]:
    """The committed passes, oldest first."""
    markers = (marker_path(entry.base_name) for entry in files.listing("passes", recursive=False))
    committed = (path for path in markers if files.exists(path) or files.exists(spare_path(path)))
    passes = [Pass(**read_json(files, path)) for path in committed]
    return sorted(passes, key=lambda found: found.finished)
