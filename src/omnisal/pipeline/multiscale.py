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
FLOOR = 1e-20


def log_saliency(maps: Tensor) -> Tensor:
    return maps.float().clamp_min(FLOOR).log()


class Multiscale(Pipeline):
    """The shipped models: a weighted product of the net's maps in several sets of views.

    The first set covers the sphere. The others may cover a part, such as the horizon; elsewhere the first stands in
    for them, so that an even surface stays even across their border.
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
        self.exponents = nn.ParameterList(torch.tensor(INITIAL_SHARPNESS / len(views)) for _ in views)
        self.prefers_bfloat16 = isinstance(net, DinoNet)

    @property
    def settings(self) -> dict[str, Any]:
        return {"net": self.net, "views": self.view_sets, "finish": self.finish, **super().settings}

    def evidence(self, panoramas: Tensor) -> Tensor:
        """(B, 1, *map_size): the logarithm of the saliency that the picture's content gives, up to a constant."""
        merged = [self._merged(panoramas, views).chunk(2, 1) for views in self.view_sets]
        whole = merged[0][0]
        filled = (logs + (1 - covered) * whole for logs, covered in merged)
        return torch.stack([exponent * logs for exponent, logs in zip(self.exponents, filled, strict=True)]).sum(0)

    def _merged(self, panoramas: Tensor, views: Views) -> Tensor:
        """(B, 2, *map_size): the net's log saliency, which fades with the views' coverage, and that coverage."""

        def run(images: Tensor) -> Tensor:
            logs = log_saliency(self.net(images))
            return torch.cat([logs, torch.ones_like(logs)], 1)

        return views.merge((each_view(run, crops[0]) for crops, _ in stream([views], panoramas)), self.map_size)

    def finished(self, evidence: Tensor) -> Tensor:
        return self.finish((evidence - evidence.detach().amax((-2, -1), keepdim=True)).exp())

    def saliency(self, panoramas: Tensor) -> Tensor:
        return self.finished(self.evidence(panoramas))
