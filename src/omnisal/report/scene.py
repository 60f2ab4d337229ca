"""What the viewer loads when a picture is opened."""

import base64
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from io import BytesIO

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from omnisal.io.pictures import Panorama
from omnisal.report.overlay import as_picture
from omnisal.sphere.area import size_of
from omnisal.vr import Hotspot, View, find_hotspots, opening_view
from omnisal.vr.hotspots import DEFAULT_COUNT
from omnisal.vr.opening import DEFAULT_FOV, Fov
from omnisal.vr.shares import CELLS, Floats, cell_density

MOST_FIXATIONS = 5000
# Twice this is the widest texture that phones can be relied on for.
PICTURE_HEIGHTS = range(64, 2049)


@dataclass
class Layer:
    """One map, shown in a pane of its own."""

    label: str
    density: Floats
    hotspots: Sequence[Hotspot] = ()
    opening: View | None = None
    fixations: ArrayLike = ()
    """(N, 2) directions."""


def describe_map(
    label: str, saliency: Floats, count: int = DEFAULT_COUNT, fov: Fov = DEFAULT_FOV, max_pitch: float = 90
) -> Layer:
    """A map without attention, as from a picture that nobody looked at, has no hotspots and no opening view."""
    if not 0 < (peak := saliency.max()) < np.inf:
        return Layer(label, np.zeros(CELLS))
    density = cell_density(saliency / peak)
    return Layer(label, density, find_hotspots(density, count), opening_view(density, fov, max_pitch))


def shown_picture(panorama: Panorama) -> Image.Image:
    """Black where the file shows nothing: what fills a gap is invented, and is for the net's eyes only."""
    shown = panorama.shown(size_of(panorama.pixels))
    return as_picture(panorama.pixels if shown is None else panorama.pixels * shown)


def as_jpeg(picture: Image.Image) -> bytes:
    stream = BytesIO()
    picture.save(stream, "JPEG", quality=85)
    return stream.getvalue()


def as_script(picture: Image.Image, layers: Sequence[Layer]) -> bytes:
    """The script that web/scene.js reads."""
    scene = {
        "picture": f"data:image/jpeg;base64,{_base64(as_jpeg(picture))}",
        "layers": [
            {
                "label": layer.label,
                "size": layer.density.shape,
                "values": _base64(layer.density.clip(0, np.finfo(np.float16).max).astype("<f2").tobytes()),
                "hotspots": [asdict(hotspot) for hotspot in layer.hotspots],
                "opening": layer.opening and asdict(layer.opening),
                "fixations": _thinned(layer.fixations),
            }
            for layer in layers
        ],
    }
    return f"document.currentScript.scene = {json.dumps(scene)};\n".encode()


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _thinned(fixations: ArrayLike) -> list[list[float]]:
    directions = np.asarray(fixations, float).reshape(-1, 2)
    if len(directions) > MOST_FIXATIONS:
        directions = np.random.default_rng(0).choice(directions, MOST_FIXATIONS, replace=False)
    return directions.round(2).tolist()
