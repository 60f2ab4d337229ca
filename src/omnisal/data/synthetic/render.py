"""Ray casting. Every pixel is a function of its direction, so the seam and the poles need no special care."""

import cmath
import math
from random import Random
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from torch.nn.functional import grid_sample

from omnisal.data.synthetic.scene import EYE_HEIGHT, ROOM_HEIGHT, Panel, Scene
from omnisal.data.synthetic.sprites import Canvas
from omnisal.sphere import from_unit_square, to_vectors
from omnisal.sphere.directions import pixel_centres, row_pitches

Array = NDArray[Any]


def render(scene: Scene, height: int) -> Image.Image:
    x = pixel_centres(2 * height)
    right, _, forward = to_vectors(from_unit_square(torch.stack([x, torch.full_like(x, 0.5)], -1))).numpy().T
    # A ray is its column's unit step on the ground and its row's rise for each such step.
    steps, slopes = forward + 1j * right, np.tan(np.deg2rad(row_pitches(height).numpy()))[:, None]
    slopes = np.copysign(np.abs(slopes).clip(1e-3), slopes)
    above, below, pixel = slopes[: height // 2], slopes[height // 2 :], math.pi / height
    rng, drawings = np.random.default_rng(scene.seed), [_draw(panel, pixel) for panel in scene.panels]
    noise = _fractal_noise(rng)

    if scene.indoors:
        top = _ceiling(steps / scene.heading * (ROOM_HEIGHT - EYE_HEIGHT) / above, pixel)
    else:
        top = _sky(scene, steps, above, noise)
    ground = steps * EYE_HEIGHT / np.abs(below)
    floor, reach = _floor(scene, ground / scene.heading, pixel, noise, rng), 7 if scene.indoors else 20
    shadows = _sample(_shadow_map(scene, drawings, reach, 2 * height), ground.real / reach, ground.imag / reach) / 255
    floor *= 1 - shadows * (_rgb(0.3, 0.3, 0.3) if scene.indoors else _rgb(0.48, 0.44, 0.35))
    pixels = np.concatenate([top, floor], 1)
    for panel, drawing in zip(scene.panels, drawings, strict=True):
        _stand(pixels, panel, drawing, steps, slopes, cmath.rect(1, math.radians(scene.sun[0])))
    return Image.merge("RGB", [Image.fromarray(channel) for channel in pixels.clip(0, 255).astype(np.uint8)])


def _rgb(red: float, green: float, blue: float) -> Array:
    return np.array([red, green, blue], np.float32)[:, None, None]


def _sample(image: Image.Image, x: Array, y: Array, padding: str = "border") -> Array:
    """(C, H, W) values at positions that run from -1 to 1 across the image."""
    texture = torch.from_numpy(np.atleast_3d(np.array(image, np.float32))).permute(2, 0, 1)
    grid = torch.from_numpy(np.stack(np.broadcast_arrays(x, y), -1, dtype=np.float32))
    return grid_sample(texture[None], grid[None], padding_mode=padding, align_corners=False)[0].numpy()


def _fractal_noise(rng: np.random.Generator) -> Image.Image:
    noise = np.zeros((4, 4), np.float32)
    for octave in range(6):
        noise = np.array(Image.fromarray(noise).resize((8 << octave,) * 2, Image.Resampling.BICUBIC))
        noise += rng.standard_normal(noise.shape, np.float32) * 0.58**octave
    return Image.fromarray(noise)


def _sky(scene: Scene, steps: Array, slopes: Array, noise: Image.Image) -> Array:
    level = 1 / np.hypot(1, slopes)
    up, (sun_right, sun_up, sun_forward) = slopes * level, to_vectors(torch.tensor(scene.sun)).tolist()
    sky = _rgb(62, 120, 200) + _rgb(140, 100, 38) * (1 - up) ** 2
    overhead = steps * (0.9 * level / (up + 0.35))
    density = _sample(noise, overhead.real, overhead.imag, "reflection")
    sky = sky + (2 * np.tanh(density / 2)).clip(0, 1) * (_rgb(255, 255, 255) - 16 * density.clip(0, 3) - sky)
    from_sun = 1 - level * (steps.real * sun_forward + steps.imag * sun_right) - up * sun_up
    return sky + (0.0016 / (from_sun + 0.0008) + 0.03 / (from_sun + 0.1)).clip(0, 1) * (_rgb(255, 253, 240) - sky)


def _footprint(points: Array, pixel: float) -> Array:
    """The metres that a pixel covers in each row of a level surface."""
    return pixel * (EYE_HEIGHT + np.abs(points[:, :1]) ** 2 / EYE_HEIGHT)


def _stripes(metres: Array, period: float, width: float, footprint: Array) -> Array:
    """The share of each pixel that lies on a stripe; it fades where pixels grow wider than stripes."""
    distance = np.abs(metres - period * np.rint(metres / period))
    return ((width / 2 - distance) / footprint + 0.5).clip(0, np.minimum(1, width / footprint))


def _ceiling(points: Array, pixel: float) -> Array:
    footprint, x, y = _footprint(points, pixel), points.real + 1.2, points.imag + 1.2
    joints = np.maximum(_stripes(x + 0.3, 0.6, 0.02, footprint), _stripes(y + 0.3, 0.6, 0.02, footprint))
    lamps = _stripes(x, 2.4, 0.58, footprint) * _stripes(y, 2.4, 0.58, footprint)
    return _rgb(222, 218, 208) * (1 - 0.12 * joints - 0.04 * np.abs(points).clip(0, 6) + 0.35 * lamps)


def _floor(scene: Scene, points: Array, pixel: float, noise: Image.Image, rng: np.random.Generator) -> Array:
    """Boards or paving stones, in staggered rows."""
    length, width, joint = (1.4, 0.16, 0.005) if scene.indoors else (0.7, 0.45, 0.016)
    colour = (_rgb(168, 124, 82) if scene.indoors else _rgb(182, 172, 158)) * rng.uniform(0.9, 1.08)
    # Shifted, because a joint right under the camera would smear over the whole bottom row.
    footprint, points = _footprint(points, pixel), points + complex(length, width) / 2
    row = np.floor(points.imag / width)
    along = points.real + 0.4 * length * row
    tones = rng.standard_normal((64, 64), np.float32)[row.astype(int) & 63, np.floor(along / length).astype(int) & 63]
    joints = np.maximum(_stripes(along, length, joint, footprint), _stripes(points.imag, width, joint, footprint))
    grain = _sample(noise, along / length + 9 * tones, points.imag / width, "reflection")
    return colour * (1 - 0.4 * joints + (0.05 * tones + 0.025 * grain) / (1 + footprint / width))


def _draw(panel: Panel, pixel: float) -> Image.Image:
    """The panel with premultiplied alpha, about as fine as the panorama shows it."""
    distance = abs((panel.centre / panel.right).imag)
    # Pillow draws hard edges, so draw larger and average.
    canvas = Canvas(panel.kind.width, panel.kind.height, 3 / (pixel * distance))
    panel.kind.paint(canvas, Random(panel.seed))
    return canvas.image.convert("RGBa").reduce(3)


def _shadow_map(scene: Scene, drawings: list[Image.Image], reach: float, size: int) -> Image.Image:
    """The ground within `reach` metres, from above, with each panel's outline laid flat, away from the light."""
    shadows, scale = Image.new("L", (size, size)), size / (2 * reach)
    away = -cmath.rect(1, math.radians(scene.sun[0]))
    for panel, drawing in zip(scene.panels, drawings, strict=True):
        if scene.indoors:
            away = panel.centre / abs(panel.centre)
        # A billboard stands for a solid thing, which is as wide from the light's side as from the camera's.
        across = (away * 1j if panel.billboard else panel.right) * panel.kind.width * scale
        up = away * panel.kind.height / math.tan(math.radians(scene.sun[1])) * scale
        corner = (panel.centre + reach * (1 + 1j)) * scale - across / 2 + up
        corners = np.array([corner, corner + across, corner - up, corner + across - up])
        left, top = math.floor(corners.real.min()), math.floor(corners.imag.min())
        u, v = across / drawing.width, -up / drawing.height
        to_map = np.array([[u.real, v.real, corner.real - left], [u.imag, v.imag, corner.imag - top], [0, 0, 1]])
        box = int(np.ptp(corners.real)) + 2, int(np.ptp(corners.imag)) + 2
        outline = drawing.getchannel(3).transform(box, Image.Transform.AFFINE, np.linalg.pinv(to_map).ravel().tolist())
        shadows.paste(255, (left, top), outline)
    return shadows.filter(ImageFilter.GaussianBlur(0.02 * scale))


def _stand(pixels: Array, panel: Panel, drawing: Image.Image, steps: Array, slopes: Array, sun: complex) -> None:
    """Paint a panel over the rays that meet it."""
    width, height = panel.kind.width, panel.kind.height
    rays, centre = steps / panel.right, panel.centre / panel.right
    columns = np.flatnonzero(rays.imag * centre.imag > 0)
    distances = centre.imag / rays.imag[columns]
    x = (distances * rays.real[columns] - centre.real) / (width / 2)
    # The slack keeps rounding from opening a gap between walls that touch.
    met = np.abs(x) < 1.001
    if not met.any():
        return
    columns, distances, x = columns[met], distances[met], x[met]
    nearest = EYE_HEIGHT + slopes[:, 0] * distances.min()
    first, last = np.flatnonzero((nearest > -0.2) & (nearest < height + 0.2))[[0, -1]]
    rows = slice(first, last + 1)
    y = 1 - 2 * (EYE_HEIGHT + slopes[rows] * distances) / height
    colours = _sample(drawing, x, y) * ((1 - np.abs(y)) * drawing.height / 2 + 0.5).clip(0, 1)
    light = 1 if panel.billboard else 0.9 + 0.12 * (sun / (panel.right * 1j)).real
    pixels[:, rows, columns] = pixels[:, rows, columns] * (1 - colours[3] / 255) + light * colours[:3]
