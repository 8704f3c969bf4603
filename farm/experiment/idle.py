"""Finds operators that an experiment asks for, but that its shares leave no child to make."""

from collections.abc import Iterable, Iterator

from farm.experiment.cell import Cell
from gpcore.registry import OPERATOR_KINDS, lookup

_MOST_NOTES = 10


def idle_operators(cells: Iterable[Cell]) -> list[str]:
    """Notes, and no refusal: a share of 0 is a fair point of a sweep."""
    return list(dict.fromkeys(note for cell in cells for note in _notes(cell)))[:_MOST_NOTES]


def _notes(cell: Cell) -> Iterator[str]:
    settings = cell.evolution
    chosen = (cell.operators[label]["kind"] for label in cell.weights if label != "standard")
    kinds = {lookup(name, *OPERATOR_KINDS).kind for name in chosen}
    shares = {"crossover": settings.crossover, "mutation": settings.mutation}
    for (kind, share), count in zip(shares.items(), settings.offspring_counts()):
        if not count and (share or kind in kinds):
            yield (
                f"{cell.problem}, mix {cell.mix!r}: no {kind} ever runs, with {kind} = {share:g} "
                f"in a population of {settings.population:,}"
            )
