"""Pixel-wise attention over the maps that several angles of view give for one direction."""

from itertools import product
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from omnisal.nets.sample_norm import SampleNorm

# Views go through in groups whose widest layer holds about this many values, which bounds a prediction's memory.
GROUP_VALUES = 2**25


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
        hidden = [(3, width)] if arch in (1, 3) else [(1, width), (3, width), (1, 4 * width)]
        self.depth = len(hidden) + 1
        inputs = feature_channels if self.uses_features else scales
        for number, (kernel, outputs) in enumerate([*hidden, (1, scales)], 1):
            self.add_module(f"conv{number}", nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2))
            self.add_module(f"bn{number}", SampleNorm(outputs))
            inputs = outputs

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
        group = max(1, GROUP_VALUES // (4 * self.width * size[0] * size[1]))
        return torch.cat([self._logits(part, size) for part in source.split(group)]).float().softmax(1)

    def _logits(self, source: Tensor, size: torch.Size) -> Tensor:
        layer = self.get_submodule
        hidden = _convolve_resized(layer("conv1"), source, size) if self.uses_features else layer("conv1")(source)
        for number in range(1, self.depth):
            hidden = layer(f"conv{number + 1}")(layer(f"bn{number}")(hidden).relu_())
        return layer(f"bn{self.depth}")(hidden)


def _convolve_resized(conv: Any, features: Tensor, size: torch.Size) -> Tensor:
    """`conv` of the features resized to `size`, without resizing thousands of channels.

    Each tap of a kernel only mixes channels, which commutes with resizing. So: mix, resize, shift and add.
    """
    kernel, reach = conv.kernel_size[0], conv.padding[0]
    total = conv.bias[:, None, None]
    for row, column in product(range(kernel), repeat=2):
        mixed = F.interpolate(F.conv2d(features, conv.weight[:, :, row, column, None, None]), size, mode="bilinear")
        total = total + F.pad(mixed, (reach - column, column - reach, reach - row, row - reach))
    return total
