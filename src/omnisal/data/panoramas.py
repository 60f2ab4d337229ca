"""The DataModule for panoramas with gaze."""

import math
import tempfile
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from omnisal.data.batch import PanoramaBatch
from omnisal.data.pictures import SPLITS, GazeSet
from omnisal.data.salient360 import read_salient360
from omnisal.data.splits import cross_validation
from omnisal.data.synthetic import write_synthetic
from omnisal.errors import UserError
from omnisal.io.pictures import read_panorama
from omnisal.pipeline.base import panorama_size
from omnisal.sphere import Views, resize, sum_of_gaussians, to_density


class PanoramaDataModule(LightningDataModule):
    """Decodes each picture once, moves whole panoramas to the device, and cuts the training views there.

    Args:
        root: the data set's folder.
        views: the views to cut for training.
        panorama_height: the height at which pictures are kept.
        synthetic_scenes: how many scenes to generate when there is no `root`.
        map_height: the height of the true maps, at which scores are taken.
        sigma: the Gaussian on each fixation, in degrees, where the data set has no maps.
        batch_size: panoramas in a training batch.
        views_per_batch: cut only this many views, at random; an epoch then visits each picture more often.
        random_yaw: turn each training picture by a random angle.
        mirror: mirror half of the training pictures.
        folds: cross-validate in this many folds, in place of the data set's splits.
        fold: the fold to test on.
        validate: when false, the validation pictures are trained on too.
    """

    def __init__(
        self,
        root: str | Path | None = None,
        views: Views | None = None,
        panorama_height: int = 512,
        synthetic_scenes: int = 0,
        map_height: int = 128,
        sigma: float = 3.34,
        batch_size: int = 1,
        views_per_batch: int | None = None,
        random_yaw: bool = False,
        mirror: bool = False,
        folds: int | None = None,
        fold: int = 0,
        validate: bool = True,
    ) -> None:
        super().__init__()
        if root is None and synthetic_scenes <= 0:
            raise ValueError("root must name the data set's folder; scale=smoke runs on generated scenes instead")
        if not 0 < sigma <= 90:
            raise ValueError(f"sigma must be above 0° and at most 90°, not {sigma}")
        for name, count in (("batch_size", batch_size), ("views_per_batch", views_per_batch)):
            if count is not None and count < 1:
                raise ValueError(f"{name} must be at least 1, not {count}")
        if folds is not None and folds < 2:
            raise ValueError(f"folds must be at least 2, not {folds}")
        if not 0 <= fold < (folds or 1):
            raise ValueError(f"fold must be from 0 to below the number of folds ({folds}), not {fold}")
        self.root, self.views, self.synthetic_scenes = root, views, synthetic_scenes
        self.panorama_size = panorama_size(panorama_height, "panorama_height")
        self.map_size = panorama_size(map_height, "map_height")
        self.sigma, self.batch_size, self.views_per_batch = sigma, batch_size, views_per_batch
        self.random_yaw, self.mirror = random_yaw, mirror
        self.folds, self.fold, self.validate = folds, fold, validate
        self.scored_split = "test"
        self._gaze: dict[int, tuple[Tensor, Tensor]] = {}
        self._decoded: dict[int, Tensor] = {}

    def read(self, root: Path) -> GazeSet:
        """Find the pictures and their gaze. Override this for another layout."""
        return read_salient360(root)

    @cached_property
    def gaze_set(self) -> GazeSet:
        if self.root is not None:
            return self.read(Path(self.root).expanduser())
        self._generated = tempfile.TemporaryDirectory(prefix="omnisal-synthetic-")
        write_synthetic(Path(self._generated.name), self.synthetic_scenes, height=128)
        return read_salient360(Path(self._generated.name))

    @cached_property
    def splits(self) -> dict[str, list[int]]:
        """Picture numbers by split."""
        numbers = {picture.name: number for number, picture in enumerate(self.gaze_set.pictures)}
        if self.folds and self.folds > len(numbers):
            raise UserError(f"data.folds must be at most the number of pictures, {len(numbers)}, not {self.folds}")
        names = cross_validation(list(numbers), self.folds, self.fold) if self.folds else self.gaze_set.splits
        if names is None:
            raise UserError(f"{self.root}: nothing says which pictures to test on; add splits.json or set data.folds")
        splits = {split: sorted(numbers[name] for name in names[split]) for split in SPLITS}
        return splits if self.validate else splits | {"train": sorted(splits["train"] + splits["val"]), "val": []}

    def fingerprints(self, split: str) -> list[str]:
        return [self.gaze_set.pictures[number].fingerprint() for number in self.splits[split]]

    def leave_out(self, split: str, fingerprints: Collection[str]) -> int:
        """Drop the pictures with these fingerprints from a split, and count them."""
        before = self.splits[split]
        marked = zip(before, self.fingerprints(split), strict=True)
        self.splits[split] = [number for number, mark in marked if mark not in fingerprints]
        return len(before) - len(self.splits[split])

    @property
    def provenance(self) -> dict[str, Any]:
        """What a score depends on, besides the model."""
        own_maps = sum(picture.read_map is not None for picture in self.gaze_set.pictures)
        return {
            "data": self.gaze_set.name,
            "synthetic": self.gaze_set.synthetic,
            "folds": self.folds,
            "fold": self.fold if self.folds else None,
            "map_size": list(self.map_size),
            "maps_from_files": own_maps,
            "sigma": self.sigma if own_maps < len(self.gaze_set.pictures) else None,
        }

    def gaze(self, number: int) -> tuple[Tensor, Tensor]:
        """A picture's true map and its (N, 2) fixations."""
        if number not in self._gaze:
            picture = self.gaze_set.pictures[number]
            fixations = torch.cat([torch.empty(0, 2), *picture.read_observers()])
            if picture.read_map:
                density = resize(picture.read_map(), self.map_size)
            else:
                density = sum_of_gaussians(fixations, self.map_size, self.sigma)
            self._gaze[number] = to_density(density), fixations
        return self._gaze[number]

    def picture(self, number: int) -> PanoramaBatch:
        """One picture as a batch."""
        if number not in self._decoded:
            self._decoded[number] = read_panorama(self.gaze_set.pictures[number].file, self.panorama_size).pixels
        density, fixations = self.gaze(number)
        return PanoramaBatch(torch.tensor([number]), self._decoded[number][None], density[None], fixations[None])

    def load(self, *splits: str) -> None:
        """Read these splits now, so that a bad file stops a run before it has trained."""
        numbers = [number for split in splits for number in self.splits[split] if number not in self._decoded]
        for number in tqdm(numbers, "Reading", unit="picture", disable=None, leave=False):
            self.picture(number)

    def latitude_prior(self) -> Tensor:
        """(h, w): the training maps, averaged over pictures and longitude."""
        rows = torch.stack([self.gaze(number)[0].mean(-1, keepdim=True) for number in self.splits["train"]])
        return to_density(rows.mean(0).expand(self.map_size))

    def train_dataloader(self) -> DataLoader[PanoramaBatch]:
        visits = math.ceil(len(self.views) / self.views_per_batch) if self.views and self.views_per_batch else 1
        pictures = _Pictures(self, self.splits["train"] * visits)
        return DataLoader(pictures, self.batch_size, shuffle=True, collate_fn=PanoramaBatch.collate)

    def val_dataloader(self) -> DataLoader[PanoramaBatch]:
        return self.scoring_loader("val")

    def test_dataloader(self) -> DataLoader[PanoramaBatch]:
        return self.scoring_loader(self.scored_split)

    def scoring_loader(self, split: str) -> DataLoader[PanoramaBatch]:
        return DataLoader(_Pictures(self, self.splits[split]), collate_fn=PanoramaBatch.collate)

    def on_after_batch_transfer(self, batch: PanoramaBatch, dataloader_idx: int) -> PanoramaBatch:
        if self.trainer is not None and self.trainer.training:
            return self.for_training(batch)
        return replace(batch, panoramas=batch.panoramas / 255)

    def for_training(self, batch: PanoramaBatch) -> PanoramaBatch:
        """Augment a batch and cut its views."""
        count = len(batch.ids)
        if self.random_yaw or self.mirror:
            columns = torch.randint(self.panorama_size[1] if self.random_yaw else 1, (count,))
            batch = batch.turned(columns.tolist(), ((torch.rand(count) < 0.5) & self.mirror).tolist())
        batch = replace(batch, panoramas=batch.panoramas / 255)
        if self.views is not None:
            if self.views_per_batch:
                batch.view_numbers = sorted(torch.randperm(len(self.views))[: self.views_per_batch].tolist())
            batch.crops = self.views.extract(batch.panoramas, batch.view_numbers)
        return batch


class _Pictures(Dataset[PanoramaBatch]):
    def __init__(self, data: PanoramaDataModule, numbers: list[int]) -> None:
        self.data, self.numbers = data, numbers

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: int) -> PanoramaBatch:
        return self.data.picture(self.numbers[index])
