"""What storing costs, and how the cost of a node grows with the work.

    python -m scripts.benchmark_scaling [storing] [growth]

Each comparison alternates its two sides and keeps each one's best time, since other work on a
machine only ever slows a run.
"""

import contextlib
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest import mock

import numpy as np

from farm.cli.output import print_table
from gpcore.run import Run
from scripts.contenders.with_gpfarm import stored
from scripts.contenders.workloads import WORKLOADS, Workload

STORING_ROUNDS, GROWTH_ROUNDS = 100, 7
MULTIPLEXER, QUARTIC, ANT, TABLE = WORKLOADS.values()
Row = dict[str, Any]


@contextlib.contextmanager
def timed_evolving() -> Iterator[Counter[int]]:
    """The CPU seconds that go on making generations, by seed."""
    seconds: Any = Counter()

    def timed(make: Callable[..., Any]) -> Callable[..., Any]:
        def make_and_time(run: Run, *arguments: Any) -> Any:
            started = time.process_time()
            generation = make(run, *arguments)
            seconds[run.seed] += time.process_time() - started
            return generation

        return make_and_time

    with mock.patch.multiple(Run, first=timed(Run.first), breed=timed(Run.breed)):
        yield seconds


def best_of(count: int, *sides: Callable[[], Any]) -> list[Any]:
    """The least of each number that each side gives. The first round also warms up."""
    rounds = [[side() for side in sides] for _ in range(count)]
    return [np.min(results, axis=0) for results in zip(*rounds)]


def storing() -> Iterator[Row]:
    def split_runs() -> np.ndarray:
        # Within one run, since the difference of two would hold the noise of both.
        with timed_evolving() as evolving:
            seconds, nodes, size = stored(MULTIPLEXER, list(range(MULTIPLEXER.runs))).T
        making = np.array([evolving[seed] for seed in range(MULTIPLEXER.runs)])
        return np.array([making, seconds - making, size, nodes])

    making, rest, size, nodes = best_of(STORING_ROUNDS, split_runs)[0].sum(axis=1).tolist()
    yield {
        "evolving_ns/node": making / nodes * 1e9,
        "storing_ns/node": rest / nodes * 1e9,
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
