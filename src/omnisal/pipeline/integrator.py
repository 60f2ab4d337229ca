"""Yamanaka's multi-scale estimation: one net at several angles, weighed pixel by pixel."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, Literal

import torch
from torch import Tensor

from omnisal.nets.attention import ScaleAttention
from omnisal.nets.bias import Bias
from omnisal.nets.finish import SphereFinish
from omnisal.nets.planar import PlanarNet
from omnisal.pipeline.branch import ViewPipeline
from omnisal.pipeline.chunks import stream
from omnisal.sphere import Viewports, Views


class Integrator(ViewPipeline):
    """Crops the maps of wider views to the narrowest, and mixes them by attention. Nothing is normalised in a view.

    Args:
        views: the same directions at each angle, narrowest first.
        arch: the attention module, 1 to 4.
        attention_width: its hidden channels.
    """

    def __init__(
        self,
        net: PlanarNet,
        views: Sequence[Viewports],
        arch: Literal[1, 2, 3, 4] = 4,
        attention_width: int = 512,
        bias: Bias | None = None,
        finish: SphereFinish | None = None,
        panorama_height: int = 512,
        map_height: int = 128,
    ) -> None:
        super().__init__(net, bias, finish, panorama_height, map_height)
        if len(views) < 2:
            raise ValueError("views must have at least two angles to integrate; one angle is model=branch")
        if any(other.poses != views[0].poses or other.size != views[0].size for other in views):
            raise ValueError("views must share their directions and size")
        if not 1 <= attention_width <= 4096:
            raise ValueError(f"attention_width must be 1 to 4096 channels, not {attention_width}")
        self.view_sets = [*sorted(views, key=attrgetter("fov"))]
        self.arch, self.attention_width = arch, attention_width
        self.attention = ScaleAttention(len(views), net.feature_channels, arch, attention_width)

    @property
    def settings(self) -> dict[str, Any]:
        return {"views": self.view_sets, "arch": self.arch, "attention_width": self.attention_width, **super().settings}

    def view_maps(self, crops: Sequence[Tensor], view_sets: Sequence[Views], numbers: Sequence[int]) -> list[Tensor]:
        return self._integrate(crops, view_sets, numbers)[0]

    def attention_maps(self, panoramas: Tensor) -> Tensor:
        """(B, angles, h, w): each angle's weight, merged on the sphere."""
        chunks = stream(self.view_sets, panoramas)
        weights = (self._integrate(crops, self.view_sets, numbers)[1] for crops, numbers in chunks)
        return self.view_sets[0].merge(weights, self.map_size)

    def _integrate(
        self, crops: Sequence[Tensor], view_sets: Sequence[Any], numbers: Sequence[int]
    ) -> tuple[list[Tensor], Tensor]:
        batch, narrowest = crops[0].shape[:2], view_sets[0]
        features = self.net.features(crops[0].flatten(0, 1))
        outputs = [self.net.head(features), *(self.net(wider.flatten(0, 1)) for wider in crops[1:])]
        maps = [self.biased(output.unflatten(0, batch), narrowest, numbers) for output in outputs]
        aligned = torch.cat(
            [views.narrow(each.flatten(0, 1), narrowest) for views, each in zip(view_sets, maps, strict=True)], 1
        )
        weights = self.attention(aligned, features)
        return [*maps, (weights * aligned).sum(1, keepdim=True).unflatten(0, batch)], weights.unflatten(0, batch)
