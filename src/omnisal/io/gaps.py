"""Filling what a picture does not show, so that a net finds nothing to look at there or at the border."""

import torch
import torch.nn.functional as F
from torch import Tensor

from omnisal.sphere import resize
from omnisal.sphere.area import size_of
from omnisal.sphere.directions import Size

# Texture that stops at a border draws the net's eye, and so does a mirror image that is kept at full strength.
FADE_DEGREES = 30
# JPEG lifts a stitcher's pure black by a few levels.
BLACK = 8


def without_notches(pixels: Tensor) -> Tensor:
    """(h, w) opacity of a crop, which is 0 in the black notches that stitchers leave in its upper and lower border."""
    black = pixels.amax(0) <= BLACK
    notches = torch.zeros(black.shape)
    for inwards in (torch.arange(len(black)), torch.arange(len(black)).flip(0)):
        # A border that is mostly black is the night.
        if black[inwards[0]].float().mean() < 0.5:
            notches[inwards] += black[inwards].float().cumprod(0)
    # Wider, for their blurred rims.
    opacity = 1 - F.max_pool2d(notches[None].clamp_max(1), 5, 1, 2)[0]
    return opacity if opacity.any() else torch.ones_like(opacity)


def mirror_outwards(pixels: Tensor, opacity: Tensor, top: int, left: int, size: Size) -> tuple[Tensor, Tensor]:
    """Put a crop's (3, h, w) pixels and (h, w) opacity on a sphere of `size`, amid its fading mirror images."""
    height, width = size_of(pixels)
    reach, side = FADE_DEGREES / 180 * size[0], (size[1] - width) // 2
    rows, row_fade = _mirrored(torch.arange(size[0]) - top, height, reach)
    # The two sides' images have faded when they meet behind the viewer.
    columns, column_fade = _mirrored((torch.arange(size[1]) - left + side) % size[1] - side, width, min(reach, side))
    fade = torch.minimum(row_fade[:, None], column_fade)
    return pixels[:, rows][:, :, columns], opacity[rows][:, columns] * fade


def _mirrored(offsets: Tensor, length: int, reach: float) -> tuple[Tensor, Tensor]:
    """For offsets from a crop's start: the pixel that mirroring puts there, and its weight."""
    folded = offsets % (2 * length)
    outside = (offsets - offsets.clamp(0, length - 1)).abs()
    return torch.minimum(folded, 2 * length - 1 - folded), (1 - outside / (reach + 1)).clamp_min(0)


def fill_gaps(pixels: Tensor, opacity: Tensor) -> Tensor:
    """Lay (3, H, W) uint8 pixels over their own colours, which spread ever more blurred into (H, W) transparency."""
    return _spread(torch.cat([pixels * opacity, opacity[None]])).round().clamp(0, 255).to(torch.uint8)


def _spread(layer: Tensor) -> Tensor:
    """Premultiplied RGBA to RGB, filled from the same picture at half the size."""
    colours, opacity = layer[:3], layer[3:]
    if min(size_of(layer)) <= 2:
        return colours + (1 - opacity) * colours.sum((1, 2), keepdim=True) / opacity.sum().clamp_min(1e-12)
    return colours + (1 - opacity) * resize(_spread(F.avg_pool2d(layer, 2, ceil_mode=True)), size_of(layer))
