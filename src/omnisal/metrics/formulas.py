"""Each measure once, for every protocol and for the losses. The areas under curves are in `auc`.

Maps are (..., H, W) and results are (...). What cannot be computed is NaN, with a zero gradient.
"""

import math

import torch
from torch import Tensor

from omnisal.metrics.weighted import PIXELS, Weighted, weighted_sum

EPSILON = 1e-12


def _where_defined(scores: Tensor, defined: Tensor) -> Tensor:
    return scores.where(defined[..., 0, 0], math.nan)


def _mean_at(values: Tensor, counts: Tensor, defined: Tensor) -> Tensor:
    count = counts.sum(PIXELS)
    return (weighted_sum(values, counts) / count.where(count > 0, 1)).where(defined[..., 0, 0] & (count > 0), math.nan)


def divergence(pred: Weighted, truth: Weighted, epsilon: float = EPSILON, symmetric: bool = False) -> Tensor:
    """Kullback-Leibler divergence of the densities in nats: truth ‖ prediction, or the mean of both directions."""

    def term(p: Tensor, g: Tensor) -> Tensor:
        p, g = pred.density(p), truth.density(g)
        return (g - p if symmetric else g) * ((g + epsilon) / (p + epsilon)).log()

    return _where_defined(pred.total(term, truth) / (2 if symmetric else 1), pred.has_mass & truth.has_mass)


def regularised_divergence(pred: Weighted, truth: Weighted, epsilon: float, ratio_epsilon: float) -> Tensor:
    """The symmetric divergence with ε under and beside each ratio, which also gives an empty prediction a value."""

    def term(p: Tensor, g: Tensor) -> Tensor:
        p, g = pred.density(p), truth.density(g)
        return g * (g / (p + epsilon) + ratio_epsilon).log() + p * (p / (g + epsilon) + ratio_epsilon).log()

    return _where_defined(pred.total(term, truth) / 2, truth.has_mass)


def correlation(pred: Weighted, truth: Weighted) -> Tensor:
    """Pearson's correlation."""
    covariance = pred.total(lambda p, g: (p - pred.mean) * (g - truth.mean), truth)
    scaled = covariance / pred.deviation[..., 0, 0] / truth.deviation[..., 0, 0]
    return _where_defined(scaled, pred.has_pattern & truth.has_pattern)


def intersection(pred: Weighted, truth: Weighted) -> Tensor:
    """The mass that the two densities share."""
    shared = pred.total(lambda p, g: torch.minimum(pred.density(p), truth.density(g)), truth)
    return _where_defined(shared, pred.has_mass & truth.has_mass)


def intersection_above_minimum(pred: Weighted, truth: Weighted) -> Tensor:
    """The same, after each map's lowest value is taken off."""
    p_scale, g_scale = 1 / (pred.mean - pred.low), 1 / (truth.mean - truth.low)
    shared = pred.total(lambda p, g: torch.minimum((p - pred.low) * p_scale, (g - truth.low) * g_scale), truth)
    return _where_defined(shared, pred.has_range & truth.has_range)


def standard_score(pred: Weighted, values: Tensor, counts: Tensor) -> Tensor:
    """Normalised scanpath saliency: the mean standardised prediction, over `values` of it fixated `counts` times."""
    return _mean_at(pred.standardised(values), counts, pred.has_pattern)


def bits(pred: Weighted, values: Tensor, counts: Tensor) -> Tensor:
    """Bits per fixation that the prediction gains over chance, with `values` and `counts` as above."""
    return _mean_at((pred.density(values) + EPSILON).log2(), counts, pred.has_mass)


# For losses: `weights` broadcast against the maps and sum to 1 over each, and `fixations` holds counts per pixel.


def kld(preds: Tensor, target: Tensor, weights: Tensor, symmetric: bool = False) -> Tensor:
    return divergence(Weighted(preds, weights), Weighted(target, weights), symmetric=symmetric)


def cc(preds: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    return correlation(Weighted(preds, weights), Weighted(target, weights))


def nss(preds: Tensor, fixations: Tensor, weights: Tensor) -> Tensor:
    return standard_score(Weighted(preds, weights), preds, fixations)
