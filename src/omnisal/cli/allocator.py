"""How memory is reclaimed. These settings hold for the whole process, so only commands make them, never an import."""

import atexit
import ctypes
import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# mallopt's M_MMAP_THRESHOLD, at the most that every version takes, and M_TRIM_THRESHOLD.
THRESHOLDS = {"MALLOC_MMAP_THRESHOLD_": (-3, 32 * 2**20), "MALLOC_TRIM_THRESHOLD_": (-1, 256 * 2**20)}
USERS_SETTINGS = (*THRESHOLDS, "GLIBC_TUNABLES")


def keep_freed_memory() -> None:
    """glibc hands a net's activations back to the system, which then has to clear each page again for the next."""
    if platform.libc_ver()[0] == "glibc" and os.environ.keys().isdisjoint(USERS_SETTINGS):
        for variable, (parameter, size) in THRESHOLDS.items():
            ctypes.CDLL(None).mallopt(parameter, size)
            # For a sweep's jobs.
            os.environ[variable] = str(size)


@contextmanager
def lasting_objects() -> Iterator[None]:
    """For importing torch: the garbage collector would search its objects again and again, now and at the exit."""
    atexit.register(gc.freeze)
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
