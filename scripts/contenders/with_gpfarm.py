"""gpfarm, writing every population to Parquet. A second argument is the precision."""

import sys
import tempfile
import time

import gpfarm
from scripts.contenders.workloads import report, requested

workload = requested()
options = {"precision": sys.argv[2]} if sys.argv[2:] else {}
for seeds in (range(1000, 1000 + workload.warm_up), range(workload.runs)):
    with tempfile.TemporaryDirectory() as folder:
        # Timed from outside, so that planning and the store's metadata count too.
        started = time.process_time()
        outcome = gpfarm.run(
            workload.experiment(list(seeds), **options), folder, workers=0, quiet=True
        )
        seconds = time.process_time() - started
        columns = ["seed", "cpu_seconds", "nodes", "evaluations"]
        runs = outcome.store.table("runs", columns).sort_by("seed").to_pylist()
overhead = (seconds - sum(run["cpu_seconds"] for run in runs)) / len(runs)
for run in runs:
    report(run["cpu_seconds"] + overhead, run["nodes"], run["evaluations"])
