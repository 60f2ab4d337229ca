"""Reading a panorama between its pixels: wrapped at the seam, continued over the poles."""

import math
from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from kornia.geometry.transform import remap
from torch import Tensor

from omnisal.sphere.area import at_least_float32, restore_dtype, size_of
from omnisal.sphere.cache import is_recorded
from omnisal.sphere.directions import (
    Size,
    camera_axes,
    pixel_directions,
    row_pitches,
    to_directions,
    to_vectors,
    transform,
)
from omnisal.sphere.filters import average_boxes, half_turn, resample_columns, resample_rows

# A filter that reaches further along a parallel would visibly pull the picture towards the pole.
WIDEST_POLAR_FILTER = 12.0
BOXED_ABOVE = 2048
# More than these, read side by side, evict each other from the processor's cache.
PLANES_AT_ONCE = 4
IN_PLACE_ABOVE = 2
UNGATHERED = (torch.uint16, torch.uint32, torch.uint64)


def pad(panoramas: Tensor, rows: int, columns: int) -> Tensor:
    """Surround (..., H, W) with what lies beyond its edges on the sphere."""
    height, width = size_of(panoramas)
    edges = torch.cat([panoramas[..., height - rows :, :], panoramas[..., :rows, :]], -2)
    beyond = half_turn((edges if edges.is_floating_point() else edges.float()).flip(-2))
    parts = [beyond[..., :rows, :], panoramas, beyond[..., rows:, :]]
    if is_recorded(panoramas):
        tall = torch.cat(parts, -2)
        return torch.cat([tall[..., width - columns :], tall, tall[..., :columns]], -1)
    # Writing in place copies the picture once, but makes for a slow graph.
    padded = beyond.new_empty(*panoramas.shape[:-2], height + 2 * rows, width + 2 * columns)
    for place, part in zip(padded[..., columns : columns + width].split([rows, height, rows], -2), parts, strict=True):
        place.copy_(part)
    padded[..., :columns] = padded[..., width : width + columns]
    padded[..., width + columns :] = padded[..., columns : 2 * columns]
    return padded


def sample(images: Tensor, grid: Tensor) -> Tensor:
    """Read (N, C, H, W) bilinearly at (N or 1, h, w, 2) coordinates, where ±1 are the images' outer edges."""
    x, y = grid.to(images.dtype).unbind(-1)
    return remap(images, x, y, padding_mode="border", align_corners=False, normalized_coordinates=True)


def reader(planes: Tensor, points: int) -> Callable[[Tensor], Tensor]:
    """A function that reads (C, H, W) bilinearly at (V, h, w, 2) directions within ±180°, giving (V, C, h, w).

    `points` is how many directions will be read in all. A picture with many more pixels is not worth copying.
    """
    height, width = size_of(planes)
    if height * width > IN_PLACE_ABOVE * points and width % 2 == 0 and planes.dtype not in UNGATHERED:
        return partial(_read_in_place, planes.flatten(1), (height, width))
    return partial(_read_padded, pad(at_least_float32(planes) if planes.is_floating_point() else planes, 1, 1))


def _read_padded(padded: Tensor, directions: Tensor) -> Tensor:
    count, height, width = padded.shape
    grid = directions * directions.new_tensor([(width - 2) / width / 180, (2 - height) / height / 90])
    if count <= PLANES_AT_ONCE and not is_recorded(padded):
        return sample(padded.expand(len(grid), -1, -1, -1), grid)
    # One tall view: sampling V views of an expanded panorama would hold V gradients of it.
    together = max(size for size in range(1, PLANES_AT_ONCE + 1) if count % size == 0)
    tall = sample(padded.unflatten(0, (-1, together)), grid.flatten(0, 1)[None])
    return tall.view(count, *grid.shape[:3]).transpose(0, 1)


