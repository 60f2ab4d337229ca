"""Training the shipped models' pipeline."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchvision.transforms.v2 import ColorJitter

from omnisal.data.base import GazeDataModule
from omnisal.data.batch import PanoramaBatch
from omnisal.losses.base import Loss
from omnisal.pipeline.multiscale import Multiscale
from omnisal.sphere import to_density
from omnisal.tasks.optim import Optim
from omnisal.tasks.steadiness import check_steadiness, disagreement, with_same_dropout
from omnisal.tasks.training import Supervised, TrainingTask

GREYS = 5

Pose = tuple[int, list[int]]
"""By how many of the map's columns to turn, and the dimensions to flip."""


class MultiscaleTask(TrainingTask):
    """Takes the loss on the sphere. The net sees pictures turned and mirrored, so it cannot learn longitude.

    Its evidence is posed back before the finish, whose offset would otherwise cancel between the mirror images.

    Args:
        poses: give each picture only this many poses, so that a frozen net's features can be kept.
        colour: vary brightness, contrast and saturation by up to this share.
        blank: the share of steps that also teach it that a blank picture is the same at every longitude.
        steadiness: show each picture at two turns, and add 1 − CC between their maps with this weight.
    """

    pipeline: Multiscale

    def __init__(
        self,
        pipeline: Multiscale,
        loss: Loss,
        optim: Optim,
        poses: int | None = None,
        colour: float = 0.0,
        blank: float = 0.0,
        steadiness: float = 0.0,
    ) -> None:
        super().__init__(pipeline, loss, optim, None)
        if poses is not None and poses < 1:
            raise ValueError(f"poses must be at least 1, or null for any, not {poses}")
        for name, share in (("colour", colour), ("blank", blank)):
            if not 0 <= share <= 1:
                raise ValueError(f"{name} must be 0 to 1, not {share}")
        self.steadiness = check_steadiness(steadiness)
        if steadiness and poses:
            raise ValueError("steadiness turns pictures freely, so it needs poses to be null")
        self.poses, self.recolour, self.blank = poses, ColorJitter(colour, colour, colour), blank

    def fit_to(self, data: GazeDataModule[Any]) -> None:
        super().fit_to(data)
        self.pipeline.finish.start_profile(data.mean_map())

    def net_inputs(self, batch: PanoramaBatch) -> Iterator[Tensor]:
        return (views.extract(batch.pictures).flatten(0, 1) for views in self.pipeline.view_sets)

    def supervised(self, batch: PanoramaBatch) -> list[Supervised]:
        poses = [self._pose(number) for number in batch.ids.tolist()]
        posed = partial(self._maps_in_poses, [self.recolour(picture) for picture in batch.pictures])
        if self.steadiness:
            turned = [(int(torch.randint(self.pipeline.map_size[1], ())), mirror) for _, mirror in poses]
            maps, twice = with_same_dropout(posed, poses, turned, batch.pictures.device), batch.collate([batch] * 2)
            seen = Supervised(torch.cat(maps), twice.pictures, twice.truth, self.steadiness * disagreement(*maps))
        else:
            seen = Supervised(posed(poses), batch.pictures, batch.truth)
        return [self._blank(batch), seen] if self.blank and torch.rand(()) < self.blank else [seen]

    def _maps_in_poses(self, pictures: list[Tensor], poses: list[Pose]) -> Tensor:
        ratio = pictures[0].shape[-1] / self.pipeline.map_size[1]
        posed = [
            picture.flip(mirror).roll(round(columns * ratio), -1)
            for picture, (columns, mirror) in zip(pictures, poses, strict=True)
        ]
        evidence = [
            each.roll(-columns, -1).flip(mirror)
            for each, (columns, mirror) in zip(self.pipeline.evidence(torch.stack(posed)), poses, strict=True)
        ]
        return self.pipeline.finished(torch.stack(evidence))[:, 0]

    def _blank(self, batch: PanoramaBatch) -> Supervised:
        """Where there is nothing to see, a net responds to the place in its window, which would show."""
        picture = torch.full_like(batch.pictures[:1], int(torch.randint(GREYS, ())) / (GREYS - 1))
        maps = self.pipeline.saliency(picture)[:, 0]
        even = to_density(maps.detach().mean(-1, keepdim=True).expand_as(maps))
        return Supervised(maps, picture, PanoramaBatch(batch.ids[:1], picture, even, batch.fixations[:1, :0]).truth)

    def _pose(self, picture: int) -> Pose:
        pose = (self.current_epoch + picture) % self.poses if self.poses else int(torch.randint(2**31, ()))
        # Not from the run's seed, so that folds and seeds share their features.
        turn = np.random.default_rng([picture, pose]).random()
        return int(turn * self.pipeline.map_size[1]), [-1] * (pose % 2)
