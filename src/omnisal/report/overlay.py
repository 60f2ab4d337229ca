"""A map drawn over its picture."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from torch import Tensor

from omnisal.io.files import atomic
from omnisal.io.maps import Map

OVERLAY = ".overlay.jpg"
# (times chance, RGBA). Fixed, so that a colour means the same in every picture. What is ignored is dimmed.
SCALE = (
    (0.0, (0, 0, 24, 150)),
    (1.0, (30, 10, 70, 50)),
    (2.0, (190, 40, 110, 105)),
    (3.5, (250, 110, 30, 145)),
    (6.0, (255, 225, 60, 170)),
    (10.0, (255, 255, 235, 190)),
)
_LEVELS = np.linspace(0, SCALE[-1][0], 256)
_STOPS, _COLOURS = zip(*SCALE, strict=True)
_PALETTE = np.stack([np.interp(_LEVELS, _STOPS, channel) for channel in np.transpose(_COLOURS)], -1).astype(np.uint8)


def draw_overlay(pixels: Tensor, saliency: Map, label: str = "") -> Image.Image:
    """Heat over (3, H, W) uint8 pixels, at the map's size."""
    return with_heat(as_picture(pixels), saliency, label)


def as_picture(pixels: Tensor) -> Image.Image:
    return Image.merge("RGB", [Image.fromarray(plane) for plane in pixels.numpy()])


def with_heat(picture: Image.Image, saliency: Map, label: str = "", font_size: int | None = None) -> Image.Image:
    """A copy of the picture at the map's size, with its heat."""
    size = saliency.shape[1], saliency.shape[0]
    picture = picture.resize(size, Image.Resampling.BICUBIC)
    heat = Image.fromarray(_PALETTE.take((saliency * (255 / _LEVELS[-1])).clip(0, 255).astype(np.uint8), 0))
    picture.paste(heat, mask=heat)
    if label:
        ImageDraw.Draw(picture).text(
            (8, 6), label, "white", font_size=font_size or max(10, size[1] // 32), stroke_width=1, stroke_fill="black"
        )
    return picture


def write_overlay(path: Path, picture: Image.Image, saliency: Map, label: str = "") -> None:
    with atomic(path) as temporary:
        with_heat(picture, saliency, label).save(temporary, quality=88)
