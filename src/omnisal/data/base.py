"""What the DataModules share: splits, pictures that are decoded once, and loaders."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, DistributedSampler
from tqdm import tqdm

from omnisal.data.batch import Batch
from omnisal.data.likeness import any_alike, as_numbers
from omnisal.data.pictures import SPLITS, GazeSet, ViewedPicture
from omnisal.data.splits import cross_validation
from omnisal.errors import UserError
from omnisal.sphere.directions import Size

Kind = TypeVar("Kind", bound=Batch)

# Pictures past this are decoded each time they are needed.
MEMORY_BYTES = 4 * 2**30


class GazeDataModule(LightningDataModule, ABC, Generic[Kind]):
    """Serves a data set from memory.

    Args:
        root: the data set's folder.
        synthetic_scenes: how many scenes to generate when there is no `root`.
        sigma: the Gaussian on each fixation where the data set has no maps; the data set's own by default.
        batch_size: pictures in a training batch.
        mirror: mirror half of the training pictures.
        folds: cross-validate in this many folds, in place of the data set's splits.
        fold: the fold to test on.
        validate: when false, the validation pictures are trained on too.
        test: when false, so are the test pictures.
    """

    batch_kind: type[Kind]
    map_size: Size
    visits = 1
    """How often an epoch shows each training picture."""

    def __init__(
        self,
        root: str | Path | None = None,
        synthetic_scenes: int = 0,
        sigma: float | None = None,
        batch_size: int = 1,
        mirror: bool = False,
        folds: int | None = None,
        fold: int = 0,
        validate: bool = True,
        test: bool = True,
    ) -> None:
        super().__init__()
        if root is None and synthetic_scenes <= 0:
            raise ValueError("root must name the data set's folder; scale=smoke runs on generated scenes instead")
        if sigma is not None and not 0 < sigma <= 90:
            raise ValueError(f"sigma must be above 0 and at most 90, not {sigma}")
        if batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}")
        if folds is not None and folds < 2:
            raise ValueError(f"folds must be at least 2, not {folds}")
        if not 0 <= fold < (folds or 1):
            raise ValueError(f"fold must be from 0 to below the number of folds ({folds}), not {fold}")
        self.root, self.synthetic_scenes, self._sigma = root, synthetic_scenes, sigma
        self.batch_size, self.mirror = batch_size, mirror
        self.folds, self.fold, self.validate, self.test = folds, fold, validate, test
        self.seed = 0
        self.scored_split = "test"
        self._observers: dict[int, list[Tensor]] = {}
        self._gaze: dict[int, tuple[Tensor, Tensor]] = {}
        self._decoded: dict[int, Tensor] = {}

    @abstractmethod
    def read(self, root: Path) -> GazeSet:
        """Find the pictures and their gaze. Override this for a layout of your own."""

    @abstractmethod
    def generate(self, folder: Path) -> GazeSet:
        """Write synthetic data into an empty folder."""

    @abstractmethod
    def decode(self, picture: ViewedPicture) -> Tensor:
        """(3, H, W) uint8."""

    @cached_property
    def gaze_set(self) -> GazeSet:
        if self.root is not None:
            return self.read(Path(self.root).expanduser())
        self._generated = tempfile.TemporaryDirectory(prefix="omnisal-synthetic-")
        return self.generate(Path(self._generated.name))

    @property
    def sigma(self) -> float:
        return self._sigma or self.gaze_set.sigma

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
        for split, is_held_out in (("val", self.validate), ("test", self.test)):
            if not is_held_out:
                splits |= {"train": sorted(splits["train"] + splits[split]), split: []}
        return splits

    def fingerprints(self, split: str) -> list[str]:
        """The marks by which a split's pictures are known again: each file's checksum, and each one's likeness."""
        pictures, numbers = self.gaze_set.pictures, self.splits[split]
        return [mark for number in numbers for mark in (pictures[number].fingerprint, *self.likeness(number))]

    def likeness(self, number: int) -> list[str]:
        """None by default: only panoramas are scored after other copies of them may have been trained on."""
        return []

    def leave_out(self, split: str, fingerprints: Collection[str]) -> int:
        """Drop the pictures with these fingerprints from a split, and count them."""
        before, looks = self.splits[split], as_numbers(fingerprints)

        def is_known(number: int) -> bool:
            if self.gaze_set.pictures[number].fingerprint in fingerprints:
                return True
            return bool(looks) and any_alike(as_numbers(self.likeness(number)), looks)

        self.splits[split] = [number for number in before if not is_known(number)]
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

    def observers(self, number: int) -> list[Tensor]:
        """Each observer's fixations on a picture, parsed once."""
        if number not in self._observers:
            self._observers[number] = self.gaze_set.pictures[number].read_observers()
        return self._observers[number]

    def gaze(self, number: int) -> tuple[Tensor, Tensor]:
        """A picture's true map and its (N, 2) fixations."""
        if number not in self._gaze:
            picture = replace(self.gaze_set.pictures[number], read_observers=partial(self.observers, number))
            self._gaze[number] = picture.truth(self.map_size, self.sigma)
        return self._gaze[number]

    def picture(self, number: int) -> Kind:
        """One picture as a batch."""
        pixels = self._decoded.get(number)
        if pixels is None:
            pixels = self.decode(self.gaze_set.pictures[number])
            if len(self._decoded) * pixels.nbytes < MEMORY_BYTES:
                self._decoded[number] = pixels
        density, fixations = self.gaze(number)
        return self.batch_kind(torch.tensor([number]), pixels[None], density[None], fixations[None])

    def load(self, *splits: str) -> None:
        """Read these splits now, so that a bad file stops a run before it has trained."""
        numbers = [number for split in splits for number in self.splits[split] if number not in self._decoded]
        for number in tqdm(numbers, "Reading", unit="picture", disable=None, leave=False):
            self.picture(number)

    def mean_map(self) -> Tensor:
        """(h, w): the mean of the training maps."""
        return sum((self.gaze(n)[0] for n in self.splits["train"]), torch.zeros(())) / len(self.splits["train"])

    def train_dataloader(self) -> DataLoader[Kind]:
        pictures = _Pictures(self, self.splits["train"] * self.visits)
        processes, rank = (self.trainer.world_size, self.trainer.global_rank) if self.trainer else (1, 0)
        # The order follows from the seed and the epoch alone, so a resumed run sees what an unbroken one would.
        order: DistributedSampler[Kind] = DistributedSampler(pictures, processes, rank, seed=self.seed)
        return self._loader(pictures, batch_size=self.batch_size, sampler=order)

    def val_dataloader(self) -> DataLoader[Kind]:
        return self._loader(_Pictures(self, self.splits["val"]))

    def test_dataloader(self) -> DataLoader[Kind]:
        return self._loader(_Pictures(self, self.splits[self.scored_split]))

    def _loader(self, pictures: Dataset[Kind], **options: Any) -> DataLoader[Kind]:
        # Without a generator of its own, a loader would draw from the one that augmentation and dropout use.
        return DataLoader(pictures, collate_fn=self.batch_kind.collate, generator=torch.Generator(), **options)

    def on_after_batch_transfer(self, batch: Kind, dataloader_idx: int) -> Kind:
        if self.trainer is not None and self.trainer.training:
            return self.for_training(batch)
        return replace(batch, pictures=batch.pictures / 255)

    def for_training(self, batch: Kind) -> Kind:
        """Augment a batch, and bring its pictures to 0..1."""
        if self.mirror:
            batch = batch.mirrored(torch.rand(len(batch.ids)) < 0.5)
        return replace(batch, pictures=batch.pictures / 255)


class _Pictures(Dataset[Kind]):
    def __init__(self, data: GazeDataModule[Kind], numbers: list[int]) -> None:
        self.data, self.numbers = data, numbers

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: int) -> Kind:
        return self.data.picture(self.numbers[index])
