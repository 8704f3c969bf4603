"""Running the command, waiting for things, and comparing stores."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq

from farm.store.files import Files
from farm.store.layout import TABLES
from tests.in_process import Done

ROOT = Path(__file__).parents[2]
#: Generous, for a loaded machine and cold kernels. Nothing waits this long unless it fails.
PATIENCE = 600
#: Twelve runs that take a few milliseconds each.
TINY = {
    "problems": ["multiplexer-6"],
    "seeds": 6,
    "evolution": {"population": 20, "generations": 6},
    "mixes": {"standard": {"standard": 1}, "75/25": {"standard": 0.75, "scpc": 0.25}},
}


class Command(contextlib.AbstractContextManager):
    """`gpfarm ARGUMENTS` in the background, in a session that holds all the processes it starts."""

    def __init__(self, *arguments, cwd=None, env=None, program=("-m", "farm")):
        self._out, self._err = tempfile.TemporaryFile("w+"), tempfile.TemporaryFile("w+")  # noqa: SIM115
        # -P keeps the current folder off the path, as it is for the installed command.
        self.process = subprocess.Popen(
            [sys.executable, "-P", *program, *map(str, arguments)],
            cwd=cwd,
            env={**os.environ, "PYTHONPATH": str(ROOT), **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=self._out,
            stderr=self._err,
            start_new_session=True,
            # A shell that runs the tests in the background makes them ignore Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._out.close()
        self._err.close()

    def result(self):
        status = self.process.wait(PATIENCE)
        self._out.seek(0), self._err.seek(0)
        return Done(status, self._out.read(), self._err.read())

    def wait_for(self, condition):
        """Wait until something has happened, while the command still runs."""
        wait_for(lambda: condition() or self.process.poll() is not None)
        assert condition(), self.result()

    def processes(self):
        """The command line of each of its live processes, by id."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                state, _, _, session = (folder / "stat").read_text().rpartition(")")[2].split()[:4]
                if int(session) == self.process.pid and state != "Z":
                    found[int(folder.name)] = (folder / "cmdline").read_text().replace("\0", " ")
        return found


def cli(*arguments, **options):
    """`gpfarm ARGUMENTS` in a process of its own."""
    with Command(*arguments, **options) as command:
        return command.result()


def wait_for(condition, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def rows(results, tables=TABLES):
    """Each table's sorted rows, as a plain reader of its folder sees them, timings aside."""
    files, found = Files(results), {}
    for name in tables:
        table = pq.read_table(f"{files.root}/{name}", filesystem=files.filesystem)
        table = table.drop_columns({"cpu_seconds"} & set(table.column_names))
        found[name] = sorted(map(repr, table.to_pylist()))
    return found


def snapshot(folder):
    """Each file's identity and content, to show that nothing was written."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): (path.stat().st_ino, path.read_bytes())
        for path in paths
    }
