"""Runs gpfarm and its peers side by side, one after another, each on one core.

    python -m scripts.benchmark [--ecj CLASS_PATH] [WORKLOAD ...]

DEAP and pyoperon come with the `bench` extra. ECJ needs a JDK, and a class path that holds its
classes and its parameter files.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from farm.cli.output import print_table
from scripts.contenders.workloads import WORKLOADS, Workload

ROOT = Path(__file__).parents[1]
#: The contenders take turns, and each run keeps its best round: other work only ever slows it.
ROUNDS = 7
#: A class beside each parameter file, the file, and what it takes to match our problem.
ECJ_APPLICATIONS = {
    "multiplexer-11": ("ec.app.multiplexer.Multiplexer", "11.params", []),
    "quartic": ("ec.app.regression.Regression", "noerc.params", []),
    "santa-fe": ("ec.app.ant.Ant", "ant.params", ["eval.problem.moves=600"]),
}


def contenders(
    workload: Workload, ecj: str | None, scratch: Path
) -> Iterator[tuple[str, list[str]]]:
    """Each contender's name and command."""

    def python(module: str, *more: str) -> list[str]:
        return [sys.executable, "-m", f"scripts.contenders.{module}", json.dumps(workload), *more]

    yield "gpfarm", python("with_gpfarm")
    if workload.rows:
        yield "gpfarm float32", python("with_gpfarm", "float32")
        if installed("pyoperon"):
            yield "pyoperon", python("with_operon", saved_cases(workload, scratch))
    elif ecj:
        application, file, settings = ECJ_APPLICATIONS[workload.problem]
        sized = [f"pop.subpop.0.size={workload.population}", f"generations={workload.generations}"]
        unwatched = ["quit-on-run-complete=false", "stat=ec.Statistics"]
        java = [
            "java",
            "-Xms4g",
            "-Xmx4g",
            "-cp",
            ecj,
            str(ROOT / "scripts/contenders/WithEcj.java"),
        ]
        counts = [str(workload.warm_up), str(workload.runs)]
        yield "ECJ", [*java, application, file, *counts, *sized, *unwatched, *settings]
    if workload.problem == "multiplexer-11" and installed("deap"):
        yield "DEAP", python("with_deap")


def installed(package: str) -> bool:
    if not (found := importlib.util.find_spec(package) is not None):
        print(f"{package} is not installed, so it is left out", file=sys.stderr)
    return found


def saved_cases(workload: Workload, scratch: Path) -> str:
    """The rows that gpfarm meets with each seed, for a peer to load."""
    import gpfarm

    problems = (
        gpfarm.load_problem(workload.problem, seed, rows=workload.rows, test_rows=0)
        for seed in range(workload.runs)
    )
    tables = [np.column_stack((*problem.inputs, problem.targets[0])) for problem in problems]
    np.save(scratch / "cases.npy", np.array(tables))
    return str(scratch / "cases.npy")


def measure(command: list[str]) -> tuple[np.ndarray, float]:
    """A row of (CPU seconds, nodes, individuals) for each run, and the peak memory in MB."""
    core = {max(os.sched_getaffinity(0))}
    with subprocess.Popen(
        command,
        cwd=ROOT,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: os.sched_setaffinity(0, core),
    ) as process:
        assert process.stdout
        runs = [line.split()[1:] for line in process.stdout if line.startswith("run ")]
        _, status, usage = os.wait4(process.pid, 0)
    if status or not runs:
        sys.exit(f"this failed: {' '.join(command)}")
    return np.array(runs, float), usage.ru_maxrss / 1000


def compare(workload: Workload, ecj: str | None, skipped: list[str]) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as scratch:
        commands = dict(contenders(workload, ecj, Path(scratch)))
        measured: dict[str, list[Any]] = {name: [] for name in commands if name not in skipped}
        for turn in range(ROUNDS):
            for name, results in measured.items():
                # DEAP's one run is long enough to meet the machine's slow and fast spells alike.
                if not turn or name != "DEAP":
                    results.append(measure(commands[name]))
    rows = []
    for name, results in measured.items():
        totals = [runs[:, 0].sum() for runs, _ in results]
        runs = np.min([runs for runs, _ in results], axis=0)
        seconds, nodes, individuals = runs.sum(axis=0).tolist()
        rows.append(
            {
                "contender": name,
                "runs": len(runs),
                "CPU_s/run": seconds / len(runs),
                "worst_round": max(totals) / len(runs),
                "rate": nodes / seconds * (workload.rows / 1e9 if workload.rows else 1e-6),
                "mean_size": nodes / individuals,
                "peak_MB": round(max(megabytes for _, megabytes in results)),
            }
        )
    unit = "G_node-rows/s" if workload.rows else "M_nodes/s"
    ours = [row for row in rows if row["contender"].startswith("gpfarm")]
    for row in rows:
        row["gpfarm_is"] = (
            "" if row in ours else ", ".join(f"{own['rate'] / row['rate']:.1f}×" for own in ours)
        )
    return [{unit if key == "rate" else key: value for key, value in row.items()} for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--ecj", metavar="CLASS_PATH")
    parser.add_argument("--skip", action="append", default=[], metavar="CONTENDER")
    arguments = parser.parse_args()
    if strange := set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"unknown workload {strange.pop()}")
    for name in arguments.workloads or WORKLOADS:
        workload = WORKLOADS[name]
        title = f"\n{name}, {workload.population} × {workload.generations}"
        print_table(compare(workload, arguments.ecj, arguments.skip), title)


if __name__ == "__main__":
    main()
