"""What storing costs, and how the cost of a node grows with the work.

    python -m scripts.benchmark_scaling [storing] [growth]

Each comparison alternates its two sides and keeps each one's best time, since other work on a
machine only ever slows a run.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import gpfarm
from farm.cli.output import print_table
from scripts.contenders.with_gpfarm import stored
from scripts.contenders.workloads import WORKLOADS, Workload

STORING_ROUNDS, GROWTH_ROUNDS = 12, 3
MULTIPLEXER, QUARTIC, ANT, TABLE = WORKLOADS.values()
Row = dict[str, Any]


def unstored(workload: Workload, seeds: list[int]) -> list[float]:
    """Each run's CPU seconds, with nothing written."""
    clock = [time.process_time()]
    for seed in seeds:
        for _ in gpfarm.evolve(workload.problem, seed=seed, **workload.experiment([])["evolution"]):
            pass
        clock.append(time.process_time())
    return np.diff(clock).tolist()


def best_of(count: int, *sides: Callable[[], Any]) -> list[Any]:
    """The least of each number that each side gives. The first round also warms up."""
    rounds = [[side() for side in sides] for _ in range(count)]
    return [np.min(results, axis=0) for results in zip(*rounds)]


def storing() -> Iterator[Row]:
    seeds = list(range(MULTIPLEXER.runs))
    sides = partial(stored, MULTIPLEXER, seeds), partial(unstored, MULTIPLEXER, seeds)
    runs, bare_runs = best_of(STORING_ROUNDS, *sides)
    (seconds, nodes, size), bare = runs.sum(axis=0).tolist(), float(bare_runs.sum())
    yield {
        "evolving_ns/node": bare / nodes * 1e9,
        "storing_ns/node": (seconds - bare) / nodes * 1e9,
        "bytes/node": size / nodes,
    }


def node_cost(workload: Workload, repeats: int) -> float:
    """The nanoseconds for a node, or on a table for a node and a row."""
    seconds, nodes, _ = sum(stored(workload, [0])[0] for _ in range(repeats)).tolist()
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
        usual, tenfold = map(float, best_of(GROWTH_ROUNDS, *sides))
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
