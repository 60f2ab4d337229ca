import ctypes
import gc
import os
import platform
from unittest.mock import Mock

import pytest

from omnisal.cli.allocator import keep_freed_memory, lasting_objects


@pytest.mark.parametrize(
    ("library", "variable", "calls"), [("glibc", "OTHER", 2), ("glibc", "MALLOC_TRIM_THRESHOLD_", 0), ("", "OTHER", 0)]
)
def test_only_glibc_is_tuned_and_never_over_the_users_settings(monkeypatch, library, variable, calls):
    monkeypatch.setattr(os, "environ", {variable: "1"})
    monkeypatch.setattr(platform, "libc_ver", lambda: (library, ""))
    monkeypatch.setattr(ctypes, "CDLL", load := Mock())
    keep_freed_memory()
    assert load.return_value.mallopt.call_count == calls
    assert len(os.environ.keys() - {variable}) == calls


def test_garbage_is_collected_again_after_a_failed_import():
    with pytest.raises(ImportError), lasting_objects():
        raise ImportError
    assert gc.isenabled()
