"""Pictures in linear light: Radiance files, floating-point TIFFs and arrays."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, TiffImagePlugin

from omnisal.sphere.directions import Size

RADIANCE_HEADER = re.compile(rb"#\?(?:RADIANCE|RGBE)\n(?P<lines>.*?)\n\n(?P<size>[^\n]*)\n", re.DOTALL)
HEADER_BYTES = 2**16
TIFF_FLOATS = 3
# The median pixel's exposure, which the curve x / (1 + x) turns into middle grey.
KEY = 0.22
STRIP_ROWS = 64


class FloatFile(NamedTuple):
    size: Size
    """As stored."""
    read: Callable[[], NDArray[Any]]
    orientation: int | None = None
    xmp: bytes = b""


def open_floats(path: Path) -> FloatFile | None:
    """The header of a file of floats, which Pillow cannot read; None for any other file."""
    with path.open("rb") as stream:
        start = stream.read(HEADER_BYTES)
        if header := RADIANCE_HEADER.match(start):
            size = re.fullmatch(rb"-Y (\d+) \+X (\d+)", header["size"])
            if not size or b"rle_xyze" in header["lines"]:
                raise ValueError("a Radiance file must hold RGBE rows from the top left; save it again")
            return FloatFile((int(size[1]), int(size[2])), lambda: _decode(path, "rgbe"))
        if not start.startswith(tuple(TiffImagePlugin.PREFIXES)):
            return None
        stream.seek(0)
        return _tiff_floats(path, stream, 16 if start[2] == 43 else 8)


def _tiff_floats(path: Path, stream: BinaryIO, header_bytes: int) -> FloatFile | None:
    """Pillow reads a long tag only when it is asked for, so the stream must stay open throughout."""
    tags = TiffImagePlugin.ImageFileDirectory_v2(stream.read(header_bytes))
    stream.seek(tags.next or 0)
    tags.load(stream)
    if TIFF_FLOATS not in tags.get(TiffImagePlugin.SAMPLEFORMAT, ()):
        return None
    planes = tags.get(TiffImagePlugin.PLANAR_CONFIGURATION) == 2 and tags.get(TiffImagePlugin.SAMPLESPERPIXEL, 1) > 1
    return FloatFile(
        (tags[TiffImagePlugin.IMAGELENGTH], tags[TiffImagePlugin.IMAGEWIDTH]),
        lambda: np.moveaxis(_decode(path, "tiff"), 0, -1 if planes else 0),
        tags.get(ExifTags.Base.Orientation),
        tags.get(TiffImagePlugin.XMP, b""),
    )


def _decode(path: Path, codec: str) -> NDArray[Any]:
    import imagecodecs

    return getattr(imagecodecs, f"{codec}_decode")(path.read_bytes())


def tone_map(light: NDArray[Any]) -> Image.Image:
    """H×W grey or H×W×C linear light as an 8-bit picture that does not depend on the exposure. Alpha is in 0..1."""
    light = np.atleast_3d(light)
    colours = 3 if light.shape[2] >= 3 else 1
    step = max(1, len(light) // 256)
    brightness = light[::step, ::step, :colours].mean(-1, dtype=np.float32)
    lit = brightness[np.isfinite(brightness) & (brightness > 0)]
    exposure = KEY / float(np.median(lit)) if lit.size else 1.0
    levels = np.empty(light.shape, np.uint8)
    # In strips, because the floats of a large panorama take gigabytes.
    for top in range(0, len(light), STRIP_ROWS):
        strip = np.nan_to_num(light[top : top + STRIP_ROWS].astype(np.float32), copy=False)
        exposed = strip[..., :colours].clip(0, 1e4 / exposure) * exposure
        strip[..., :colours] = (exposed / (1 + exposed)) ** (1 / 2.2)
        levels[top : top + STRIP_ROWS] = np.rint(strip.clip(0, 1) * 255)
    return Image.fromarray(levels[..., 0] if light.shape[2] == 1 else levels)
