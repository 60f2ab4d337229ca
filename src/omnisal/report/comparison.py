"""Predictions beside the truth, for the pages of `omnisal score` and `omnisal evaluate`."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from torch import Tensor

from omnisal.errors import UserError
from omnisal.io.files import atomic
from omnisal.io.pictures import picture_size, read_panorama
from omnisal.report.overlay import with_heat
from omnisal.report.pages import Card
from omnisal.report.scene import MOST_FIXATIONS, PICTURE_HEIGHTS, Layer, as_jpeg, as_script, describe_map, shown_picture
from omnisal.report.wording import counted

FILES = "index_files"
PICTURE_HEIGHT = 1024
PREVIEW = (512, 256)
# A JPEG, under a suffix that no reader of data sets looks for: a report may be written into a data set's folder.
PREVIEW_SUFFIX = ".jfif"
DIGITS = 20


class Comparisons:
    """Writes each picture's files at once, so memory stays flat. Named by their content, they replace nothing."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self.cards: dict[str, Card] = {}

    def add(self, name: str, file: Path, predictions: Mapping[str, Tensor], truth: Tensor, fixations: Tensor) -> None:
        """`predictions` are by their label; `fixations` are (N, 2) directions."""
        picture, warnings = _read(file)
        layers = [describe_map(label, saliency.numpy()) for label, saliency in predictions.items()]
        layers.append(replace(describe_map("Truth", truth.numpy()), fixations=fixations.numpy()))
        self.cards[name] = Card(
            key=name,
            name=name,
            preview=self._store(as_jpeg(_preview(picture, layers)), PREVIEW_SUFFIX),
            scene=self._store(as_script(picture, layers), ".js"),
            rows=len(layers),
            notes=[
                counted(len(fixations), "fixation") + f", {MOST_FIXATIONS:,} drawn" * (len(fixations) > MOST_FIXATIONS)
            ],
            warnings=warnings,
        )

    def remove_unused(self) -> None:
        """What earlier pages needed."""
        used = {self.out / name for card in self.cards.values() for name in (card.preview, card.scene) if name}
        for file in set(self.out.glob(f"{FILES}/{'[0-9a-f]' * DIGITS}.*")) - used:
            if file.is_file() and file.stem == _digest(file.read_bytes()):
                file.unlink()

    def _store(self, content: bytes, suffix: str) -> str:
        name = f"{FILES}/{_digest(content)}{suffix}"
        with atomic(self.out / name) as temporary:
            temporary.write_bytes(content)
        return name


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGITS]


def _read(file: Path) -> tuple[Image.Image, list[str]]:
    """Scores need no pixels, so a picture that cannot be read costs only its backdrop."""
    try:
        height = min(PICTURE_HEIGHT, max(PICTURE_HEIGHTS[0], picture_size(file)[0]))
        return shown_picture(read_panorama(file, (height, 2 * height))), []
    except UserError as error:
        return Image.new("RGB", PREVIEW, "grey"), [str(error)]


def _preview(picture: Image.Image, layers: list[Layer]) -> Image.Image:
    small = picture.resize(PREVIEW, Image.Resampling.BILINEAR, reducing_gap=2)
    heats = (Image.fromarray(layer.density.astype(np.float32)).resize(PREVIEW) for layer in layers)
    rows = [with_heat(small, np.asarray(heat), layer.label, 15) for heat, layer in zip(heats, layers, strict=True)]
    return Image.fromarray(np.vstack([np.asarray(row) for row in rows]))
