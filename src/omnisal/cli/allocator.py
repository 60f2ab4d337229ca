"""The C allocator's settings. They hold for the whole process, so only the command makes them, never an import."""

import ctypes
import os
import platform

# mallopt's M_MMAP_THRESHOLD, at the most that every version takes, and M_TRIM_THRESHOLD.
THRESHOLDS = {-3: 32 * 2**20, -1: 256 * 2**20}
USERS_SETTINGS = ("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_", "GLIBC_TUNABLES")


def keep_freed_memory() -> None:
    """glibc hands a net's activations back to the system, which then has to clear each page again for the next."""
    if platform.libc_ver()[0] == "glibc" and os.environ.keys().isdisjoint(USERS_SETTINGS):
        for parameter, size in THRESHOLDS.items():
            ctypes.CDLL(None).mallopt(parameter, size)
