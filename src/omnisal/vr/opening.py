"""The view that a player should open with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from omnisal.io.pictures import LARGEST, read_panorama
from omnisal.sphere import Viewports
from omnisal.vr.search import (
    CELL_RADIANS,
    PITCHES,
    STEP_RADIANS,
    YAWS,
    Search,
    in_camera,
    inside,
    rays,
    summit,
    surrounded,
)
from omnisal.vr.shares import CELLS, Floats, areas, cell_shares

Fov = tuple[float, float]

DEFAULT_FOV, FOVS = (60.0, 90.0), (10, 170)
THUMBNAIL_SIDE, LONGEST_SIDE = 320, 8192
# A view's corners count this much less than its centre, so that what fits with room to spare is centred.
CENTRING = 0.02
# Of views that hold the same, the one nearest to the panorama's centre wins.
AHEAD = 1e-5 * np.cos(np.radians(PITCHES))[:, None] * np.cos(np.radians(YAWS))


@dataclass(frozen=True)
class View:
    yaw: float
    pitch: float
    fov: Fov
    """(vertical, horizontal)."""
    share: float
    """Of all attention, within the view."""


def opening_view(saliency: ArrayLike, fov: float | Sequence[float] = DEFAULT_FOV, max_pitch: float = 90) -> View:
    """The upright perspective view that holds the most attention.

    `fov` is (vertical, horizontal), or one angle for both. `max_pitch=0` keeps the view level, as a headset needs.
    """
    angles = check_fov(fov)
    check_max_pitch(max_pitch)
    shares = cell_shares(saliency)
    # What lies evenly on the whole sphere favours no view, and would only add the grid's rounding.
    uneven = shares - (shares / areas(CELLS)).min() * areas(CELLS)
    field = _search(angles)(uneven) + AHEAD
    allowed = np.where(np.abs(PITCHES[:, None]) <= max_pitch, field, -np.inf)
    yaw, pitch = summit(surrounded(field), *divmod(int(allowed.argmax()), len(YAWS)))
    pitch = float(np.clip(pitch, -max_pitch, max_pitch)) + 0.0
    return View(yaw, pitch, angles, float((shares * _seen(in_camera(rays(), yaw, pitch), angles, CELL_RADIANS)).sum()))


def thumbnail(picture: ArrayLike | Image.Image, view: View, side: int = THUMBNAIL_SIDE) -> NDArray[np.uint8]:
    """What the view shows of an H×2H×3 uint8 panorama or a PIL image, with a longer side of `side` pixels."""
    if isinstance(picture, Image.Image):
        # As `predict` reads it, so that the view's direction means the same.
        height = min(max(2, max(picture.size) // 2), LARGEST[0])
        picture = read_panorama(picture, (height, 2 * height)).pixels.permute(1, 2, 0)
    pixels = np.asarray(picture)
    is_picture = pixels.ndim == 3 and pixels.dtype == np.uint8 and pixels.size and pixels.shape[2] <= 4
    if not (is_picture and math.isclose(pixels.shape[1], 2 * len(pixels), rel_tol=0.02)):
        raise ValueError(f"picture must be H×2H×3 uint8, not {pixels.dtype} {pixels.shape}")
    if not 1 <= side <= LONGEST_SIDE:
        raise ValueError(f"side must be from 1 to {LONGEST_SIDE} pixels, not {side}")
    extents = [math.tan(math.radians(angle / 2)) for angle in view.fov]
    size = [max(1, round(side * extent / max(extents))) for extent in extents]
    # Filtering takes longer than cutting, and is of use only where the picture is the finer of the two.
    finer = math.pi / len(pixels) < 0.8 * 2 * max(extents) / side
    camera = Viewports([(view.yaw, view.pitch)], view.fov, size, antialias=finer)
    planes = np.moveaxis(pixels, -1, 0).copy()
    return camera.extract(torch.from_numpy(planes)[None])[0, 0].permute(1, 2, 0).numpy()


def check_fov(fov: float | Sequence[float]) -> Fov:
    angles = np.asarray(fov, float)
    if angles.shape not in ((), (2,)) or not ((angles >= FOVS[0]) & (angles <= FOVS[1])).all():
        raise ValueError(f"fov must be one angle or two, from {FOVS[0]} to {FOVS[1]} degrees, not {fov}")
    vertical, horizontal = np.broadcast_to(angles, 2).tolist()
    return vertical, horizontal


def check_max_pitch(max_pitch: float) -> None:
    if not 0 <= max_pitch <= 90:
        raise ValueError(f"max_pitch must be from 0 to 90 degrees, not {max_pitch}")


def _seen(local: Floats, fov: Fov, cell: float) -> Floats:
    right, up, forward = local
    tall, wide = (
        inside(forward * math.sin(half) - np.abs(sideways) * math.cos(half), cell)
        for sideways, half in zip((up, right), np.radians(fov) / 2, strict=True)
    )
    return tall * wide


@lru_cache(maxsize=4)
def _search(fov: Fov) -> Search:
    corner = 1 / math.hypot(1, *np.tan(np.radians(fov) / 2))
    return Search(lambda local: _seen(local, fov, STEP_RADIANS) * (1 - CENTRING * (1 - local[2]) / (1 - corner)))
