"""Geometry that is built once and reused, within a memory bound."""

from collections.abc import Callable, Hashable
from typing import Any

import torch
from torch import Tensor

BUDGET_BYTES = 256 * 2**20
# Views are streamed to save memory, through a net that takes far longer than their geometry.
STREAMED_BYTES = 48 * 2**20


class GeometryCache:
    """Tuples of tensors by (job, item). A job is one pass over the views, such as merging at one size.

    When full, it drops other jobs, oldest first, and then stops storing. Evicting within a job would be useless:
    every pass asks for its items in the same order. Streamed jobs run interleaved, so they drop nothing.
    """

    def __init__(self) -> None:
        self.jobs: dict[Hashable, dict[Hashable, tuple[Tensor, ...]]] = {}
        self.bytes = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return GeometryCache, ()

    def get(
        self, job: Hashable, item: Hashable, build: Callable[[], tuple[Tensor, ...]], streamed: bool = False
    ) -> tuple[Tensor, ...]:
        items = self.jobs[job] = self.jobs.pop(job, {})
        if item in items:
            return items[item]
        # Tensors made during validation's inference mode could not be used in training afterwards.
        with torch.inference_mode(False):
            tensors = build()
        needed = sum(tensor.nbytes for tensor in tensors)
        while not streamed and self.bytes + needed > BUDGET_BYTES and len(self.jobs) > 1:
            oldest = self.jobs.pop(next(iter(self.jobs)))
            self.bytes -= sum(tensor.nbytes for entry in oldest.values() for tensor in entry)
        if self.bytes + needed <= (STREAMED_BYTES if streamed else BUDGET_BYTES):
            items[item] = tensors
            self.bytes += needed
        return tensors
