"""A band of the equirectangular picture, cut into overlapping windows."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from omnisal.sphere.area import at_least_float32, restore_dtype
from omnisal.sphere.directions import Size, pixel_centres, row_pitches
from omnisal.sphere.sampling import resize, sample
from omnisal.sphere.views import Views, as_size, check_panoramas, check_tensor

# The smaller this is, the closer to its upper and lower edges a band fades.
FADE = 0.1
MOST_WINDOWS = 64
# In columns. Windows that only touch would both have no weight there.
LEAST_OVERLAP = 2


class Strip(Views):
    """`count` windows of `size` along the equator of a panorama that is resized to `height`.

    Merging fades from one window to the next. Where the windows are lower than the panorama, it also fades to 0
    towards their upper and lower edges, so that no border shows.
    """

    def __init__(self, height: int, size: Sequence[int], count: int = 1) -> None:
        super().__init__()
        self.panorama_size, self.size = as_size((height, 2 * height), "height"), as_size(size)
        if not 1 <= count <= MOST_WINDOWS:
            raise ValueError(f"count must be 1 to {MOST_WINDOWS}, not {count}")
        if self.size[0] > height or (height - self.size[0]) % 2:
            raise ValueError(f"size must have an even number of rows fewer than {height}, or as many, not {size}")
        step = 2 * height / count
        if not step + LEAST_OVERLAP <= self.size[1] <= 2 * step:
            raise ValueError(f"size must have {step + LEAST_OVERLAP:g} to {2 * step:g} columns, not {self.size[1]}")
        self._lefts = [round((number + 0.5) * step - self.size[1] / 2) for number in range(count)]
        self._spans = self.size[0] * 180 / height, self.size[1] * 180 / height
        self.poses = [((left + self.size[1] / 2) * 180 / height - 180, 0.0, 0.0) for left in self._lefts]

    @property
    def settings(self) -> dict[str, Any]:
        return {"height": self.panorama_size[0], "size": list(self.size), "count": len(self)}

    def stream(self, panoramas: Tensor, chunks: Iterable[Sequence[int]]) -> Iterator[Tensor]:
        check_panoramas(panoramas)
        (height, width), (rows, columns) = self.panorama_size, self.size
        band = resize(panoramas, self.panorama_size)[..., (height - rows) // 2 : (height + rows) // 2, :]
        margin = max(-self._lefts[0], self._lefts[-1] + columns - width)
        band = torch.cat([band[..., width - margin :], band, band[..., :margin]], -1)
        for chunk in chunks:
            yield torch.stack([band.narrow(-1, margin + self._lefts[number], columns) for number in chunk], 1)

    def merge(self, crops: Tensor | Iterable[Tensor], size: Size) -> Tensor:
        windows, (height, width) = list(self.each_view(crops)), as_size(size)
        device, is_whole = windows[0].device, self.size[0] == self.panorama_size[0]
        y = row_pitches(height, device)[:, None] / (-self._spans[0] / 2)
        yaws = pixel_centres(width, device) * 360 - 180
        # Sampling alone would skip values of windows that are finer than the result.
        finest = [math.ceil(1.25 * span * height / 180) for span in self._spans]
        total, weights = torch.zeros((), device=device), torch.zeros((), device=device)
        for window, (centre, _, _) in zip(windows, self.poses, strict=True):
            values = at_least_float32(window)
            coarser = tuple(map(min, values.shape[-2:], finest))
            if coarser != values.shape[-2:]:
                values = F.interpolate(values, coarser, mode="bilinear", antialias=True)
            offset = (yaws - centre + 180) % 360 - 180
            # A window that spans more than a turn shows some longitudes twice.
            for copy in [offset, offset - 360 * offset.sign()][: 1 + (self._spans[1] > 360)]:
                x = copy / (self._spans[1] / 2)
                weight = _fading(x)
                total = total + weight * sample(values, torch.stack(torch.broadcast_tensors(x, y), -1)[None])
                weights = weights + weight
        merged = total / weights
        return restore_dtype(merged if is_whole else merged * _fading(y) / (_fading(y) + FADE), windows[0].dtype)

    def project(self, directions: Tensor, views: Sequence[int] | None = None) -> Tensor:
        check_tensor(directions, "directions")
        yaws, pitches = at_least_float32(directions).unbind(-1)
        x = torch.stack([(yaws - self.poses[number][0] + 180) % 360 - 180 for number in self.numbers(views)])
        positions = torch.stack([x / self._spans[1], -pitches.expand_as(x) / self._spans[0]], -1)
        return (positions + 0.5).where((positions.abs() <= 0.5).all(-1, keepdim=True), math.nan)

    def pixel_directions(self, size: Size | None = None, views: Sequence[int] | None = None) -> Tensor:
        rows, columns = size or self.size
        centres = torch.tensor([self.poses[number][0] for number in self.numbers(views)])[:, None, None]
        yaws = (centres + (pixel_centres(columns) - 0.5) * self._spans[1] + 180) % 360 - 180
        return torch.stack(torch.broadcast_tensors(yaws, (0.5 - pixel_centres(rows)[:, None]) * self._spans[0]), -1)

    def pixel_areas(self, size: Size) -> Tensor:
        areas = torch.deg2rad(self.pixel_directions(size, [0])[0, ..., 1]).cos()
        return areas / areas.sum()


def _fading(position: Tensor) -> Tensor:
    """1 at 0, falling smoothly to 0 at ±1 and beyond."""
    return (position.clamp(-1, 1) * (math.pi / 2)).cos().clamp_min(0)


def strips(scales: Sequence[dict[str, Any]]) -> list[Views]:
    """A `Strip` for each set of arguments. One must be as high as its panorama."""
    try:
        built = [Strip(**scale) for scale in scales]
    except (TypeError, ValueError) as error:
        raise ValueError(f"scales must each hold a height, a size and a count: {error}") from error
    if not (built and built[0].size[0] == built[0].panorama_size[0]):
        raise ValueError("scales must begin with one whose windows are as high as the panorama")
    return list(built)
