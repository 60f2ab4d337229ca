"""The terms that losses are made of, for each map of a batch."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from omnisal.metrics import formulas


@dataclass
class Truth:
    """What (N, h, w) predictions are compared with, at their resolution. All are shaped like them."""

    density: Tensor
    fixations: Tensor
    """Counts per pixel."""
    weights: Tensor
    """How much each pixel matters; they sum to 1 in each map."""
    peak: Tensor
    """(N, 1, 1): the highest density in the picture that each map was cut from."""


def _bce(preds: Tensor, truth: Truth) -> Tensor:
    # Clamping would cut off the gradient of outputs that are not bounded by 1.
    probabilities = preds / preds.detach().amax((-2, -1), keepdim=True).clamp_min(1)
    target = (truth.density / truth.peak.clamp_min(formulas.EPSILON)).clamp(0, 1)
    return formulas.weighted_sum(F.binary_cross_entropy(probabilities, target, reduction="none"), truth.weights)


TERMS: dict[str, Callable[[Tensor, Truth], Tensor]] = {
    "kld": lambda preds, truth: formulas.kld(preds, truth.density, truth.weights),
    "cc": lambda preds, truth: formulas.cc(preds, truth.density, truth.weights),
    "nss": lambda preds, truth: formulas.nss(preds, truth.fixations, truth.weights),
    "bce": _bce,
}
SIGNS = {"kld": 1, "cc": -1, "nss": -1, "bce": 1}


def measure(name: str, preds: Tensor, truth: Truth) -> Tensor:
    """(N,): one term in float32, whatever the training precision; NaN for maps that do not define it."""
    with torch.autocast(preds.device.type, enabled=False):
        return TERMS[name](preds.float(), truth)


def mean_of_defined(values: Tensor) -> Tensor:
    """The mean without the NaNs, and a zero that still has a gradient if nothing is left."""
    defined = ~values.isnan()
    return values.where(defined, 0).sum() / defined.sum().clamp_min(1)
