"""Training a planar net on the views of a panorama."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import torch
from torch import Tensor

from omnisal.data.batch import PanoramaBatch
from omnisal.losses.base import Loss
from omnisal.pipeline.branch import ViewPipeline
from omnisal.pipeline.chunks import recomputed
from omnisal.sphere import Views
from omnisal.tasks.adversary import Adversary
from omnisal.tasks.optim import Optim
from omnisal.tasks.training import Supervised, TrainingTask


class BranchTask(TrainingTask):
    """The FoV branch: any planar net on any set of views.

    Args:
        views: the views that the DataModule cuts for training. The pipeline's own may be denser.
        supervise: take the loss in each view, on the merged sphere, or both.
        freeze_net: train only what surrounds the net, such as the bias.
    """

    pipeline: ViewPipeline

    def __init__(
        self,
        pipeline: ViewPipeline,
        views: Views | Sequence[Views],
        loss: Loss,
        optim: Optim,
        adversary: Adversary | None = None,
        supervise: Literal["views", "sphere", "both"] = "views",
        freeze_net: bool = False,
    ) -> None:
        super().__init__(pipeline, loss, optim, adversary)
        if supervise == "views" and pipeline.finish.learns:
            raise ValueError(
                "supervise must not be 'views' with finish.latitude_bands, finish.offset, finish.stretch "
                "or several blurs, which are learnt on the merged map"
            )
        self.view_sets = [views] if isinstance(views, Views) else list(views)
        self.supervise = supervise
        if freeze_net:
            pipeline.net.requires_grad_(False)

    def supervised(self, batch: PanoramaBatch) -> list[Supervised]:
        maps = self._view_maps(batch)
        outputs = [] if self.supervise == "sphere" else self.in_views(batch, maps)
        if self.supervise != "views":
            merged = self.pipeline.merge(maps[-1], self.view_sets[0])[:, 0]
            outputs.append(Supervised(merged, batch.pictures, batch.truth))
        return outputs

    def in_views(self, batch: PanoramaBatch, maps: list[Tensor]) -> list[Supervised]:
        return [self.in_view_set(batch, maps[0], 0)]

    def in_view_set(self, batch: PanoramaBatch, maps: Tensor, index: int) -> Supervised:
        truth_at = partial(batch.truth_in_views, self.view_sets[index])
        return Supervised(maps.flatten(0, 2), batch.crops[index].flatten(0, 1), truth_at)

    def _view_maps(self, batch: PanoramaBatch) -> list[Tensor]:
        def run(crops: Sequence[Tensor], numbers: Sequence[int]) -> list[Tensor]:
            return self.pipeline.view_maps(crops, self.view_sets, numbers)

        if batch.view_numbers is not None:
            return run(batch.crops, batch.view_numbers)
        chunks = recomputed(run, batch.crops, range(len(self.view_sets[0])))
        return [torch.cat(parts, 1) for parts in zip(*chunks, strict=True)]
