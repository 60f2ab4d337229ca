"""Files, PIL images and arrays as upright 8-bit sRGB, decoded no larger than they are needed."""

import os
import struct
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError
from torch import Tensor

from omnisal.errors import UserError, one_line
from omnisal.io.hdr import open_floats, tone_map
from omnisal.sphere.directions import Size

PictureSource = str | os.PathLike[str] | Image.Image | NDArray[Any] | Tensor

SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp", ".avif", ".hdr"}
# Pillow hands some other formats, such as EPS, to outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "AVIF")
LARGEST = (16384, 32768)
CHANNELS = (1, 3, 4)
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
DECODER_ERRORS = (OSError, SyntaxError, ValueError, EOFError, KeyError, RuntimeError, struct.error)

_pillow_limit = threading.Lock()


@dataclass
class Picture:
    """What a header says, and the way to the pixels."""

    name: str
    stored_size: Size
    load: Callable[[], Image.Image]
    orientation: int | None = None
    xmp: bytes = b""
    synthetic: bool = False
    may_draft: bool = False
    """Drafting changes the PIL image, so it is not for a caller's own."""

    def __post_init__(self) -> None:
        check_limit(self.name, self.size)
        if 0 in self.size:
            raise UserError(f"{self.name}: has no pixels")

    @property
    def size(self) -> Size:
        """As displayed."""
        return self._turned(self.stored_size)

    def _turned(self, size: Size) -> Size:
        return size[::-1] if self.orientation in (5, 6, 7, 8) else size

    def decode(self, size: Size) -> tuple[Tensor, Tensor | None]:
        """The whole picture at `size`: (3, H, W) uint8 RGB, and (H, W) opacity in 0..1 unless it is all opaque."""
        image, wanted = self.load(), self._turned(size)[::-1]
        # A drafted JPEG ends in a part of a pixel, which the box leaves out.
        drafted = image.draft("RGB", wanted) if self.may_draft else None
        profile = image.info.get("icc_profile")
        image = _eight_bits(image).resize(wanted, Image.Resampling.BILINEAR, drafted[1] if drafted else None, 3)
        if self.orientation in TURNS:
            image = image.transpose(TURNS[self.orientation])
        opacity = None
        if image.mode in ("LA", "RGBA"):
            alpha = torch.from_numpy(np.array(image.getchannel("A")))
            opacity = alpha / 255 if alpha.min() < 255 else None
            image = image.convert(image.mode[:-1])
        return torch.from_numpy(np.array(_srgb(image, profile))).permute(2, 0, 1).contiguous(), opacity


def check_limit(name: str | Path, size: Size) -> None:
    if min(size) > LARGEST[0] or max(size) > LARGEST[1]:
        raise UserError(f"{name}: {size[1]}×{size[0]} is past the limit of {LARGEST[1]}×{LARGEST[0]}; scale it down")


@contextmanager
def open_picture(source: PictureSource) -> Iterator[Picture]:
    """Read the header only. Whatever a decoder raises within the block becomes one line that names the file."""
    if isinstance(source, Tensor):
        source = _as_array(source)
    if not isinstance(source, str | os.PathLike | Image.Image | np.ndarray):
        raise UserError(
            f"the picture must be a path, a PIL image, an array or a tensor, not {type(source).__name__}; "
            "a stream can be opened with PIL.Image.open"
        )
    name = "the picture" if isinstance(source, Image.Image | np.ndarray) else os.fspath(source)
    try:
        with _own_size_limit():
            if isinstance(source, np.ndarray):
                yield _from_pillow(_from_array(source), name)
            elif isinstance(source, Image.Image):
                yield _from_pillow(source, name)
            elif floats := open_floats(Path(source)):
                yield Picture(name, floats.size, lambda: tone_map(floats.read()), floats.orientation, floats.xmp)
            else:
                with Image.open(source, formats=FORMATS) as image:
                    yield _from_pillow(image, name, may_draft=True)
    except FileNotFoundError as error:
        raise UserError(f"{name}: no such file") from error
    except UnidentifiedImageError as error:
        raise UserError(f"{name}: not a picture, or not one of {', '.join(FORMATS)}, Radiance HDR") from error
    except MemoryError as error:
        raise UserError(f"{name}: too large for this machine's memory; scale it down") from error
    except UserError:
        raise
    except DECODER_ERRORS as error:
        raise UserError(f"{name}: cannot be read ({one_line(error)})") from error


@contextmanager
def _own_size_limit() -> Iterator[None]:
    """Pillow's limit is below the size of real panoramas; `Picture` applies ours before any decoding."""
    with _pillow_limit, warnings.catch_warnings(action="ignore"):
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _from_pillow(image: Image.Image, name: str, may_draft: bool = False) -> Picture:
    # Pillow turns a TIFF by itself. PNG's own getexif would decode every pixel.
    orientation = None if image.format == "TIFF" else Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    synthetic = image.info.get("comment") == b"synthetic"
    return Picture(name, image.size[::-1], lambda: image, orientation, image.info.get("xmp", b""), synthetic, may_draft)


def _as_array(tensor: Tensor) -> NDArray[Any]:
    """torch puts the channels first, and no panorama is as few pixels high."""
    if tensor.ndim == 3 and len(tensor) in CHANNELS and tensor.shape[-1] not in CHANNELS:
        tensor = tensor.movedim(0, -1)
    return (tensor.float() if tensor.is_floating_point() else tensor).numpy(force=True)


def _from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (3,), (4,)) or not array.size:
        raise UserError(f"the picture must be an H×W×3 array, not shaped {array.shape}")
    array = array[..., 0] if array.shape[2:] == (1,) else array
    if array.dtype.kind == "u" and array.itemsize == 2:
        array = (array >> 8).astype(np.uint8)
    elif array.dtype != np.uint8:
        low, high, floats = float(array.min()), float(array.max()), array.dtype.kind == "f"
        # Resampled pictures overshoot their range a little.
        scale = 255 if floats and high <= 1.5 else 1
        if floats and scale == 1 and low >= 0 and _is_linear_light(array, high):
            return tone_map(array)
        if not (low * scale >= -64 and high <= (320 if floats else 255)):
            raise UserError(f"the picture's values must lie in 0..255 or 0..1, but run from {low:g} to {high:g}")
        array = np.rint(array * scale).clip(0, 255).astype(np.uint8)
    return Image.fromarray(array)


def _is_linear_light(array: NDArray[Any], high: float) -> bool:
    """Whether floats that pass 1 make no picture in 0..255: they pass that too, or it would be nearly black."""
    sample = array[::4, ::4]
    return high > 320 or bool((sample % 1).any() and np.median(sample[sample > 0]) < 4)


def _eight_bits(image: Image.Image) -> Image.Image:
    """In a mode that can be resampled."""
    if image.mode.startswith("I;16") or image.mode == "F":
        return _from_array(np.asarray(image))
    if image.mode == "I":
        raise ValueError("signed or 32-bit integers have no fixed range; save it with 8 or 16 bits")
    if image.mode in ("LA", "RGBA"):
        return image
    if image.has_transparency_data:
        return image.convert("RGBA")
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def _srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    # Viewers also show a picture whose profile is damaged, or made for another mode, as sRGB.
    with suppress(ImageCms.PyCMSError):
        if profile:
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, BytesIO(profile), srgb, outputMode="RGB") or image
    return image.convert("RGB")
