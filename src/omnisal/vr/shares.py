"""Attention, summed over the cells of an equirectangular grid."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from omnisal.sphere.area import area_weights
from omnisal.sphere.directions import Size
from omnisal.sphere.values import non_negative

Floats = NDArray[np.floating[Any]]

DEFAULT_GRID = (4, 8)
FINEST_GRID = (180, 360)
# Cells of 1.4°, in which hotspots and views are measured.
CELLS = (128, 256)


def tile_shares(saliency: ArrayLike, grid: Sequence[int] = DEFAULT_GRID) -> Floats:
    """(rows, columns): each tile's share of all attention, from the panorama's top left. The shares sum to 1."""
    return _shares(_as_map(saliency), check_grid(grid))


def check_grid(grid: Sequence[int]) -> Size:
    sides = np.asarray(grid)
    if sides.shape != (2,) or sides.dtype.kind not in "iu" or sides.min() < 1 or (sides > FINEST_GRID).any():
        raise ValueError(f"grid must have 1 to {FINEST_GRID[0]} rows and 1 to {FINEST_GRID[1]} columns, not {grid}")
    return int(sides[0]), int(sides[1])


def cell_shares(saliency: ArrayLike) -> Floats:
    return _shares(_as_map(saliency), CELLS)


def cell_density(saliency: ArrayLike) -> Floats:
    """The map in times chance at the size of `CELLS`. It has the same hotspots and views, and gives them sooner."""
    return cell_shares(saliency) / areas(CELLS)


@lru_cache(maxsize=4)
def areas(size: Size) -> Floats:
    """(H, 1): a cell's share of the sphere."""
    return area_weights(size, "cpu", torch.float64)[:, :1].numpy()


def _as_map(saliency: ArrayLike) -> Floats:
    values = np.asarray(saliency)
    if values.ndim != 2 or not 0 < values.shape[0] <= values.shape[1] or values.dtype.kind not in "buif":
        raise ValueError(f"saliency must be one H×W map of real numbers with W ≥ H, not {values.dtype} {values.shape}")
    values = np.require(values, np.float32 if values.dtype == np.float32 else np.float64, ["C", "W"])
    return non_negative(torch.from_numpy(values), "saliency").numpy()


def _shares(values: Floats, grid: Size) -> Floats:
    if values.shape == grid:
        sums = values * areas(grid)
    else:
        bands = _sum_rows(values, grid[0], by_latitude=True)
        sums = _sum_rows(np.ascontiguousarray(bands.T), grid[1], by_latitude=False).T.astype(np.float64, order="C")
    if not (total := sums.sum()):
        raise ValueError("saliency is zero everywhere, so there is no attention to share out")
    return sums / total


def _sum_rows(values: Floats, bands: int, by_latitude: bool) -> Floats:
    sums = np.empty((bands, values.shape[1]), values.dtype)
    for band, (rows, weights) in zip(sums, _overlaps(len(values), bands, by_latitude, values.dtype), strict=True):
        np.dot(weights, values[rows], out=band)
    return sums


@lru_cache(maxsize=32)
def _overlaps(rows: int, bands: int, by_latitude: bool, dtype: np.dtype[Any]) -> list[tuple[slice, Floats]]:
    """For each band, the rows that it touches and the area that it has of each. A border may cut through a row."""
    overlaps = []
    for start, end in pairwise(band * rows / bands for band in range(bands + 1)):
        first, last = math.floor(start), math.ceil(end)
        edges = np.arange(first, last + 1).clip(start, end) / rows
        weights = np.diff(-np.cos(edges * np.pi) / 2 if by_latitude else edges)
        overlaps.append((slice(first, last), weights.astype(dtype)))
    return overlaps
