"""The whole panorama as a single view."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from omnisal.sphere.area import area_weights, at_least_float32, restore_dtype
from omnisal.sphere.directions import Size, pixel_centres, pixel_directions, to_unit_square
from omnisal.sphere.sampling import resize, sample
from omnisal.sphere.views import Views, as_size, check_panoramas, check_tensor, plain


class WholePanorama(Views):
    """The equirectangular picture itself, resized to `size`; one number is the height of a 2:1 picture.

    `margin` repeats that many columns from across the seam on each side, so that a planar net sees past it.
    Merging fades from one copy to the other.
    """

    def __init__(self, size: int | Sequence[int], margin: int = 0) -> None:
        super().__init__()
        size = plain(size)
        height, self.columns = as_size(size if isinstance(size, Iterable) else (size, 2 * size))
        if not 0 <= margin <= self.columns // 2:
            raise ValueError(f"margin must be 0 to {self.columns // 2} columns, not {margin}")
        self.margin = margin
        self.size = (height, self.columns + 2 * margin)
        self.poses = [(0.0, 0.0, 0.0)]

    @property
    def settings(self) -> dict[str, Any]:
        return {"size": [self.size[0], self.columns], "margin": self.margin}

    def stream(self, panoramas: Tensor, chunks: Iterable[Sequence[int]]) -> Iterator[Tensor]:
        check_panoramas(panoramas)
        picture = resize(panoramas, (self.size[0], self.columns))
        view = torch.cat([picture[..., self.columns - self.margin :], picture, picture[..., : self.margin]], -1)
        for chunk in chunks:
            yield view[:, None].expand(-1, len(chunk), -1, -1, -1)

    def merge(self, crops: Tensor | Iterable[Tensor], size: Size) -> Tensor:
        (view,) = self.each_view(crops)
        if not self.margin:
            return resize(view, as_size(size))
        rows, columns = view.shape[-2], max(2, round(view.shape[-1] * self.columns / self.size[1]))
        x, y = torch.meshgrid(pixel_centres(columns, view.device), pixel_centres(rows, view.device), indexing="xy")
        values, x = at_least_float32(view), 2 * x - 1
        near, far = (
            sample(values, torch.stack([copy * self.columns / self.size[1], 2 * y - 1], -1)[None])
            for copy in (x, x - 2 * x.sign())
        )
        # The fade ends halfway into the margin: further out, a net has seen too little context.
        share = (0.5 - (1 - x.abs()) * self.columns / (2 * self.margin)).clamp_min(0)
        return restore_dtype(resize(near.lerp(far, share.to(near.dtype)), as_size(size)), view.dtype)

    def project(self, directions: Tensor, views: Sequence[int] | None = None) -> Tensor:
        check_tensor(directions, "directions")
        x, y = to_unit_square(directions).unbind(-1)
        positions = torch.stack([(x * self.columns + self.margin) / self.size[1], y], -1)
        return positions.expand(len(self.numbers(views)), -1, -1)

    def pixel_directions(self, size: Size | None = None, views: Sequence[int] | None = None) -> Tensor:
        directions = pixel_directions(size or self.size)
        directions[..., 0] = (directions[..., 0] * self.size[1] / self.columns + 180) % 360 - 180
        return directions.expand(len(self.numbers(views)), -1, -1, -1)

    def pixel_areas(self, size: Size) -> Tensor:
        return area_weights(size)
