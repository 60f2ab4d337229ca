"""The four published scorers, with their oddities, so that a paper's number can be matched."""

import math
import warnings
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from omnisal.metrics import auc, formulas, grids
from omnisal.metrics.comparison import Comparison
from omnisal.metrics.inputs import Fixations
from omnisal.metrics.weighted import Weighted
from omnisal.sphere.directions import Size

EPSILON = 2.0**-52
# The originals score any pattern, however faint, that is more than float64 rounding.
FLAT_RANGE = 4 * EPSILON


def _evenly(values: Tensor) -> Weighted:
    return Weighted(values, values.new_full((1, 1), 1 / values.numel(), dtype=torch.float64), FLAT_RANGE)


def _sampled(saliency: Tensor, pixels: NDArray[np.int64]) -> Weighted:
    return _evenly(saliency.flatten().index_select(0, torch.from_numpy(pixels).to(saliency.device))[:, None])


def _sines(saliency: Tensor) -> Tensor:
    return torch.from_numpy(grids.row_sines(len(saliency)))[:, None].to(saliency.device)


def _times_sines(saliency: Tensor) -> Tensor:
    if saliency.is_cpu:
        # NumPy widens and multiplies in one pass, into huge pages, which are cheaper to come by.
        return torch.from_numpy(saliency.numpy() * _sines(saliency).numpy())
    return saliency * _sines(saliency)


class Published(Comparison):
    """What most of them share. A fixated pixel counts once, and ε is added to maps that sum to 1."""

    def __init__(self, pred: Tensor, gt: Tensor | None = None, fixations: Fixations | None = None) -> None:
        super().__init__(pred, gt, fixations)
        if min(self.size) < 3:
            raise ValueError(f"gt must be at least 3×3 under a published protocol, not {self.size}")

    @staticmethod
    def place(positions: Tensor, size: Size) -> Tensor:
        # trunc(x·W − 1): one pixel up and left, and from exactly 0 to index −1, the opposite edge.
        return (positions - 1 / positions.new_tensor(size[::-1])).where(positions != 0, 1)

    @property
    def epsilon(self) -> float:
        """ε on the scale of the formulas, whose maps have a mean of 1."""
        return EPSILON * self.p.values.numel()

    @cached_property
    def searched(self) -> Weighted:
        """The map in which NSS and AUC look for the fixations."""
        return self.p

    @cached_property
    def marks(self) -> Fixations:
        """The fixations, as indices into `searched`."""
        return self.fixations

    def kld(self) -> Tensor:
        return formulas.divergence(self.p, self.g, self.epsilon)

    def sim(self) -> Tensor:
        return formulas.intersection_above_minimum(self.p, self.g)

    def nss(self) -> Tensor:
        values, _ = self.marks.read(self.searched.values)
        return formulas.standard_score(self.searched, values, torch.ones_like(values))

    def auc_judd(self) -> float:
        values = self.searched.values.numpy(force=True).ravel()
        return auc.judd_area(np.sort(values), values[self.marks.pixels.numpy()])


class Salient2017(Published):
    """KLD and CC on a spiral of points; NSS and AUC on the uncorrected map."""

    measures = ("kld", "cc", "nss", "auc_judd")

    @staticmethod
    def place(positions: Tensor, size: Size) -> Tensor:
        # Its gaze files name pixels, so nothing is rounded.
        return positions

    def prepare(self, saliency: Tensor) -> Weighted:
        return _sampled(saliency, grids.spiral_pixels(self.size))

    @cached_property
    def searched(self) -> Weighted:
        return _evenly(self.pred)

    def kld(self) -> Tensor:
        return formulas.regularised_divergence(self.p, self.g, self.epsilon, EPSILON)

    def nss(self) -> Tensor:
        # MATLAB's variance divides by n − 1.
        return super().nss() * math.sqrt(1 - 1 / self.pred.numel())


class Salient2018(Published):
    """Every measure on maps multiplied by the sine of their rows."""

    def prepare(self, saliency: Tensor) -> Weighted:
        return _evenly(_times_sines(saliency).add_(EPSILON))

    def kld(self) -> Tensor:
        # The added ε would turn a picture without gaze into an even truth.
        return formulas.divergence(self.p, self.g, self.epsilon, symmetric=True).where(self.gt.amax() > 0, math.nan)

    def auc_judd(self) -> float:
        # Rounding makes and breaks ties between mirrored rows, so these are the original's steps, down to NumPy's sum.
        total = self.p.values.numpy(force=True).sum()
        values = self.p.values.numpy(force=True).ravel() / total
        low, high = self.p.low.item() / total, self.p.high.item() / total
        values -= low
        values /= (high - low) or 1
        fixated = values[self.marks.pixels.numpy()]
        values.sort()
        return auc.judd_area(values, fixated)


class Toolbox(Published):
    """KLD and SIM on maps multiplied by the sine of their rows, CC weighted by it, NSS and AUC uncorrected."""

    def prepare(self, saliency: Tensor) -> Weighted:
        return _evenly(_times_sines(saliency))

    @cached_property
    def searched(self) -> Weighted:
        return _evenly(self.pred)

    def cc(self) -> Tensor:
        sines = _sines(self.pred)
        weights = sines / (sines.sum() * self.size[1])
        return formulas.correlation(Weighted(self.pred, weights, FLAT_RANGE), Weighted(self.gt, weights, FLAT_RANGE))


class Odisal(Published):
    """Every measure on rows that are thinned to their length on the sphere."""

    def prepare(self, saliency: Tensor) -> Weighted:
        return _sampled(saliency, grids.sinusoidal_pixels(self.size))

    @cached_property
    def marks(self) -> Fixations:
        samples = grids.sinusoidal_samples(self.fixations.pixels.numpy(), self.size)
        if (samples < 0).any():
            warnings.warn("odisal has no samples in the first and last rows, and ignores fixations there", stacklevel=1)
        marked = torch.from_numpy(np.unique(samples[samples >= 0]))
        return Fixations((len(self.p.values), 1), marked, torch.ones(len(marked), dtype=torch.float64))
