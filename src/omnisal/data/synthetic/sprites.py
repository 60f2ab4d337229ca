"""Drawings of the things in a scene. Lengths are metres; x runs from a thing's middle and y up from the ground."""

import math
from functools import lru_cache
from random import Random

from PIL import Image, ImageColor, ImageDraw, ImageFont

Colour = str | tuple[int, ...]

BOLD = ("#c4302b", "#1f5fa8", "#e0a020", "#25804f", "#7a3f94", "#d9622b", "#1b8791")
PLASTER = ("#dcc5a0", "#c98f6d", "#e6dccb", "#b5705a", "#b9c2c0", "#dfbd7e", "#c9b2a4")
SKIN = ("#f0c8a8", "#e0ac86", "#c48a62", "#96623f", "#74492f")
HAIR = ("#241a15", "#4a2f1d", "#7a4a24", "#c09a55", "#a5a29e")
SHOPS = ("CAFE", "BOOKS", "HOTEL", "BAKERY", "MUSEUM", "FLOWERS", "CINEMA", "MARKET", "PIZZA", "BANK", "TOYS")
NOTICES = ("INFO", "OPEN", "SALE", "TICKETS", "TOURS", "MENU")
DARK, WHITE, WOOD = "#25272b", "#f4f1ea", "#6b4a30"

_font = lru_cache(maxsize=256)(ImageFont.load_default)


def shade(colour: Colour, light: float) -> Colour:
    channels = ImageColor.getrgb(colour) if isinstance(colour, str) else colour
    return tuple(min(255, int(channel * light)) for channel in channels)


class Canvas:
    """A transparent picture that is drawn on in metres, so that one drawing serves every resolution."""

    def __init__(self, width: float, height: float, pixels_per_metre: float) -> None:
        self.half, self.top, self.scale = width / 2, height, pixels_per_metre
        self.image = Image.new("RGBA", (math.ceil(width * self.scale), math.ceil(height * self.scale)))
        self._draw = ImageDraw.Draw(self.image)

    def _at(self, x: float, y: float) -> tuple[float, float]:
        return (x / self.half + 1) / 2 * self.image.width, (1 - y / self.top) * self.image.height

    def box(self, colour: Colour, x: float, bottom: float, width: float, height: float) -> None:
        self._draw.rectangle([self._at(x - width / 2, bottom + height), self._at(x + width / 2, bottom)], colour)

    def oval(self, colour: Colour, x: float, y: float, across: float, up: float) -> None:
        self._draw.ellipse([self._at(x - across, y + up), self._at(x + across, y - up)], colour)

    def shape(self, colour: Colour, *corners: tuple[float, float]) -> None:
        self._draw.polygon([self._at(*corner) for corner in corners], colour)

    def text(self, colour: Colour, words: str, y: float, size: float) -> None:
        self._draw.text(self._at(0, y), words, colour, _font(max(2, int(size * self.scale))), anchor="mm")


