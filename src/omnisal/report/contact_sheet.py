"""Many pictures with their gaze, on one sheet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from torch import Tensor

from omnisal.io.files import atomic
from omnisal.report.overlay import as_picture

COLUMNS = 4
MARGIN, CAPTION = 6, 20
MOST_DOTS = 600
PAPER, INK, ALARM, DOT = (24, 24, 28), (235, 235, 235), (255, 95, 85), (255, 230, 0)


@dataclass
class Tile:
    caption: str
    pixels: Tensor
    """(3, H, W) uint8."""
    positions: Tensor
    """(N, 2) fixations, as (x, y) in 0..1 from the top left."""
    suspect: bool = False


def write_contact_sheet(path: Path, tiles: Sequence[Tile]) -> None:
    height = max(tile.pixels.shape[1] for tile in tiles) + CAPTION + MARGIN
    width = max(tile.pixels.shape[2] for tile in tiles) + MARGIN
    columns = min(COLUMNS, len(tiles))
    sheet = Image.new("RGB", (columns * width + MARGIN, math.ceil(len(tiles) / columns) * height + MARGIN), PAPER)
    for number, tile in enumerate(tiles):
        row, column = divmod(number, columns)
        sheet.paste(_draw(tile, width - MARGIN), (column * width + MARGIN, row * height + MARGIN))
    with atomic(path) as temporary:
        sheet.save(temporary, quality=90, subsampling=0)


def _draw(tile: Tile, cell_width: int) -> Image.Image:
    height, width = tile.pixels.shape[1:]
    image = Image.new("RGB", (cell_width, height + CAPTION), PAPER)
    image.paste(as_picture(tile.pixels))
    pen = ImageDraw.Draw(image)
    shown = np.random.default_rng(0).permutation(tile.positions.numpy())[:MOST_DOTS]
    for x, y in shown * (width, height):
        pen.ellipse((x - 2, y - 2, x + 2, y + 2), DOT, "black")
    if tile.suspect:
        pen.rectangle((0, 0, width - 1, height - 1), outline=ALARM, width=3)
    pen.text((0, height + 2), tile.caption, ALARM if tile.suspect else INK, font_size=13)
    return image
