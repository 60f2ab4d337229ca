"""Knowing a panorama again after it was resized or re-encoded."""

from collections.abc import Iterable

import numpy as np
import torch.nn.functional as F
from torch import Tensor

PREFIX = "looks:"
CELLS = (16, 32)
# Of 512 bits. Among 74 real panoramas, rough copies differed in at most 31, and other scenes in at least 163.
MOST_DIFFERENT = 60
# A picture of mostly even areas has too few bits set to be told from others like it.
FEWEST_SET = 96


def likeness(pixels: Tensor) -> list[str]:
    """A mark for (3, H, W) uint8: which cells are brighter than their right neighbour. None for an even picture."""
    cells = F.adaptive_avg_pool2d(pixels.float().mean(0, keepdim=True), CELLS)[0]
    bits = (cells > cells.roll(-1, 1) + 0.5).numpy()
    return [PREFIX + np.packbits(bits).tobytes().hex()] if bits.sum() >= FEWEST_SET else []


def as_numbers(marks: Iterable[str]) -> list[int]:
    """The likenesses among these marks."""
    return [int(mark.removeprefix(PREFIX), 16) for mark in marks if mark.startswith(PREFIX)]


def any_alike(some: list[int], others: list[int]) -> bool:
    return any((one ^ other).bit_count() <= MOST_DIFFERENT for one in some for other in others)
