"""Filling what a picture does not show, so that a net finds nothing to look at there or at the border."""

import torch
import torch.nn.functional as F
from torch import Tensor

from omnisal.sphere import resize
from omnisal.sphere.area import size_of


def fill_gaps(pixels: Tensor, opacity: Tensor) -> Tensor:
    """Lay (3, H, W) uint8 pixels over their own colours, which spread ever more blurred into (H, W) transparency."""
    return _spread(torch.cat([pixels * opacity, opacity[None]])).round().clamp(0, 255).to(torch.uint8)


def _spread(layer: Tensor) -> Tensor:
    """Premultiplied RGBA to RGB, filled from the same picture at half the size."""
    colours, opacity = layer[:3], layer[3:]
    if min(size_of(layer)) <= 2:
        return colours + (1 - opacity) * colours.sum((1, 2), keepdim=True) / opacity.sum().clamp_min(1e-12)
    return colours + (1 - opacity) * resize(_spread(F.avg_pool2d(layer, 2, ceil_mode=True)), size_of(layer))
