"""The places that draw the most attention."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import ArrayLike

from omnisal.sphere.directions import to_vectors
from omnisal.vr.search import CELL_RADIANS, Search, inside, rays, summit, surrounded
from omnisal.vr.shares import CELLS, Floats, areas, cell_shares

DEFAULT_COUNT, MOST_HOTSPOTS = 5, 100
DEFAULT_RADIUS, RADII = 15.0, (8, 60)
# Rounding alone must not lift a flat map above chance.
ABOVE_CHANCE = 1.001


@dataclass(frozen=True)
class Hotspot:
    yaw: float
    pitch: float
    share: float
    """Of all attention, within the radius. What two hotspots both reach counts for the higher one."""


def find_hotspots(saliency: ArrayLike, count: int = DEFAULT_COUNT, radius: float = DEFAULT_RADIUS) -> list[Hotspot]:
    """Up to `count` peaks above chance, at least `radius` degrees apart, by falling share."""
    check_count(count)
    if not RADII[0] <= radius <= RADII[1]:
        raise ValueError(f"radius must be from {RADII[0]} to {RADII[1]} degrees, not {radius}")
    unclaimed, reach = cell_shares(saliency), math.radians(radius)
    directions = _peaks(unclaimed, reach)
    vectors = to_vectors(torch.from_numpy(directions)).float().numpy()
    free, found = np.ones(len(vectors), bool), []
    for number, (yaw, pitch) in enumerate(directions.tolist()):
        if free[number]:
            free &= vectors @ vectors[number] < math.cos(reach)
            middle, half = (90 - pitch) / 180 * CELLS[0], reach / CELL_RADIANS + 2
            rows = slice(max(0, int(middle - half)), int(middle + half))
            distances = _angles(np.einsum("i,ijk", vectors[number], rays()[:, rows]))
            claimed = unclaimed[rows] * inside(reach - distances, CELL_RADIANS)
            unclaimed[rows] -= claimed
            found.append(Hotspot(yaw, pitch, float(claimed.sum())))
    return sorted(found, key=lambda hotspot: -hotspot.share)[:count]


def check_count(count: int) -> None:
    if not (isinstance(count, int | np.integer) and 0 <= count <= MOST_HOTSPOTS):
        raise ValueError(f"count must be a whole number from 0 to {MOST_HOTSPOTS}, not {count}")


def _peaks(shares: Floats, reach: float) -> Floats:
    """(N, 2): the directions of the smoothed map's peaks, highest first."""
    smooth, chance = _smoothing(reach)
    field = smooth(shares) / chance
    # A pole's row is all one place. This tilts it towards the side on which the map is higher.
    field[[0, -1]] += 1e-6 * field[[1, -2]]
    padded = surrounded(field)
    across = np.maximum.reduce([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]])
    highest = np.maximum.reduce([across[:-2], across[1:-1], across[2:]])
    rows, columns = np.nonzero((field >= highest) & (field > ABOVE_CHANCE))
    order = np.argsort(-field[rows, columns], kind="stable")
    return np.array([summit(padded, rows[peak], columns[peak]) for peak in order]).reshape(-1, 2)


@lru_cache(maxsize=4)
def _smoothing(reach: float) -> tuple[Search, Floats]:
    """A bell that ends at the radius, and what it holds of a flat map."""
    search = Search(lambda local: (1 - (_angles(local[2]) / reach) ** 2).clip(0) ** 2)
    return search, search(np.broadcast_to(areas(CELLS), CELLS))


def _angles(cosines: Floats) -> Floats:
    return np.arccos(cosines.clip(-1, 1))
