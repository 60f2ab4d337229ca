"""Where a picture lies on the sphere, from its shape and its Photo Sphere (GPano) tags."""

import math
from dataclasses import dataclass
from xml.etree import ElementTree

import torch
from torch import Tensor

from omnisal.errors import UserError
from omnisal.sphere.directions import Size

NAMESPACE = "{http://ns.google.com/photos/1.0/panorama/}"
ASPECT_TOLERANCE = 0.01
PIXEL_TOLERANCE = 2
STEREO_ASPECTS = {"top-bottom": 1, "side-by-side": 4}


@dataclass(frozen=True)
class Area:
    """A rectangle of the whole panorama, in shares of its width and height. It may run on across the seam."""

    left: float = 0.0
    top: float = 0.0
    width: float = 1.0
    height: float = 1.0

    def indices(self, size: Size) -> tuple[Tensor, Tensor]:
        """Its (h, 1) rows and (w,) columns in a panorama of `size`: at least one of each."""
        top, left = min(round(self.top * size[0]), size[0] - 1), round(self.left * size[1])
        bottom = min(max(round((self.top + self.height) * size[0]), top + 1), size[0])
        right = min(max(round((self.left + self.width) * size[1]), left + 1), left + size[1])
        return torch.arange(top, bottom)[:, None], torch.arange(left, right) % size[1]


WHOLE = Area()


@dataclass(frozen=True)
class Framing:
    area: Area = WHOLE
    pitch: float = 0.0
    roll: float = 0.0
    """The camera's pose in degrees, with the signs of `omnisal.sphere.rotate`, which are GPano's too."""
    warnings: tuple[str, ...] = ()
    """Tags that were set aside, and why."""


def has_aspect(size: Size, aspect: float) -> bool:
    height, width = size
    return abs(width - aspect * height) <= max(PIXEL_TOLERANCE * max(1, aspect), ASPECT_TOLERANCE * width)


def stereo_layout(size: Size) -> str | None:
    """The layout in which two whole panoramas make a picture of this shape."""
    return next((layout for layout, aspect in STEREO_ASPECTS.items() if has_aspect(size, aspect)), None)


def read_framing(xmp: bytes, size: Size) -> Framing:
    """The framing of a picture of `size`. A UserError says, without its name, why it has no place on the sphere."""
    tags: dict[str, str] = {}
    warnings = []
    try:
        tags = _read_tags(xmp)
        area = _tagged_area(tags, size)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        reason = str(error) if isinstance(error, UserError) else f"are damaged ({error})"
        if not has_aspect(size, 2):
            raise UserError(f"its GPano tags {reason}; correct them, or export it as a whole 2:1 panorama") from error
        area = WHOLE
        warnings.append(f"read as a whole sphere, because its GPano tags {reason}")
    if (projection := tags.get("ProjectionType", "equirectangular")).lower() != "equirectangular":
        raise UserError(f"its projection is {projection!r}; export it as equirectangular")
    if area is None and not has_aspect(size, 2):
        raise UserError(
            f"{size[1]}×{size[0]} is not a full panorama, which is twice as wide as it is high, "
            "and no GPano tags say which part of one it is"
        )
    try:
        pitch, roll = _number(tags, "PosePitchDegrees", 0), _number(tags, "PoseRollDegrees", 0)
        if abs(pitch) > 90 or abs(roll) > 360:
            raise UserError(f"give an impossible pose (pitch {pitch:g}°, roll {roll:g}°)")
    except UserError as error:
        pitch = roll = 0
        warnings.append(f"not levelled, because its GPano tags {error}")
    return Framing(area or WHOLE, pitch, roll, tuple(warnings))


def _read_tags(xmp: bytes) -> dict[str, str]:
    """XMP writes a property either as an attribute or as an element."""
    if not isinstance(xmp, bytes) or NAMESPACE.strip("{}").encode() not in xmp:
        return {}
    tags = {}
    for element in ElementTree.fromstring(xmp.strip(b"\0 \t\r\n")).iter():
        for key, value in [*element.attrib.items(), (element.tag, element.text or "")]:
            if key.startswith(NAMESPACE) and value.strip():
                tags[key.removeprefix(NAMESPACE)] = value.strip()
    return tags


def _number(tags: dict[str, str], key: str, default: float | None = None) -> float:
    if key not in tags:
        if default is None:
            raise UserError(f"lack {key}")
        return default
    try:
        if math.isfinite(value := float(tags[key])):
            return value
    except ValueError:
        pass
    raise UserError(f"give {key} as {tags[key][:20]!r}, which is not a number")


def _tagged_area(tags: dict[str, str], size: Size) -> Area | None:
    """Shares rather than pixels, which stay true when a picture is resized after tagging."""
    if not any(key.startswith(("FullPano", "CroppedArea")) for key in tags):
        return None
    full_width = _number(tags, "FullPanoWidthPixels")
    full_height = _number(tags, "FullPanoHeightPixels", full_width / 2)
    width = _number(tags, "CroppedAreaImageWidthPixels", size[1])
    height = _number(tags, "CroppedAreaImageHeightPixels", size[0])
    if min(full_width, full_height, width, height) < 1 or not has_aspect((round(full_height), round(full_width)), 2):
        raise UserError(f"give impossible sizes ({width:g}×{height:g} of a sphere of {full_width:g}×{full_height:g})")
    if not has_aspect(size, width / height):
        raise UserError(f"describe {width:g}×{height:g} pixels, which is another shape than its {size[1]}×{size[0]}")
    all_columns, all_rows = width >= full_width - PIXEL_TOLERANCE, height >= full_height - PIXEL_TOLERANCE
    left = _number(tags, "CroppedAreaLeftPixels", 0 if all_columns else None)
    top = _number(tags, "CroppedAreaTopPixels", 0 if all_rows else None)
    if max(width - full_width, -top, top + height - full_height) > PIXEL_TOLERANCE:
        raise UserError(
            f"put {width:g}×{height:g} pixels at row {top:g}, outside a sphere of {full_width:g}×{full_height:g}"
        )
    return Area(
        left / full_width % 1,
        0 if all_rows else max(top, 0) / full_height,
        1 if all_columns else width / full_width,
        1 if all_rows else height / full_height,
    )
