"""How far a mean over pictures can be trusted. NaN marks a missing score, which is left out."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 5000
CONFIDENCE = 0.95
BATCH = 100


@dataclass
class Estimate:
    mean: float | None
    interval: list[float] | None
    """The percentile bootstrap over pictures, which needs two of them."""
    count: int


def estimate(scores: Iterable[float], seed: int = 0) -> Estimate:
    values, random = _defined(scores), np.random.default_rng(seed)
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else None, None, len(values))
    means = [random.choice(values, (BATCH, len(values))).mean(1) for _ in range(RESAMPLES // BATCH)]
    interval = np.quantile(means, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return Estimate(float(values.mean()), interval.tolist(), len(values))


def estimate_over_runs(scores: NDArray[np.float64], seed: int = 0) -> Estimate:
    """From (runs, pictures) scores of several seeds. The bootstrap draws both the runs and the pictures."""
    scores, random = scores[:, ~np.isnan(scores).any(0)], np.random.default_rng(seed)
    if len(scores) < 2 or scores.shape[1] < 2:
        return estimate(scores.mean(0) if scores.size else [], seed)
    runs, pictures = (random.multinomial(count, [1 / count] * count, RESAMPLES) / count for count in scores.shape)
    interval = np.quantile((runs @ scores * pictures).sum(1), [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return Estimate(float(scores.mean()), interval.tolist(), scores.shape[1])


def paired_p_value(differences: Iterable[float], seed: int = 0) -> float | None:
    """Two-sided: how often swapping two models on random pictures gives a mean difference this large."""
    values, random = _defined(differences), np.random.default_rng(seed)
    if not len(values):
        return None
    sums = [random.choice([-1.0, 1.0], (BATCH, len(values))) @ values for _ in range(RESAMPLES // BATCH)]
    # The same sum in another order may round lower.
    as_large = np.abs(sums) >= abs(values.sum()) * (1 - 1e-9)
    return (1 + int(as_large.sum())) / (1 + RESAMPLES)


def _defined(scores: Iterable[float]) -> NDArray[np.float64]:
    values = np.fromiter(scores, np.float64)
    return values[~np.isnan(values)]
