"""Times every command but evolving itself, on small and large input.

    python scripts/benchmark_commands.py [WORD ...]

Prints CPU seconds through the command line, which starts a process, and through the API, in a
process that has made the call once before. All work is done with no workers, on compiled kernels.
Words choose the rows whose names begin with them.
"""

import contextlib
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

import gpfarm

GRID = """
problems = ["quartic", "multiplexer-6", "robot"]
seeds = {seeds}
evolution = {{ population = 100, generations = 20, stop_when_solved = false }}
mixes = {{ standard = {{ standard = 1 }}, scpc = {{ scpc = 1 }} }}
# Its pass costs ten times as much as the others'.
problem.robot.seeds = {robots}
"""
TABLE = """
problems = ["table"]
seeds = 1
evolution = { population = 200, generations = 6, max_size = 30 }
problem.table = { path = "table.csv", target = "y" }
"""


class Scale(NamedTuple):
    seeds: int
    rows: int
    #: Of a full binary tree.
    levels: int


SCALES = {"small": Scale(2, 100, 3), "large": Scale(80, 400_000, 13)}
# A pass that is there already is not made again, so each gets a seed of its own.
_pass_seeds = itertools.count()


def random_program(levels: int, rng: np.random.Generator) -> str:
    if levels == 1:
        return f"D{rng.integers(8)}"
    first, second = (random_program(levels - 1, rng) for _ in range(2))
    return f"({rng.choice(['AND', 'OR'])} {first} {second})"


def prepare(scale: Scale) -> None:
    """Fill the current folder with a table, two experiments and their stores."""
    inputs = np.random.default_rng(0).random((10, scale.rows))
    columns = {f"x{index}": values for index, values in enumerate(inputs)}
    target = np.sin(3 * inputs[0] * inputs[1]) + inputs[2] ** 2
    pyarrow.csv.write_csv(pa.table({**columns, "y": target}), "table.csv")
    grid = GRID.format(seeds=scale.seeds, robots=1 + scale.seeds // 10)
    for name, text in (("grid", grid), ("table", TABLE)):
        Path(f"{name}.toml").write_text(text)
        gpfarm.run(f"{name}.toml", name, workers=0, quiet=True)


def jobs(scale: Scale) -> dict[str, tuple[list[str], Callable[[], Any] | None]]:
    """Each row's command and call. The report comes after a pass, and so draws that too."""
    program = random_program(scale.levels, np.random.default_rng(0))

    def scanning(store: str, **settings: float) -> tuple[list[str], Callable[[], Any]]:
        options = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
        return (
            ["schemata", store, "--workers=0", f"--seed={next(_pass_seeds)}", *options],
            lambda: gpfarm.schemata(
                store, workers=0, quiet=True, seed=next(_pass_seeds), **settings
            ),
        )

    def exporting(table: str, out: str) -> tuple[list[str], Callable[[], Any]]:
        return (
            ["export", "grid", table, "--out", out],
            lambda: gpfarm.export(gpfarm.Store("grid"), table, out),
        )

    running = ["run", "grid.toml", "--out", "grid", "--workers=0"]
    return {
        "list": (["list"], gpfarm.available),
        "new": (["new"], None),
        "run --dry-run": ([*running, "--dry-run"], lambda: gpfarm.plan("grid.toml", "grid")),
        "run, nothing missing": (
            [*running, "--no-report"],
            lambda: gpfarm.run("grid.toml", "grid", workers=0, quiet=True),
        ),
        "status": (["status", "grid"], lambda: gpfarm.Store("grid").status),
        "verify": (["verify", "grid"], lambda: gpfarm.verify("grid", quiet=True)),
        **{
            f"export {table}, {kind}": exporting(table, f"exported.{kind.lower()}")
            for table in ("generations", "populations")
            for kind in ("Parquet", "CSV")
        },
        "schemata": scanning("grid"),
        "schemata, a table": scanning("table", min_support=0.1),
        "report --no-files": (
            ["report", "grid", "--no-files"],
            lambda: gpfarm.report("grid", write=False),
        ),
        "report": (["report", "grid"], lambda: gpfarm.report("grid")),
        "eval": (
            ["eval", "multiplexer-11", program],
            lambda: gpfarm.evaluate("multiplexer-11", program),
        ),
        "explain": (
            ["explain", "multiplexer-11", program],
            lambda: gpfarm.explain("multiplexer-11", program),
        ),
        "formula": (["formula", "table"], lambda: gpfarm.formula("table").infix()),
        "predict": (
            ["predict", "table", "table.csv", "--out", "predicted.csv"],
            lambda: gpfarm.predict(gpfarm.formula("table"), "table.csv", "predicted.csv"),
        ),
    }


def command_seconds(words: list[str]) -> float:
    before = os.times()
    subprocess.run([sys.executable, "-m", "farm", *words], check=True, capture_output=True)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def call_seconds(call: Callable[[], Any]) -> float:
    started = time.process_time()
    call()
    return time.process_time() - started


def main(wanted: tuple[str, ...]) -> None:
    cells: dict[str, list[str]] = {}
    for label, scale in SCALES.items():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            prepare(scale)
            stored = gpfarm.Store("grid").table("runs", ["evaluations"])["evaluations"]
            print(
                f"{label}: {len(stored):,} runs of {sum(stored.to_pylist()):,} programs in all, "
                f"a table of {scale.rows:,} rows × 11, a program of {2**scale.levels - 1:,} nodes"
            )
            for name, (words, call) in jobs(scale).items():
                if not name.startswith(wanted):
                    continue
                if call and label == "small":
                    call()  # Imports and compiles.
                seconds = command_seconds(words), call_seconds(call) if call else None
                cells.setdefault(name, []).extend("" if s is None else f"{s:.2f}" for s in seconds)
    headings = [f"{label}, {way}" for label in SCALES for way in ("CLI", "API")]
    for name, row in {"CPU seconds": headings, **cells}.items():
        print(f"{name:28}", *(f"{cell:>11}" for cell in row))


if __name__ == "__main__":
    main(tuple(sys.argv[1:]) or ("",))
