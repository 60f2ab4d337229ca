"""Where people look whatever the picture shows: the centre of a flat one, the equator of a panorama."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from omnisal.sphere import Views, resize
from omnisal.sphere.area import size_of

LARGEST_MAP = 1024


class Bias(nn.Module):
    """No bias. Subclasses act in each view, or on the merged map."""

    @property
    def settings(self) -> dict[str, Any]:
        return {}

    def in_views(self, maps: Tensor, pitches: Sequence[float]) -> Tensor:
        """Weight (B, V, 1, h, w) maps of views that look at these pitches."""
        return maps

    def on_sphere(self, maps: Tensor) -> Tensor:
        """Weight (B, 1, H, W) merged maps."""
        return maps


class MeanMapBias(Bias):
    """Multiplies the merged map by the mean of the training maps, which a task fills in before it trains."""

    mean_map: Tensor

    def __init__(self, height: int = 128) -> None:
        super().__init__()
        if not 1 <= height <= LARGEST_MAP:
            raise ValueError(f"height must be 1 to {LARGEST_MAP}, not {height}")
        self.register_buffer("mean_map", torch.ones(height, 2 * height))

    @property
    def settings(self) -> dict[str, Any]:
        return {"height": len(self.mean_map)}

    def fit(self, mean_map: Tensor) -> None:
        self.mean_map.copy_(resize(mean_map, size_of(self.mean_map)))

    def on_sphere(self, maps: Tensor) -> Tensor:
        return maps * resize(self.mean_map, size_of(maps))


class LearntBias(Bias):
    """A learnt `size`×`size` gain for each of `pitches`; a view takes that of the nearest. One serves all views."""

    def __init__(self, pitches: Sequence[float] = (0.0,), size: int = 20) -> None:
        super().__init__()
        if not 1 <= size <= LARGEST_MAP:
            raise ValueError(f"size must be 1 to {LARGEST_MAP}, not {size}")
        if not pitches:
            raise ValueError("pitches must not be empty")
        self.pitches = list(pitches)
        self.gains = nn.Parameter(torch.ones(len(pitches), size, size))

    @property
    def settings(self) -> dict[str, Any]:
        return {"pitches": self.pitches, "size": self.gains.shape[-1]}

    def in_views(self, maps: Tensor, pitches: Sequence[float]) -> Tensor:
        nearest = (torch.tensor(pitches)[:, None] - torch.tensor(self.pitches)).abs().argmin(1)
        gains = F.interpolate(self.gains[nearest, None].float(), size_of(maps), mode="bilinear")
        return maps * gains.relu()


def equator_bias(views: Views | Sequence[Views], elevations: int | None = None, size: int = 20) -> LearntBias:
    """One gain for each elevation that the views look at, from the top. `elevations` checks how many that is."""
    poses = (views if isinstance(views, Views) else views[0]).poses
    pitches = sorted({round(pitch, 6) for _, pitch, _ in poses}, reverse=True)
    if elevations not in (None, len(pitches)):
        raise ValueError(f"elevations must be {len(pitches)}, as the views look at {pitches}, not {elevations}")
    return LearntBias(pitches, size)
