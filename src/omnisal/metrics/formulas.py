"""Each measure once, for scores and losses alike.

Maps are (..., H, W) and results are (...). `weights` broadcast against the maps and sum to 1 over each.
`fixations` holds counts per pixel. What cannot be computed is NaN, with a zero gradient.
"""

import math

import torch
from torch import Tensor

EPSILON = 1e-12
# A map whose values differ by no more than float32 rounding has no pattern to correlate.
FLAT_RANGE = 4 * torch.finfo(torch.float32).eps
PIXELS = (-2, -1)


def weighted_sum(maps: Tensor, weights: Tensor) -> Tensor:
    return (maps * weights).sum(PIXELS)


def _density(maps: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The maps scaled to a weighted mean of 1, and whether that was possible."""
    mean = weighted_sum(maps, weights)
    usable = mean > math.sqrt(torch.finfo(mean.dtype).tiny)
    return maps / mean.where(usable, 1)[..., None, None], usable


def _standardised(maps: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The maps scaled to a weighted mean of 0 and variance of 1, and whether that was possible."""
    low, high = maps.detach().amin(PIXELS), maps.detach().amax(PIXELS)
    centred = maps - weighted_sum(maps, weights)[..., None, None]
    variance = weighted_sum(centred.square(), weights)
    usable = (high - low > FLAT_RANGE * high.abs()) & (variance > math.sqrt(torch.finfo(variance.dtype).tiny))
    return centred / variance.where(usable, 1).sqrt()[..., None, None], usable


def _mean_at(maps: Tensor, fixations: Tensor, usable: Tensor) -> Tensor:
    count = fixations.sum(PIXELS)
    return (weighted_sum(maps, fixations) / count.where(count > 0, 1)).where(usable & (count > 0), math.nan)


def kld(preds: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    """Kullback-Leibler divergence, target ‖ prediction, in nats."""
    (p, has_p), (g, has_g) = _density(preds, weights), _density(target, weights)
    return weighted_sum(g * ((g + EPSILON).log() - (p + EPSILON).log()), weights).where(has_p & has_g, math.nan)


def cc(preds: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    """Pearson's correlation."""
    (p, has_p), (g, has_g) = _standardised(preds, weights), _standardised(target, weights)
    return weighted_sum(p * g, weights).where(has_p & has_g, math.nan)


def sim(preds: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    """The mass that the two densities share."""
    (p, has_p), (g, has_g) = _density(preds, weights), _density(target, weights)
    return weighted_sum(torch.minimum(p, g), weights).where(has_p & has_g, math.nan)


def nss(preds: Tensor, fixations: Tensor, weights: Tensor) -> Tensor:
    """Normalised scanpath saliency: the mean standardised prediction at the fixations."""
    standardised, usable = _standardised(preds, weights)
    return _mean_at(standardised, fixations, usable)


def information_gain(preds: Tensor, fixations: Tensor, weights: Tensor, baseline: Tensor | None = None) -> Tensor:
    """Bits per fixation that the prediction gains over `baseline`, or over chance."""
    p, usable = _density(preds, weights)
    bits = (p + EPSILON).log2()
    if baseline is not None:
        bits = bits - (_density(baseline, weights)[0] + EPSILON).log2()
    return _mean_at(bits, fixations, usable)


def auc_judd(preds: Tensor, fixations: Tensor, weights: Tensor) -> Tensor:
    """The mean, over fixations, of the weight that lies below the fixated value, plus half of that level with it."""
    if preds.ndim > 2:
        maps = zip(*torch.broadcast_tensors(preds, fixations, weights), strict=True)
        return torch.stack([auc_judd(*one) for one in maps])
    fixated = fixations > 0
    if not fixated.any():
        return preds.new_tensor(math.nan)
    # Placing each pixel among the few fixated levels is much cheaper than sorting the pixels.
    levels, level_of = preds[fixated].unique(return_inverse=True)
    values = preds.flatten()
    place = torch.searchsorted(levels, values)
    tied = levels[place.clamp_max(len(levels) - 1)] == values
    # Even bins hold the weight between two levels, odd bins the weight on one.
    bins = weights.new_zeros(2 * len(levels) + 1).scatter_add_(0, 2 * place + tied, weights.expand_as(preds).flatten())
    beaten = (bins.cumsum(0) - bins / 2)[1::2]
    counts = fixations[fixated]
    return (beaten[level_of] * counts).sum() / counts.sum()
