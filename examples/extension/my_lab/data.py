"""A data set of one's own."""

import json
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from omnisal.data.panoramas import PanoramaDataModule
from omnisal.data.pictures import GazeSet, ViewedPicture
from omnisal.data.splits import fixed_splits
from omnisal.errors import UserError


class JsonGaze(PanoramaDataModule):
    """Beside each `NAME.jpg` lies `NAME.json`: {"observer": [[yaw, pitch], ...], ...}, in degrees."""

    def read(self, root: Path) -> GazeSet:
        files = sorted(root.glob("*.jpg"))
        if not files:
            raise UserError(f"data.root: {root} holds no .jpg files")
        pictures = [ViewedPicture(file.stem, file, partial(_observers, file.with_suffix(".json"))) for file in files]
        return GazeSet("my lab", pictures, fixed_splits([picture.name for picture in pictures]))


def _observers(file: Path) -> list[Tensor]:
    return [torch.tensor(fixations, dtype=torch.float32) for fixations in json.loads(file.read_bytes()).values()]
