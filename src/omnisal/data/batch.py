"""What a DataModule hands to a task."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from omnisal.losses.terms import Truth
from omnisal.sphere import Views, area_weights, count_points, resize, to_unit_square
from omnisal.sphere.directions import Size, row_pitches


@dataclass
class Batch:
    """Flat pictures with their gaze."""

    ids: Tensor
    """(B,): each picture's number in its data set."""
    pictures: Tensor
    """(B, 3, H, W): uint8 until it reaches the device, then in 0..1."""
    density: Tensor
    """(B, h, w): the true maps."""
    fixations: Tensor
    """(B, N, 2): positions in 0..1, or directions in a panorama; padded with NaN."""

    @classmethod
    def collate(cls, batches: Sequence[Self]) -> Self:
        fixations = [points for batch in batches for points in batch.fixations]
        return cls(
            torch.cat([batch.ids for batch in batches]),
            torch.cat([batch.pictures for batch in batches]),
            torch.cat([batch.density for batch in batches]),
            torch.nn.utils.rnn.pad_sequence(fixations, batch_first=True, padding_value=torch.nan),
        )

    @property
    def peaks(self) -> Tensor:
        return self.density.amax((-2, -1), keepdim=True)

    def mirrored(self, chosen: Tensor) -> Self:
        """With the `chosen` pictures and their gaze flipped left to right."""
        flips, fixations = chosen.tolist(), self.fixations.clone()
        pictures, density = (
            torch.stack([each.flip(-1) if flip else each for each, flip in zip(maps, flips, strict=True)])
            for maps in (self.pictures, self.density)
        )
        for points in compress(fixations, flips):
            points[:, 0] = self._mirror(points[:, 0])
        return replace(self, pictures=pictures, density=density, fixations=fixations)

    @staticmethod
    def _mirror(across: Tensor) -> Tensor:
        return 1 - across

    def truth(self, size: Size) -> Truth:
        """For (B, *size) maps of the whole pictures."""
        density = F.interpolate(self.density[:, None], size, mode="bilinear", antialias=True)[:, 0]
        return Truth(density, count_points(self.fixations, size), _uniform(density), self.peaks)


@dataclass
class PanoramaBatch(Batch):
    view_numbers: Sequence[int] | None = None
    """The views to train on; all of them by default."""
    crops: list[Tensor] = field(default_factory=list)
    """(B, V, 3, h, w) for each set of views, cut on the device."""

    @staticmethod
    def _mirror(across: Tensor) -> Tensor:
        return -across

    def turned(self, columns: Sequence[int]) -> Self:
        """Each picture with its gaze, turned right by whole columns, which loses no detail."""
        yaws = [shift * 360 / self.pictures.shape[-1] for shift in columns]
        pictures = torch.stack([picture.roll(shift, -1) for picture, shift in zip(self.pictures, columns, strict=True)])
        density = torch.stack([_turn(each, yaw) for each, yaw in zip(self.density, yaws, strict=True)])
        fixations = self.fixations.clone()
        fixations[..., 0] = (fixations[..., 0] + fixations.new_tensor(yaws)[:, None] + 180) % 360 - 180
        return replace(self, pictures=pictures, density=density, fixations=fixations)

    def truth(self, size: Size) -> Truth:
        density, device = resize(self.density, size), self.density.device
        areas, counts = area_weights(size, device), count_points(to_unit_square(self.fixations), size)
        return Truth(
            density, counts, areas, self.peaks, areas, lambda: row_pitches(size[0], device)[:, None].expand(size)
        )

    def truth_in_views(self, views: Views, size: Size) -> Truth:
        """For the B·V maps that a net made of these views' crops."""
        cut = views.extract(self.density[:, None], self.view_numbers)[:, :, 0]
        density = F.interpolate(cut, size, mode="bilinear", antialias=True).flatten(0, 1)
        positions = views.project(self.fixations.flatten(0, 1), self.view_numbers)
        counts = count_points(positions.unflatten(1, self.fixations.shape[:2]).transpose(0, 1), size).flatten(0, 1)
        return Truth(
            density,
            counts,
            _uniform(density),
            self.peaks.repeat_interleave(cut.shape[1], 0),
            views.pixel_areas(size).to(density.device),
            lambda: views.pixel_directions(size, self.view_numbers)[..., 1].to(density.device).repeat(len(cut), 1, 1),
        )


def _turn(density: Tensor, yaw: float) -> Tensor:
    """`rotate` about the poles alone, which only slides the rows."""
    columns, share = divmod(yaw / 360 * density.shape[-1], 1)
    return density.roll(int(columns), -1).lerp(density.roll(int(columns) + 1, -1), share)


def _uniform(maps: Tensor) -> Tensor:
    return maps.new_tensor(1 / maps[0].numel()).expand_as(maps)
