"""Gaussians of great-circle distance: around points, and as a blur."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from omnisal.sphere.area import area_weights, at_least_float32, restore_dtype, size_of
from omnisal.sphere.cache import remembered
from omnisal.sphere.directions import Size, pixel_centres, row_pitches

# In σ. There the Gaussian, and its spectrum, have fallen to 4e-6 of their peak.
REACH = 5.0
BLOCK_ELEMENTS = 2**20


def _gaussian(pitch: Tensor, other_pitch: Tensor, yaw_haversine: Tensor, sigma: float) -> Tensor:
    """exp(−d² / 2σ²), with d from the haversine formula, which stays precise for small distances."""
    crowding = (torch.deg2rad(pitch).cos() * torch.deg2rad(other_pitch).cos()).clamp_min(0)
    haversine = torch.addcmul(_haversine(pitch - other_pitch), crowding, yaw_haversine)
    exponent = haversine.clamp_(max=1).sqrt_().asin_().square_().mul_(-2 / math.radians(sigma) ** 2)
    # Subnormal results are slow on CPUs.
    return exponent.clamp_(min=-60).exp_()


def _haversine(angle: Tensor) -> Tensor:
    return torch.deg2rad(angle / 2).sin().square()


def _check(sigma: float) -> None:
    if not 0 < sigma < math.inf:
        raise ValueError(f"sigma must be a positive number of degrees, not {sigma}")


def sum_of_gaussians(directions: Tensor, size: Size, sigma: float) -> Tensor:
    """(H, W): a Gaussian with peak 1 and a width of `sigma` degrees on each of (N, 2) directions, summed."""
    _check(sigma)
    total = torch.zeros(size, device=directions.device)
    yaws = pixel_centres(size[1], directions.device) * 360 - 180
    pitches = row_pitches(size[0], directions.device)
    by_pitch = directions[directions[:, 1].argsort()].float()
    for points in by_pitch.split(max(1, BLOCK_ELEMENTS // size[1])):
        across = _haversine(yaws - points[:, :1])
        reached = torch.searchsorted(
            points[:, 1].contiguous(), torch.stack([pitches - REACH * sigma, pitches + REACH * sigma], -1)
        )
        for row, (first, last) in enumerate(reached.tolist()):
            if first < last:
                total[row] += _gaussian(pitches[row], points[first:last, 1:], across[first:last], sigma).sum(0)
    return total


@remembered(4)
def _row_spectra(size: Size, sigma: float, device: torch.device) -> Tensor:
    """(neighbouring rows, H, frequencies): what each row takes from the rows around it, by frequency in yaw."""
    height, width = size
    radius = min(height - 1, math.ceil(REACH * sigma / 180 * height))
    columns = min(width, 2 * math.ceil(REACH / math.radians(sigma)) + 16)
    across = _haversine(torch.arange(columns, device=device) * (360 / columns))
    pitches = row_pitches(height, device)[:, None]
    areas = F.pad(area_weights(size, device)[:, :1], (0, 0, radius, radius))
    spectra = torch.empty(2 * radius + 1, height, columns // 2 + 1, device=device)
    for offset in range(2 * radius + 1):
        kernel = _gaussian(pitches, pitches - (offset - radius) * 180 / height, across, sigma)
        spectra[offset] = torch.fft.rfft(kernel).real * areas[offset : offset + height]
    return spectra / spectra[..., :1].sum(0)


def gaussian_blur(maps: Tensor, sigma: float) -> Tensor:
    """Blur (..., H, W) by `sigma` degrees, equally everywhere on the sphere. Differentiable; keeps the value range."""
    _check(sigma)
    height, width = size_of(maps)
    values = at_least_float32(maps)
    spectra = _row_spectra((height, width), sigma, maps.device)
    radius = len(spectra) // 2
    # Between two rows the blur is a circular convolution, so it is a product of their spectra.
    # Real and imaginary parts are mixed as planes of their own, since few operators on complex numbers export.
    rows = torch.view_as_real(torch.fft.rfft(values))[..., : spectra.shape[-1], :].movedim(-1, 0)
    rows = F.pad(rows, (0, 0, radius, radius)).contiguous()
    terms = (rows[..., offset : offset + height, :] * spectrum for offset, spectrum in enumerate(spectra))
    mixed = F.pad(sum(terms, next(terms)), (0, width // 2 + 1 - spectra.shape[-1]))
    blurred = torch.fft.irfft(torch.view_as_complex(mixed.movedim(0, -1).contiguous()), width)
    # Rounding in the transforms must not turn an empty region negative.
    low, high = values.detach().amin((-2, -1), keepdim=True), values.detach().amax((-2, -1), keepdim=True)
    return restore_dtype(blurred + (blurred.clamp(low, high) - blurred).detach(), maps.dtype)
