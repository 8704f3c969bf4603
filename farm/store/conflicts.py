"""Refuses an experiment whose runs could not be compared with those that a store holds."""

from collections.abc import Iterable

from farm.experiment.cell import Cell, PlannedCell
from farm.store import layout
from farm.store.files import Files
from farm.store.survey import survey_cell
from gpcore.errors import InputError


def refuse_conflicts(stored: Iterable[Cell], cells: Iterable[Cell], location: str) -> None:
    """Refuse cells that have a stored one's labels and other settings."""
    by_folder: dict[str, list[Cell]] = {}
    by_variant, by_problem = {}, {}
    for old in stored:
        by_folder.setdefault(old.folder, []).append(old)
        by_variant[old.problem, old.variant] = by_problem[old.problem] = old
    for cell in cells:
        pairs: list[tuple[Cell, tuple[str, ...]]] = [
            (old, ("",)) for old in by_folder.get(cell.folder, [])
        ]
        if not pairs and cell.problem in by_problem:
            # A new variant shares its problem's cases, and a new mix is compared with the old.
            sibling = by_variant.get((cell.problem, cell.variant))
            old = sibling or by_problem[cell.problem]
            pairs = [(old, ("problem.", "plug-in.", *(["evolution."] if sibling else [])))]
        for old, prefixes in pairs:
            if differences := _differences(old, cell, prefixes):
                raise InputError(
                    f"{location} already has {old.problem!r}, mix {old.mix!r}, with other "
                    f"settings: {'; '.join(differences)}. Nothing was changed; use another "
                    "--out, or new names."
                )


def _differences(old: Cell, new: Cell, prefixes: tuple[str, ...]) -> list[str]:
    before, after = old.settings(), new.settings()
    found = []
    for key in dict.fromkeys((*before, *after)):
        was, now = before.get(key, "unset"), after.get(key, "unset")
        if not key.startswith(prefixes) or was == now or repr(was) == repr(now):  # As NaN is.
            continue
        group, _, name = key.partition(".")
        if group.endswith("plug-in"):
            # Further code shows in some other key, and older stores lack the variables.
            if key in before:
                found.append(f"the plug-in {name} {'has changed' if key in after else 'is gone'}")
        elif key.endswith(".dataset"):
            found.append(f"the data file of {key.removesuffix('.dataset')} has changed")
        elif key == "evolution.modules":
            found.append(
                f"the modules were {was!r:.60} and are now {now!r:.60} (`modules_from` takes the "
                "latest pass, unless its `schema_pass` names one)"
            )
        elif key == "problem.primitives":
            found.append("the primitives have changed")
        else:
            found.append(f"{key} was {was!r:.60} and is now {now!r:.60}")
    return found


def refuse_shortening(files: Files, stored: Iterable[PlannedCell], cells: Iterable[Cell]) -> None:
    """Refuse fewer generations than a finished run has: the new runs would get less time."""
    asked = {(cell.problem, cell.variant): cell.evolution.generations for cell in cells}
    for planned in stored:
        old = planned.cell
        generations = asked.get((old.problem, old.variant), old.evolution.generations)
        if generations >= old.evolution.generations:
            continue
        records = (run.record for run in survey_cell(files, planned) if run.record)
        longest = max((record.last_generation + 1 for record in records), default=0)
        if longest > generations:
            raise InputError(
                f"{files.location} holds runs of {old.problem!r}, mix {old.mix!r}, with "
                f"{longest:,} generations, and generations is now {generations:,}. Nothing was "
                f"changed; ask for {longest:,} or more, or use another --out."
            )


def only_failed(files: Files, planned: PlannedCell) -> bool:
    """Whether every run of the cell has failed and left nothing, so that it may be mended."""
    failures = files.sizes(f"failures/{planned.cell.folder}")
    return all(layout.failure_path(planned.cell, seed) in failures for seed in planned.seeds) and (
        not any(files.sizes(f"{table}/{planned.cell.folder}") for table in layout.TABLES)
    )