def person(canvas: Canvas, rng: Random) -> None:
    skin, hair, shirt = rng.choice(SKIN), rng.choice(HAIR), rng.choice(BOLD)
    trousers, hair_length = rng.choice(("#2f4263", "#35353b", "#7d6c52")), rng.choice((0.1, 0.19))
    canvas.oval(hair, 0, 1.77 - hair_length, 0.108, hair_length)
    canvas.box(shade(skin, 0.8), 0, 1.44, 0.085, 0.12)
    for side, light in ((-1, 1.0), (1, 0.84)):
        foot, hand = side * rng.uniform(0.08, 0.16), side * rng.uniform(0.23, 0.29)
        leg = (0, 0.95), (side * 0.175, 0.95), (foot + side * 0.05, 0.05), (foot - side * 0.05, 0.05), (0, 0.78)
        canvas.shape(shade(trousers, light), *leg)
        canvas.oval(DARK, foot + side * 0.02, 0.04, 0.075, 0.04)
        canvas.oval(skin, hand, 0.83, 0.035, 0.065)
        arm = (side * 0.2, 1.45), (side * 0.245, 1.37), (hand + side * 0.04, 0.88), (hand - side * 0.04, 0.88)
        canvas.shape(shade(shirt, 0.85 * light), *arm, (side * 0.14, 1.35))
    chest = (-0.05, 1.49), (0, 1.44), (0.05, 1.49), (0.2, 1.45), (0.155, 1.12), (0.18, 0.9)
    canvas.shape(shirt, *chest, (-0.18, 0.9), (-0.155, 1.12), (-0.2, 1.45))
    canvas.oval(shade(skin, 0.88), 0, 1.62, 0.088, 0.118)
    canvas.oval(skin, -0.008, 1.625, 0.078, 0.108)
    canvas.oval(hair, 0.012, 1.728, 0.078, 0.036)
    for x in (-0.036, 0.036):
        canvas.oval(WHITE, x, 1.638, 0.018, 0.009)
        canvas.oval(DARK, x, 1.638, 0.009, 0.009)
        canvas.oval(hair, x, 1.663, 0.022, 0.004)
    canvas.oval(shade(skin, 0.75), 0.002, 1.598, 0.015, 0.008)
    canvas.oval("#9c4540", 0, 1.562, 0.03, 0.012)
    canvas.oval(skin, 0, 1.572, 0.026, 0.007)


def sign(canvas: Canvas, rng: Random) -> None:
    words = rng.choice(NOTICES)
    canvas.box(DARK, 0, 0, 0.05, 1.6)
    canvas.box(DARK, 0, 0, 0.4, 0.04)
    canvas.box(WHITE, 0, 1.5, 1.0, 0.6)
    canvas.box(rng.choice(BOLD), 0, 1.53, 0.94, 0.54)
    canvas.text(WHITE, words, 1.8, 1.25 / len(words))


def car(canvas: Canvas, rng: Random) -> None:
    paint = rng.choice(BOLD)
    canvas.oval((15, 18, 28, 170), 0, 0.14, 2.1, 0.14)
    canvas.shape(shade(paint, 1.1), (-1.9, 0.9), (-1.35, 1.42), (-0.5, 1.48), (0.35, 1.42), (1.1, 0.9))
    canvas.shape("#33454f", (-1.6, 0.97), (-1.25, 1.34), (0.3, 1.35), (0.85, 0.97))
    canvas.shape(paint, (-2.05, 0.3), (-2.05, 0.8), (-1.9, 0.95), (1.05, 0.95), (1.9, 0.8), (2.08, 0.6), (2.05, 0.3))
    canvas.box(shade(paint, 0.65), 0, 0.24, 4.1, 0.18)
    canvas.box(shade(paint, 0.75), -0.4, 0.42, 0.05, 0.95)
    canvas.oval(WHITE, 1.88, 0.69, 0.15, 0.06)
    for x in (-1.3, 1.3):
        for colour, radius in ((DARK, 0.35), ("#b5b9bd", 0.2), (DARK, 0.05)):
            canvas.oval(colour, x, 0.35, radius, radius)


def tree(canvas: Canvas, rng: Random) -> None:
    crown = 0.85 * canvas.half
    canvas.box("#4d3b2b", 0, 0, 0.13 * crown, canvas.top - crown)
    for leaf in range(260):
        # Leaves grow smaller and lighter, so that the first ones become the shaded inside.
        outside, angle, radius = leaf / 260, rng.uniform(0, math.tau), crown * math.sqrt(rng.random())
        x, y, size = radius * math.cos(angle), radius * math.sin(angle), crown * (0.17 - 0.13 * outside)
        light = 0.55 + 0.6 * outside + 0.25 * y / crown + rng.uniform(-0.1, 0.1)
        canvas.oval(shade("#54803a", light), x, canvas.top - canvas.half + y, size, 0.75 * size)


