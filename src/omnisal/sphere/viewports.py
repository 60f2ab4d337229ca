"""Perspective views of a panorama."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from omnisal.sphere.area import at_least_float32, restore_dtype
from omnisal.sphere.cache import GeometryCache, block_values
from omnisal.sphere.directions import Size, camera_axes, pixel_centres, to_directions, to_vectors
from omnisal.sphere.footprints import EDGE_TOLERANCE, Cameras
from omnisal.sphere.merging import merge_views
from omnisal.sphere.sampling import PLANES_AT_ONCE, band_limit, reader, sample
from omnisal.sphere.views import Pose, Views, as_size, check_panoramas, check_tensor, plain

MOST_VIEWS = 100_000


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
        shares = min(1, merged / self._half_height), min(1, merged / self._half_width)
        self._axes = camera_axes(torch.tensor(self.poses, dtype=torch.float64, device="cpu")).numpy()
        self._cameras = partial(Cameras, self.poses, self._axes, (self._half_height, self._half_width), shares)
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
        chunks, pixels, block = list(chunks), self.size[0] * self.size[1], block_values(panoramas)
        points = sum(map(len, chunks)) * pixels
        parts = ((part, self._reader(panoramas[part], points)) for part in _parts(panoramas, block))
        # For a single chunk, each part is filtered and cut while it is in the processor's cache, and then let go.
        readers = list(parts) if len(chunks) > 1 else parts
        for chunk in chunks:
            crops = panoramas.new_empty(len(panoramas), len(chunk), panoramas.shape[1], *self.size)
            for (pictures, channels), read in readers:
                shape = panoramas[pictures, channels].shape[:2]
                length = max(1, block // (shape.numel() * pixels))
                for first in range(0, len(chunk), length):
                    angles = self._angles(chunk[first : first + length], self.size, panoramas.device, len(chunks) > 1)
                    cut = restore_dtype(read(angles), panoramas.dtype).unflatten(1, shape).transpose(0, 1)
                    if cut.shape == crops.shape:
                        crops = cut.contiguous()
                    else:
                        crops[pictures, first : first + length, channels] = cut
            yield crops

    def merge(self, crops: Tensor | Iterable[Tensor], size: Size) -> Tensor:
        cameras, streamed = self._cameras(self.feather), not isinstance(crops, Tensor)
        return merge_views(self.each_view(crops), cameras, as_size(size), self._cache, streamed)

    def project(self, directions: Tensor, views: Sequence[int] | None = None) -> Tensor:
        check_tensor(directions, "directions")
        vectors = to_vectors(at_least_float32(directions))
        axes = vectors.new_tensor(self._axes[list(self.numbers(views))])
        # Spelt out, because autocast and TF32 would round a matmul.
        x, y, z = vectors.reshape(-1, 3).T.contiguous()
        right, up, depth = (axes[..., :1] * x + axes[..., 1:2] * y + axes[..., 2:] * z).unbind(1)
        planes = torch.stack([right / self._half_width, up / -self._half_height]) / depth.clamp_min(1e-20)
        shown = (planes.abs().amax(0) <= 1 + EDGE_TOLERANCE) & (depth > 1e-20)
        positions = torch.where(shown, (planes.clamp(-1, 1) + 1) / 2, math.nan)
        return positions.movedim(0, -1).contiguous().view(len(axes), *directions.shape)

    def pixel_directions(self, size: Size | None = None, views: Sequence[int] | None = None) -> Tensor:
        return self._angles(self.numbers(views), as_size(size or self.size), torch.device("cpu"), True).contiguous()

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

    def _reader(self, panoramas: Tensor, points: int) -> Callable[[Tensor], Tensor]:
        planes = panoramas.flatten(0, 1)
        # Pixels are widest at a view's centre.
        pixel = 2 * max(self._half_height / self.size[0], self._half_width / self.size[1])
        return reader(band_limit(planes, math.degrees(pixel)) if self.antialias else planes, points)

    def _angles(self, views: Sequence[int], size: Size, device: torch.device, streamed: bool) -> Tensor:
        """(V, h, w, 2) directions. Views that differ only in yaw share a grid."""
        poses = [self.poses[view] for view in views]
        cached, build = partial(self._cache.get, ("extract", size, device)), partial(self._tilted, size, device)
        angles = torch.stack([cached(pose[1:], partial(build, *pose[1:]), streamed)[0] for pose in poses])
        turns = angles.new_tensor([math.remainder(pose[0], 360) for pose in poses])
        yaws = angles[:, :, 0].add_(turns[:, None, None])
        yaws.sub_((yaws / 360).round_(), alpha=360)
        return angles.mT

    def _tilted(self, size: Size, device: torch.device, pitch: float, roll: float) -> tuple[Tensor]:
        """(h, 2, w) at yaw 0: whole rows of yaws and of pitches alternate, which makes arithmetic on them fast."""
        x = (2 * pixel_centres(size[1], device) - 1) * self._half_width
        y = (1 - 2 * pixel_centres(size[0], device)) * self._half_height
        axes = camera_axes(torch.tensor([0, pitch, roll], dtype=torch.float64, device="cpu"))
        right, up, forward = axes.to(device, torch.float32)[..., None, None]
        return (to_directions((right * x + (up * y[:, None] + forward)).movedim(0, -1)).mT.contiguous(),)


def _parts(panoramas: Tensor, block: int) -> Iterator[tuple[slice, slice]]:
    """Slices of pictures and of channels that hold about `block` values."""
    count, channels, height, width = panoramas.shape
    planes = max(PLANES_AT_ONCE, min(count * channels, block // (height * width)))
    pictures = max(1, planes // channels)
    for picture in range(0, count, pictures):
        for channel in range(0, channels, planes):
            yield slice(picture, picture + pictures), slice(channel, channel + planes)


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
