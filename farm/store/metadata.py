"""What a store knows of its experiments: a JSON file for each, and for each cell."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from farm.errors import DamageError
from farm.experiment.cell import Cell, PlannedCell, json_digest
from farm.store.conflicts import only_failed, refuse_conflicts, refuse_shortening
from farm.store.files import Files
from farm.store.layout import FOLDERS, FORMAT, MARKER, cases_folder
from farm.store.spares import delete_both, listed_in_either, read_either, spare_path
from gpcore.errors import InputError


def write_json(files: Files, path: str, content: Mapping[str, Any]) -> None:
    """Store the content and a spare, each with the digest by which `read_json` finds damage."""
    text = json.dumps({**content, "checksum": json_digest(content)}, indent=1, ensure_ascii=False)
    for place in (path, spare_path(path)):
        files.write(place, text.encode())


def read_json(files: Files, path: str) -> dict[str, Any]:
    return read_either(files, path, checked_json)


def checked_json(files: Files, path: str) -> dict[str, Any]:
    """The content of this very file, not of its spare."""
    if (data := files.read(path)) is None:
        raise DamageError(f"{path} is missing")
    with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
        content = json.loads(data)
        if content.pop("checksum") == json_digest(content):
            return content
    raise DamageError(f"{path} has been altered")


def is_store(files: Files) -> bool:
    """Whether there is a store here. One of a later format is refused."""
    marker = files.read(MARKER)
    if marker is None:
        return False
    try:
        found = json.loads(marker)["format"]
    except (ValueError, KeyError, TypeError):
        found = None
    if type(found) is not int or found < 1:
        raise DamageError(f"{MARKER} has been altered; `gpfarm verify --repair` writes it again")
    if found > FORMAT:
        raise InputError(
            f"{files.location} has format {found}, and this gpfarm reads up to {FORMAT}: "
            "upgrade gpfarm"
        )
    return True


def create_store(files: Files) -> None:
    """Mark the place as a store, unless it is one or is refused."""
    if not is_store(files):
        refuse_occupied(files)
        write_marker(files)


def refuse_occupied(files: Files) -> None:
    """Refuse a place without a store, if one made there could put other files at risk."""
    if files.is_local and files.filesystem.get_file_info(files.root).is_file:
        raise InputError(f"{files.location} is a file, not a folder")
    taken = [name for name in FOLDERS if files.exists(name)]
    # Asked again, since another coordinator may have just begun here.
    if taken and not is_store(files):
        if has_lost_marker(files):
            raise DamageError(f"{MARKER} is missing; `gpfarm verify --repair` writes it again")
        raise InputError(
            f"{files.location} is not a gpfarm store, and already holds {taken[0]}/; choose another"
        )


def has_lost_marker(files: Files) -> bool:
    """Whether a place without the marker has a store's metadata all the same."""
    with contextlib.suppress(DamageError):
        return any("cell" in read_json(files, path) for path in _json_files(files, "cells"))
    return False


def write_marker(files: Files) -> None:
    files.write(MARKER, json.dumps({"format": FORMAT}).encode())


def _json_files(files: Files, folder: str) -> list[str]:
    return listed_in_either(files, folder, ".json")


def _cell_path(cell: Cell) -> str:
    return f"cells/{cell.folder}.{cell.digest[:16]}.json"


def stored_cells(files: Files) -> dict[str, Cell]:
    """By path."""
    return {
        path: Cell.model_validate(read_json(files, path)["cell"])
        for path in _json_files(files, "cells")
    }


def requests(files: Files) -> list[dict[str, Any]]:
    """Every experiment that was run here, oldest first."""
    return [read_json(files, path) for path in _json_files(files, "experiments")]


def stored_grid(files: Files) -> list[PlannedCell]:
    """Every cell with every seed that was ever asked of it, and the latest target."""
    # In this order, since a coordinator that is starting writes its cells first.
    asked = requests(files)
    return _grid(asked, stored_cells(files))


