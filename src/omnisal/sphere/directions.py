"""Conversions between directions, unit vectors and positions in a picture.

A direction is (yaw, pitch): yaw grows to the right of the panorama's centre, pitch upwards.
A vector is (x right, y up, z forward). A position is (x, y) in 0..1 from the picture's top left corner.
"""

import torch
from torch import Tensor

Size = tuple[int, int]
Device = torch.device | str | None


def pixel_centres(count: int, device: Device = None) -> Tensor:
    """Centres of `count` pixels along an axis that runs from 0 to 1."""
    return (torch.arange(count, device=device, dtype=torch.float32) + 0.5) / count


def row_pitches(height: int, device: Device = None) -> Tensor:
    return 90 - 180 * pixel_centres(height, device)


def pixel_directions(size: Size, device: Device = None) -> Tensor:
    """(H, W, 2): the direction of each pixel's centre."""
    x, y = torch.meshgrid(pixel_centres(size[1], device), pixel_centres(size[0], device), indexing="xy")
    return from_unit_square(torch.stack([x, y], -1))


def from_unit_square(positions: Tensor) -> Tensor:
    """(..., 2) positions in a panorama to directions."""
    x, y = positions.unbind(-1)
    return torch.stack([x * 360 - 180, 90 - y * 180], -1)


def to_unit_square(directions: Tensor) -> Tensor:
    """(..., 2) directions to positions in a panorama; yaw wraps."""
    yaw, pitch = directions.unbind(-1)
    return torch.stack([(yaw + 180) % 360 / 360, (90 - pitch) / 180], -1)


def to_vectors(directions: Tensor) -> Tensor:
    """(..., 2) directions to (..., 3) unit vectors."""
    yaw, pitch = torch.deg2rad(directions).unbind(-1)
    return torch.stack([pitch.cos() * yaw.sin(), pitch.sin(), pitch.cos() * yaw.cos()], -1)


def to_directions(vectors: Tensor) -> Tensor:
    """(..., 3) vectors of any length to (..., 2) directions."""
    x, y, z = vectors.movedim(-1, 0).contiguous()
    # atan2 keeps its precision at the poles, where asin loses half of its digits.
    return torch.rad2deg(torch.stack([torch.atan2(x, z), torch.atan2(y, torch.hypot(x, z))], -1))


def camera_axes(poses: Tensor) -> Tensor:
    """(..., 3) poses (yaw, pitch, roll) to (..., 3, 3), whose rows are the camera's right, up and forward vectors.

    Positive roll turns the camera clockwise, as seen from behind it.
    """
    yaw, pitch, roll = poses.unbind(-1)
    right = to_vectors(torch.stack([yaw + 90, torch.zeros_like(yaw)], -1))
    up = to_vectors(torch.stack([yaw, pitch + 90], -1))
    cos, sin = torch.deg2rad(roll).cos()[..., None], torch.deg2rad(roll).sin()[..., None]
    return torch.stack([cos * right - sin * up, sin * right + cos * up, to_vectors(poses[..., :2])], -2)


def transform(vectors: Tensor, matrix: Tensor) -> Tensor:
    """`vectors @ matrix` for (..., 3) and (3, 3), spelt out because autocast and TF32 would round a matmul."""
    x, y, z = vectors.unbind(-1)
    return torch.stack([x * a + y * b + z * c for a, b, c in matrix.T.tolist()]).movedim(0, -1)


def count_points(positions: Tensor, size: Size) -> Tensor:
    """(..., N, 2) positions to (..., H, W) counts per pixel. NaN marks a point that is not in the picture."""
    height, width = size
    # Decimal coordinates that lie on a pixel border must not fall short of it by rounding.
    x, y = (positions.nan_to_num() + 2e-7).unbind(-1)
    pixels = (y * height).long().clamp(0, height - 1) * width + (x * width).long().clamp(0, width - 1)
    counts = torch.zeros(*positions.shape[:-2], height * width, device=positions.device)
    return counts.scatter_add_(-1, pixels, positions.isfinite().all(-1).float()).unflatten(-1, size)
