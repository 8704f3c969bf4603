"""A real cluster whose nodes all run on this machine, on loopback."""

import contextlib
import os
import secrets
import sys
import tempfile

import pytest
from ray.cluster_utils import Cluster

import gpfarm
from farm.pool import local_ray, ray_internals
from tests.farm.helpers import ROOT, Command, cli
from tests.farm.traps import Traps

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="processes are found in /proc")


@pytest.fixture(scope="module")
def cluster():
    """Its nodes start in an empty folder, with no path to this project."""
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        ray_internals.settings(
            {**local_ray.OFFLINE, "RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_TMPDIR": folder},
            without=["PYTHONPATH"],
        ),
        ray_internals.unobtrusive(loopback=True),
        ray_internals.core_services_only(),
        contextlib.chdir(folder),
    ):
        quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 300}
        head = {"include_dashboard": False, "_system_config": quick}
        made = Cluster(initialize_head=True, head_node_args=head, shutdown_at_exit=False)
        try:
            yield made
        finally:
            made.shutdown()


def test_a_folder_that_the_nodes_do_not_share_is_refused_before_any_run(cluster, tmp_path):
    traps = Traps(tmp_path)
    # One path that leads each process to a folder of its own, as a node's own disk does.
    out = "/proc/self/cwd/results"
    result = cli("run", traps.experiment, "--out", out, "--address", cluster.address, cwd=tmp_path)
    assert result.status == 2 and f"does not see {out}" in result.errors, result.errors
    assert not os.path.exists("results") and not (traps.out / "runs").exists()


def test_a_node_that_joins_is_used_and_its_death_costs_only_a_retry(cluster, tmp_path):
    traps = Traps(tmp_path, "[schemata]")
    traps.set("hold-0", "hold-1")
    with Command(*traps.run, "--address", cluster.address, cwd=tmp_path) as command:
        command.wait_for(lambda: traps.sprung("hold-0"))
        # The new node has neither the plug-in's file nor this project.
        traps.plugin.unlink()
        second = cluster.add_node()
        command.wait_for(lambda: traps.sprung("hold-1"))
        _, parent, code = traps.sprung("hold-1")
        assert int(parent) == second.all_processes["raylet"][0].process.pid
        assert not code.startswith(str(ROOT))
        cluster.remove_node(second, allow_graceful=False)
        traps.set("release")
        result = command.result()
    assert (result.status, result.json()["made"]) == (0, 4), result.errors
    assert gpfarm.Store(traps.out).schema_pass(result.json()["pass"]).runs == 4
    traps.assert_undisturbed()