def plant(canvas: Canvas, rng: Random) -> None:
    tree(canvas, rng)
    canvas.shape("#a65b3a", (-0.15, 0), (-0.22, 0.42), (0.22, 0.42), (0.15, 0))


def facade(canvas: Canvas, rng: Random) -> None:
    plaster, accent, width = rng.choice(PLASTER), shade(rng.choice(BOLD), 0.65), 2 * canvas.half
    canvas.box(plaster, 0, 0, width, canvas.top)
    canvas.box(shade(plaster, 0.8), 0, 0, width, 4.2)
    canvas.box(shade(plaster, 0.65), 0, canvas.top - 0.6, width, 0.6)
    canvas.box(shade(plaster, 1.1), 0, canvas.top - 0.35, width, 0.35)
    bays = round(width / 2.4)
    for bay in range(bays):
        x = (bay + 0.5) * width / bays - canvas.half
        canvas.box(accent, x, 0, 1.9, 2.8)
        canvas.box(shade("#3b4850", rng.uniform(0.7, 1.3)), x, 0.1 if bay == 1 else 0.7, 1.6, 2.6 if bay == 1 else 2)
        for sill in range(5, int(canvas.top) - 2, 3):
            canvas.box(shade(plaster, 0.6), x, sill - 0.2, 1.4, 0.2)
            canvas.box(WHITE, x, sill - 0.1, 1.25, 1.95)
            canvas.box(shade("#4c6478", rng.uniform(0.6, 1.4)), x, sill, 1.05, 1.75)
            canvas.box(WHITE, x, sill, 0.04, 1.75)
            canvas.box(WHITE, x, sill + 1.2, 1.05, 0.04)
    canvas.box(accent, 0, 3, 4.4, 1)
    canvas.text(WHITE, rng.choice(SHOPS), 3.5, 0.8)


def wall(canvas: Canvas, rng: Random) -> None:
    """A room's wall, with a painting between a window and a door or bookcase."""
    width, x = 2 * canvas.half, rng.choice((-0.6, 0.6)) * canvas.half
    for step in range(24):
        plaster = shade("#e2d9c6", 0.82 + 0.18 * (step / 24) ** 0.5)
        canvas.box(plaster, 0, 0, width - 0.1 * step, canvas.top - 0.03 * step)
    canvas.box("#8d9c94", 0, 0, width, 0.9)
    for bottom in (0, 0.85, canvas.top - 0.08):
        canvas.box(WHITE, 0, bottom, width, 0.08)
    canvas.box(WHITE, x, 1, 1.6, 1.6)
    for pane in (x - 0.38, x + 0.38):
        for step in range(14):
            canvas.box((150 + 5 * step, 195 + 3 * step, 240), pane, 1.08, 0.68, 1.44 - 0.1 * step)
    canvas.box(WOOD, -x, 0, 1.1, 2.15)
    has_books = rng.random() < 0.6
    for shelf in range(5):
        canvas.box(shade(WOOD, 0.45 if has_books else 1.15), -x, 0.1 + 0.4 * shelf, 0.98, 0.36)
        for book in range(rng.randint(8, 14) * has_books):
            cover = shade(rng.choice(BOLD + PLASTER), 0.7)
            canvas.box(cover, 0.07 * book - 0.45 - x, 0.1 + 0.4 * shelf, 0.06, rng.uniform(0.2, 0.32))
    if not has_books:
        canvas.oval("#d8bd6a", 0.42 - x, 1.05, 0.04, 0.04)
    canvas.box(DARK, 0, 1.35, 1.3, 1)
    canvas.box(WHITE, 0, 1.39, 1.22, 0.92)
    for _ in range(7):
        radius = rng.uniform(0.06, 0.2)
        canvas.oval(rng.choice(BOLD), rng.uniform(-0.36, 0.36), rng.uniform(1.65, 2.05), radius, radius)
