"""Saliency maps in files."""

import math
import re
import warnings
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import torch
from imagecodecs import PNG, png_encode
from numpy.typing import NDArray
from torch import Tensor

from omnisal.errors import UserError, one_line
from omnisal.io.decoding import check_limit, open_picture
from omnisal.io.files import atomic
from omnisal.sphere.directions import Size
from omnisal.sphere.values import non_negative

Map = NDArray[np.float32]

CHALLENGE_SIZE = (1024, 2048)
BIN_ENDING = re.compile(r"_(?P<width>\d+)x(?P<height>\d+)_(?P<bits>16|32|64)b$", re.IGNORECASE)
# By how exactly they hold a map.
MAP_SUFFIXES = {".npy": 0, ".bin": 1, ".png": 2, ".jpg": 3, ".jpeg": 3}
# JPEG may tint a grey picture by a few levels.
LARGEST_TINT = 8


def bin_name(stem: str, size: Size) -> str:
    """The challenge's name for a float32 map of (H, W)."""
    return f"{stem}_{size[1]}x{size[0]}_32b.bin"


def read_bin(path: Path, size: Size | None = None) -> Tensor:
    """A Salient360! map: headerless floats. 2018's names give the size and depth; 2017's float32 files need (H, W)."""
    return _checked(path, _read_floats(path, size))


def _read_floats(path: Path, size: Size | None) -> Map:
    if name := BIN_ENDING.search(path.stem):
        height, width, depth = int(name["height"]), int(name["width"]), int(name["bits"]) // 8
    elif size:
        height, width, depth = *size, 4
    else:
        raise UserError(f"{path}: the name must end like _2048x1024_32b.bin, which gives the map's size")
    if (found := path.stat().st_size) != width * height * depth:
        raise UserError(f"{path}: {found} bytes, not the {width * height * depth} of a {width}×{height} map")
    check_limit(path, (height, width))
    return np.fromfile(path, f"<f{depth}").reshape(height, width).astype(np.float32, copy=False)


def read_map(path: Path, size: Size | None = None) -> Tensor:
    """An H×W map from any model, on the file's own scale. A `.bin` whose name gives no size has `size`, or is 2:1.

    What resizing left a little below 0 is clipped, with a warning.
    """
    suffix = path.suffix.lower()
    if suffix == ".bin":
        found = path.stat().st_size
        height = math.isqrt(found // 8)
        fits = size is not None and found == 4 * size[0] * size[1]
        values = _read_floats(path, (height, 2 * height) if found == 8 * height**2 and not fits else size)
    else:
        values = _read_npy(path) if suffix == ".npy" else _read_grey(path)
    saliency = _checked(path, values, undershoot=True)
    if values.min() < 0:
        warnings.warn(f"Small negative values were set to 0 in {path.parent}", stacklevel=2)
    return saliency


def _read_npy(path: Path) -> NDArray[Any]:
    try:
        # Mapping reads the header alone, and never unpickles.
        values = np.lib.format.open_memmap(path, "r").squeeze()
    except (ValueError, EOFError, SyntaxError, TokenError) as error:
        raise UserError(f"{path}: not a whole .npy array of numbers ({one_line(error)})") from error
    if values.ndim != 2 or values.dtype.kind not in "buif":
        raise UserError(f"{path}: must hold one H×W map of real numbers, not {values.dtype} shaped {values.shape}")
    check_limit(path, values.shape)
    return np.array(values, np.float64 if np.result_type(values, np.float32).itemsize > 4 else np.float32, order="C")


def _read_grey(path: Path) -> Map:
    with open_picture(path) as picture:
        image = picture.load()
        if image.mode in ("L", "F") or image.mode.startswith("I"):
            return np.array(image, np.float32)
        red, green, blue, alpha = np.moveaxis(np.asarray(image.convert("RGBA")), -1, 0)
    if max(np.abs(other.astype(np.int16) - green).max() for other in (red, blue)) > LARGEST_TINT:
        raise UserError(f"{path}: is in colour, like a photograph or a heat map; save the map in grey or as .npy")
    if alpha.min() < 255:
        raise UserError(f"{path}: is partly transparent; save the map in plain grey or as .npy")
    return green.astype(np.float32)


def _checked(path: Path, values: NDArray[Any], undershoot: bool = False) -> Tensor:
    if not values.size:
        raise UserError(f"{path}: holds no values")
    try:
        return non_negative(torch.from_numpy(values), "the map", undershoot)
    except ValueError as error:
        raise UserError(f"{path}: {error}") from error


def write_bin(path: Path, saliency: Map | Tensor) -> None:
    """Little-endian float32, top row first. `bin_name` gives a name from which it can be read again."""
    with atomic(path) as temporary:
        np.asarray(saliency, "<f4").tofile(temporary)


def write_npy(path: Path, saliency: Map) -> None:
    with atomic(path) as temporary:
        np.save(temporary, saliency)


def write_grey(path: Path, saliency: Map) -> None:
    """An 8-bit picture, in which 255 is the map's highest value."""
    # Pillow would try every filter on every row. A smooth map's steps along a row are runs of a few values.
    content = png_encode(to_levels(saliency), level=1, filter=PNG.FILTER.SUB, strategy=PNG.STRATEGY.RLE)
    with atomic(path) as temporary:
        temporary.write_bytes(content)


def to_levels(saliency: Map) -> NDArray[np.uint8]:
    return np.rint(saliency * (255 / (saliency.max() or 1))).astype(np.uint8, order="C")
