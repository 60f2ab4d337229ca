"""Training the shipped models' pipeline."""

from collections.abc import Iterator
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
from omnisal.tasks.training import Supervised, TrainingTask

GREYS = 5


class MultiscaleTask(TrainingTask):
    """Takes the loss on the sphere. The net sees pictures turned and mirrored, so it cannot learn longitude.

    Its evidence is posed back before the finish, whose offset would otherwise cancel between the mirror images.

    Args:
        poses: give each picture only this many poses, so that a frozen net's features can be kept.
        colour: vary brightness, contrast and saturation by up to this share.
        blank: the share of steps that also teach it that a blank picture is the same at every longitude.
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
    ) -> None:
        super().__init__(pipeline, loss, optim, None)
        if poses is not None and poses < 1:
            raise ValueError(f"poses must be at least 1, or null for any, not {poses}")
        for name, share in (("colour", colour), ("blank", blank)):
            if not 0 <= share <= 1:
                raise ValueError(f"{name} must be 0 to 1, not {share}")
        self.poses, self.recolour, self.blank = poses, ColorJitter(colour, colour, colour), blank

    def fit_to(self, data: GazeDataModule[Any]) -> None:
        super().fit_to(data)
        self.pipeline.finish.start_profile(data.mean_map())

    def net_inputs(self, batch: PanoramaBatch) -> Iterator[Tensor]:
        return (views.extract(batch.pictures).flatten(0, 1) for views in self.pipeline.view_sets)

    def supervised(self, batch: PanoramaBatch) -> list[Supervised]:
        poses = [self._pose(number) for number in batch.ids.tolist()]
        ratio = batch.pictures.shape[-1] / self.pipeline.map_size[1]
        pictures = [
            self.recolour(picture.flip(mirror).roll(round(columns * ratio), -1))
            for picture, (columns, mirror) in zip(batch.pictures, poses, strict=True)
        ]
        evidence = [
            each.roll(-columns, -1).flip(mirror)
            for each, (columns, mirror) in zip(self.pipeline.evidence(torch.stack(pictures)), poses, strict=True)
        ]
        seen = Supervised(self.pipeline.finished(torch.stack(evidence))[:, 0], batch.pictures, batch.truth)
        return [self._blank(batch), seen] if self.blank and torch.rand(()) < self.blank else [seen]

    def _blank(self, batch: PanoramaBatch) -> Supervised:
        """Where there is nothing to see, a net responds to the place in its window, which would show."""
        picture = torch.full_like(batch.pictures[:1], int(torch.randint(GREYS, ())) / (GREYS - 1))
        maps = self.pipeline.saliency(picture)[:, 0]
        even = to_density(maps.detach().mean(-1, keepdim=True).expand_as(maps))
        return Supervised(maps, picture, PanoramaBatch(batch.ids[:1], picture, even, batch.fixations[:1, :0]).truth)

    def _pose(self, picture: int) -> tuple[int, list[int]]:
        """By how many of the map's columns to turn, and the dimensions to flip."""
        pose = (self.current_epoch + picture) % self.poses if self.poses else int(torch.randint(2**31, ()))
        # Not from the run's seed, so that folds and seeds share their features.
        turn = np.random.default_rng([picture, pose]).random()
        return int(turn * self.pipeline.map_size[1]), [-1] * (pose % 2)
