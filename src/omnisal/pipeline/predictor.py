"""Pictures in, maps out."""

from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from omnisal.errors import UserError, one_line
from omnisal.io.maps import Map
from omnisal.io.pictures import LARGEST, Panorama, PictureSource, read_panorama
from omnisal.nets.precision import Precision, choose_precision, running_in
from omnisal.nets.shortcuts import add_shortcuts
from omnisal.pipeline.base import Pipeline
from omnisal.pipeline.description import load_pipeline
from omnisal.sphere import resize, rotate, to_density
from omnisal.sphere.directions import Size
from omnisal.sphere.views import plain

DEFAULT_SIZE = (512, 1024)


class Predictor:
    """A trained pipeline on a device. `provenance` says how it was trained.

    `precision` is that of the nets; geometry stays in float32. "auto" is "bfloat16" for a pipeline that prefers it,
    on a device where it is native, and otherwise "float32".
    """

    def __init__(
        self,
        pipeline: Pipeline,
        device: str | torch.device = "auto",
        provenance: dict[str, Any] | None = None,
        precision: Precision = "auto",
    ) -> None:
        self.device = choose_device(device)
        self.precision = choose_precision(precision, self.device, pipeline.prefers_bfloat16)
        self.pipeline = pipeline.to(self.device).eval()
        add_shortcuts(self.pipeline)
        self.provenance = provenance or {}

    @classmethod
    def load(
        cls, model: str | Path = "fast", device: str | torch.device = "auto", precision: Precision = "auto"
    ) -> Self:
        pipeline, checkpoint = load_pipeline(model)
        return cls(pipeline, device, checkpoint.provenance, precision)

    def read(self, picture: PictureSource, stereo: str | None = None) -> Panorama:
        """The picture as this model takes it."""
        return read_panorama(picture, self.pipeline.panorama_size, stereo, offer_stereo=True)

    @torch.inference_mode()
    def predict(
        self, picture: PictureSource | Panorama, size: int | Size = DEFAULT_SIZE, stereo: str | None = None
    ) -> Map:
        """A float32 H×2H map in which 1 is chance, from a path, a PIL image, an H×W×3 RGB array or a tensor.

        The map lines up with the file, and is zero where that shows nothing. `size` is H or (H, 2H). `stereo` is
        "top-bottom", "side-by-side" or "auto"; the map is then the left eye's.
        """
        size = check_size(size)
        panorama = picture if isinstance(picture, Panorama) else self.read(picture, stereo)
        pixels = panorama.pixels.to(self.device)[None] / 255
        pitch, roll = panorama.framing.pitch, panorama.framing.roll
        if pitch or roll:
            # Viewers level a picture by its tags, and the net has learnt where the horizon is.
            density = rotate(self._density(rotate(pixels, 0, pitch, roll, inverse=True)), 0, pitch, roll)
        else:
            density = self._density(pixels)
        density = resize(density, size)
        if (shown := panorama.shown(size)) is not None:
            density = density * shown.to(self.device)
        return to_density(density).cpu().numpy()

    def _density(self, pixels: Tensor) -> Tensor:
        with running_in(self.precision, self.device):
            return self.pipeline(pixels)[0]


def check_size(size: int | Size) -> Size:
    """(H, 2H), from that or from H alone."""
    match plain(size):
        case [height, width] if 1 <= height <= LARGEST[0] and width == 2 * int(height) == 2 * height:
            return int(height), int(width)
        case int(height):
            return check_size((height, 2 * height))
        case [height, width]:
            given = f"{height}x{width}"
        case _:
            given = repr(size)
    raise UserError(f"size must be H×2H, such as 512x1024, with H at most {LARGEST[0]}, not {given}")


def choose_device(device: str | torch.device) -> torch.device:
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UserError(f"device {device} cannot be used: {one_line(error)[:100]}") from error
    return torch.device(device)
