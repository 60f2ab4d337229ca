"""A data set, as its reader finds it on disk."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

SPLITS = ("train", "val", "test")
Splits = dict[str, list[str]]


@dataclass
class ViewedPicture:
    """A picture with its gaze. Nothing is read until it is asked for."""

    name: str
    """What splits and results call it."""
    file: Path
    read_observers: Callable[[], list[Tensor]]
    """Each observer's (N, 2) fixations."""
    read_map: Callable[[], Tensor] | None = None
    """The data set's own saliency map, where it has one."""

    def fingerprint(self) -> str:
        with self.file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:16]


@dataclass
class GazeSet:
    name: str
    pictures: list[ViewedPicture]
    """In file-name order."""
    splits: Splits | None
    """Picture names by split, where the data set says how it is divided."""
    synthetic: bool = False
