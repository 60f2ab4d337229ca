"""Training Yamanaka's multi-scale model."""

from torch import Tensor

from omnisal.data.batch import PanoramaBatch
from omnisal.pipeline.integrator import Integrator
from omnisal.tasks.branch import BranchTask
from omnisal.tasks.training import Supervised


class IntegratorTask(BranchTask):
    """N + 1 terms for N angles: each angle's map against its own view, and their integration against the narrowest."""

    pipeline: Integrator

    def in_views(self, batch: PanoramaBatch, maps: list[Tensor]) -> list[Supervised]:
        own_sets = [*range(len(self.view_sets)), 0]
        return [self.in_view_set(batch, each, index) for each, index in zip(maps, own_sets, strict=True)]
