import contextlib
import importlib.util
import os
import secrets
import shlex
import socket
import sys
import tempfile
from pathlib import Path

import pytest

import gpfarm
from farm.pool import local_ray, ray_internals
from tests.farm.helpers import Command, wait_for
from tests.farm.traps import Traps
from tests.in_process import gpfarm_command

NOWHERE = "http://127.0.0.1:8265"


def test_a_dry_run_prints_a_command_in_which_text_stays_text():
    out = "/shared/it's $(here); 100%"
    result = gpfarm_command("submit", "quickstart", "--out", out, "--address", NOWHERE, "--dry-run")
    words = shlex.split(result.output, comments=True)
    assert words[words.index("--out") + 1] == out and words[-2:] == ["--address", "auto"]


@pytest.mark.parametrize(
    ("out", "address", "named"),
    [("results", NOWHERE, "absolute path"), ("/results", "127.0.0.1:6379", "the Jobs server")],
)
def test_a_job_that_could_not_work_is_refused(out, address, named):
    result = gpfarm_command("submit", "quickstart", "--out", out, "--address", address, "--dry-run")
    assert result.status == 2 and named in result.errors


def free_ports(count):
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


@pytest.fixture
def head():
    """The address of the Jobs server of a real head, on loopback and with a home of its own."""
    gcs, jobs, agent, client, nobody = free_ports(5)
    options = [
        f"--port={gcs}",
        f"--dashboard-port={jobs}",
        f"--dashboard-agent-listen-port={agent}",
    ]
    options += [f"--ray-client-server-port={client}", "--min-worker-port=0", "--max-worker-port=0"]
    options += ["--dashboard-host=127.0.0.1", "--num-cpus=1", "--num-gpus=0"]
    options += ["--object-store-memory=100000000", "--disable-usage-stats"]
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        # With this file Ray takes itself to be on a known cloud, and probes for none.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        shared = {**local_ray.OFFLINE, "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        own = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{nobody}",
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": "",
        }
        start = ["-m", "ray.scripts.scripts", "start", "--head", "--block"]
        with (
            ray_internals.settings(shared),
            Command(*options, program=start, env=own, cwd=home) as ray,
        ):
            ray.wait_for(lambda: Path(home, "ray/ray_current_cluster").exists())
            yield f"http://127.0.0.1:{jobs}"
            ray.process.terminate()
            ray.result()


@pytest.mark.skipif(not importlib.util.find_spec("aiohttp"), reason="needs the `jobs` extra")
def test_a_job_runs_on_a_real_head(head, tmp_path):
    from ray.job_submission import JobSubmissionClient

    traps = Traps(tmp_path, "[schemata]")
    traps.out = tmp_path / "it's $HOME"
    options = ["--address", head, "--no-report", "--json"]
    result = gpfarm_command("submit", traps.experiment, "--out", traps.out, *options)
    assert result.status == 0, result.errors
    traps.plugin.unlink()
    [job], client = result.json()["jobs"], JobSubmissionClient(head)
    wait_for(lambda: client.get_job_status(job).is_terminal())
    assert client.get_job_status(job) == "SUCCEEDED", client.get_job_logs(job)
    assert gpfarm.Store(traps.out).schema_pass().runs == 4
    traps.assert_undisturbed()
