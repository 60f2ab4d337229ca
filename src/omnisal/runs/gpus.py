"""Sharing one machine's GPUs among jobs that run side by side."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from omnisal.errors import UserError


def visible_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them."""
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        names = (name.strip() for name in os.environ["CUDA_VISIBLE_DEVICES"].split(","))
        return [name for name in names if name not in ("", "-1")]
    import torch

    return [str(index) for index in range(torch.cuda.device_count())]


@dataclass(frozen=True)
class GpuPool:
    """A GPU is taken while its file in `locks` is locked, so a process that dies gives it back."""

    gpus: list[str]
    locks: Path

    @contextmanager
    def take(self, count: object) -> Iterator[list[str]]:
        """Wait until `count` GPUs are free, and hold them within the block."""
        if not isinstance(count, int) or not 1 <= count <= len(self.gpus):
            raise UserError(f"trainer.devices must be a count from 1 to {len(self.gpus)} here, not {count}")
        taken: dict[int, str] = {}
        with ExitStack() as held:
            # One job gathers at a time, or two could each hold half of what they need.
            with FileLock(self.locks / "turn"):
                while len(taken) < count:
                    for index, gpu in enumerate(self.gpus):
                        if index not in taken and len(taken) < count:
                            with suppress(Timeout):
                                held.enter_context(FileLock(self.locks / str(index), blocking=False))
                                taken[index] = gpu
                    time.sleep(0.1 * (len(taken) < count))
            yield list(taken.values())
