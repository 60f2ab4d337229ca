"""One planar net on one set of views."""

from collections.abc import Iterable
from typing import Any

from torch import Tensor

from omnisal.nets.finish import SphereFinish
from omnisal.nets.planar import PlanarNet
from omnisal.pipeline.base import Pipeline
from omnisal.sphere import Views

# Views pass through the net about this many pixels at a time, so memory does not grow with their number.
CHUNK_PIXELS = 2**19


class Branch(Pipeline):
    """Cuts views, runs the net on each, and merges the results on the sphere."""

    def __init__(
        self,
        net: PlanarNet,
        views: Views,
        finish: SphereFinish | None = None,
        panorama_height: int = 512,
        map_height: int = 128,
    ) -> None:
        super().__init__(panorama_height, map_height)
        self.net, self.views, self.finish = net, views, finish or SphereFinish()

    @property
    def settings(self) -> dict[str, Any]:
        return {"net": self.net, "views": self.views, "finish": self.finish, **super().settings}

    def view_maps(self, crops: Tensor) -> Tensor:
        """(B, V, 3, H, W) views to (B, V, 1, h, w) saliency."""
        return self.net(crops.flatten(0, 1)).unflatten(0, crops.shape[:2])

    def merge(self, maps: Tensor | Iterable[Tensor], views: Views) -> Tensor:
        return self.finish(views.merge(maps, self.map_size))

    def saliency(self, panoramas: Tensor) -> Tensor:
        height, width = self.views.size
        chunks = self.views.chunks(max(1, CHUNK_PIXELS // (len(panoramas) * height * width)))
        return self.merge(map(self.view_maps, self.views.stream(panoramas, chunks)), self.views)
