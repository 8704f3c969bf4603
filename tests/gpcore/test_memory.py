import platform
import subprocess
import sys

import pytest

from gpcore.memory import MANY_NODES

MEGABYTES_KEPT = """
import sys
from pathlib import Path

import numpy as np

import gpcore.population
from gpcore.memory import keep_memory_for

def megabytes():
    return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) >> 10

keep_memory_for(int(sys.argv[1]))
before = megabytes()
np.ones(int(sys.argv[2]) << 20, np.uint8)
print(megabytes() - before)
"""


LIBC, VERSION = platform.libc_ver()


@pytest.mark.skipif(LIBC != "glibc" or VERSION < "2.36", reason="others may refuse the settings")
@pytest.mark.parametrize(
    ("nodes", "freed", "kept"),
    [(MANY_NODES - 1, 20, 20), (MANY_NODES - 1, 70, 0), (MANY_NODES, 70, 70), (MANY_NODES, 140, 0)],
)
def test_only_a_large_population_has_large_arrays_kept(nodes, freed, kept):
    printed = subprocess.check_output(
        [sys.executable, "-c", MEGABYTES_KEPT, str(nodes), str(freed)]
    )
    assert int(printed) == pytest.approx(kept, abs=5)
