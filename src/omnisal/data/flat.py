"""The DataModule for flat pictures with gaze: OSIE, SALICON and MIT1003."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from omnisal.data.base import GazeDataModule
from omnisal.data.batch import Batch
from omnisal.data.layouts import read_gaze_set
from omnisal.data.pictures import GazeSet, ViewedPicture
from omnisal.data.synthetic.flat import write_flat_synthetic
from omnisal.errors import UserError
from omnisal.io.pictures import read_flat
from omnisal.sphere.views import as_size


class FlatDataModule(GazeDataModule[Batch]):
    """Serves pictures at `size` and their true maps at `map_size`; `shared` are the arguments of `GazeDataModule`."""

    batch_kind = Batch

    def __init__(
        self,
        root: str | Path | None = None,
        size: int | Sequence[int] = (192, 256),
        map_size: int | Sequence[int] = (96, 128),
        **shared: Any,
    ) -> None:
        super().__init__(root, **shared)
        self.size, self.map_size = as_size(size), as_size(map_size, "map_size")

    def read(self, root: Path) -> GazeSet:
        found = read_gaze_set(root)
        if not found.flat:
            raise UserError(f"data.root: {root} holds panoramas, but pretraining needs OSIE, SALICON or MIT1003")
        return found

    def generate(self, folder: Path) -> GazeSet:
        return write_flat_synthetic(folder, self.synthetic_scenes)

    def decode(self, picture: ViewedPicture) -> Tensor:
        return read_flat(picture.file, self.size)
