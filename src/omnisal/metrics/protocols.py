"""How the formulas become scores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from omnisal.metrics import formulas
from omnisal.sphere import area_weights, resize
from omnisal.sphere.area import size_of


@dataclass(frozen=True)
class Measure:
    formula: Callable[[Tensor, Tensor, Tensor], Tensor]
    needs_fixations: bool
    higher_is_better: bool = True


MEASURES = {
    "kld": Measure(formulas.kld, needs_fixations=False, higher_is_better=False),
    "cc": Measure(formulas.cc, needs_fixations=False),
    "sim": Measure(formulas.sim, needs_fixations=False),
    "nss": Measure(formulas.nss, needs_fixations=True),
    "auc_judd": Measure(formulas.auc_judd, needs_fixations=True),
    "information_gain": Measure(formulas.information_gain, needs_fixations=True),
}
STANDARD = ("kld", "cc", "sim", "nss", "auc_judd")


def on_sphere(preds: Tensor, truth: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A formula's arguments under the `sphere` protocol: float64, at the truth's size, weighted by area."""
    size = size_of(truth)
    return resize(preds.double(), size), truth.double(), area_weights(size, truth.device, torch.float64)


def score(
    pred: ArrayLike | Tensor,
    gt: ArrayLike | Tensor,
    fixation_map: ArrayLike | Tensor | None = None,
    protocol: str = "sphere",
) -> dict[str, float]:
    """KLD, CC, SIM, NSS and AUC-Judd of one H×W prediction; NaN for a score that cannot be computed.

    `gt` is the true saliency map and `fixation_map` holds the count of fixations in each of its pixels.
    Neither map needs to be normalised, and the prediction may have another size.
    """
    if protocol != "sphere":
        raise ValueError(f"protocol must be 'sphere', not {protocol!r}")
    preds = as_map(pred, "pred")
    target = as_map(gt, "gt").to(preds.device)
    fixations = torch.zeros_like(target) if fixation_map is None else as_map(fixation_map, "fixation_map")
    if fixations.shape != target.shape:
        raise ValueError(f"fixation_map must have the size of gt, {size_of(target)}, not {size_of(fixations)}")
    preds, target, weights = on_sphere(preds, target)
    truth = {False: target, True: fixations.to(preds.device)}
    return {
        name: MEASURES[name].formula(preds, truth[MEASURES[name].needs_fixations], weights).item() for name in STANDARD
    }


def as_map(values: ArrayLike | Tensor, name: str) -> Tensor:
    """One checked H×W map, in float64."""
    tensor = values.detach().double() if isinstance(values, Tensor) else torch.from_numpy(np.array(values, np.float64))
    if tensor.ndim != 2 or tensor.numel() == 0:
        raise ValueError(f"{name} must be an H×W map, not shaped {tuple(tensor.shape)}")
    low, high = tensor.aminmax()
    if not (low >= 0 and high < torch.inf):
        raise ValueError(f"{name} must be finite and non-negative, but runs from {low:g} to {high:g}")
    return tensor
