"""The AUCs whose negatives are drawn at random. They belong to no protocol, and treat equal areas equally."""

import math
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray

from omnisal.metrics.auc import ranked_area
from omnisal.metrics.inputs import Fixations, MapLike, as_map, at_size
from omnisal.metrics.weighted import Weighted
from omnisal.sphere import area_weights

DRAWS = 100
MOST_NEGATIVES = 2**22


def auc_borji(pred: MapLike, fixation_map: MapLike, seed: int = 0, step: float = 0.1) -> float:
    """How well the prediction tells fixations from points drawn evenly over the sphere.

    Thresholds are `step` of the map's range apart; 0 puts one at every value. NaN without fixations or for a flat map.
    """
    fixations, random = Fixations.from_map(fixation_map), np.random.default_rng(seed)
    height, width = fixations.size
    areas = area_weights((height, 1), dtype=torch.float64)[:, 0].numpy()
    return _against(
        pred, fixations, step, lambda n: random.choice(height, n, p=areas) * width + random.choice(width, n)
    )


def shuffled_auc(
    pred: MapLike, fixation_map: MapLike, other_fixation_map: MapLike, seed: int = 0, step: float = 0.1
) -> float:
    """The same against the fixations of other pictures, so that a bias common to all pictures earns nothing."""
    fixations, others = Fixations.from_map(fixation_map), Fixations.from_map(other_fixation_map, "other_fixation_map")
    if others.size != fixations.size:
        raise ValueError(f"other_fixation_map must have the size of fixation_map, {fixations.size}, not {others.size}")
    if not len(others.pixels):
        return math.nan
    random, shares = np.random.default_rng(seed), (others.counts / others.counts.sum()).numpy()
    return _against(pred, fixations, step, lambda n: random.choice(others.pixels.numpy(), n, p=shares))


def _against(pred: MapLike, fixations: Fixations, step: float, draw: Callable[[int], NDArray[np.int64]]) -> float:
    if not 0 <= step <= 1:
        raise ValueError(f"step must be from 0 to 1, not {step}")
    saliency = at_size(as_map(pred, "pred").cpu(), fixations.size)
    low, high = saliency.min().item(), saliency.max().item()
    if low == high or not len(fixations.pixels):
        return math.nan
    positives, counts = fixations.read(saliency)
    # The mean AUC of equally large draws is the AUC against all of them together.
    drawn = min(DRAWS * math.ceil(counts.sum()), MOST_NEGATIVES)
    negatives = saliency.take(torch.from_numpy(draw(drawn))).double()[:, None]
    if step:
        positives, negatives = (((values - low) / (high - low) / step).floor() for values in (positives, negatives))
    return float(ranked_area(Weighted(negatives, negatives.new_full((1, 1), 1 / drawn)), positives, counts))
