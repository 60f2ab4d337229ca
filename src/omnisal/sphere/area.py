"""Solid angle, and maps as densities over it."""

import torch
from torch import Tensor

from omnisal.sphere.directions import Device, Size


def area_weights(size: Size, device: Device = None, dtype: torch.dtype = torch.float32) -> Tensor:
    """(H, W): each pixel's share of the sphere. The shares sum to 1."""
    height, width = size
    rows = torch.sin((torch.arange(height, dtype=torch.float64) + 0.5) * (torch.pi / height))
    return (rows / (rows.sum() * width)).to(device, dtype)[:, None].expand(size)


def to_density(maps: Tensor) -> Tensor:
    """Scale non-negative (..., H, W) maps to an area-weighted mean of 1. An all-zero map stays zero."""
    maps = at_least_float32(maps)
    weights = area_weights(size_of(maps), maps.device, maps.dtype)
    mean = (maps * weights).sum((-2, -1), keepdim=True)
    return maps / torch.where(mean > 0, mean, 1)


def size_of(maps: Tensor) -> Size:
    return maps.shape[-2], maps.shape[-1]


def at_least_float32(values: Tensor) -> Tensor:
    return values.to(torch.promote_types(values.dtype, torch.float32))


def restore_dtype(values: Tensor, dtype: torch.dtype) -> Tensor:
    return (values if dtype.is_floating_point else values.round()).to(dtype)
