"""What every set of views offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from omnisal.sphere.directions import Size

Pose = tuple[float, float, float]
LARGEST_SIDE = 32768


class Views(nn.Module, ABC):
    """V flat pictures of one size that are cut from a panorama and can be merged back.

    The geometry is held outside buffers and follows the input's device, so `.half()` cannot round it.
    """

    size: Size
    poses: list[Pose]

    def __len__(self) -> int:
        return len(self.poses)

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Constructor arguments that rebuild these views."""

    @abstractmethod
    def stream(self, panoramas: Tensor, chunks: Iterable[Sequence[int]]) -> Iterator[Tensor]:
        """Cut (B, C, H, W) into one (B, len(chunk), C, h, w) tensor for each chunk of view numbers, lazily."""

    @abstractmethod
    def merge(self, crops: Tensor | Iterable[Tensor], size: Size) -> Tensor:
        """(B, V, C, h, w) to (B, C, *size): the mean of the views that cover a pixel, and 0 where none does.

        The crops may have any resolution, and may come as consecutive chunks of views.
        """

    @abstractmethod
    def project(self, directions: Tensor, views: Sequence[int] | None = None) -> Tensor:
        """(N, 2) directions to (V, N, 2) positions (x, y) in 0..1 of each view; NaN where it does not show them."""

    @abstractmethod
    def pixel_directions(self, size: Size | None = None, views: Sequence[int] | None = None) -> Tensor:
        """(V, h, w, 2): the direction of each pixel's centre, with the views at `size` or their own."""

    @abstractmethod
    def pixel_areas(self, size: Size) -> Tensor:
        """(h, w): each pixel's share of a view's solid angle, with the view at `size`."""

    def covers_sphere(self) -> bool:
        """Whether merging leaves no hole, judged every 2°."""
        return bool(self.merge(torch.ones(1, len(self), 1, 8, 8), (90, 180)).gt(0).all())

    def extract(self, panoramas: Tensor, views: Sequence[int] | None = None) -> Tensor:
        """(B, C, H, W) to (B, V, C, h, w) of the same dtype and value range; `views` picks some by number."""
        return next(self.stream(panoramas, [self.numbers(views)]))

    def forward(self, panoramas: Tensor) -> Tensor:
        return self.extract(panoramas)

    def numbers(self, views: Sequence[int] | None) -> Sequence[int]:
        return range(len(self)) if views is None else views

    def chunks(self, length: int) -> list[range]:
        """All view numbers in order, at most `length` at a time."""
        return [range(first, min(first + length, len(self))) for first in range(0, len(self), length)]

    def each_view(self, crops: Tensor | Iterable[Tensor]) -> Iterator[Tensor]:
        """The (B, C, h, w) tensor of each view in turn, checking that there are as many as views."""
        count = 0
        for chunk in [crops] if isinstance(crops, Tensor) else crops:
            check_tensor(chunk, "crops")
            if chunk.ndim != 5:
                raise ValueError(f"crops must be shaped (B, V, C, h, w), not {tuple(chunk.shape)}")
            count += chunk.shape[1]
            if count > len(self):
                break
            yield from chunk.unbind(1)
        if count != len(self):
            raise ValueError(f"crops must hold {len(self)} views, not {count}")


def check_tensor(values: object, name: str) -> None:
    if not isinstance(values, Tensor):
        raise ValueError(f"{name} must be a tensor, not {type(values).__name__}; convert it with torch.as_tensor")


def plain(numbers: Any) -> Any:
    """Tensors and arrays as Python numbers or lists. One without dimensions passes for iterable, but is not."""
    return numbers.tolist() if hasattr(numbers, "tolist") else numbers


def check_panoramas(panoramas: Tensor) -> None:
    check_tensor(panoramas, "panoramas")
    if panoramas.ndim != 4:
        raise ValueError(f"panoramas must be shaped (B, C, H, W), not {tuple(panoramas.shape)}")


def as_size(size: int | Sequence[int], name: str = "size") -> Size:
    """(height, width) from one side or from both."""
    size = plain(size)
    sides = list(size) if isinstance(size, Iterable) else [size, size]
    if len(sides) != 2 or not all(1 <= side <= LARGEST_SIDE and side == int(side) for side in sides):
        raise ValueError(f"{name} must be one number of pixels or (height, width), in 1..{LARGEST_SIDE}, not {size}")
    return int(sides[0]), int(sides[1])
