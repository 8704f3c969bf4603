"""What a report holds of one problem and variant, and the figures drawn from it."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from farm.report.contests import Contest
from farm.report.curves import Band, Curves
from farm.report.results import Module, Summary
from farm.report.schema_pass import PassReader

if TYPE_CHECKING:
    from farm.report.charts import Picture
    from farm.report.regression import Fits


@dataclass
class Section:
    contest: Contest
    summaries: list[Summary]
    curves: Mapping[str, Curves]
    fits: "Fits"
    modules: list[Module]
    #: From the schema pass, by mix and then by measure.
    bands: dict[str, dict[str, Band]] = field(default_factory=dict)

    def draw(
        self, reader: PassReader | None, pattern: str | None, seeds: Sequence[int]
    ) -> Iterator["Picture"]:
        """`pattern` and `seeds` choose the schema and the runs of the schema figures."""
        # Imported here, so that the numbers alone do not wait for Matplotlib.
        from farm.report import figures, program_figures

        contest = self.contest
        yield from figures.performance(contest, self.curves, self.summaries)
        yield from figures.efforts(contest, self.summaries)
        yield from figures.progress(contest, self.curves)
        if self.fits.front:
            yield program_figures.front(contest, self.fits)
        yield from program_figures.code_figures(contest, self.bands)
        first = next(reader.runs(contest, seeds, pattern), None) if reader else None
        if reader is None or first is None:
            return
        ranked = (module.pattern for module in self.modules if module.pattern in first.patterns)
        pattern = pattern or next(ranked, first.patterns[0])
        for number, run in enumerate(itertools.islice(reader.runs(contest, seeds, pattern), 2), 1):
            yield program_figures.one_schema(contest, run, pattern, number)
        yield program_figures.all_schemata(contest, first)
