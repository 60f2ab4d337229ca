"""torchmetrics classes that keep every picture's score."""

import math
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from omnisal.measures import NEED_FIXATIONS
from omnisal.metrics.comparison import Comparison
from omnisal.metrics.inputs import Fixations
from omnisal.metrics.protocols import protocol_named
from omnisal.sphere.area import at_least_float32, size_of

UNNAMED = -1


class SaliencyMetric(Metric):
    """The mean over pictures of one measure under one protocol.

    Pictures without a score (no fixations, a flat map) are NaN in `per_image` and left out of the mean.
    Pictures that share an id count once, which undoes the padding of distributed samplers.
    """

    name: str
    is_differentiable = False
    full_state_update = False
    scores: Tensor
    ids: Tensor

    def __init__(self, protocol: str = "sphere", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if self.name not in protocol_named(protocol).measures:
            raise ValueError(f"protocol {protocol} does not define {self.name}")
        self.protocol = protocol
        # Empty tensors, not lists: a rank that saw no picture must still know the dtypes when states are gathered.
        self.add_state("scores", torch.empty(0, dtype=torch.float64), dist_reduce_fx="cat")
        self.add_state("ids", torch.empty(0, dtype=torch.int64), dist_reduce_fx="cat")

    def update(
        self, preds: Tensor, target: Tensor | None = None, fixations: Tensor | None = None, ids: Tensor | None = None
    ) -> None:
        """Add (..., H, W) predictions, with the true maps or the fixation counts, and non-negative picture ids."""
        needs_fixations = self.name in NEED_FIXATIONS
        truth = fixations if needs_fixations else target
        if truth is None:
            raise ValueError(f"{self.name} needs `{'fixations' if needs_fixations else 'target'}`")
        if preds.shape[:-2] != truth.shape[:-2]:
            raise ValueError(f"preds {tuple(preds.shape)} and truth {tuple(truth.shape)} must hold the same pictures")
        pictures = zip(*(maps.detach().reshape(-1, *size_of(maps)) for maps in (preds, truth)), strict=True)
        scores = self.scores.new_tensor([self._measure(pred, true) for pred, true in pictures])
        ids = torch.full_like(scores, UNNAMED, dtype=torch.int64) if ids is None else ids.reshape(scores.shape)
        self.scores, self.ids = torch.cat([self.scores, scores]), torch.cat([self.ids, ids.to(self.ids)])

    def _measure(self, pred: Tensor, truth: Tensor) -> float:
        # A run that diverges gets missing scores, not an error in the middle of its validation.
        if not pred.amax().isfinite():
            return math.nan
        return self._compare(at_least_float32(pred), truth).measure(self.name)

    def _compare(self, pred: Tensor, truth: Tensor) -> Comparison:
        if self.name in NEED_FIXATIONS:
            return protocol_named(self.protocol)(pred, fixations=Fixations.from_map(truth, "fixations"))
        return protocol_named(self.protocol)(pred, at_least_float32(truth))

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

    def _measure(self, pred: Tensor, truth: Tensor) -> float:
        return super()._measure(pred, truth) - (0 if self.baseline is None else super()._measure(self.baseline, truth))


def all_metrics(protocol: str = "sphere") -> dict[str, SaliencyMetric]:
    """A fresh metric for each measure that the protocol defines."""
    kinds = (KLD, CC, SIM, NSS, AUCJudd, InformationGain)
    return {kind.name: kind(protocol=protocol) for kind in kinds if kind.name in protocol_named(protocol).measures}
