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
from omnisal.sphere.directions import Size

Map = NDArray[np.float32]

BIN_NAME = re.compile(r"_(?P<width>\d+)x(?P<height>\d+)_(?P<bits>16|32|64)b\.bin$", re.IGNORECASE)


def bin_name(stem: str, size: Size) -> str:
    """The challenge's name for a float32 map of (H, W)."""
    return f"{stem}_{size[1]}x{size[0]}_32b.bin"


def read_bin(path: Path, size: Size | None = None) -> Tensor:
    """A Salient360! map: headerless floats. 2018's names give the size and depth; 2017's float32 files need (H, W)."""
    if name := BIN_NAME.search(path.name):
        height, width, depth = int(name["height"]), int(name["width"]), int(name["bits"]) // 8
    elif size:
        height, width, depth = *size, 4
    else:
        raise UserError(f"{path}: the name must end like _2048x1024_32b.bin, which gives the map's size")
    if (found := path.stat().st_size) != width * height * depth:
        raise UserError(f"{path}: {found} bytes, not the {width * height * depth} of a {width}×{height} map")
    values = np.fromfile(path, f"<f{depth}").reshape(height, width).astype(np.float32, copy=False)
    if not (values.size and values.min() >= 0 and values.max() < np.inf):
        raise UserError(f"{path}: a map's values must be finite and non-negative")
    return torch.from_numpy(values)


def write_bin(path: Path, saliency: Map | Tensor) -> None:
    """Little-endian float32, top row first. `bin_name` gives a name from which it can be read again."""
    with atomic(path) as temporary:
        np.asarray(saliency, "<f4").tofile(temporary)


def write_npy(path: Path, saliency: Map) -> None:
    with atomic(path) as temporary:
        np.save(temporary, saliency)


def write_grey(path: Path, saliency: Map) -> None:
    """An 8-bit picture, in which 255 is the map's highest value."""
    with atomic(path) as temporary:
        Image.fromarray(to_levels(saliency)).save(temporary, compress_level=1)


def to_levels(saliency: Map) -> NDArray[np.uint8]:
    return np.rint(saliency * (255 / (saliency.max() or 1))).astype(np.uint8)
