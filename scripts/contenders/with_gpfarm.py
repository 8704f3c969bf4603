"""gpfarm, writing every population to Parquet. A second argument is the precision."""

import sys
import tempfile
import time
from typing import Any

import numpy as np

import gpfarm
from scripts.contenders.workloads import Workload, report, requested


def stored(workload: Workload, seeds: list[int], **options: Any) -> np.ndarray:
    """A row for each run: its CPU seconds, its nodes, and its share of the store's bytes."""
    with tempfile.TemporaryDirectory() as folder:
        # Timed from outside too, so that planning and the store's metadata count.
        started = time.process_time()
        store = gpfarm.run(
            workload.experiment(seeds, **options), folder, workers=0, quiet=True
        ).store
        whole = time.process_time() - started
        runs = store.table("runs", ["seed", "cpu_seconds", "nodes"]).sort_by("seed")
        size = sum(store.files.sizes("").values())
    seconds, nodes = (np.array(runs[name].to_pylist()) for name in ("cpu_seconds", "nodes"))
    seconds += (whole - seconds.sum()) / len(seeds)
    return np.column_stack((seconds, nodes, np.full(len(seeds), size / len(seeds))))


if __name__ == "__main__":
    workload = requested()
    options = {"precision": sys.argv[2]} if sys.argv[2:] else {}
    stored(workload, list(range(1000, 1000 + workload.warm_up)), **options)
    for seconds, nodes, _ in stored(workload, list(range(workload.runs)), **options).tolist():
        report(seconds, int(nodes), workload.population * workload.generations)