def _grid(
    all_requests: Sequence[Mapping[str, Any]], stored: Mapping[str, Cell], strict: bool = True
) -> list[PlannedCell]:
    cells = {cell.folder: cell for cell in stored.values()}
    grid: dict[str, PlannedCell] = {}
    for request in all_requests:
        asked = {}
        for folder, entry in request["cells"].items():
            if folder not in cells:
                if not strict:
                    continue
                raise DamageError(
                    f"cells/{folder}.*.json is missing; run the experiment again to restore it"
                )
            seeds = range(entry["seeds"]) if isinstance(entry["seeds"], int) else entry["seeds"]
            if folder in grid and seeds != grid[folder].seeds:
                seeds = sorted({*seeds, *grid[folder].seeds})
            evolution = cells[folder].evolution.model_copy(
                update={"generations": entry["generations"]}
            )
            cell = cells[folder].model_copy(update={"evolution": evolution})
            asked[folder] = PlannedCell(cell, seeds, request["experiment"]["store_populations"])
        # An experiment that has all the earlier mixes may reorder them, and so change the baseline.
        reorders = {planned.cell.mix for planned in grid.values()} <= set(
            request["experiment"]["mixes"]
        )
        grid = {**asked, **grid, **asked} if reorders else {**grid, **asked}
    return list(grid.values())


def horizons(files: Files) -> dict[str, set[int]]:
    """For each cell's folder, every `generations` value that was ever asked of it."""
    found: dict[str, set[int]] = {}
    for request in requests(files):
        for folder, entry in request["cells"].items():
            found.setdefault(folder, set()).add(entry["generations"])
    return found


def check(files: Files, cells: Sequence[PlannedCell]) -> tuple[dict[str, Cell], dict[str, Cell]]:
    """Refuse cells that do not fit the store.

    Returns its cells by path: those that stay, and those that the new ones replace because all
    their runs failed, as when a plug-in had a fault that is now mended.
    """
    asked = requests(files)
    stored, wanted = stored_cells(files), {planned.cell.folder: planned.cell for planned in cells}
    grid = _grid(asked, stored, strict=False)
    mended = {
        old.cell.folder
        for old in grid
        if wanted.get(old.cell.folder, old.cell).digest != old.cell.digest
        and only_failed(files, old)
    }
    staying = {path: cell for path, cell in stored.items() if cell.folder not in mended}
    refuse_conflicts(staying.values(), wanted.values(), files.location)
    refuse_shortening(files, grid, wanted.values())
    return staying, {path: cell for path, cell in stored.items() if path not in staying}


def register(files: Files, cells: Sequence[PlannedCell], experiment: Mapping[str, Any]) -> str:
    """Record an experiment, and return the path of its file; or refuse it and change nothing."""
    create_store(files)
    staying, replaced = check(files, cells)
    files.sweep()
    for path, cell in replaced.items():
        if not any(other.problem == cell.problem for other in staying.values()):
            for cases in files.sizes(cases_folder(cell)):
                files.delete(cases)
        delete_both(files, path)
    known = {cell.folder for cell in staying.values()}
    new = {
        _cell_path(planned.cell): planned.cell
        for planned in cells
        if planned.cell.folder not in known
    }
    for path, cell in new.items():
        write_json(files, path, {"digest": cell.digest, "cell": cell.model_dump(mode="json")})
    if new:
        # With no lock, two coordinators can both get this far. Whoever sees the other gives way.
        rivals = {path: cell for path, cell in stored_cells(files).items() if path not in new}
        try:
            refuse_conflicts(rivals.values(), new.values(), files.location)
        except InputError:
            contested = {cell.folder for cell in rivals.values()}
            for path in (path for path, cell in new.items() if cell.folder in contested):
                delete_both(files, path)
            raise
    request = {
        "experiment": experiment,
        "cells": {
            planned.cell.folder: {
                "seeds": len(planned.seeds)
                if planned.seeds == range(len(planned.seeds))
                else list(planned.seeds),
                "generations": planned.cell.evolution.generations,
            }
            for planned in cells
        },
    }
    earlier = _json_files(files, "experiments")
    name = f"{json_digest([request, list(request['cells'])])[:16]}.json"
    if not earlier or not earlier[-1].endswith(name):
        number = int(earlier[-1].removeprefix("experiments/")[:6]) + 1 if earlier else 0
        earlier.append(f"experiments/{number:06}-{name}")
        write_json(files, earlier[-1], request)
    return earlier[-1]
