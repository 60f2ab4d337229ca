"""One planar net at several magnifications, whose evidence multiplies."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from omnisal.nets.dino import DinoNet
from omnisal.nets.finish import SphereFinish
from omnisal.nets.planar import PlanarNet
from omnisal.pipeline.base import Pipeline
from omnisal.pipeline.chunks import each_view, stream
from omnisal.sphere import Views

# Gaze is spread more evenly over a panorama than a net that comes from flat pictures expects.
INITIAL_SHARPNESS = 0.6
# A net's level is arbitrary, so it may have far to move.
LEVEL_GAIN = 5.0
FLOOR = 1e-20


class Multiscale(Pipeline):
    """The shipped models: a weighted product of the net's maps in several sets of views.

    The first set covers the sphere. The others may cover a part, such as the horizon, and say nothing elsewhere.
    """

    def __init__(
        self,
        net: PlanarNet,
        views: Sequence[Views],
        finish: SphereFinish | None = None,
        panorama_height: int = 512,
        map_height: int = 128,
    ) -> None:
        super().__init__(panorama_height, map_height)
        self.net, self.view_sets, self.finish = net, list(views), finish or SphereFinish()
        self.scales = nn.ModuleList(_Scale(net.feature_channels, INITIAL_SHARPNESS / len(views)) for _ in views)
        self.prefers_bfloat16 = isinstance(net, DinoNet)

    @property
    def settings(self) -> dict[str, Any]:
        return {"net": self.net, "views": self.view_sets, "finish": self.finish, **super().settings}

    def evidence(self, panoramas: Tensor) -> Tensor:
        """(B, 1, *map_size): the logarithm of the saliency that the picture's content gives, up to a constant."""
        merged = [self._merged(panoramas, *each) for each in zip(self.view_sets, self.scales, strict=True)]
        return torch.stack(merged).sum(0)

    def _merged(self, panoramas: Tensor, views: Views, scale: Any) -> Tensor:
        def log_saliency(images: Tensor) -> Tensor:
            saliency = self.net.head(self.net.features(images) * scale.gains)
            return scale.exponent * saliency.float().clamp_min(FLOOR).log() + LEVEL_GAIN * scale.level

        maps = (each_view(log_saliency, crops[0]) for crops, _ in stream([views], panoramas))
        return views.merge(maps, self.map_size)

    def finished(self, evidence: Tensor) -> Tensor:
        return self.finish((evidence - evidence.detach().amax((-2, -1), keepdim=True)).exp())

    def saliency(self, panoramas: Tensor) -> Tensor:
        return self.finished(self.evidence(panoramas))


class _Scale(nn.Module):
    """What one set of views makes of the shared net: which features count, how much, and from what level."""

    def __init__(self, channels: int, exponent: float) -> None:
        super().__init__()
        self.gains = nn.Parameter(torch.ones(channels, 1, 1))
        self.exponent = nn.Parameter(torch.tensor(exponent))
        self.level = nn.Parameter(torch.zeros(()))
