"""SalGAN's discriminator, with the layers of the authors' code."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from omnisal.nets.salgan import glorot

STRIDE = 16


class NormalisedConv(nn.Conv2d):
    """A 3×3 convolution whose kernels are each scaled to the length `gain`, which is not trained."""

    gain: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__(channels, channels, 3, padding=1)
        self.register_buffer("gain", torch.ones(channels))

    def forward(self, input: Tensor) -> Tensor:
        scale = self.gain * (self.weight.square().sum((1, 2, 3)) + 1e-6).rsqrt()
        return F.conv2d(input, self.weight * scale.view(-1, 1, 1, 1), self.bias, padding=1)


class Discriminator(nn.Module):
    """Tells people's saliency maps from a generator's.

    Args:
        size: the height and width to which pictures and maps are resized.
        width: channels of the first 3×3 convolution; the others have twice as many.
    """

    def __init__(self, size: Sequence[int] = (192, 256), width: int = 32) -> None:
        super().__init__()
        if len(size) != 2 or not all(STRIDE <= side <= 2048 for side in size):
            raise ValueError(f"size must be a height and a width of {STRIDE} to 2048 pixels, not {list(size)}")
        if not 1 <= width <= 256:
            raise ValueError(f"width must be 1 to 256 channels, not {width}")
        self.size, self.width = tuple(size), width
        wide = 2 * width
        cells = (size[0] // STRIDE) * (size[1] // STRIDE)
        self.layers = nn.Sequential(
            OrderedDict(
                merge=nn.Sequential(nn.Conv2d(4, 3, 1), nn.ReLU()),
                conv1=nn.Sequential(nn.Conv2d(3, width, 3, padding=1), nn.MaxPool2d(4), nn.ReLU()),
                conv2_1=nn.Sequential(nn.Conv2d(width, wide, 3, padding=1), nn.ReLU()),
                conv2_2=nn.Sequential(nn.Conv2d(wide, wide, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
                conv3_1=nn.Sequential(NormalisedConv(wide), nn.ReLU()),
                conv3_2=nn.Sequential(NormalisedConv(wide), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten()),
                fc4=nn.Sequential(nn.Linear(wide * cells, 100), nn.Tanh()),
                fc5=nn.Sequential(nn.Linear(100, 2), nn.Tanh()),
                prob=nn.Linear(2, 1),
            )
        )
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                glorot(layer)
        # At full size, the weights on RGB in 0..255 drown out the map, and a new discriminator stays at chance.
        self.get_parameter("layers.merge.0.weight").detach()[:, 1:] /= 255

    @property
    def settings(self) -> dict[str, Any]:
        return {"size": list(self.size), "width": self.width}

    def forward(self, images: Tensor, saliency: Tensor) -> Tensor:
        """(N,) float32 logits that a map is people's, from (N, 3, H, W) RGB and (N, 1, h, w) saliency, both in 0..1."""
        pairs = torch.cat([self._resized(saliency), 255 * self._resized(images)], 1)
        return self.layers(pairs.contiguous(memory_format=torch.channels_last)).squeeze(1).float()

    def _resized(self, pictures: Tensor) -> Tensor:
        if pictures.shape[-2:] == self.size:
            return pictures
        return F.interpolate(pictures.float(), self.size, mode="bilinear", antialias=True)
