"""Pointing a window in every direction at once, to find where it holds the most attention."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
import torch

from omnisal.sphere.directions import camera_axes, pixel_directions, to_vectors
from omnisal.vr.shares import CELLS, Floats

Window = Callable[[Floats], Floats]
"""Weights for (3, ...) rays in a camera's frame: right, up, forward. The same in both mirrors."""

ROWS, COLUMNS = CELLS[0] // 2, CELLS[1] // 2
STEP = 180 / ROWS
PITCHES = np.linspace(90, -90, ROWS + 1)
YAWS = (np.arange(COLUMNS) + 0.5) * STEP - 180
CELL_RADIANS, STEP_RADIANS = math.pi / CELLS[0], math.radians(STEP)


@cache
def rays(size: tuple[int, int] = CELLS) -> Floats:
    """(3, H, W): the cells' unit vectors."""
    return to_vectors(pixel_directions(size, "cpu")).movedim(-1, 0).contiguous().numpy()


def in_camera(vectors: Floats, yaws: Floats | float, pitches: Floats | float) -> Floats:
    """(3, h, w) vectors as upright cameras see them: (3, ..., h, w)."""
    axes = camera_axes(torch.from_numpy(np.stack(np.broadcast_arrays(yaws, pitches, 0.0), -1))).float().numpy()
    return np.tensordot(np.moveaxis(axes, -2, 0), vectors, 1)


def inside(margin: Floats, cell: float) -> Floats:
    """How much of a cell lies within a border, when its centre is `margin` radians within."""
    return (margin / cell + 0.5).clip(0, 1)


class Search:
    """A turn in yaw only shifts a window along the rows, so one FFT tries all yaws of a pitch."""

    def __init__(self, window: Window) -> None:
        weights = window(in_camera(rays((ROWS, COLUMNS)), YAWS[0], PITCHES))
        self._spectra = np.fft.rfft(weights.astype(np.float64)).real.transpose(2, 0, 1).copy()

    def __call__(self, shares: Floats) -> Floats:
        """(PITCHES, YAWS): what the window holds of the `CELLS`' shares."""
        pairs = shares[::2] + shares[1::2]
        spectrum = np.fft.rfft(pairs[:, ::2] + pairs[:, 1::2]).T
        real, imaginary = (self._spectra @ np.stack([spectrum.real, spectrum.imag], -1)).T
        return np.fft.irfft(real + 1j * imaginary)


def surrounded(field: Floats) -> Floats:
    """A search's result with one more row and column on each side, from beyond the poles and the seam."""
    above, below = np.roll(field[[1, -2]], COLUMNS // 2, 1)
    tall = np.vstack([above, field, below])
    return np.hstack([tall[:, -1:], tall, tall[:, :1]])


def summit(padded: Floats, row: int, column: int) -> tuple[float, float]:
    """The (yaw, pitch) between the steps at which a `surrounded` result peaks, near this row and column."""
    yaw = YAWS[column] + STEP * _vertex(*padded[row + 1, column : column + 3].tolist())
    pitch = PITCHES[row] - STEP * _vertex(*padded[row : row + 3, column + 1].tolist())
    if abs(pitch) > 90:
        yaw, pitch = yaw + 180, math.copysign(180, pitch) - pitch
    return float((yaw + 180) % 360 - 180), float(pitch)


def _vertex(before: float, here: float, after: float) -> float:
    """Where in -1..1 the parabola through three values is highest."""
    bend, slope = 2 * here - before - after, (after - before) / 2
    return slope / max(bend, abs(slope)) if slope else 0.0
