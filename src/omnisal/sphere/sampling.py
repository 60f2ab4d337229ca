"""Reading a panorama between its pixels: wrapped at the seam, continued over the poles."""

import math

import torch
import torch.nn.functional as F
from kornia.geometry.transform import remap
from torch import Tensor

from omnisal.sphere.area import at_least_float32, restore_dtype, size_of
from omnisal.sphere.directions import (
    Size,
    camera_axes,
    pixel_directions,
    to_directions,
    to_vectors,
    transform,
)

# A filter that reaches further along a parallel would visibly pull the picture towards the pole.
WIDEST_POLAR_FILTER = 12.0
BOXED_ABOVE = 2048


def pad(panoramas: Tensor, rows: int, columns: int) -> Tensor:
    """Surround (..., H, W) with what lies beyond its edges on the sphere."""
    height, width = size_of(panoramas)
    beyond = torch.cat([panoramas[..., height - rows :, :], panoramas[..., :rows, :]], -2).flip(-2)
    # Half a turn falls between two columns when the width is odd.
    beyond = (beyond.roll(width // 2, -1) + beyond.roll(-(width // 2), -1)) / 2
    tall = torch.cat([beyond[..., :rows, :], panoramas, beyond[..., rows:, :]], -2)
    return torch.cat([tall[..., width - columns :], tall, tall[..., :columns]], -1)


def sampling_grid(directions: Tensor, size: Size) -> Tensor:
    """(..., 2) directions to coordinates for `sample`, in a panorama of `size` that was padded by one pixel."""
    height, width = size
    return directions * directions.new_tensor([width / (width + 2) / 180, -height / (height + 2) / 90])


def sample(images: Tensor, grid: Tensor) -> Tensor:
    """Read (N, C, H, W) bilinearly at (N or 1, h, w, 2) coordinates, where ±1 are the images' outer edges."""
    x, y = grid.to(images.dtype).unbind(-1)
    return remap(images, x, y, padding_mode="border", align_corners=False, normalized_coordinates=True)


def resize(panoramas: Tensor, size: Size) -> Tensor:
    """Resize (..., H, W) bilinearly, antialiased where it shrinks, with no edge at the seam or the poles."""
    old = size_of(panoramas)
    if old == tuple(size):
        return panoramas
    # Each margin is a whole number of pixels at both sizes, so that it can be cut off again exactly.
    shared = [math.gcd(before, after) for before, after in zip(old, size, strict=True)]
    rows, columns = (after // parts for after, parts in zip(size, shared, strict=True))
    padded = pad(at_least_float32(panoramas), old[0] // shared[0], old[1] // shared[1])
    resized = _resample(padded.reshape(-1, 1, *size_of(padded)), (size[0] + 2 * rows, size[1] + 2 * columns))
    inner = resized[..., rows:-rows, columns:-columns]
    return restore_dtype(inner, panoramas.dtype).reshape(*panoramas.shape[:-2], *size)


def resize_map(saliency: Tensor, size: Size, dtype: torch.dtype | None = None) -> Tensor:
    """One H×W map, resized in `dtype`. `resize` copies its input several times, so the largest are boxed first."""
    if len(saliency) > (rows := max(BOXED_ABOVE, 2 * size[0])):
        saliency = F.adaptive_avg_pool2d(saliency[None], (rows, 2 * rows))[0]
    return resize(saliency.to(dtype or saliency.dtype), size)


def _resample(images: Tensor, size: Size) -> Tensor:
    """torch's antialiasing is centred only for whole factors, so plain interpolation does the rest of the scaling."""
    pairs = zip(size_of(images), size, strict=True)
    multiple = tuple(after * max(1, math.ceil(before / after - 0.25)) for before, after in pairs)
    if multiple != size_of(images):
        images = F.interpolate(images, multiple, mode="bilinear")
    return images if multiple == size else F.interpolate(images, size, mode="bilinear", antialias=True)


def band_limit(panoramas: Tensor, pixel_angle: float) -> Tensor:
    """Remove from (..., H, W) the detail that pixels of `pixel_angle` degrees cannot hold."""
    height, width = size_of(panoramas)
    # Multiples of 16 share a factor with most pictures' sizes, which keeps the margins in `resize` small.
    rows = 16 * math.ceil(180 / pixel_angle / 16)
    size = min(height, rows), min(width, 2 * rows)
    # Whole boxes need nothing from beyond the edges, which spares `resize` its copies of a large picture.
    most = min(height // size[0], width // size[1]) // 2
    box = next((side for side in range(most, 1, -1) if height % side == width % side == 0), None)
    return _smooth_near_poles(resize(F.avg_pool2d(panoramas, box) if box else panoramas, size), pixel_angle)


def _smooth_near_poles(panoramas: Tensor, pixel_angle: float) -> Tensor:
    """Columns crowd together towards the poles: smooth each row over as many of them as one pixel spans."""
    height, width = size_of(panoramas)
    smoothed, step = panoramas, 1
    while (reach := 2 * step * 360 / width) <= WIDEST_POLAR_FILTER:
        rows = int(math.asin(min(1, pixel_angle / reach)) / math.pi * height + 0.5)
        if rows == 0:
            break
        if smoothed is panoramas:
            smoothed = panoramas.clone()
        for cap in (slice(rows), slice(max(rows, height - rows), None)):
            ring = smoothed[..., cap, :]
            smoothed[..., cap, :] = ring.lerp((ring.roll(step, -1) + ring.roll(-step, -1)) / 2, 0.5)
        step *= 2
    return smoothed


def rotate(panoramas: Tensor, yaw: float = 0, pitch: float = 0, roll: float = 0, *, inverse: bool = False) -> Tensor:
    """(..., H, W) as a camera in this pose would record it: (yaw, pitch) moves to the centre. `inverse` undoes it."""
    size = size_of(panoramas)
    axes = camera_axes(torch.tensor([yaw, pitch, roll], dtype=torch.float64))
    rays = transform(to_vectors(pixel_directions(size, panoramas.device)), axes.T if inverse else axes)
    padded = pad(at_least_float32(panoramas).reshape(1, -1, *size), 1, 1)
    turned = sample(padded, sampling_grid(to_directions(rays), size)[None])
    return restore_dtype(turned, panoramas.dtype).reshape(panoramas.shape)
