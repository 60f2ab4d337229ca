"""Resampling along one axis of a panorama, as weighted sums of whole rows, which processors do fastest."""

import math
from functools import reduce

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from omnisal.sphere.area import at_least_float32
from omnisal.sphere.cache import block_values, is_recorded, remembered


def half_turn(rows: Tensor) -> Tensor:
    """(..., W) as it continues beyond a pole. Half a turn falls between two columns when the width is odd."""
    half = rows.shape[-1] // 2
    return (rows.roll(half, -1) + rows.roll(-half, -1)) / 2


def average_boxes(panoramas: Tensor, side: int) -> Tensor:
    """The means of (..., H, W) in square boxes, in float32 or better. Only a band at a time is converted."""
    rows = side * max(1, min(panoramas.shape[-2], 2 * block_values(panoramas) // panoramas[..., :side, :].numel()))
    # Bytes are summed exactly in the narrowest type that holds a column of them.
    narrow = panoramas.dtype == torch.uint8 and side <= 128
    bands = []
    for band in panoramas.split(rows, -2):
        strips = _sum_neighbours(band.short() if narrow else at_least_float32(band), side, -2)
        bands.append(_sum_neighbours(at_least_float32(strips), side, -1))
    return torch.cat(bands, -2).div_(side**2)


def _sum_neighbours(values: Tensor, count: int, dim: int) -> Tensor:
    first, second, *others = values.unflatten(dim, (-1, count)).unbind(dim)
    return reduce(Tensor.add_, others, first + second)


def resample_columns(panoramas: Tensor, width: int) -> Tensor:
    if width == panoramas.shape[-1]:
        return panoramas
    taps = _around(panoramas.shape[-1], width, panoramas.device, panoramas.dtype)
    # As one matrix, which torch transposes in tiles.
    return _mix_rows(panoramas.flatten(0, -2).T, *taps).T.contiguous().view(*panoramas.shape[:-1], width)


def resample_rows(panoramas: Tensor, height: int) -> Tensor:
    if height == panoramas.shape[-2]:
        return panoramas
    panoramas = panoramas.contiguous()
    taps, weights, polar, beyond = _over_poles(panoramas.shape[-2], height, panoramas.device, panoramas.dtype)
    return _mix_rows(panoramas, taps, weights).index_add_(
        -2, polar, half_turn(_mix_rows(panoramas, taps[polar], beyond))
    )


def _mix_rows(values: Tensor, taps: Tensor, weights: Tensor) -> Tensor:
    """(..., H, W) to (..., h, W), where each new row is a weighted sum of the (h, K) rows that `taps` names."""
    values = values.contiguous()
    # `embedding_bag` is several times faster, but exports as a loop and has few derivatives.
    if is_recorded(values) or unpack_dual(values).tangent is not None:
        terms = (values.index_select(-2, rows) * share[:, None] for rows, share in zip(taps.T, weights.T, strict=True))
        return sum(terms, next(terms))
    table = values.flatten(0, -2)
    starts = torch.arange(0, len(table), values.shape[-2], device=taps.device)[:, None, None]
    bags = (starts + taps).flatten(0, 1)
    mixed = F.embedding_bag(bags, table, mode="sum", per_sample_weights=weights.repeat(len(starts), 1))
    return mixed.view(*values.shape[:-2], len(taps), values.shape[-1])


def _filter(before: int, after: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """(after, K) pixels, which may lie beyond the ends, and their weights.

    It interpolates linearly to a whole multiple of the new length, and shrinks that with a triangle.
    """
    factor = max(1, math.ceil(before / after - 0.25))
    offsets = np.arange(-(factor // 2), factor + factor // 2) + 0.5
    triangle = (1 - np.abs(offsets / factor - 0.5)) / factor
    news = np.arange(after)[:, None]
    places = (news * factor + offsets) * (before / (after * factor)) - 0.5
    lower = np.floor(places).astype(np.int64)
    weights = np.zeros((after, (lower - lower[:, :1]).max() + 2))
    for step, share in enumerate([1 - (places - lower), places - lower]):
        np.add.at(weights, (news, lower - lower[:, :1] + step), share * triangle)
    weights = weights if weights[:, -1].any() else weights[:, :-1]
    return lower[:, :1] + np.arange(weights.shape[1]), weights


@remembered(32)
def _around(before: int, after: int, device: torch.device, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    taps, weights = _filter(before, after)
    return torch.tensor(taps % before, device=device), torch.tensor(weights, dtype=dtype, device=device)


@remembered(32)
def _over_poles(before: int, after: int, device: torch.device, dtype: torch.dtype) -> tuple[Tensor, ...]:
    """Taps, their weights on this side of the poles, the rows that reach over one, and those rows' weights there."""
    taps, weights = _filter(before, after)
    taps %= 2 * before
    beyond = taps >= before
    polar = np.flatnonzero(beyond.any(1))
    return (
        torch.tensor(np.where(beyond, 2 * before - 1 - taps, taps), device=device),
        torch.tensor(weights * ~beyond, dtype=dtype, device=device),
        torch.tensor(polar, device=device),
        torch.tensor((weights * beyond)[polar], dtype=dtype, device=device),
    )
