"""Pixel-wise attention over the maps that several angles of view give for one direction."""

from itertools import product
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from omnisal.nets.sample_norm import SampleNorm

# To bound a prediction's memory, views go through in groups of about this many hidden values.
GROUP_VALUES, GPU_GROUP_VALUES = 2**23, 2**26


class ScaleAttention(nn.Module):
    """Weights for `scales` maps of one view, which sum to 1 at each pixel. Each view is normalised by itself.

    Args:
        scales: the number of angles of view.
        feature_channels: the channels of the net's features.
        arch: 1 and 2 look at the maps, 3 and 4 at the narrowest view's features. 1 and 3 have two layers, 2 and 4 four.
        width: the hidden layers' channels.
    """

    def __init__(self, scales: int, feature_channels: int, arch: Literal[1, 2, 3, 4] = 4, width: int = 512) -> None:
        super().__init__()
        if scales < 1:
            raise ValueError(f"scales must be at least 1, not {scales}")
        if feature_channels < 1:
            raise ValueError(f"feature_channels must be at least 1, not {feature_channels}")
        if arch not in (1, 2, 3, 4):
            raise ValueError(f"arch must be 1, 2, 3 or 4, not {arch!r}")
        if not 1 <= width <= 4096:
            raise ValueError(f"width must be 1 to 4096 channels, not {width}")
        self.scales, self.feature_channels, self.arch, self.width = scales, feature_channels, arch, width
        self.uses_features = arch in (3, 4)
        inputs = feature_channels if self.uses_features else scales
        if arch in (1, 3):
            self.conv1, self.bn1 = _layer(inputs, width, 3)
            self.conv2, self.bn2 = _layer(width, scales, 1)
        else:
            self.conv1, self.bn1 = _layer(inputs, width, 1)
            self.conv2, self.bn2 = _layer(width, width, 3)
            self.conv3, self.bn3 = _layer(width, 4 * width, 1)
            self.conv4, self.bn4 = _layer(4 * width, scales, 1)

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "scales": self.scales,
            "feature_channels": self.feature_channels,
            "arch": self.arch,
            "width": self.width,
        }

    def forward(self, maps: Tensor, features: Tensor | None = None) -> Tensor:
        """(N, scales, s, s) weights for as many maps. Arch 3 and 4 need (N, feature_channels, h, w) features."""
        source = features if self.uses_features else maps
        if source is None:
            raise ValueError(f"features are needed by arch {self.arch}")
        size = maps.shape[-2:]
        group = max(1, (GPU_GROUP_VALUES if maps.is_cuda else GROUP_VALUES) // (self.width * size[0] * size[1]))
        return torch.cat([self._logits(part, size) for part in source.split(group)]).float().softmax(1)

    def _logits(self, source: Tensor, size: torch.Size) -> Tensor:
        hidden = self.bn1(_convolve_resized(self.conv1, source, size)).relu_()
        if self.arch in (1, 3):
            return self.bn2(self.conv2(hidden))
        hidden = self.conv2(hidden)
        hidden = self.bn2(hidden).relu_()
        logits = self.conv4.bias[:, None, None]
        # The wide layer goes a quarter at a time: whole, it takes 4 GB for one 500×500 map.
        for start in range(0, 4 * self.width, self.width):
            part = slice(start, start + self.width)
            wide = self.bn3(F.conv2d(hidden, self.conv3.weight[part], self.conv3.bias[part]), part).relu_()
            logits = logits + F.conv2d(wide, self.conv4.weight[:, part])
        return self.bn4(logits)


def _layer(inputs: int, outputs: int, kernel: int) -> tuple[Any, SampleNorm]:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2), SampleNorm(outputs)


def _convolve_resized(conv: Any, features: Tensor, size: torch.Size) -> Tensor:
    """`conv` of the features resized to `size`, without resizing thousands of channels.

    Each tap of a kernel only mixes channels, which commutes with resizing. So: mix, resize, shift and add.
    """
    if features.shape[-2:] == size:
        return conv(features)
    kernel, reach = conv.kernel_size[0], conv.padding[0]
    total = conv.bias[:, None, None]
    for row, column in product(range(kernel), repeat=2):
        mixed = F.interpolate(F.conv2d(features, conv.weight[:, :, row, column, None, None]), size, mode="bilinear")
        total = total + F.pad(mixed, (reach - column, column - reach, reach - row, row - reach))
    return total
