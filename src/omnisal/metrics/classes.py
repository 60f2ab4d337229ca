"""torchmetrics classes that keep every picture's score."""

from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from omnisal.metrics import formulas
from omnisal.metrics.protocols import MEASURES, on_sphere
from omnisal.sphere import resize
from omnisal.sphere.area import size_of

UNNAMED = -1


class SaliencyMetric(Metric):
    """The mean over pictures of one measure under the `sphere` protocol.

    Pictures without a score (no fixations, a flat map) are NaN in `per_image` and left out of the mean.
    Pictures that share an id count once, which undoes the padding of distributed samplers.
    """

    name: str
    is_differentiable = False
    full_state_update = False
    scores: Tensor
    ids: Tensor

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # Empty tensors, not lists: a rank that saw no picture must still know the dtypes when states are gathered.
        self.add_state("scores", torch.empty(0, dtype=torch.float64), dist_reduce_fx="cat")
        self.add_state("ids", torch.empty(0, dtype=torch.int64), dist_reduce_fx="cat")

    def update(
        self, preds: Tensor, target: Tensor | None = None, fixations: Tensor | None = None, ids: Tensor | None = None
    ) -> None:
        """Add (..., H, W) predictions, with the true maps or the fixation counts, and non-negative picture ids."""
        needs_fixations = MEASURES[self.name].needs_fixations
        truth = fixations if needs_fixations else target
        if truth is None:
            raise ValueError(f"{self.name} needs `{'fixations' if needs_fixations else 'target'}`")
        if preds.shape[:-2] != truth.shape[:-2]:
            raise ValueError(f"preds {tuple(preds.shape)} and truth {tuple(truth.shape)} must hold the same pictures")
        scores = self._measure(*on_sphere(preds.detach(), truth)).reshape(-1)
        ids = torch.full_like(scores, UNNAMED, dtype=torch.int64) if ids is None else ids.reshape(scores.shape)
        self.scores, self.ids = torch.cat([self.scores, scores]), torch.cat([self.ids, ids.to(self.ids)])

    def _measure(self, preds: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
        return MEASURES[self.name].formula(preds, truth, weights)

    def _by_id(self) -> dict[int, float]:
        ids = self.ids.reshape(-1).tolist()
        fresh = iter(range(max(ids, default=-1) + 1, max(ids, default=-1) + 1 + len(ids)))
        ids = [next(fresh) if number == UNNAMED else number for number in ids]
        return dict(sorted(dict(zip(ids, self.scores.reshape(-1).tolist(), strict=True)).items()))

    def compute(self) -> Tensor:
        return self.scores.new_tensor(list(self._by_id().values())).nanmean()

    def per_image(self, sync: bool = True) -> dict[int, float]:
        """Score by id; pictures without ids are numbered in order. With `sync`, every process must call this."""
        with self.sync_context(should_sync=sync, should_unsync=sync):
            return self._by_id()


class KLD(SaliencyMetric):
    name = "kld"
    higher_is_better = False


class CC(SaliencyMetric):
    name = "cc"
    higher_is_better = True


class SIM(SaliencyMetric):
    name = "sim"
    higher_is_better = True


class NSS(SaliencyMetric):
    name = "nss"
    higher_is_better = True


class AUCJudd(SaliencyMetric):
    name = "auc_judd"
    higher_is_better = True


class InformationGain(SaliencyMetric):
    """Bits per fixation over chance, or over an H×W `baseline` map such as the latitude prior."""

    name = "information_gain"
    higher_is_better = True
    baseline: Tensor | None

    def __init__(self, baseline: Tensor | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.register_buffer("baseline", baseline, persistent=False)

    def _measure(self, preds: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
        baseline = None if self.baseline is None else resize(self.baseline.double(), size_of(truth))
        return formulas.information_gain(preds, truth, weights, baseline)


def all_metrics() -> dict[str, SaliencyMetric]:
    return {kind.name: kind() for kind in (KLD, CC, SIM, NSS, AUCJudd, InformationGain)}
