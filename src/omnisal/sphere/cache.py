"""Bounds on memory: geometry that is built once and reused, and work that is done in blocks."""

import sys
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any, Protocol, TypeVar

import torch
from torch import Tensor

BUDGET_BYTES = 256 * 2**20
# Views are streamed to save memory, through a net that takes far longer than their geometry.
STREAMED_BYTES = 48 * 2**20
CPU_BLOCK, GPU_BLOCK = 2**19, 2**26


class Stored(Protocol):
    @property
    def nbytes(self) -> int: ...


Entry = TypeVar("Entry", bound=Sequence[Stored])
Result = TypeVar("Result")


def block_values(source: Tensor) -> int:
    """How many values to work on at once: what a CPU's caches hold, or enough to keep a GPU busy.

    A recorded graph takes all, since each block would add its own nodes and its own gradient of the source.
    """
    if is_recorded(source):
        return sys.maxsize
    return CPU_BLOCK * torch.get_num_threads() if source.is_cpu else GPU_BLOCK


def is_recorded(values: Tensor) -> bool:
    """Whether autograd or an export keeps a graph of what is done with these values."""
    return (values.requires_grad and torch.is_grad_enabled()) or torch.compiler.is_exporting()


def _reusable(build: Callable[..., Result], *arguments: Any) -> Result:
    """Build tensors that outlast the mode in force."""
    if torch.compiler.is_exporting():
        # An export records only its own thread, so geometry from another is real, and enters the graph as constants.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(build, *arguments).result()
    # Tensors made during validation's inference mode could not be used in training afterwards.
    with torch.inference_mode(False):
        return build(*arguments)


def remembered(count: int) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Keep the last `count` results of a function that builds tensors."""
    return lambda build: lru_cache(count)(partial(_reusable, build))


class GeometryCache:
    """Sequences of tensors by (job, item). A job is one pass over the views, such as merging at one size.

    When full, it drops other jobs, oldest first, and then stops storing. Evicting within a job would be useless:
    every pass asks for its items in the same order. Streamed jobs run interleaved, so they drop nothing.
    """

    def __init__(self) -> None:
        self.jobs: dict[Hashable, dict[Hashable, Any]] = {}
        self.bytes = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return GeometryCache, ()

    def get(self, job: Hashable, item: Hashable, build: Callable[[], Entry], streamed: bool = False) -> Entry:
        items = self.jobs[job] = self.jobs.pop(job, {})
        if item in items:
            return items[item]
        tensors = _reusable(build)
        needed = sum(tensor.nbytes for tensor in tensors)
        while not streamed and self.bytes + needed > BUDGET_BYTES and len(self.jobs) > 1:
            oldest = self.jobs.pop(next(iter(self.jobs)))
            self.bytes -= sum(tensor.nbytes for entry in oldest.values() for tensor in entry)
        if self.bytes + needed <= (STREAMED_BYTES if streamed else BUDGET_BYTES):
            items[item] = tensors
            self.bytes += needed
        return tensors
