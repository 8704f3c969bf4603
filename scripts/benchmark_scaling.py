"""What storing costs, and how the cost of a node grows with the work.

    python -m scripts.benchmark_scaling [storing] [growth]

Each comparison alternates its two sides and keeps each one's best time, since other work on a
machine only ever slows a run.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import gpfarm
from farm.cli.output import print_table
from scripts.contenders.workloads import WORKLOADS, Workload

STORING_ROUNDS, GROWTH_ROUNDS = 12, 3
MULTIPLEXER, QUARTIC, ANT, TABLE = WORKLOADS.values()
Row = dict[str, Any]


def stored(workload: Workload, seed: int) -> tuple[float, int, int]:
    """The CPU seconds, nodes and bytes of this run, with every population written."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        store = gpfarm.run(workload.experiment([seed]), folder, workers=0, quiet=True).store
        seconds = time.process_time() - started
        nodes = sum(store.table("runs")["nodes"].to_pylist())
        return seconds, nodes, sum(store.files.sizes("").values())


def unstored(workload: Workload, seed: int) -> tuple[float]:
    started = time.process_time()
    for _ in gpfarm.evolve(workload.problem, seed=seed, **workload.experiment([])["evolution"]):
        pass
    return (time.process_time() - started,)


def best_of(count: int, *sides: Callable[[], Any]) -> list[Any]:
    """Each side's result with the least first item. The first round also warms up."""
    rounds = [[side() for side in sides] for _ in range(count)]
    return [min(results) for results in zip(*rounds)]


def storing() -> Iterator[Row]:
    totals = np.zeros(4)
    for seed in range(MULTIPLEXER.runs):
        sides = partial(stored, MULTIPLEXER, seed), partial(unstored, MULTIPLEXER, seed)
        totals += np.concatenate(best_of(STORING_ROUNDS, *sides))
    seconds, nodes, size, bare = totals.tolist()
    yield {
        "evolving_ns/node": bare / nodes * 1e9,
        "storing_ns/node": (seconds - bare) / nodes * 1e9,
        "bytes/node": size / nodes,
    }


def node_cost(workload: Workload, repeats: int) -> float:
    """The nanoseconds for a node, or on a table for a node and a row."""
    seconds, nodes, _ = np.sum([stored(workload, 0) for _ in range(repeats)], axis=0).tolist()
    return seconds / nodes / (workload.rows or 1) * 1e9


def growth() -> Iterator[Row]:
    trials = [
        (workload, key)
        for workload in (MULTIPLEXER, QUARTIC, ANT)
        for key in ("population", "generations")
    ]
    for workload, key in [*trials, (TABLE, "rows")]:
        larger = workload._replace(**{key: 10 * getattr(workload, key)})
        # The usual run is repeated, so that both sides meet as much of the machine's other work.
        sides = partial(node_cost, workload, 10), partial(node_cost, larger, 1)
        usual, tenfold = best_of(GROWTH_ROUNDS, *sides)
        yield {
            "workload": workload.problem,
            "ten_times_the": key,
            "ns/node(-row)": usual,
            "at_ten_times": tenfold,
            "ratio": tenfold / usual,
        }


if __name__ == "__main__":
    parts = {part.__name__: part for part in (storing, growth)}
    if not set(sys.argv[1:]) <= parts.keys():
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        print_table(list(parts[name]()), f"\n{name}")
