"""Saliency maps in files."""

import re
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from omnisal.errors import UserError
from omnisal.io.files import atomic

Map = NDArray[np.float32]

BIN_NAME = re.compile(r"_(?P<width>\d+)x(?P<height>\d+)_(?P<bits>16|32|64)b\.bin$", re.IGNORECASE)


def read_bin(path: Path) -> Tensor:
    """A Salient360! 2018 map: headerless floats, whose size and depth are in the file's name."""
    if not (name := BIN_NAME.search(path.name)):
        raise UserError(f"{path}: the name must end like _2048x1024_32b.bin, which gives the map's size")
    width, height, depth = int(name["width"]), int(name["height"]), int(name["bits"]) // 8
    if path.stat().st_size != width * height * depth:
        raise UserError(f"{path}: {path.stat().st_size} bytes, not the {width * height * depth} that its name says")
    values = np.fromfile(path, f"<f{depth}").reshape(height, width).astype(np.float32)
    if not (values.size and values.min() >= 0 and values.max() < np.inf):
        raise UserError(f"{path}: a map's values must be finite and non-negative")
    return torch.from_numpy(values)


def write_npy(path: Path, saliency: Map) -> None:
    with atomic(path) as temporary:
        np.save(temporary, saliency)


def write_grey(path: Path, saliency: Map) -> None:
    """An 8-bit picture, in which 255 is the map's highest value."""
    with atomic(path) as temporary:
        Image.fromarray(to_levels(saliency)).save(temporary, compress_level=1)


def to_levels(saliency: Map) -> NDArray[np.uint8]:
    return np.rint(saliency * (255 / (saliency.max() or 1))).astype(np.uint8)
