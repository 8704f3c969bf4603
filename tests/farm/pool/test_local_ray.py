import ipaddress
import json
import sys
from pathlib import Path

import pytest

from tests.farm.helpers import Command, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="processes are found in /proc")

# A user's program that imports Ray before gpfarm can set anything, and then runs two grids.
PROGRAM = """
import json, os, pathlib, signal, time
import ray
from ray._private.authentication.authentication_utils import is_token_auth_enabled
from farm.pool.tasks import Supplies
from farm.pool.workers import Workers

def state():
    return dict(os.environ), signal.getsignal(signal.SIGTERM), is_token_auth_enabled()

before = state()
for start in "12":
    with Workers(1) as pool:
        [(_, guarded)] = pool.map([lambda _: is_token_auth_enabled()], 1, Supplies())
        assert guarded and is_token_auth_enabled()
        folder = os.environ["RAY_TMPDIR"]
        pathlib.Path("up" + start).touch()
        while not os.path.exists("go" + start):
            time.sleep(0.01)
    assert not os.path.exists(folder) and state() == before
print(json.dumps("done"))
"""


def addresses_of(pids):
    """Both ends of these processes' TCP and UDP sockets."""
    links = {
        str(link.resolve()).rpartition("/")[2]
        for pid in pids
        for link in Path(f"/proc/{pid}/fd").iterdir()
    }
    for table in filter(
        Path.exists, map(Path("/proc/net").joinpath, ["tcp", "tcp6", "udp", "udp6"])
    ):
        for fields in map(str.split, table.read_text().splitlines()[1:]):
            if f"socket:[{fields[9]}]" in links:
                for end in (end for end in fields[1:3] if not end.endswith(":0000")):
                    raw = bytes.fromhex(end.partition(":")[0])
                    words = (raw[start : start + 4][::-1] for start in range(0, len(raw), 4))
                    address = ipaddress.ip_address(b"".join(words))
                    yield getattr(address, "ipv4_mapped", None) or address


def test_ray_stays_on_loopback_without_servers_and_can_start_again(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    with Command(program=["-c", PROGRAM], cwd=tmp_path, env={"HOME": str(home)}) as command:
        for start in "12":
            command.wait_for((tmp_path / f"up{start}").exists)
            processes = command.processes()
            # The raylet's own arguments speak of the agents that it would have started.
            names = " ".join(line.partition(" --")[0].lower() for line in processes.values())
            assert "raylet" in names and "gcs_server" in names
            assert not any(word in names for word in ("dashboard", "agent", "autoscaler")), names
            addresses = list(addresses_of(processes))
            assert len(addresses) > 5 and all(address.is_loopback for address in addresses)
            (tmp_path / f"go{start}").touch()
        result = command.result()
        wait_for(lambda: not command.processes(), patience=60)
    assert result.status == 0 and json.loads(result.output) == "done", result.errors
    assert not any(home.iterdir())
