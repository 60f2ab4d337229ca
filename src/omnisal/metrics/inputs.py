"""The maps that callers hand in, checked and brought to one size."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from omnisal.metrics.weighted import threads_for
from omnisal.sphere.area import size_of
from omnisal.sphere.directions import Size
from omnisal.sphere.sampling import resize_map
from omnisal.sphere.values import non_negative

MapLike = ArrayLike | Tensor


def as_map(values: MapLike, name: str) -> Tensor:
    """One checked H×W map, in float32 where that loses nothing and otherwise in float64. It may share memory."""
    if isinstance(values, Tensor):
        narrow = values.itemsize <= 2 or values.dtype == torch.float32
        tensor = values.detach().to(torch.float32 if narrow else torch.float64)
    else:
        array = np.asarray(values)
        tensor = torch.from_numpy(np.require(array, np.result_type(array, np.float32).type, ["C", "A", "W"]))
    _check_shape(tuple(tensor.shape), name)
    tensor = tensor.contiguous()
    with threads_for(tensor):
        return non_negative(tensor, name)


def _check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2 or 0 in shape:
        raise ValueError(f"{name} must be an H×W map, not shaped {shape}")


def at_size(saliency: Tensor, size: Size) -> Tensor:
    """One map at another size. Rounding must not give a flat map a pattern, so the range is kept."""
    if size_of(saliency) == size:
        return saliency
    low, high = saliency.min().item(), saliency.max().item()
    return resize_map(saliency, size, torch.float64).clamp(low, high).contiguous()


@dataclass
class Fixations:
    """The fixated pixels of a map."""

    size: Size
    pixels: Tensor
    """Flat indices."""
    counts: Tensor

    @classmethod
    def from_map(cls, counts: MapLike, name: str = "fixation_map") -> Self:
        if isinstance(counts, Tensor):
            counts = (counts.float() if counts.dtype == torch.bfloat16 else counts).numpy(force=True)
        array = np.asarray(counts)
        _check_shape(array.shape, name)
        pixels = np.flatnonzero(array != 0)
        found = array.flat[pixels].astype(np.float64)
        if not (np.isfinite(found) & (found > 0)).all():
            raise ValueError(f"{name} must hold counts, but holds {found.min():g} to {found.max():g}")
        return cls((array.shape[0], array.shape[1]), torch.from_numpy(pixels), torch.from_numpy(found))

    @classmethod
    def none(cls, size: Size) -> Self:
        return cls(size, torch.empty(0, dtype=torch.int64), torch.empty(0, dtype=torch.float64))

    def read(self, saliency: Tensor) -> tuple[Tensor, Tensor]:
        """(1, N) each, in float64: a map's fixated values, and how often each was fixated."""
        return saliency.take(self.pixels.to(saliency.device)).double()[None], self.counts.to(saliency.device)[None]
