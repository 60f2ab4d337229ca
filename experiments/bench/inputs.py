"""Generated pictures, and the views to cut from them."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from omnisal.sphere import cube, direction_grid
from omnisal.sphere.views import Pose

FOV = 100.0
PHOTO_WIDTH = 5376


def poses(count: int) -> list[Pose]:
    return {6: direction_grid(90), 26: direction_grid(45), 486: cube(10)}[count].poses


def waves(width: int, channels: int = 3) -> NDArray[np.uint8]:
    """(C, H, W): smooth, so that half a pixel between two libraries' conventions matters little, yet not symmetric."""
    phases = np.arange(channels)[:, None, None]
    angles = (np.arange(width) + 0.5) / width * 2 * np.pi
    down, across = np.sin(3 * angles[: width // 2, None] + phases), np.sin(angles + 1) * np.cos(2 * angles + phases)
    return (64 + 63 * down).astype(np.uint8) + (64 + 63 * across).astype(np.uint8)


def write_photo(file: Path, width: int = PHOTO_WIDTH) -> Path:
    """A JPEG with enough grain to be as large, and as slow to decode, as a camera's."""
    pixels = waves(width).transpose(1, 2, 0)
    grain = np.random.default_rng(0).integers(0, 16, (*pixels.shape[:2], 1), np.uint8)
    Image.fromarray(pixels.clip(max=240) + grain).save(file, quality=90)
    return file