def _read_in_place(planes: Tensor, size: Size, directions: Tensor) -> Tensor:
    """From (C, H·W) of any dtype, by gathering the four pixels around each direction."""
    (height, width), (yaws, pitches) = size, directions.unbind(-1)
    x, y = (yaws * (width / 360)).add_(width / 2 - 0.5), (pitches * (-height / 180)).add_(height / 2 - 0.5)
    left, top = x.floor(), y.floor()
    # Shaped (V, h, above or below, left or right, w), so that neighbours are fetched while they are in the cache.
    steps = torch.arange(2, device=x.device, dtype=x.dtype)[:, None]
    rows = top[:, :, None] + steps
    inside = rows.clamp(0, height - 1)
    # A row beyond a pole is the last one, half a turn away.
    columns = rows.sub_(inside).mul_(width // 2).add_(left[:, :, None])[:, :, :, None] + steps
    columns.sub_((columns + 0.5).mul_(1 / width).floor_(), alpha=width)
    pixels = columns.long().add_(inside.long().mul_(width)[:, :, :, None])
    found = planes.gather(1, pixels.reshape(1, -1).expand(len(planes), -1))
    above, below = at_least_float32(found).view(-1, *pixels.shape).unbind(-3)
    west, east = above.lerp(below, y.sub_(top).to(above.dtype)[:, :, None]).unbind(-2)
    return west.lerp(east, x.sub_(left).to(west.dtype)).transpose(0, 1)


def resize(panoramas: Tensor, size: Size) -> Tensor:
    """Resize (..., H, W) bilinearly, antialiased where it shrinks, with no edge at the seam or the poles."""
    old = size_of(panoramas)
    if old == tuple(size):
        return panoramas
    # The columns are resampled in a transposed copy, so they go where the picture has fewer rows.
    # With an odd width the order matters, since half a turn blurs what lies beyond the poles.
    if size[0] < old[0] or old[1] % 2 or size[1] % 2:
        resized = resample_columns(resample_rows(at_least_float32(panoramas), size[0]), size[1])
    else:
        resized = resample_rows(resample_columns(at_least_float32(panoramas), size[1]), size[0])
    return restore_dtype(resized, panoramas.dtype)


def resize_map(saliency: Tensor, size: Size, dtype: torch.dtype | None = None) -> Tensor:
    """One H×W map, resized in `dtype`. The largest are boxed first, which spares a copy of them in that dtype."""
    if len(saliency) > (rows := max(BOXED_ABOVE, 2 * size[0])):
        saliency = F.adaptive_avg_pool2d(saliency[None], (rows, 2 * rows))[0]
    return resize(saliency.to(dtype or saliency.dtype), size)


def band_limit(panoramas: Tensor, pixel_angle: float) -> Tensor:
    """Remove from (..., H, W) the detail that pixels of `pixel_angle` degrees cannot hold. Gives float32 or better."""
    height, width = size_of(panoramas)
    # Stored models depend on this rounding, and on the boxes.
    rows = 16 * math.ceil(180 / pixel_angle / 16)
    size = min(height, rows), min(width, 2 * rows)
    most = min(height // size[0], width // size[1]) // 2
    box = next((side for side in range(most, 1, -1) if height % side == width % side == 0), None)
    values = average_boxes(panoramas, box) if box else at_least_float32(panoramas)
    return _smooth_near_poles(resize(values, size), pixel_angle)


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
    turn, device = axes.T if inverse else axes, panoramas.device
    # Each row's rays are the equator's, shrunk and lifted.
    equator = transform(to_vectors(pixel_directions((1, size[1]), device)), turn).movedim(-1, 0)
    up, pitches = turn[1, :, None, None].to(equator), torch.deg2rad(row_pitches(size[0], device))[:, None]
    rays = torch.addcmul(up * pitches.sin(), equator, pitches.cos()).movedim(0, -1)
    read = reader(panoramas.reshape(-1, *size), size[0] * size[1])
    turned = read(to_directions(rays)[None])
    return restore_dtype(turned, panoramas.dtype).reshape(panoramas.shape)
