"""Pretraining a planar net on flat pictures."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from omnisal.data.batch import Batch
from omnisal.losses.base import Loss
from omnisal.measures import NEED_FIXATIONS, STANDARD
from omnisal.metrics.classes import SaliencyMetric
from omnisal.metrics.comparison import Comparison, Sphere
from omnisal.metrics.inputs import Fixations
from omnisal.metrics.weighted import Weighted
from omnisal.pipeline.flat import FlatModel
from omnisal.pipeline.multiscale import log_saliency
from omnisal.sphere import count_points
from omnisal.sphere.area import size_of
from omnisal.tasks.adversary import Adversary
from omnisal.tasks.optim import Optim
from omnisal.tasks.steadiness import change_on_sliding, check_steadiness
from omnisal.tasks.training import Supervised, TrainingTask


class PretrainTask(TrainingTask):
    """Scores are the `sphere` protocol's formulas with every pixel weighted alike.

    `enlarge` takes the loss on maps of that many times the net's resolution, interpolated as `Multiscale` merges.
    `steadiness` weights a penalty for maps that change when their picture slides.
    """

    pipeline: FlatModel

    def __init__(
        self,
        pipeline: FlatModel,
        loss: Loss,
        optim: Optim,
        adversary: Adversary | None = None,
        enlarge: int = 1,
        steadiness: float = 0.0,
    ) -> None:
        super().__init__(pipeline, loss, optim, adversary)
        if not 1 <= enlarge <= 32:
            raise ValueError(f"enlarge must be 1 to 32, not {enlarge}")
        self.enlarge, self.steadiness = enlarge, check_steadiness(steadiness)

    def use_protocol(self, protocol: str) -> None:
        super().use_protocol("flat")

    def make_metrics(self) -> dict[str, SaliencyMetric]:
        return {name: FlatMetric(name) for name in STANDARD}

    def count_fixations(self, batch: Batch) -> Tensor:
        return count_points(batch.fixations, size_of(batch.density))

    def net_inputs(self, batch: Batch) -> Iterator[Tensor]:
        yield batch.pictures

    def supervised(self, batch: Batch) -> list[Supervised]:
        maps = self.pipeline(batch.pictures)
        if self.enlarge > 1:
            logs = log_saliency(maps[:, None])
            maps = F.interpolate(logs, scale_factor=self.enlarge, mode="bilinear")[:, 0].exp()
        seen = Supervised(maps, batch.pictures, batch.truth)
        if self.steadiness:
            # Each picture here costs two more passes, and half of them are enough.
            seen.penalty = self.steadiness * change_on_sliding(self.pipeline.net, batch.pictures[::2])
        return [seen]


class FlatMetric(SaliencyMetric):
    def __init__(self, name: str) -> None:
        self.name = name
        super().__init__()

    def _compare(self, pred: Tensor, truth: Tensor) -> Comparison:
        pred = F.interpolate(pred[None, None], size_of(truth), mode="bilinear", antialias=True)[0, 0]
        if self.name in NEED_FIXATIONS:
            return _Flat(pred, fixations=Fixations.from_map(truth, "fixations"))
        return _Flat(pred, truth)


class _Flat(Sphere):
    def prepare(self, saliency: Tensor) -> Weighted:
        return Weighted(saliency, saliency.new_full((len(saliency), 1), 1 / saliency.numel(), dtype=torch.float64))
