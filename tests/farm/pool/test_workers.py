import os
import signal
import socket
import time

import pytest
from numba.core.compiler_lock import global_compiler_lock

from farm.pool.tasks import Supplies, perform
from farm.pool.workers import Workers
from gpfarm import InputError
from tests.in_process import gpfarm_command


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no taskset here")
def test_taskset_to_one_core_gives_one_worker():
    cores = os.sched_getaffinity(0)
    assert Workers().size == len(cores)
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert Workers().size == 1
    finally:
        os.sched_setaffinity(0, cores)


def test_one_cpu_from_slurm_gives_one_worker(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert Workers().size == 1


@pytest.mark.parametrize(
    ("count", "address", "named"),
    [
        (-1, None, "from 0 to"),
        (0, "auto", "1 or more"),
        (None, "", "HOST:PORT"),
        (None, "local", "HOST:PORT"),
        (None, "localhost:port", "HOST:PORT"),
        (None, "http://localhost:8265", "gpfarm submit"),
    ],
)
def test_bad_options_are_refused_before_anything_starts(count, address, named):
    with pytest.raises(InputError, match=named):
        Workers(count, address)


def test_a_head_that_is_not_there_is_named_at_once(tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        result = gpfarm_command("run", "quickstart", "--out", tmp_path, "--address", address)
    assert result.status == 2 and f"cannot join the Ray cluster at {address}" in result.errors


def test_the_time_limit_shows_where_the_task_hung_and_cannot_be_swallowed():
    def stubborn(_):
        while True:
            try:
                time.sleep(1)
            except Exception:
                continue

    handler = signal.getsignal(signal.SIGALRM)
    failure = perform(stubborn, Supplies(), time_limit=0.2)
    assert "time.sleep(1)" in failure.details and "limit of 0.2 s" in str(failure.error)
    assert signal.getsignal(signal.SIGALRM) == handler


def test_compiling_does_not_count_against_the_time_limit():
    def compile_slowly(_):
        with global_compiler_lock:
            time.sleep(1.1)
        return "done"

    assert perform(compile_slowly, Supplies(), time_limit=1) == "done"
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)
