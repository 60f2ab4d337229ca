"""The DataModule for panoramas with gaze."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor

from omnisal.data.base import GazeDataModule
from omnisal.data.batch import PanoramaBatch
from omnisal.data.layouts import read_gaze_set
from omnisal.data.likeness import likeness
from omnisal.data.pictures import GazeSet, ViewedPicture
from omnisal.data.synthetic import write_synthetic
from omnisal.errors import UserError
from omnisal.io.pictures import read_panorama
from omnisal.pipeline.base import panorama_size
from omnisal.sphere import Views, to_density


class PanoramaDataModule(GazeDataModule[PanoramaBatch]):
    """Moves whole panoramas to the device, and cuts the training views there.

    Args:
        views: the views to cut for training, or several sets of them.
        panorama_height: the height at which pictures are kept.
        map_height: the height of the true maps, at which scores are taken.
        gaze: the kind of gaze, where the data set has two.
        eyes: whose fixations, where the data set has both eyes'.
        views_per_batch: cut only this many views of each picture, at random.
        visits: how often an epoch shows each picture; by default, often enough for as many views as there are.
        random_yaw: turn each training picture by a random angle.
        shared: the arguments of `GazeDataModule`.
    """

    batch_kind = PanoramaBatch

    def __init__(
        self,
        root: str | Path | None = None,
        views: Views | Sequence[Views] = (),
        panorama_height: int = 512,
        map_height: int = 128,
        gaze: Literal["head+eye", "head"] = "head+eye",
        eyes: Literal["both", "left", "right"] = "both",
        views_per_batch: int | None = None,
        visits: int | None = None,
        random_yaw: bool = False,
        **shared: Any,
    ) -> None:
        super().__init__(root, **shared)
        for name, count in (("views_per_batch", views_per_batch), ("visits", visits)):
            if count is not None and not 1 <= count <= 100_000:
                raise ValueError(f"{name} must be 1 to 100000, not {count}")
        self.view_sets = [views] if isinstance(views, Views) else list(views)
        self.panorama_size = panorama_size(panorama_height, "panorama_height")
        self.map_size = panorama_size(map_height, "map_height")
        self.gaze_kind, self.eyes, self.views_per_batch, self.random_yaw = gaze, eyes, views_per_batch, random_yaw
        self.view_count = len(self.view_sets[0]) if self.view_sets else 1
        self.visits = visits or math.ceil(self.view_count / (views_per_batch or self.view_count))

    def read(self, root: Path) -> GazeSet:
        found = read_gaze_set(root, self.gaze_kind, self.eyes)
        if found.flat:
            raise UserError(f"data.root: {root} holds flat pictures, which are for experiment=pretrain")
        return found

    def generate(self, folder: Path) -> GazeSet:
        write_synthetic(folder, self.synthetic_scenes, height=128)
        return read_gaze_set(folder)

    def decode(self, picture: ViewedPicture) -> Tensor:
        return read_panorama(picture.file, self.panorama_size).pixels

    def likeness(self, number: int) -> list[str]:
        return likeness(self.picture(number).pictures[0])

    @property
    def provenance(self) -> dict[str, Any]:
        return super().provenance | {"gaze": self.gaze_kind, "eyes": self.eyes}

    def latitude_prior(self) -> Tensor:
        """(h, w): the training maps, averaged over pictures and longitude."""
        return to_density(self.mean_map().mean(-1, keepdim=True).expand(self.map_size))

    def for_training(self, batch: PanoramaBatch) -> PanoramaBatch:
        if self.random_yaw:
            batch = batch.turned(torch.randint(self.panorama_size[1], batch.ids.shape).tolist())
        batch = super().for_training(batch)
        if self.views_per_batch:
            batch.view_numbers = sorted(torch.randperm(self.view_count)[: self.views_per_batch].tolist())
        batch.crops = [views.extract(batch.pictures, batch.view_numbers) for views in self.view_sets]
        return batch
