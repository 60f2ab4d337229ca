"""Training one planar net on one set of views."""

from typing import Literal

from torch import Tensor

from omnisal.data.batch import PanoramaBatch
from omnisal.losses.weighted import WeightedLoss
from omnisal.pipeline.branch import Branch
from omnisal.sphere import Views
from omnisal.sphere.area import size_of
from omnisal.tasks.optim import Optim
from omnisal.tasks.training import TrainingTask


class BranchTask(TrainingTask):
    """The FoV branch.

    Args:
        views: the views that the DataModule cuts for training. The pipeline's own may be denser.
        supervise: take the loss in each view, or on the merged sphere.
    """

    pipeline: Branch

    def __init__(
        self,
        pipeline: Branch,
        views: Views,
        loss: WeightedLoss,
        optim: Optim,
        supervise: Literal["views", "sphere"] = "views",
    ) -> None:
        super().__init__(pipeline, loss, optim)
        if supervise == "views" and pipeline.finish.latitude_bands:
            raise ValueError("supervise must be 'sphere' to learn finish.latitude_bands, which act on the merged map")
        self.views, self.supervise = views, supervise

    def training_step(self, batch: PanoramaBatch) -> Tensor:
        assert batch.crops is not None, "the DataModule was given no views"
        maps = self.pipeline.view_maps(batch.crops)
        if self.supervise == "sphere":
            merged = self.pipeline.merge(maps, self.views)[:, 0]
            loss, terms = self.loss(merged, batch.truth_on_sphere(size_of(merged)))
        else:
            loss, terms = self.loss(maps.flatten(0, 2), batch.truth_in_views(self.views, size_of(maps)))
        self.log_loss(loss, terms)
        return loss
