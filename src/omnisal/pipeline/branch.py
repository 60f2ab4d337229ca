"""One planar net on the views of one set of directions."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from torch import Tensor

from omnisal.nets.bias import Bias
from omnisal.nets.finish import SphereFinish
from omnisal.nets.planar import PlanarNet
from omnisal.pipeline.base import Pipeline
from omnisal.pipeline.chunks import each_view, stream
from omnisal.sphere import Views


class ViewPipeline(Pipeline):
    """Makes a saliency map for each direction, and merges them. `view_sets` share their directions."""

    view_sets: list[Views]

    def __init__(
        self, net: PlanarNet, bias: Bias | None, finish: SphereFinish | None, panorama_height: int, map_height: int
    ) -> None:
        super().__init__(panorama_height, map_height)
        self.net, self.bias, self.finish = net, bias or Bias(), finish or SphereFinish()

    @property
    def settings(self) -> dict[str, Any]:
        return {"net": self.net, "bias": self.bias, "finish": self.finish, **super().settings}

    @abstractmethod
    def view_maps(self, crops: Sequence[Tensor], view_sets: Sequence[Views], numbers: Sequence[int]) -> list[Tensor]:
        """From each set's (B, V, 3, H, W) crops, each set's (B, V, 1, h, w) maps, and perhaps their integration.

        The last of the list is what gets merged, as views of the first set.
        """

    def biased(self, maps: Tensor, views: Views, numbers: Sequence[int]) -> Tensor:
        return self.bias.in_views(maps, [views.poses[number][1] for number in numbers])

    def merge(self, maps: Tensor | Iterable[Tensor], views: Views) -> Tensor:
        return self.finish(self.bias.on_sphere(views.merge(maps, self.map_size)))

    def saliency(self, panoramas: Tensor) -> Tensor:
        chunks = stream(self.view_sets, panoramas)
        maps = (self.view_maps(crops, self.view_sets, numbers)[-1] for crops, numbers in chunks)
        return self.merge(maps, self.view_sets[0])


class Branch(ViewPipeline):
    """Cuts views at one angle, runs the net on each, and merges the results on the sphere."""

    def __init__(
        self,
        net: PlanarNet,
        views: Views,
        bias: Bias | None = None,
        finish: SphereFinish | None = None,
        panorama_height: int = 512,
        map_height: int = 128,
    ) -> None:
        super().__init__(net, bias, finish, panorama_height, map_height)
        self.view_sets = [views]

    @property
    def settings(self) -> dict[str, Any]:
        return {"views": self.view_sets[0], **super().settings}

    def view_maps(self, crops: Sequence[Tensor], view_sets: Sequence[Views], numbers: Sequence[int]) -> list[Tensor]:
        return [self.biased(each_view(self.net, crops[0]), view_sets[0], numbers)]
