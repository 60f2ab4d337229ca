"""Chao's end-to-end structure: the features of several FoVs, merged on the sphere and read off together."""

import copy
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import starmap
from typing import Any

import torch
from torch import Tensor, nn

from omnisal.nets.bias import Bias
from omnisal.nets.combinator import CombinatorHead
from omnisal.nets.finish import SphereFinish
from omnisal.nets.planar import PlanarNet
from omnisal.pipeline.base import Pipeline
from omnisal.pipeline.chunks import each_view, recomputed, stream
from omnisal.sphere import Views


class Combinator(Pipeline):
    """A copy of `net` for each set of `views`, and a head with `width` hidden channels.

    A learnt bias weights each view's features.
    """

    def __init__(
        self,
        net: PlanarNet,
        views: Sequence[Views],
        width: int = 64,
        bias: Bias | None = None,
        finish: SphereFinish | None = None,
        panorama_height: int = 512,
        map_height: int = 128,
    ) -> None:
        super().__init__(panorama_height, map_height)
        if not 1 <= width <= 4096:
            raise ValueError(f"width must be 1 to 4096 channels, not {width}")
        self.view_sets, self.width = list(views), width
        self.bias, self.finish = bias or Bias(), finish or SphereFinish()
        self.nets: Any = nn.ModuleList(copy.deepcopy(net) for _ in views)
        self.head = CombinatorHead(len(views) * net.feature_channels, width)

    @property
    def settings(self) -> dict[str, Any]:
        parts = {"net": self.nets[0], "views": self.view_sets, "bias": self.bias, "finish": self.finish}
        return {**parts, "width": self.width, **super().settings}

    def saliency(self, panoramas: Tensor) -> Tensor:
        features = [
            starmap(partial(self._features, net, views), stream([views], panoramas))
            for net, views in zip(self.nets, self.view_sets, strict=True)
        ]
        return self._combine(features, self.view_sets)

    def from_crops(self, crops: Sequence[Tensor], view_sets: Sequence[Views]) -> Tensor:
        """`saliency` for views that are already cut, with activations recomputed to save memory."""
        features = [
            recomputed(partial(self._features, net, views), [cut], range(len(views)))
            for net, cut, views in zip(self.nets, crops, view_sets, strict=True)
        ]
        return self._combine(features, view_sets)

    def _features(self, net: PlanarNet, views: Views, crops: Sequence[Tensor], numbers: Sequence[int]) -> Tensor:
        return self.bias.in_views(each_view(net.features, crops[0]), [views.poses[number][1] for number in numbers])

    def _combine(self, features: Sequence[Iterable[Tensor]], view_sets: Sequence[Views]) -> Tensor:
        merged = [views.merge(chunks, self.map_size) for views, chunks in zip(view_sets, features, strict=True)]
        return self.finish(self.bias.on_sphere(self.head(torch.cat(merged, 1))))
