"""DeepGaze IIE's readout: many small independent heads on one backbone, computed together."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

# The saliency network's three layers, then the selection network's two.
WIDTHS = (8, 16, 1, 128, 16)
# The blur's σ stays in this range, so that no tensor's shape depends on a weight.
MIN_SIGMA, MAX_SIGMA = 0.01, 64


class Heads(nn.Module):
    """The mean density of `heads` readouts of `channels` features. Every parameter's first axis is the head."""

    def __init__(self, channels: int, heads: int, sigma: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(HeadLayer(heads, *widths) for widths in pairwise((channels, *WIDTHS))))
        self.last = _kernels(heads, WIDTHS[-1], 1)
        self.sigma = nn.Parameter(torch.full((heads,), sigma))

    def forward(self, features: Tensor, size: Sequence[int]) -> Tensor:
        """(N, 1, *size): the logarithm of a density with mean 1."""
        heads, (height, width) = len(self.sigma), size
        logits = F.conv2d(self.layers(features), self.last[:, 0, :, None, None], groups=heads)
        half_height, half_width = max(1, height // 2), max(1, width // 2)
        rows, columns = self._blur(logits.shape[-2], half_height), self._blur(logits.shape[-1], half_width)
        logits = (rows @ logits @ columns.mT).float()
        # Normalising at half size spares a full-size map for each head. A pixel counts for all that will copy it.
        share = torch.outer(self._nearest(half_height, height).mean(0), self._nearest(half_width, width).mean(0))
        log_densities = logits - (logits + share.log()).logsumexp((-2, -1), keepdim=True)
        return F.interpolate(log_densities.logsumexp(1, keepdim=True) - math.log(heads), (height, width))

    def _nearest(self, cells: int, pixels: int) -> Tensor:
        """(pixels, cells): resizing along one axis, as a matrix."""
        return F.interpolate(torch.eye(cells, device=self.sigma.device)[None], pixels)[0].T

    def _blur(self, cells: int, pixels: int) -> Tensor:
        """(heads, pixels, cells): resizing and then blurring along one axis, with a replicated border."""
        # The ONNX exporter takes no mix of a float and an integer as bounds.
        sigma = self.sigma.float().clamp(MIN_SIGMA, float(MAX_SIGMA))[:, None]
        offsets = torch.arange(-3 * MAX_SIGMA, 3 * MAX_SIGMA + 1, device=sigma.device)
        kernels = (-0.5 * (offsets / sigma) ** 2).masked_fill(offsets.abs() > (3 * sigma).ceil(), -math.inf).softmax(1)
        sources = (torch.arange(pixels, device=sigma.device)[:, None] + offsets).clamp(0, pixels - 1)
        return torch.einsum("hk,pkc->hpc", kernels, self._nearest(cells, pixels)[sources])


class HeadLayer(nn.Module):
    """For each head: layer normalisation, a 1×1 convolution and softplus. The input is shared, or one for each head."""

    def __init__(self, heads: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(heads, inputs))
        self.shift = nn.Parameter(torch.zeros(heads, inputs))
        self.weight = _kernels(heads, inputs, outputs)
        self.bias = nn.Parameter(torch.zeros(heads, outputs))

    def forward(self, maps: Tensor) -> Tensor:
        groups = maps.shape[1] // self.scale.shape[1]
        grouped = maps.float().reshape(maps.shape[0], groups, -1)
        normalised = F.layer_norm(grouped, grouped.shape[-1:], eps=1e-12).view(maps.shape)
        # With the scale and shift folded into the kernels, a shared input is never copied for each head.
        weight = self.weight * self.scale[:, None]
        bias = self.bias + (self.weight * self.shift[:, None]).sum(-1)
        return F.softplus(F.conv2d(normalised, weight.flatten(0, 1)[..., None, None], bias.flatten(), groups=groups))


def _kernels(heads: int, inputs: int, outputs: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(heads, outputs, inputs).uniform_(-(inputs**-0.5), inputs**-0.5))
