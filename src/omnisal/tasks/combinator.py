"""Training Chao's end-to-end structure."""

from collections.abc import Sequence

import torch

from omnisal.data.batch import PanoramaBatch
from omnisal.losses.base import Loss
from omnisal.nets.planar import PlanarNet
from omnisal.pipeline.combinator import Combinator
from omnisal.sphere import Views
from omnisal.tasks.adversary import Adversary
from omnisal.tasks.optim import Optim
from omnisal.tasks.training import Supervised, TrainingTask


class CombinatorTask(TrainingTask):
    """Takes the loss on the combined map, through which gradients reach every branch."""

    pipeline: Combinator

    def __init__(
        self,
        pipeline: Combinator,
        views: Sequence[Views],
        loss: Loss,
        optim: Optim,
        adversary: Adversary | None = None,
    ) -> None:
        super().__init__(pipeline, loss, optim, adversary)
        self.view_sets = list(views)
        for net in pipeline.nets:
            _freeze_head(net)

    def supervised(self, batch: PanoramaBatch) -> list[Supervised]:
        return [Supervised(self.pipeline.from_crops(batch.crops, self.view_sets)[:, 0], batch.pictures, batch.truth)]


def _freeze_head(net: PlanarNet) -> None:
    """The combinator replaces each net's head, and DDP would wait for ever for the head's gradients."""
    trained = [parameter for parameter in net.parameters() if parameter.requires_grad]
    head = net.head(torch.rand(1, net.feature_channels, 4, 4, requires_grad=True))
    for parameter, gradient in zip(trained, torch.autograd.grad(head.sum(), trained, allow_unused=True), strict=True):
        parameter.requires_grad_(gradient is None)
