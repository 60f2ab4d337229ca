"""Penalties for maps that change when a picture only moves, as a net's strides make them."""

import math
from collections.abc import Callable
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor

from omnisal.errors import UserError
from omnisal.losses.terms import mean_of_defined
from omnisal.metrics import formulas
from omnisal.pipeline.multiscale import log_saliency
from omnisal.sphere import area_weights
from omnisal.sphere.area import size_of

Input = TypeVar("Input")

# In pixels: the largest stride of common backbones.
LONGEST_SLIDE = 32


def check_steadiness(steadiness: float) -> float:
    if not 0 <= steadiness < math.inf:
        raise ValueError(f"steadiness must be a weight of 0 or more, not {steadiness}")
    return steadiness


def with_same_dropout(
    run: Callable[[Input], Tensor], first: Input, second: Input, device: torch.device
) -> tuple[Tensor, Tensor]:
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        result = run(first)
    return result, run(second)


def disagreement(first: Tensor, second: Tensor) -> Tensor:
    """1 − CC between two (N, H, W) sets of maps on the sphere."""
    with torch.autocast(first.device.type, enabled=False):
        areas = area_weights(size_of(first), first.device)
        return mean_of_defined(1 - formulas.cc(first.float(), second.float(), areas))


def change_on_sliding(net: Callable[[Tensor], Tensor], pictures: Tensor) -> Tensor:
    """The mean square change in the log saliency of flat pictures when they slide sideways; peaks count for more."""
    reach = min(LONGEST_SLIDE, pictures.shape[-1] // 8)
    if reach < 2:
        raise UserError(f"model.steadiness needs pictures at least 16 pixels wide, not {pictures.shape[-1]}")
    slide, width = int(torch.randint(1, reach, ())), pictures.shape[-1] - reach

    def smoothed(left: int) -> Tensor:
        logs = log_saliency(net(pictures.narrow(-1, left, width)))
        rows = logs.shape[-2]
        # Detail finer than this is blurred away on the sphere, and the edges see the net's padding.
        logs = F.avg_pool2d(F.interpolate(logs, (rows, width), mode="bilinear"), (min(2, rows), reach + 1), 1)
        return logs[..., reach // 2 : -(reach // 2)]

    still, slid = with_same_dropout(smoothed, 0, slide, pictures.device)
    still, slid = still[..., slide:].flatten(1), slid[..., :-slide].flatten(1)
    weights = ((still + slid).detach() / 4).softmax(1)
    return (weights * (still - slid).square()).sum(1).mean()
