"""The five metrics."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from experiments.bench.table import Line, Row, growth, race, within
from experiments.bench.timing import Options, Work, measure
from omnisal.metrics import fixation_counts, score
from omnisal.sphere import resize, sum_of_gaussians

FIXATIONS = 3000
Map = NDArray[np.float32]


def plain_score(pred: Map, gt: Map, fixations: Map) -> dict[str, float]:
    """The `sphere` protocol in vectorised NumPy."""
    height, width = gt.shape
    weights = np.sin((np.arange(height) + 0.5) / height * np.pi).repeat(width)
    weights /= weights.sum()
    p, g = (values / (weights @ values) for values in (pred.ravel().astype(float), gt.ravel().astype(float)))
    p_deviation, g_deviation = np.sqrt(weights @ (p - 1) ** 2), np.sqrt(weights @ (g - 1) ** 2)
    fixated = np.flatnonzero(fixations)
    values, counts = p[fixated], fixations.ravel()[fixated].astype(float)
    order = pred.ravel().argsort()
    ordered, below = p[order], np.r_[0, weights[order].cumsum()]
    areas = (below[ordered.searchsorted(values, "left")] + below[ordered.searchsorted(values, "right")]) / 2
    return {
        "kld": weights @ (g * np.log((g + 1e-12) / (p + 1e-12))),
        "cc": weights @ ((p - 1) * (g - 1)) / p_deviation / g_deviation,
        "sim": weights @ np.minimum(p, g),
        "nss": np.average(values - 1, weights=counts) / p_deviation,
        "auc_judd": np.average(areas, weights=counts),
    }


def _directions(count: int) -> torch.Tensor:
    return torch.stack([torch.rand(count) * 360 - 180, (20 * torch.randn(count)).clamp(-90, 90)], -1)


def _score(options: Options, scorer: Callable[..., dict[str, float]], height: int) -> Work:
    size = height, 2 * height
    pred, gt = resize(torch.rand(2, 16, 32) ** 4, size).numpy()
    counts = fixation_counts(_directions(FIXATIONS), size).numpy()
    return Work(partial(scorer, pred, gt, counts), lambda scores: [scores[name] for name in sorted(scores)])


def metrics(height: int, target: float | None, options: Options) -> Iterator[Line]:
    ours, theirs = (measure(_score, options.on_cpu, scorer, height) for scorer in (score, plain_score))
    work, outputs = f"Five metrics on {height}×{2 * height}", within(1e-9, ours.output, [theirs.output])
    yield race(work, ours, {"NumPy": theirs}, target, outputs)
    yield race(work, ours, {"NumPy": theirs}, None, outputs, first=True)


def _from_fixations(options: Options, count: int) -> Work:
    size, directions = (256, 512), _directions(count)
    pred = resize(torch.rand(16, 32), size)
    return Work(lambda: score(pred, sum_of_gaussians(directions, size, 3.34), fixation_counts(directions, size)))


def more_fixations(options: Options) -> Iterator[Line]:
    few, many = (measure(_from_fixations, options.on_cpu, count) for count in (FIXATIONS, 10 * FIXATIONS))
    yield growth(f"Blur and score {10 * FIXATIONS} fixations, first call", many, f"{FIXATIONS} fixations", few)


ROWS: dict[str, Row] = {
    "metrics/128": partial(metrics, 128, None),
    "metrics/1024": partial(metrics, 1024, 2),
    "growth/fixations": more_fixations,
}
