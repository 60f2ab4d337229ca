"""A planar net on flat pictures, for pretraining."""

from typing import Any

from torch import Tensor, nn

from omnisal.nets.bias import Bias, MeanMapBias
from omnisal.nets.planar import PlanarNet


class FlatModel(nn.Module):
    """Turns (B, 3, H, W) pictures into (B, h, w) saliency. A learnt bias takes up the pull to the picture's centre."""

    def __init__(self, net: PlanarNet, bias: Bias | None = None) -> None:
        super().__init__()
        if isinstance(bias, MeanMapBias):
            raise ValueError("bias must be none or single: flat pictures have no mean map on the sphere")
        self.net, self.bias = net, bias or Bias()

    @property
    def settings(self) -> dict[str, Any]:
        return {"net": self.net, "bias": self.bias}

    def forward(self, pictures: Tensor) -> Tensor:
        return self.bias.in_views(self.net(pictures)[:, None], [0.0])[:, 0, 0]
