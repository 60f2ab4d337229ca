"""Where each view lands on a panorama, and its share of each pixel there."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from omnisal.sphere.cache import GeometryCache
from omnisal.sphere.directions import Size, pixel_centres, row_pitches
from omnisal.sphere.views import Pose

# As a share of a view's half-width: rounding must not open a gap between views that touch.
EDGE_TOLERANCE = 1e-5
FEATHER_FLOOR = 1e-6
BOX_PIXELS = 2**16

Box = tuple[slice, slice]


@dataclass
class Cameras:
    """What merging needs to know of a set of views. Pairs are (vertical, horizontal)."""

    poses: Sequence[Pose]
    axes: NDArray[np.float64]
    """(V, 3, 3), as `camera_axes` gives them."""
    half_sides: tuple[float, float]
    merged_shares: tuple[float, float]
    feather: bool


@dataclass
class Patch:
    """A box of the panorama, where a view is read for each of its pixels, and the view's share in each."""

    box: Box
    grid: Tensor
    """(h, w, 2): between the crop's outermost pixel centres, or far outside where the share is 0."""
    shares: Tensor

    @property
    def nbytes(self) -> int:
        return self.grid.nbytes + self.shares.nbytes

    def pixels(self, width: int) -> Tensor:
        rows, columns = (torch.arange(part.start, part.stop, device=self.grid.device) for part in self.box)
        return (rows[:, None] * width + columns).flatten()


@dataclass
class Footprints:
    """The geometry of one merge, from crops of `crop_size` onto a panorama of `size`.

    On a joint, where views only touch as a cube's faces do, no view has pixel centres on both sides.
    There the views' outermost pixels are interpolated with each other.
    """

    cameras: Cameras
    crop_size: Size
    size: Size
    device: torch.device
    cache: GeometryCache

    @property
    def job(self) -> tuple[object, ...]:
        return "merge", self.crop_size, self.size, self.device, self.cameras.feather

    def patches(self, view: int) -> list[Patch]:
        blended, scale = self._coverage
        # A hair inside the outermost pixel centres, so that rounding never mixes in the zeros beyond them.
        down, across = (max(0, 1 - 1 / side - 3e-7) for side in self.crop_size)
        patches = []
        for box, x, y in self._places(view):
            inset = self._inset(x, y)
            shares = torch.lerp(_step(inset), self._blend(x, y, inset), blended[box]).mul_(scale[box])
            x.clamp_(-across, across).add_(shares.sign().sub_(1), alpha=4)
            # Interleaving by rows is several times faster than by values.
            patches.append(Patch(box, torch.stack([x, y.clamp_(-down, down)], -2).mT, shares))
        return patches

    def boxes(self, view: int) -> Iterator[Box]:
        """Boxes that hold every pixel within half a crop pixel of a view, and few others."""
        (height, width), yaw = self.size, self.cameras.poses[view][0]
        reach = [
            half * (end + 10 * EDGE_TOLERANCE) for half, end in zip(self.cameras.half_sides, self._ends, strict=True)
        ]
        west, east = _yaw_ranges(self.cameras.axes[view], math.radians(yaw), reach, height)
        reached = np.flatnonzero(west <= east)
        if not len(reached):
            # A view that falls between the rows still has a gradient, of zero.
            yield slice(0, 1), slice(0, 1)
            return
        first, last = int(reached[0]), int(reached[-1]) + 1
        bands = math.ceil((last - first) * (east.max() - west.min()) * width / BOX_PIXELS)
        rows = math.ceil((last - first) / max(1, bands))
        centre = (yaw / 360 + 0.5) * width - 0.5
        for top in range(first, last, rows):
            band = slice(top, min(top + rows, last))
            start, stop = math.floor(centre + west[band].min() * width), math.ceil(centre + east[band].max() * width)
            start, count = (start % width, stop - start + 1) if stop - start + 1 < width else (0, width)
            yield band, slice(start, min(start + count, width))
            if start + count > width:
                yield band, slice(0, start + count - width)

    @property
    def _ends(self) -> list[float]:
        """Half a crop pixel beyond the merged part, where the crop's own edges are at 1."""
        return [share + 1 / side for share, side in zip(self.cameras.merged_shares, self.crop_size, strict=True)]

    @cached_property
    def _rays(self) -> tuple[Tensor, ...]:
        pitches = torch.deg2rad(row_pitches(self.size[0], self.device))[:, None]
        yaws = torch.deg2rad(pixel_centres(self.size[1], self.device) * 360 - 180)
        return pitches.cos(), pitches.tan(), yaws.cos(), yaws.sin()

    def _places(self, view: int) -> Iterator[tuple[Box, Tensor, Tensor]]:
        """Where the pixels of each box meet a view's plane: ±1 at its edges, y down, and far outside if behind it."""
        _, tan_pitch, cos_yaw, sin_yaw = self._rays
        half_height, half_width = self.cameras.half_sides
        axes = (self.cameras.axes[view] / [[half_width], [-half_height], [1]]).tolist()
        # Divided by the cosine of its pitch, a ray is the sum of a term for its row and one for its column.
        terms = [(up * tan_pitch, torch.add(right * sin_yaw, cos_yaw, alpha=ahead)) for right, up, ahead in axes]
        for box in self.boxes(view):
            x, y, depth = (by_row[box[0]] + by_column[box[1]] for by_row, by_column in terms)
            nearness = depth.clamp_min_(1e-12).reciprocal_()
            yield box, x.mul_(nearness), y.mul_(nearness)

    def _inset(self, x: Tensor, y: Tensor) -> Tensor:
        """How far inside the merged part's border, in crop pixels."""
        down, across = (
            place.abs().sub_(share + EDGE_TOLERANCE).mul_(-side / 2)
            for place, share, side in zip((y, x), self.cameras.merged_shares, self.crop_size, strict=True)
        )
        return down.clamp_max_(across)

    def _blend(self, x: Tensor, y: Tensor, inset: Tensor) -> Tensor:
        """Weights that end half a crop pixel beyond the border, so that views which only touch still blend."""
        ramp = (inset + 0.5).clamp_(0, 1)
        if not self.cameras.feather:
            return ramp
        down, across = (
            (place / end).clamp_(-1, 1).mul_(math.pi / 2).cos_() for place, end in zip((y, x), self._ends, strict=True)
        )
        return down.mul_(across).add_(FEATHER_FLOOR).mul_(ramp.sign_())

    @cached_property
    def _coverage(self) -> tuple[Tensor, Tensor]:
        """Held for this merge even when it is too large to keep: working it out takes a pass over all views."""
        return self.cache.get(self.job, "coverage", self._cover)

    def _cover(self) -> tuple[Tensor, Tensor]:
        """For each pixel of the panorama: 1 where views are blended, and the inverse of their weights' sum."""
        deepest = torch.full(self.size, -1.0, device=self.device)
        covering, blends = torch.zeros_like(deepest), torch.zeros_like(deepest)
        for view in range(len(self.cameras.poses)):
            for box, x, y in self._places(view):
                inset = self._inset(x, y)
                deepest[box].clamp_min_(inset)
                covering[box].add_(_step(inset))
                blends[box].add_(self._blend(x, y, inset))
        blended = (deepest >= 0) & (self.cameras.feather | (deepest < 0.5))
        total = torch.where(blended, blends, covering)
        return blended.float(), torch.where(total > 0, 1 / total, 0)


