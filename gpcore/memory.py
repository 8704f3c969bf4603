"""Has glibc keep a large population's freed memory for reuse, since fresh pages are slow."""

import ctypes
import functools
import platform

#: From this many nodes on, a generation frees more than `population.py` teaches glibc to keep.
MANY_NODES = 1 << 21
_LARGEST_KEPT_BYTES, _KEPT_BYTES = 128 << 20, 1 << 30
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_memory_for(nodes: int) -> None:
    """Prepare for generations of this size. Small ones leave the process's settings alone."""
    if nodes >= MANY_NODES:
        _keep_more()


@functools.cache
def _keep_more() -> None:
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        # An older glibc refuses the first, and then keeps only arrays of up to 31 MB.
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BYTES)
        mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)
