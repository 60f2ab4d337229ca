"""Areas under the ROC curve of one H×W map, from the values that were fixated."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from omnisal.metrics.weighted import Weighted

# The look-up table has about 2**SPARE_BITS buckets for each fixated value.
SPARE_BITS, MOST_BITS = 6, 22


def _weight_below_and_at(pred: Weighted, values: Tensor) -> tuple[Tensor, Tensor]:
    """For each of some float64 values, the weight of the pixels that are lower, and of those that are equal."""
    levels, level_of = values.unique(return_inverse=True)
    # A pixel's bin is the number of edges that it reaches: even between two levels, odd on one.
    edges = torch.stack([levels, levels.nextafter(levels.new_tensor(math.inf))], 1).flatten()
    edges = torch.cat([edges, edges.new_tensor([math.inf])])
    # Sorting or searching for every pixel is slow. Positive floats are ordered like their bits, so the leading
    # bits look up a bin that is nearly always right, and only the pixels that lie beyond it are searched for.
    positive = levels[levels > 0].view(torch.int64)
    first, last = positive[[0, -1]].tolist() if len(positive) else (0, 0)
    shift = max(0, (last - first).bit_length() - min(len(levels).bit_length() + SPARE_BITS, MOST_BITS))
    first, last = (first >> shift) - 1, (last >> shift) + 1

    def bucket(values: Tensor) -> Tensor:
        return (values.view(torch.int64) >> shift).clamp_(first, last).sub_(first)

    edges_before = (bucket(edges[:-1]) + 1).bincount(minlength=last - first + 1).cumsum(0, dtype=torch.int32)
    bins = torch.zeros_like(edges)
    for weights, block in pred.blocks():
        pixels = block.flatten()
        place = edges_before.index_select(0, bucket(pixels))
        place += pixels >= edges.index_select(0, place)
        beyond = (pixels >= edges.index_select(0, place)).nonzero()[:, 0]
        place[beyond] = torch.searchsorted(edges, pixels[beyond], right=True, out_int32=True)
        bins.scatter_add_(0, place.long(), weights.expand_as(block).flatten())
    return bins.cumsum(0)[0::2][level_of], bins[1::2][level_of]


def ranked_area(pred: Weighted, values: Tensor, counts: Tensor) -> Tensor:
    """The mean, over fixations, of the weight that lies below the fixated value, plus half of that level with it."""
    if not values.numel():
        return values.new_tensor(math.nan)
    below, level = _weight_below_and_at(pred, values)
    return ((below + level / 2) * counts).sum() / counts.sum()


def judd_area(ordered: NDArray[np.floating], values: NDArray[np.floating]) -> float:
    """Judd's curve, which has a point for each fixated value, over all pixels in ascending order.

    Ties count against the prediction, so a flat map has no meaningful area.
    """
    pixels, fixated = len(ordered), len(values)
    if not (0 < fixated < pixels and ordered[0] < ordered[-1]):
        return math.nan
    reached = pixels - ordered.searchsorted(np.sort(values)[::-1])
    hits = np.arange(1, fixated + 1)
    return float(np.trapezoid(np.r_[0, hits / fixated, 1], np.r_[0, (reached - hits) / (pixels - fixated), 1]))
