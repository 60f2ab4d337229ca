"""Perspective views of a panorama."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from omnisal.sphere.area import at_least_float32, restore_dtype, size_of
from omnisal.sphere.cache import GeometryCache
from omnisal.sphere.directions import (
    Device,
    Size,
    camera_axes,
    pixel_centres,
    pixel_directions,
    to_directions,
    to_vectors,
    transform,
)
from omnisal.sphere.sampling import band_limit, pad, sample, sampling_grid
from omnisal.sphere.views import Pose, Views, as_size, check_panoramas, check_tensor, plain

MOST_VIEWS = 100_000
# As a share of a view's half-width: rounding must not open a gap between views that touch.
EDGE_TOLERANCE = 1e-5
FEATHER_FLOOR = 1e-6


class Viewports(Views):
    """Pinhole cameras at the sphere's centre.

    Args:
        directions: (yaw, pitch) or (yaw, pitch, roll) of each view.
        fov: the horizontal angle between the outer edges, with square pixels; or (vertical, horizontal).
        size: the side, or (height, width), in pixels.
        antialias: whether to filter out the detail that the views' pixels cannot hold.
        merged_fov: merge only this central angle of each view; the rest serves a net as context.
        feather: merge with weights that fade out towards each view's border, so that no line shows there.
    """

    def __init__(
        self,
        directions: Iterable[Sequence[float]],
        fov: float | Sequence[float],
        size: int | Sequence[int],
        antialias: bool = True,
        merged_fov: float | None = None,
        feather: bool = False,
    ) -> None:
        super().__init__()
        self.poses = [_as_pose(plain(direction)) for direction in directions]
        if not 1 <= len(self.poses) <= MOST_VIEWS:
            raise ValueError(f"directions must name 1 to {MOST_VIEWS} views, not {len(self.poses)}")
        self.size = as_size(size)
        self.fov = _as_fov(plain(fov), self.size)
        self.antialias, self.feather = antialias, feather
        self._half_height, self._half_width = (math.tan(math.radians(angle / 2)) for angle in self.fov)
        if merged_fov is not None and not 0 < merged_fov < 180:
            raise ValueError(f"merged_fov must be above 0° and below 180°, not {merged_fov}")
        self.merged_fov: float | None = plain(merged_fov)
        merged = math.inf if merged_fov is None else math.tan(math.radians(merged_fov / 2))
        self._merged_shares = min(1, merged / self._half_height), min(1, merged / self._half_width)
        self._axes = camera_axes(torch.tensor(self.poses, dtype=torch.float64, device="cpu"))
        self._cache = GeometryCache()

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "directions": [list(pose) for pose in self.poses],
            "fov": list(self.fov),
            "size": list(self.size),
            "antialias": self.antialias,
            "merged_fov": self.merged_fov,
            "feather": self.feather,
        }

    def extra_repr(self) -> str:
        return f"{len(self)} views, fov={self.fov}, size={self.size}"

    def stream(self, panoramas: Tensor, chunks: Iterable[Sequence[int]]) -> Iterator[Tensor]:
        check_panoramas(panoramas)
        values = at_least_float32(panoramas)
        if self.antialias:
            # Pixels are widest at a view's centre.
            pixel = 2 * max(self._half_height / self.size[0], self._half_width / self.size[1])
            values = band_limit(values, math.degrees(pixel))
        size, device = size_of(values), values.device
        padded = pad(values, 1, 1).flatten(0, 1)[None]
        chunks = list(chunks)
        cached = partial(self._cache.get, ("extract", size, device), streamed=len(chunks) > 1)
        for chunk in chunks:
            grids = torch.stack([cached(view, partial(self._grid, view, size, device))[0] for view in chunk])
            if padded.requires_grad:
                # One tall view: sampling V views of an expanded panorama would hold V gradients of it.
                crops = sample(padded, grids.flatten(0, 1)[None])[0].unflatten(1, (len(chunk), -1)).transpose(0, 1)
            else:
                crops = sample(padded.expand(len(chunk), -1, -1, -1), grids)
            crops = crops.unflatten(1, panoramas.shape[:2]).transpose(0, 1).contiguous()
            yield restore_dtype(crops, panoramas.dtype)

    def merge(self, crops: Tensor | Iterable[Tensor], size: Size) -> Tensor:
        size, merged = as_size(size), None

        # Held for this call even when it is too large to keep: working it out takes a pass over all views.
        @cache
        def coverage(*job: Any) -> tuple[Tensor, ...]:
            return self._cache.get(job, "coverage", partial(self._coverage, *job[1:]))

        for view, crop in enumerate(self.each_view(crops)):
            job = ("merge", size_of(crop), size, crop.device)
            build = partial(self._footprint, view, size_of(crop), partial(coverage, *job))
            pixels, grid, weights = self._cache.get(job, view, build, streamed=not isinstance(crops, Tensor))
            values = sample(at_least_float32(crop), grid[None, None]).flatten(0, 2) * weights
            if merged is None:
                merged = values.new_zeros(len(values), size[0] * size[1])
            merged.scatter_add_(1, pixels.expand_as(values), values)
        assert merged is not None
        return restore_dtype(merged.view(*crop.shape[:2], *size), crop.dtype)

    def project(self, directions: Tensor, views: Sequence[int] | None = None) -> Tensor:
        check_tensor(directions, "directions")
        vectors = to_vectors(at_least_float32(directions))
        planes = torch.stack([self._on_plane(vectors, view) for view in self.numbers(views)])
        shown = (planes.abs() <= 1 + EDGE_TOLERANCE).all(-1, keepdim=True)
        return torch.where(shown, (planes.clamp(-1, 1) + 1) / 2, math.nan)

    def pixel_directions(self, size: Size | None = None, views: Sequence[int] | None = None) -> Tensor:
        return torch.stack([self._directions(view, size or self.size, "cpu") for view in self.numbers(views)])

    def pixel_areas(self, size: Size) -> Tensor:
        x = (2 * pixel_centres(size[1]) - 1) * self._half_width
        y = (2 * pixel_centres(size[0]) - 1) * self._half_height
        areas = (1 + x**2 + y[:, None] ** 2) ** -1.5
        return areas / areas.sum()

    def narrow(self, maps: Tensor, to: "Viewports") -> Tensor:
        """The part of (N, C, h, w) views that the narrower views `to` show, enlarged to the same resolution."""
        if to.fov == self.fov:
            return maps
        x = (2 * pixel_centres(maps.shape[-1], maps.device) - 1) * (to._half_width / self._half_width)
        y = (2 * pixel_centres(maps.shape[-2], maps.device) - 1) * (to._half_height / self._half_height)
        return sample(at_least_float32(maps), torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)[None])

    def _directions(self, view: int, size: Size, device: Device) -> Tensor:
        x = (2 * pixel_centres(size[1], device) - 1) * self._half_width
        y = (1 - 2 * pixel_centres(size[0], device)) * self._half_height
        right, up, forward = self._axes[view].to(device, torch.float32)[..., None, None]
        return to_directions((right * x + (up * y[:, None] + forward)).movedim(0, -1))

    def _grid(self, view: int, panorama_size: Size, device: torch.device) -> tuple[Tensor]:
        return (sampling_grid(self._directions(view, self.size, device), panorama_size),)

    def _on_plane(self, vectors: Tensor, view: int) -> Tensor:
        """(..., 2): where vectors meet a view's plane, ±1 at its edges and y down. Far outside for those behind it."""
        scale = torch.tensor([1 / self._half_width, -1 / self._half_height, 1], device="cpu")
        x, y, depth = transform(vectors, self._axes[view].T * scale).unbind(-1)
        depth = depth.clamp_min(1e-20)
        return torch.stack([x / depth, y / depth], -1).where(depth[..., None] > 1e-20, 1e20)

    def _reach(self, view: int, crop_size: Size, vectors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The panorama's pixels within half a crop pixel of a view: their numbers, places and insets in crop pixels."""
        (height, width), (down, across) = crop_size, self._merged_shares
        corner = self._half_width * (across + 1 / width), self._half_height * (down + 1 / height)
        radius = math.atan(math.hypot(*corner))
        near = transform(vectors, self._axes[view, 2:].T).flatten() > math.cos(radius) - 1e-6
        pixels = near.nonzero()[:, 0]
        grid = self._on_plane(vectors.view(-1, 3).index_select(0, pixels), view)
        x, y = (grid.abs() - EDGE_TOLERANCE).unbind(-1)
        return pixels, grid, torch.minimum((across - x) * (width / 2), (down - y) * (height / 2))

    def _blend(self, grid: Tensor, inset: Tensor, crop_size: Size) -> Tensor:
        """Weights that end half a crop pixel beyond the border, so that views which only touch still blend."""
        if not self.feather:
            return (inset + 0.5).clamp_min(0)
        ends = [share + 1 / side for share, side in zip(self._merged_shares, crop_size, strict=True)]
        window = (grid * (math.pi / 2) / grid.new_tensor(ends[::-1])).cos().clamp_min(0).prod(-1)
        return (window + FEATHER_FLOOR) * (inset > -0.5)

    def _coverage(self, crop_size: Size, size: Size, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
        """For each pixel of the panorama: its vector, whether it lies on a joint, and the sum of the views' weights."""
        vectors = to_vectors(pixel_directions(size, device))
        deepest = torch.full((size[0] * size[1],), -1.0, device=device)
        covering, blended = torch.zeros_like(deepest), torch.zeros_like(deepest)
        for view in range(len(self)):
            pixels, grid, inset = self._reach(view, crop_size, vectors)
            deepest.scatter_reduce_(0, pixels, inset, "amax")
            covering.scatter_add_(0, pixels, (inset >= 0).float())
            blended.scatter_add_(0, pixels, self._blend(grid, inset, crop_size))
        joint = (deepest >= 0) & (self.feather | (deepest < 0.5))
        return vectors, joint, torch.where(joint, blended, covering)

    def _footprint(self, view: int, crop_size: Size, coverage: Callable[[], Sequence[Tensor]]) -> tuple[Tensor, ...]:
        """The pixels of the panorama that a view contributes to, where it is read for each, and its share in each.

        On a joint, where views only touch as a cube's faces do, no view has pixel centres on both sides.
        There the views' outermost pixels are interpolated with each other.
        """
        vectors, joint, total = coverage()
        pixels, grid, inset = self._reach(view, crop_size, vectors)
        weights = torch.where(joint[pixels], self._blend(grid, inset, crop_size), (inset >= 0).float())
        used = (weights > 0).nonzero()[:, 0]
        pixels = pixels[used]
        return pixels, grid.index_select(0, used), weights[used] / total[pixels]


def _as_pose(direction: Sequence[float]) -> Pose:
    angles = [float(angle) for angle in direction] if isinstance(direction, Iterable) else []
    if len(angles) not in (2, 3) or not all(map(math.isfinite, angles)):
        raise ValueError(f"directions must each be (yaw, pitch) or (yaw, pitch, roll) in degrees, not {direction}")
    return angles[0], angles[1], angles[2] if len(angles) == 3 else 0.0


def _as_fov(fov: float | Sequence[float], size: Size) -> tuple[float, float]:
    angles = [float(angle) for angle in fov] if isinstance(fov, Iterable) else [float(fov)] * 2
    if len(angles) != 2 or not all(0 < angle < 180 for angle in angles):
        raise ValueError(f"fov must be one angle or (vertical, horizontal), above 0° and below 180°, not {fov}")
    if not isinstance(fov, Iterable) and size[0] != size[1]:
        angles[0] = 2 * math.degrees(math.atan(math.tan(math.radians(fov / 2)) * size[0] / size[1]))
    return angles[0], angles[1]
