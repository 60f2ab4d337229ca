"""A data set, as its reader finds it on disk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from omnisal.io.files import file_digest
from omnisal.io.pictures import picture_size
from omnisal.report.wording import printable
from omnisal.sphere import count_points, sum_of_gaussians, to_density
from omnisal.sphere.blur import REACH
from omnisal.sphere.directions import Size, pixel_centres
from omnisal.sphere.sampling import resize_map

SPLITS = ("train", "val", "test")
Splits = dict[str, list[str]]
Gaze = Literal["head+eye", "head"]
Eyes = Literal["both", "left", "right"]

PANORAMA_SIGMA = 3.34
# Fixations on a flat picture are counted in its own pixels, or in this many along a longer side.
FINEST_GRID = 1024


@dataclass
class ViewedPicture:
    """A picture with its gaze. Nothing is read until it is asked for."""

    name: str
    """What splits and results call it."""
    file: Path
    read_observers: Callable[[], list[Tensor]]
    """Each observer's (N, 2) fixations: directions, or on a flat picture (x, y) in 0..1 from the top left."""
    read_map: Callable[[], Tensor] | None = None
    """The data set's own saliency map, where it has one."""
    flat: bool = False
    count_dropped_copies: Callable[[], int] | None = None
    """How many observers were saved twice, where `read_observers` leaves such copies out."""

    @cached_property
    def fingerprint(self) -> str:
        return file_digest(self.file)[:16]

    def truth(self, size: Size, sigma: float) -> tuple[Tensor, Tensor]:
        """The true density at `size`, with mean 1, and all (N, 2) fixations. `sigma` is as in `GazeSet.sigma`."""
        fixations = torch.cat([torch.empty(0, 2), *self.read_observers()])
        if not self.flat:
            density = resize_map(self.read_map(), size) if self.read_map else sum_of_gaussians(fixations, size, sigma)
            return to_density(density), fixations
        if self.read_map:
            density = F.interpolate(self.read_map()[None, None], size, mode="bilinear", antialias=True)[0, 0]
        else:
            density = _flat_gaussians(fixations, picture_size(self.file), size, sigma)
        return density / (density.mean().item() or 1), fixations


@dataclass
class Finding:
    """Something about a data set that its user should know."""

    level: Literal["detail", "note", "problem", "fatal"]
    """A detail is shown on request. A problem fails `omnisal data check`; a fatal one also stops any reading."""
    message: str


@dataclass
class GazeSet:
    name: str
    pictures: list[ViewedPicture]
    """In file-name order."""
    splits: Splits | None
    """Picture names by split, where the data set says how it is divided."""
    synthetic: bool = False
    sigma: float = PANORAMA_SIGMA
    """The data set's own Gaussian on a fixation: degrees, or on flat pictures pixels at the picture's own size."""
    split_rule: str = ""
    """Where `splits` come from, in words."""
    findings: list[Finding] = field(default_factory=list)

    @property
    def flat(self) -> bool:
        return any(picture.flat for picture in self.pictures)


def some_of(names: Sequence[str], most: int = 8) -> str:
    return printable(", ".join(names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")


def _flat_gaussians(positions: Tensor, own_size: Size, size: Size, sigma: float) -> Tensor:
    """A Gaussian is separable, so two matrix products blur and resize at once, however many fixations there are."""
    if not sigma > 0:
        raise ValueError(f"sigma must be a positive number of pixels, not {sigma}")
    grid = min(own_size[0], FINEST_GRID), min(own_size[1], FINEST_GRID)
    down, across = (_spread(grid[axis], size[axis], sigma / own_size[axis]) for axis in (0, 1))
    return down @ count_points(positions, grid) @ across.T


@lru_cache(maxsize=16)
def _spread(sources: int, targets: int, sigma: float) -> Tensor:
    distances = (pixel_centres(targets)[:, None] - pixel_centres(sources)) / sigma
    return torch.where(distances.abs() < REACH, (-distances.square() / 2).exp(), 0)
