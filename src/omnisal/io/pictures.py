"""The one reader of pictures, for training and prediction."""

import os
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from omnisal.errors import UserError
from omnisal.io.decoding import LARGEST, SUFFIXES, Picture, PictureSource, open_picture
from omnisal.io.gaps import fill_gaps, mirror_outwards, without_notches
from omnisal.io.gpano import STEREO_ASPECTS, WHOLE, Framing, read_framing, stereo_layout
from omnisal.sphere import from_unit_square
from omnisal.sphere.directions import Size

__all__ = [
    "LARGEST",
    "SUFFIXES",
    "Panorama",
    "PictureSource",
    "picture_size",
    "pixels_to_directions",
    "read_flat",
    "read_panorama",
]

# How many eyes' views lie (above, beside) each other.
EYES = {None: (1, 1), "top-bottom": (2, 1), "side-by-side": (1, 2)}


@dataclass
class Panorama:
    pixels: Tensor
    """(3, H, W) uint8 RGB of the whole sphere, in the file's own frame: not levelled. Gaps are filled."""
    synthetic: bool = False
    framing: Framing = field(default_factory=Framing)
    opacity: Tensor | None = None
    """(H, W) in 0..1, if the picture has transparent parts. It holds only within the framing's area."""
    stereo: str | None = None
    """The layout, if this is the left eye of a stereo picture."""

    def shown(self, size: Size) -> Tensor | None:
        """(H, W) bool: where the file shows something. None if that is everywhere."""
        if self.framing.area == WHOLE and self.opacity is None:
            return None
        shown = torch.zeros(size, dtype=torch.bool)
        shown[self.framing.area.indices(size)] = True
        if self.opacity is not None:
            shown &= F.adaptive_max_pool2d(self.opacity[None], size)[0] > 0
        return shown


def read_panorama(
    source: PictureSource, size: Size, stereo: str | None = None, *, offer_stereo: bool = False
) -> Panorama:
    """An equirectangular picture on a sphere of `size`, from a path, a PIL image, an H×W×3 array or a tensor.

    `stereo` is "top-bottom", "side-by-side", or "auto", which takes 1:1 and 4:1 pictures for those.
    `offer_stereo` is for callers whose user can set that: only then does an error advise it.
    """
    if stereo not in (*EYES, "auto"):
        raise UserError(f"stereo must be {', '.join(STEREO_ASPECTS)} or auto, not {stereo!r}")
    with open_picture(source) as picture:
        framing, stereo = _place(picture, stereo, offer_stereo or stereo is not None)
        rows, columns = framing.area.indices(size)
        colours, opacity = picture.decode((len(rows) * EYES[stereo][0], len(columns) * EYES[stereo][1]))
    eye = (..., slice(len(rows)), slice(len(columns)))
    if framing.area == WHOLE and opacity is None:
        return Panorama(colours[eye].contiguous(), picture.synthetic, framing, None, stereo)
    solid = torch.ones(len(rows), len(columns)) if opacity is None else opacity[eye]
    if opacity is None and framing.area.height < 1:
        solid = without_notches(colours[eye])
    pixels, covered = mirror_outwards(colours[eye], solid, int(rows[0]), int(columns[0]), size)
    pixels = _filled(pixels, covered, picture.name)
    return Panorama(pixels, picture.synthetic, framing, None if opacity is None else covered, stereo)


def read_flat(source: PictureSource, size: Size) -> Tensor:
    """A photograph of any shape, stretched to (3, H, W) uint8 RGB."""
    with open_picture(source) as picture:
        pixels, opacity = picture.decode(size)
    return pixels if opacity is None else _filled(pixels, opacity, picture.name)


def picture_size(path: str | os.PathLike[str]) -> Size:
    """(H, W) as displayed, from the header alone."""
    with open_picture(path) as picture:
        return picture.size


def pixels_to_directions(path: str | os.PathLike[str], xy: Tensor | NDArray[Any]) -> Tensor:
    """(N, 2) pixel coordinates to directions in `read_panorama`'s pixels.

    Coordinates start at the top left corner of the picture as displayed: its first pixel's centre is (0.5, 0.5).
    """
    with open_picture(path) as picture:
        area = _place(picture, None)[0].area
    points = torch.as_tensor(xy)
    x, y = points.double().unbind(-1)
    x, y = area.left + x / picture.size[1] * area.width, area.top + y / picture.size[0] * area.height
    directions = from_unit_square(torch.stack([x % 1 if area.left + area.width > 1 else x, y], -1))
    return directions.to(torch.promote_types(points.dtype, torch.float32))


def _place(picture: Picture, stereo: str | None, offer_stereo: bool = False) -> tuple[Framing, str | None]:
    """One eye's framing, and the stereo layout that gave it."""
    height, width = picture.size
    layout = None if stereo == "auto" else stereo
    try:
        return read_framing(picture.xmp, (height // EYES[layout][0], width // EYES[layout][1])), layout
    except UserError as error:
        likely = stereo_layout(picture.size)
        if likely and stereo == "auto":
            return _place(picture, likely)
        if likely and likely != layout:
            option = f'predict with --stereo {likely} (stereo="{likely}") or ' * offer_stereo
            advice = (
                f"if it is stereo, {option}crop it to one eye: its {'upper' if EYES[likely][0] > 1 else 'left'} half"
            )
            cause = f"{width}×{height} does not fit --stereo {layout}" if layout else error
            raise UserError(f"{picture.name}: {cause}; {advice}") from error
        if layout and not likely:
            raise UserError(
                f"{picture.name}: {width}×{height} does not fit --stereo {layout}, which takes "
                f"{STEREO_ASPECTS[layout]}:1 pictures; use --stereo auto if only some are stereo"
            ) from error
        raise UserError(f"{picture.name}: {error}") from error


def _filled(pixels: Tensor, opacity: Tensor, name: str) -> Tensor:
    if not opacity.any():
        raise UserError(f"{name}: every pixel is transparent; save it without its alpha channel")
    return fill_gaps(pixels, opacity)
