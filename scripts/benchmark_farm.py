"""Measures what the farm itself costs.

    python scripts/benchmark_farm.py [start] [scaling] [grid]

start: --help, and a warm grid of one run. scaling: two workers against one. grid: 10,000 tiny runs,
with the coordinator's CPU time and memory, and then the same command with nothing missing.
The first two are wall times, and need an idle machine. Linux only.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import gpfarm
from farm.pool.workers import Workers

TINY = 'problems = ["multiplexer-6"]\nevolution = { population = 20, generations = 3 }\n'
LARGE = """
problems = ["multiplexer-11"]
seeds = 400
evolution = { population = 4000, stop_when_solved = false }
"""
GRID_RUNS, SAMPLES, SCALING_ROUNDS = 10_000, 10, 3


def command(folder: Path, experiment: str, *options: str, out: str = "") -> tuple[float, float]:
    """The wall and CPU seconds of `gpfarm run`. Only the coordinator's CPU time is certain."""
    (folder / "experiment.toml").write_text(experiment)
    words = [sys.executable, "-m", "farm", "run", str(folder / "experiment.toml"), "--no-report"]
    with tempfile.TemporaryDirectory(dir=folder) as fresh:
        started, used = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([*words, "--out", out or fresh, *options], check=True, capture_output=True)
        wall, now = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, now.ru_utime + now.ru_stime - used.ru_utime - used.ru_stime


def start(folder: Path) -> None:
    asking = [sys.executable, "-m", "farm", "--help"]
    walls = timeit.repeat(lambda: subprocess.check_output(asking), number=1, repeat=5)
    print(f"--help: {statistics.median(walls):.2f} s (median of 5)")
    for workers in ("0", "2"):
        walls = [command(folder, f"seeds = 1\n{TINY}", "--workers", workers)[0] for _ in range(6)]
        print(f"one run, --workers {workers}: {statistics.median(walls[1:]):.1f} s (median of 5)")


def scaling(folder: Path) -> None:
    command(folder, LARGE, "--set", "seeds=1", "--workers", "0")
    rounds = []
    for _ in range(SCALING_ROUNDS):
        rounds.append([command(folder, LARGE, "--workers", workers)[0] for workers in "12"])
        print("a round: {:.1f} s and {:.1f} s".format(*rounds[-1]))
    # Other work on a machine only ever slows a run.
    one, two = map(min, zip(*rounds))
    print(f"one worker {one:.1f} s, two {two:.1f} s: {one / two:.2f} times as fast, start included")


def grid(folder: Path) -> None:
    samples: list[tuple[float, float, int]] = []
    plain_map = Workers.map

    def watched_map(*arguments: Any) -> Iterator[Any]:
        for done, answer in enumerate(plain_map(*arguments), 1):
            yield answer
            if done % (GRID_RUNS // SAMPLES) == 0:
                pages = int(Path("/proc/self/statm").read_text().split()[1])
                samples.append((time.monotonic(), time.process_time(), pages))

    experiment, out = f"seeds = {GRID_RUNS}\n{TINY}", folder / "grid"
    (folder / "experiment.toml").write_text(experiment)
    with mock.patch.object(Workers, "map", watched_map):
        assert gpfarm.run(folder / "experiment.toml", out, quiet=True).made == GRID_RUNS
    runs = GRID_RUNS - GRID_RUNS // SAMPLES
    wall, cpu = ((last - first) / runs for first, last in zip(samples[0][:2], samples[-1][:2]))
    megabytes = (f"{pages * resource.getpagesize() / 1e6:.0f}" for _, _, pages in samples)
    print(f"{1 / wall:.0f} runs a second; the coordinator takes {cpu * 1e3:.2f} ms of CPU for each")
    print(f"its memory after each {GRID_RUNS // SAMPLES:,} runs, in MB: {' '.join(megabytes)}")
    wall, cpu = command(folder, experiment, out=str(out))
    print(f"the same command with nothing missing: {wall:.1f} s, {cpu:.1f} s of CPU")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, scaling, grid)}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
