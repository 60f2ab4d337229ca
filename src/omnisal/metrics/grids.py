"""Where the published protocols sample a panorama, and how they weight its rows.

The tables are built in NumPy, operation by operation as published, because the last bit decides some pixels.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from omnisal.sphere.directions import Size

SPIRAL_SAMPLES = int(4 * math.pi * 1e5)
GOLDEN_ANGLE = 2 * math.pi * (1 - 1 / ((1 + math.sqrt(5)) / 2))


def row_sines(height: int) -> NDArray[np.float64]:
    """From pole to pole, not between pixel centres, so the first and last rows count for nothing."""
    return np.sin(np.linspace(0, np.pi, height))


@lru_cache(maxsize=4)
def spiral_pixels(size: Size) -> NDArray[np.int64]:
    """The flat index of the pixel under each point of a golden spiral, in ascending order."""
    height, width = size
    steps = np.arange(SPIRAL_SAMPLES, dtype=np.float64)
    columns = (width * (steps * GOLDEN_ANGLE % (2 * np.pi)) / (2 * np.pi)).astype(np.int64)
    rows = (height * (np.arcsin(1 - 2 * steps / (SPIRAL_SAMPLES - 1)) / np.pi + 0.5)).astype(np.int64)
    return np.sort(rows.clip(max=height - 1) * width + columns.clip(max=width - 1))


def sinusoidal_lengths(size: Size) -> NDArray[np.int64]:
    """How many samples each row keeps."""
    return (size[1] * row_sines(size[0]) + 0.5).astype(np.int64)


@lru_cache(maxsize=4)
def sinusoidal_pixels(size: Size) -> NDArray[np.int64]:
    """The flat index of each sample of a sinusoidal projection, row by row."""
    width = size[1]
    rows = enumerate(sinusoidal_lengths(size))
    return np.concatenate([row * width + (np.linspace(0, width - 1, n) + 0.5).astype(np.int64) for row, n in rows])


def sinusoidal_samples(pixels: NDArray[np.int64], size: Size) -> NDArray[np.int64]:
    """The number of the sample nearest to each flat pixel index, or -1 in a row that keeps none."""
    lengths = sinusoidal_lengths(size)
    rows, columns = np.divmod(pixels, size[1])
    along = (columns * (lengths[rows] - 1) / (size[1] - 1) + 0.5).astype(np.int64)
    return np.where(lengths[rows] > 0, (lengths.cumsum() - lengths)[rows] + along, -1)
