"""What every pipeline offers."""

from abc import ABC, abstractmethod
from typing import Any

from torch import Tensor, nn

from omnisal.io.pictures import LARGEST
from omnisal.sphere import to_density
from omnisal.sphere.directions import Size


class Pipeline(nn.Module, ABC):
    """Turns (B, 3, H, W) panoramas, RGB in 0..1, into (B, h, w) densities whose area-weighted mean is 1.

    Args:
        panorama_height: the height at which pictures are decoded for it.
        map_height: the height of the maps that it makes.
    """

    prefers_bfloat16 = False
    """Whether the precision `auto` runs it in bfloat16, on devices where that is native."""

    def __init__(self, panorama_height: int, map_height: int) -> None:
        super().__init__()
        self.panorama_size = panorama_size(panorama_height, "panorama_height")
        self.map_size = panorama_size(map_height, "map_height")

    @property
    def settings(self) -> dict[str, Any]:
        """Constructor arguments that rebuild this pipeline: plain values, and parts that have settings too."""
        return {"panorama_height": self.panorama_size[0], "map_height": self.map_size[0]}

    @abstractmethod
    def saliency(self, panoramas: Tensor) -> Tensor:
        """(B, 1, *map_size), non-negative and at any scale."""

    def forward(self, panoramas: Tensor) -> Tensor:
        return to_density(self.saliency(panoramas)[:, 0])


def panorama_size(height: int, name: str) -> Size:
    if not 2 <= height <= LARGEST[0]:
        raise ValueError(f"{name} must be 2 to {LARGEST[0]} pixels, not {height}")
    return height, 2 * height