def _step(values: Tensor) -> Tensor:
    """1 from 0 upwards, and 0 below. On CPUs this is faster than comparing and converting."""
    return values.floor().clamp_(-1, 0).add_(1)


def _yaw_ranges(axes: NDArray[np.float64], yaw: float, reach: Sequence[float], height: int) -> NDArray[np.float64]:
    """(2, H): how far west and east of `yaw` a view reaches in each row, in turns; (½, −½) in a row that it misses."""
    right, up, forward = axes
    normals = np.array(
        [forward * half + sign * axis for half, axis in zip(reach, (up, right), strict=True) for sign in (1, -1)]
    )
    # A ray is inside a border where level · cos(its yaw − facing) + rise ≥ 0.
    level, facing = np.hypot(normals[:, :1], normals[:, 2:]), np.arctan2(normals[:, :1], normals[:, 2:]) - yaw
    rise = normals[:, 1:2] / np.tan((np.arange(height) + 0.5) * (np.pi / height))
    spread = np.arccos(np.clip(-rise / np.maximum(level, 1e-300), -1, 1))
    # A row enters and leaves the view where it crosses a border, unless it goes on round the back.
    ends = np.concatenate([facing - spread, facing + spread, np.full((1, height), np.pi)])
    inside = (level[:, None] * np.cos(ends - facing[:, None]) + rise[:, None] >= -1e-9).all(0)
    turns = ends / (2 * np.pi)
    turns -= turns.round()
    west, east = np.where(inside, turns, 0.5).min(0), np.where(inside, turns, -0.5).max(0)
    return np.where(inside[-1], [[-0.5], [0.5]], [west, east])
