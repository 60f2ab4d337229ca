"""What a DataModule hands to a task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from omnisal.losses.terms import Truth
from omnisal.sphere import Views, area_weights, count_points, resize, rotate, to_unit_square
from omnisal.sphere.area import size_of
from omnisal.sphere.directions import Size


@dataclass
class PanoramaBatch:
    ids: Tensor
    """(B,): each picture's number in its data set."""
    panoramas: Tensor
    """(B, 3, H, W): uint8 until it reaches the device, then in 0..1."""
    density: Tensor
    """(B, h, w): the true maps."""
    fixations: Tensor
    """(B, N, 2): directions, padded with NaN."""
    view_numbers: Sequence[int] | None = None
    """The views to train on; all of them by default."""
    crops: Tensor | None = None
    """(B, V, 3, h, w): those views, cut on the device."""

    @classmethod
    def collate(cls, batches: Sequence[Self]) -> Self:
        fixations = [points for batch in batches for points in batch.fixations]
        return cls(
            torch.cat([batch.ids for batch in batches]),
            torch.cat([batch.panoramas for batch in batches]),
            torch.cat([batch.density for batch in batches]),
            torch.nn.utils.rnn.pad_sequence(fixations, batch_first=True, padding_value=torch.nan),
        )

    def turned(self, columns: Sequence[int], mirrored: Sequence[bool]) -> Self:
        """Each picture with its gaze, mirrored or not, then turned right by whole columns, which loses no detail."""
        panoramas, density, fixations = [], [], self.fixations.clone()
        for index, (shift, mirror) in enumerate(zip(columns, mirrored, strict=True)):
            yaw, flipped = shift * 360 / self.panoramas.shape[-1], [-1] * mirror
            panoramas.append(self.panoramas[index].flip(flipped).roll(shift, -1))
            density.append(rotate(self.density[index].flip(flipped), -yaw))
            fixations[index, :, 0] = (fixations[index, :, 0] * (-1 if mirror else 1) + yaw + 180) % 360 - 180
        return replace(self, panoramas=torch.stack(panoramas), density=torch.stack(density), fixations=fixations)

    def fixation_counts(self, size: Size | None = None) -> Tensor:
        """(B, h, w), at `size` or that of the true maps."""
        return count_points(to_unit_square(self.fixations), size or size_of(self.density))

    def truth_on_sphere(self, size: Size) -> Truth:
        density = resize(self.density, size)
        weights = area_weights(size, density.device).expand_as(density)
        return Truth(density, self.fixation_counts(size), weights, density.amax((-2, -1), keepdim=True))

    def truth_in_views(self, views: Views, size: Size) -> Truth:
        """For the B·V maps that a net made of `crops`, with every pixel weighted alike."""
        cut = views.extract(self.density[:, None], self.view_numbers)[:, :, 0]
        density = F.interpolate(cut, size, mode="bilinear", antialias=True)
        positions = views.project(self.fixations.flatten(0, 1), self.view_numbers)
        counts = count_points(positions.unflatten(1, self.fixations.shape[:2]).transpose(0, 1), size)
        peak = self.density.amax((-2, -1), keepdim=True).repeat_interleave(density.shape[1], 0)
        density = density.flatten(0, 1)
        return Truth(density, counts.flatten(0, 1), torch.full_like(density, 1 / (size[0] * size[1])), peak)
