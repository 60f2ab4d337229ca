"""The terms that losses are made of, for each map of a batch."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from omnisal.metrics import formulas


@dataclass
class Truth:
    """What (N, h, w) predictions are compared with, at their resolution."""

    density: Tensor
    fixations: Tensor
    """Counts per pixel."""
    weights: Tensor
    """How much each pixel matters; they sum to 1 in each map."""
    peak: Tensor
    """(N, 1, 1): the highest density in the picture that each map was cut from."""
    areas: Tensor | None = None
    """Each pixel's share of its map's solid angle. Flat pictures have none."""
    pitches: Callable[[], Tensor] | None = None
    """Each pixel's pitch, worked out when asked for. Flat pictures have none."""

    @property
    def levels(self) -> Tensor:
        """The density in 0..1, where 1 is its picture's peak."""
        return (self.density / self.peak.clamp_min(formulas.EPSILON)).clamp(0, 1)


def as_levels(preds: Tensor) -> Tensor:
    """Maps that exceed 1 are scaled down: clamping would cut off their gradient."""
    return preds / preds.detach().amax((-2, -1), keepdim=True).clamp_min(1)


def bce(preds: Tensor, truth: Truth, weights: Tensor) -> Tensor:
    # torch aborts on NaN here; a run that diverges is reported at the end of its epoch.
    return formulas.weighted_sum(
        F.binary_cross_entropy(as_levels(preds).nan_to_num(), truth.levels, reduction="none"), weights
    )


def band_weights(pitches: Tensor, bands: int) -> Tensor:
    """Chao's stretch weights: the area of each pixel's latitude band, relative to the largest band's."""
    edges = torch.linspace(0, torch.pi, bands + 1, device=pitches.device).cos()
    areas = -edges.diff()
    return (areas / areas.max())[((90 - pitches) / 180 * bands).long().clamp(0, bands - 1)]


def mean_of_defined(values: Tensor) -> Tensor:
    """The mean without the NaNs, and a zero that still has a gradient if nothing is left."""
    defined = ~values.isnan()
    return values.where(defined, 0).sum() / defined.sum().clamp_min(1)
