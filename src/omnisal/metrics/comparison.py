"""What every protocol offers, and the default one."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar

import torch
from torch import Tensor

from omnisal.measures import MEASURES, STANDARD
from omnisal.metrics import auc, formulas
from omnisal.metrics.inputs import Fixations, at_size
from omnisal.metrics.weighted import Weighted, threads_for
from omnisal.sphere import area_weights
from omnisal.sphere.area import size_of
from omnisal.sphere.directions import Size


class Comparison(ABC):
    """One prediction beside one picture's truth. A subclass is a protocol, with a method for each measure.

    What several measures need is worked out once, when the first of them asks.
    """

    measures: ClassVar[tuple[str, ...]] = STANDARD

    def __init__(self, pred: Tensor, gt: Tensor | None = None, fixations: Fixations | None = None) -> None:
        self.size = size_of(gt) if gt is not None else fixations.size if fixations else size_of(pred)
        if fixations and fixations.size != self.size:
            raise ValueError(f"fixation_map must have the size of gt, {self.size}, not {fixations.size}")
        self.pred = at_size(pred, self.size)
        self.gt = pred.new_zeros(()).expand(self.size) if gt is None else gt.to(pred.device)
        self.fixations = fixations or Fixations.none(self.size)

    @staticmethod
    def place(positions: Tensor, size: Size) -> Tensor:
        """Move (..., 2) positions in 0..1 into the pixel that the protocol counts them in."""
        return positions

    @abstractmethod
    def prepare(self, saliency: Tensor) -> Weighted:
        """A map as the protocol corrects it for area."""

    @cached_property
    def p(self) -> Weighted:
        return self.prepare(self.pred)

    @cached_property
    def g(self) -> Weighted:
        return self.prepare(self.gt)

    def cc(self) -> Tensor:
        return formulas.correlation(self.p, self.g)

    def measure(self, name: str) -> float:
        """NaN for a measure that the protocol lacks or the maps do not define."""
        if name not in self.measures:
            return torch.nan
        with threads_for(self.pred):
            return float(getattr(self, name)())


class Sphere(Comparison):
    """Every pixel counts by its area, and every fixation counts."""

    measures = MEASURES

    def prepare(self, saliency: Tensor) -> Weighted:
        return Weighted(saliency, area_weights((self.size[0], 1), saliency.device, torch.float64) / self.size[1])

    def kld(self) -> Tensor:
        return formulas.divergence(self.p, self.g)

    def sim(self) -> Tensor:
        return formulas.intersection(self.p, self.g)

    def nss(self) -> Tensor:
        return formulas.standard_score(self.p, *self.fixations.read(self.pred))

    def auc_judd(self) -> Tensor:
        return auc.ranked_area(self.p, *self.fixations.read(self.pred))

    def information_gain(self) -> Tensor:
        return formulas.bits(self.p, *self.fixations.read(self.pred))
