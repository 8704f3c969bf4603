"""Makes a report: reads the store, works out the numbers, and has them written."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from os import PathLike

import pyarrow as pa

from farm.report.comparisons import compare, conclude
from farm.report.contests import Contest, read_contest
from farm.report.curves import curve_table, curves_of
from farm.report.notes import contest_notes, grid_notes, is_finished
from farm.report.regression import Regressions
from farm.report.results import Report
from farm.report.schema_pass import PassReader
from farm.report.sections import Section
from farm.report.summaries import operator_outcomes, summarise
from farm.store.files import Location
from farm.store.reading import Selection
from farm.store.store import CellStatus, Store
from gpcore.errors import InputError, unknown

Labels = str | Sequence[str] | None


def report(
    results: Store | Location,
    *,
    problem: Labels = None,
    variant: Labels = None,
    mix: Labels = None,
    baseline: str | None = None,
    schema_pass: str | None = None,
    schema: str | None = None,
    schema_seeds: Sequence[int] = (),
    plugins: Iterable[str | PathLike[str]] = (),
    out: Location | None = None,
    write: bool = True,
) -> Report:
    """Compare a store's mixes, and write the page, figures and tables unless `write` is False.

    They go to `out`, or to the store's own `report` folder. `baseline` is the first mix unless
    given. `schema` and `schema_seeds` choose what the figures of single runs show.
    """
    # Opened afresh, since a `Store` remembers what it held when it was first read.
    store = Store(results.files.location if isinstance(results, Store) else results, plugins)
    filters = {"problem": problem, "variant": variant, "mix": mix}
    if not store.runs(**filters):
        raise InputError(f"{store.files.location} has no finished run to report on")
    cells = [found for found in store.status if Selection.of(filters).has_cell(found.planned.cell)]
    mixes = dict.fromkeys(found.planned.cell.mix for found in cells)
    if baseline is not None and baseline not in mixes:
        raise unknown("baseline", baseline, mixes)
    wanted = store.passes or schema_pass is not None or schema is not None or schema_seeds
    reader = PassReader(store, store.schema_pass(schema_pass)) if wanted else None
    schemata = {} if schema is None else _spelled(schema, cells)

    made = Report(store.files.location, all(map(is_finished, cells)), notes=list(grid_notes(cells)))
    sections = [
        section
        for variants in _grouped(cells)
        for section in _add_problem(made, store, variants, baseline, reader)
    ]
    made.curves = pa.concat_tables(curve_table(found.contest, found.curves) for found in sections)
    contests = [section.contest for section in sections]
    made.notes += contest_notes(contests)
    if reader:
        made.schema_pass = reader.found.id
        made.notes += reader.notes(contests)
        reader.require(contests, schemata, schema_seeds)
    made.notes = list(dict.fromkeys(made.notes))
    if write:
        from farm.report.writing import write_report

        def draw(section: Section) -> Iterable:
            return section.draw(reader, schemata.get(section.contest.problem), schema_seeds)

        write_report(made, sections, draw, store.files, out)
    return made


def _spelled(schema: str, cells: Sequence[CellStatus]) -> dict[str, str]:
    """The schema as it prints, for each problem that it fits."""
    from farm.experiment.patterns import fitting_patterns

    languages = {found.planned.cell.problem: found.planned.cell.language for found in cells}
    return {label: found[0] for label, found in fitting_patterns([schema], languages).items()}


def _grouped(cells: Sequence[CellStatus]) -> list[list[list[CellStatus]]]:
    """By problem, then by variant, in the experiment's order."""
    groups: dict[str, dict[str, list[CellStatus]]] = defaultdict(
        functools.partial(defaultdict, list)
    )
    for status in cells:
        groups[status.planned.cell.problem][status.planned.cell.variant].append(status)
    return [list(variants.values()) for variants in groups.values()]


def _add_problem(
    made: Report,
    store: Store,
    variants: Sequence[Sequence[CellStatus]],
    baseline: str | None,
    reader: PassReader | None,
) -> list[Section]:
    contests: list[Contest] = []
    finished = []
    for cells in variants:
        if begun := [status for status in cells if status.runs]:
            own_baseline = cells[0].planned.cell.mix if baseline is None else baseline
            contests.append(read_contest(store, begun, own_baseline))
            finished.append(all(map(is_finished, cells)))
    if not contests:
        return []
    family = compare(contests)
    made.comparisons += family
    modules = reader.modules(contests[0].problem) if reader else []
    made.modules += modules
    regressions = Regressions(store, contests[0].entrants[0].status.runs[0])
    sections = []
    for contest, complete in zip(contests, finished):
        section = Section(
            contest,
            [summarise(contest, entrant) for entrant in contest.entrants],
            {entrant.mix: curves_of(contest, entrant) for entrant in contest.entrants},
            regressions.fits(contest),
            modules,
        )
        for entrant in contest.entrants:
            made.operators += operator_outcomes(store, contest, entrant)
            if reader and reader.covered(entrant):
                code, section.bands[entrant.mix] = reader.code(contest, entrant)
                made.code.append(code)
        made.summaries += section.summaries
        made.conclusions += filter(None, [conclude(contest, family, complete)])
        made.generalisation += section.fits.generalisation
        made.fronts += section.fits.front
        made.notes += section.fits.notes
        sections.append(section)
    return sections
