"""`gpfarm status`."""

import sys
from collections.abc import Sequence

from farm.cli.options import Json, Results
from farm.cli.output import print_json, print_table

_TROUBLES_SHOWN = 5


def status(results: Results, as_json: Json = False) -> None:
    """Show which runs are done, failed and missing."""
    from farm.progress import spell_bytes
    from farm.store.store import Store
    from farm.store.survey import STATES

    store = Store(results)
    cells, troubles = [], []
    for found in store.status:
        cell = found.planned.cell
        cells.append(
            {"problem": cell.problem, "variant": cell.variant, "mix": cell.mix, **found.counts}
        )
        troubles += [(cell.key(seed), why) for seed, why in (found.damage | found.failures).items()]
    totals = {state: sum(found.counts[state] for found in store.status) for state in STATES}
    size = sum(found.stored_bytes for found in store.status)
    passes = [
        {"id": found.id, "runs": found.runs, "settings": found.settings} for found in store.passes
    ]
    if as_json:
        causes = [{**key._asdict(), "cause": why} for key, why in troubles]
        print_json({**totals, "bytes": size, "cells": cells, "troubles": causes, "passes": passes})
    else:
        print_table(cells)
        print(
            ", ".join(
                [
                    *(f"{count:,} {state}" for state, count in totals.items() if count),
                    spell_bytes(size),
                ]
            )
        )
        for found_pass in store.passes:
            print(
                f"schema pass {found_pass.id}: {found_pass.runs:,} runs, "
                f"{found_pass.settings['neutraliser']} neutraliser"
            )
        _print_troubles(troubles)
    if troubles:
        sys.exit(1)


def _print_troubles(troubles: Sequence[tuple[object, str]]) -> None:
    """Each cause once, since one mistake tends to fail every run of its cells."""
    by_cause: dict[str, list[object]] = {}
    for key, why in troubles:
        by_cause.setdefault(why, []).append(key)
    causes = list(by_cause.items())
    for why, (first, *others) in causes[:_TROUBLES_SHOWN]:
        also = f" and {len(others):,} more" if others else ""
        print(f"\n{first}{also}:\n{why.rstrip()}")
    if hidden := sum(len(keys) for _, keys in causes[_TROUBLES_SHOWN:]):
        print(f"\n… and {hidden:,} more; --json lists them all.")
