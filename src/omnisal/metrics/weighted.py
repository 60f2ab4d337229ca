"""A map with weights on its pixels, and the statistics that the formulas share."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

PIXELS = (-2, -1)
# A map whose values differ by no more than float32 rounding has no pattern to correlate.
FLAT_RANGE = 4 * torch.finfo(torch.float32).eps
# Temporaries of this many values stay in the processor's cache.
BLOCK = 2**16


@contextmanager
def threads_for(saliency: Tensor) -> Iterator[None]:
    """One thread for a map that is summed in blocks: on a busy machine, threads wait for each other at every step."""
    threads = torch.get_num_threads()
    serial = threads > 1 and saliency.is_cpu and saliency.numel() > BLOCK
    if serial:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        if serial:
            torch.set_num_threads(threads)


def weighted_sum(maps: Tensor, weights: Tensor) -> Tensor:
    if weights.shape[-1:] == (1,):
        maps = maps.sum(PIXELS if weights.shape[-2:] == (1, 1) else -1, keepdim=True)
    return (maps * weights).sum(PIXELS)


@dataclass
class Weighted:
    """(..., H, W) maps, and weights that broadcast against them and sum to 1 over each.

    Sums are taken in the finer of the two dtypes, so float32 maps are scored in float64 without being copied.
    """

    values: Tensor
    weights: Tensor
    flat_range: float = FLAT_RANGE

    def blocks(self, *others: "Weighted") -> Iterator[tuple[Tensor, ...]]:
        """The weights, these values and those of `others`, a few rows at a time where that is faster."""
        dtype = torch.promote_types(self.values.dtype, self.weights.dtype)
        maps = [self.values, *(other.values for other in others)]
        if not self.values.is_cpu or any(part.shape != self.values.shape[-2:] for part in maps):
            yield self.weights, *(part.to(torch.promote_types(part.dtype, dtype)) for part in maps)
            return
        rows = max(1, BLOCK // self.values.shape[1])
        by_row = self.weights.ndim > 1 and self.weights.shape[-2] > 1
        for start in range(0, len(self.values), rows):
            block = slice(start, start + rows)
            yield self.weights[..., block, :] if by_row else self.weights, *(part[block].to(dtype) for part in maps)

    def total(self, term: Callable[..., Tensor], *others: "Weighted") -> Tensor:
        """(...): the weighted sum of a term, which is given these values and those of `others`."""
        return torch.stack([weighted_sum(term(*maps), weights) for weights, *maps in self.blocks(*others)]).sum(0)

    @cached_property
    def mean(self) -> Tensor:
        """(..., 1, 1), like the other statistics."""
        return self.total(lambda values: values)[..., None, None]

    @cached_property
    def variance(self) -> Tensor:
        return self.total(lambda values: (values - self.mean).square())[..., None, None]

    @cached_property
    def low(self) -> Tensor:
        return self.values.detach().amin(PIXELS, keepdim=True).to(self.mean.dtype)

    @cached_property
    def high(self) -> Tensor:
        return self.values.detach().amax(PIXELS, keepdim=True).to(self.mean.dtype)

    @cached_property
    def has_mass(self) -> Tensor:
        return self.mean > self._smallest

    @cached_property
    def has_range(self) -> Tensor:
        return self.high - self.low > self.flat_range * self.high.abs()

    @cached_property
    def has_pattern(self) -> Tensor:
        return self.has_range & (self.variance > self._smallest)

    @cached_property
    def mass(self) -> Tensor:
        """The mean, or 1 where dividing by it would spoil gradients."""
        return self.mean.where(self.has_mass, 1)

    @cached_property
    def deviation(self) -> Tensor:
        """The standard deviation, or 1 likewise."""
        return self.variance.where(self.has_pattern, 1).sqrt()

    @property
    def _smallest(self) -> float:
        return math.sqrt(torch.finfo(self.mean.dtype).tiny)

    def density(self, values: Tensor) -> Tensor:
        """Values of this map, on the scale where its weighted mean is 1."""
        return values / self.mass

    def standardised(self, values: Tensor) -> Tensor:
        """Values of this map, on the scale where its weighted mean is 0 and its variance 1."""
        return (values - self.mean) / self.deviation
