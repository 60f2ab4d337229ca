"""The one reader of panoramas, for training and prediction."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from torch import Tensor

from omnisal.errors import UserError, one_line
from omnisal.sphere import resize
from omnisal.sphere.directions import Size

PictureSource = str | os.PathLike[str] | Image.Image | NDArray[Any]

SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp", ".avif"}
# Pillow hands some other formats, such as EPS, to outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "AVIF")
LARGEST = (16384, 32768)
ASPECT_TOLERANCE = 0.01
BACKGROUND = (128, 128, 128, 255)

_pillow_limit = threading.Lock()


@dataclass
class Panorama:
    pixels: Tensor
    """(3, H, W) uint8 RGB."""
    synthetic: bool = False


def read_panorama(source: PictureSource, size: Size) -> Panorama:
    """An equirectangular picture at `size`, from a path, a PIL image, or an H×W×3 array in 0..255 or 0..1."""
    name = "the picture" if isinstance(source, Image.Image | np.ndarray) else os.fspath(source)
    try:
        if isinstance(source, np.ndarray):
            return _decode(_from_array(source), size, name)
        if isinstance(source, Image.Image):
            return _decode(source, size, name)
        with _own_size_limit(), Image.open(source, formats=FORMATS) as image:
            return _decode(image, size, name, owned=True)
    except FileNotFoundError as error:
        raise UserError(f"{name}: no such file") from error
    except UnidentifiedImageError as error:
        raise UserError(f"{name}: not a picture, or not one of {', '.join(FORMATS)}") from error
    except UserError:
        raise
    except (OSError, SyntaxError, ValueError, EOFError, Image.DecompressionBombError) as error:
        raise UserError(f"{name}: cannot be read ({one_line(error)})") from error


@contextmanager
def _own_size_limit() -> Iterator[None]:
    """Pillow's limit is below the size of real panoramas; `_check_size` applies ours before any decoding."""
    with _pillow_limit, warnings.catch_warnings(action="ignore"):
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (3,), (4,)) or not array.size:
        raise UserError(f"the picture must be an H×W×3 array, not shaped {array.shape}")
    if array.dtype == np.uint16:
        array = (array >> 8).astype(np.uint8)
    elif array.dtype != np.uint8:
        low, high = array.min(), array.max()
        # Resampled pictures in 0..1 overshoot a little.
        scale = 255 if array.dtype.kind == "f" and high <= 1.5 else 1
        if not (low * scale >= -16 and high <= 255):
            raise UserError(f"the picture's values must lie in 0..255 or 0..1, but run from {low:g} to {high:g}")
        array = np.rint(array * scale).clip(0, 255).astype(np.uint8)
    return Image.fromarray(array)


def _check_size(width: int, height: int, name: str) -> None:
    if height > LARGEST[0] or width > LARGEST[1]:
        raise UserError(f"{name}: {width}×{height} is past the limit of {LARGEST[1]}×{LARGEST[0]}; scale it down")


def _decode(image: Image.Image, size: Size, name: str, owned: bool = False) -> Panorama:
    _check_size(max(image.size), min(image.size), name)
    synthetic = image.info.get("comment") == b"synthetic"
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    sideways = orientation in (5, 6, 7, 8)
    width, height = image.size[::-1] if sideways else image.size
    if abs(width - 2 * height) > max(4, ASPECT_TOLERANCE * width):
        raise UserError(f"{name}: {width}×{height} is not a full panorama, which is twice as wide as it is high")
    if owned:
        image.draft("RGB", size if sideways else size[::-1])
    if orientation not in (None, 1):
        image = ImageOps.exif_transpose(image)
    image = _as_rgb(image, name)
    # Averaging boxes of pixels needs nothing from across the seam, and bounds the memory of the exact resize.
    if image.height > 2 * size[0]:
        image = image.resize((2 * size[1], 2 * size[0]), Image.Resampling.BOX)
    return Panorama(resize(torch.from_numpy(np.array(image)).permute(2, 0, 1), size).contiguous(), synthetic)


def _as_rgb(image: Image.Image, name: str) -> Image.Image:
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode in ("I", "F"):
        raise UserError(f"{name}: 32-bit values have no fixed range; save it with 8 or 16 bits")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, BACKGROUND), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
