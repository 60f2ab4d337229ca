"""A net of one's own."""

from typing import Any

from torch import Tensor, nn

from omnisal.nets.planar import PlanarNet


class TinyNet(PlanarNet):
    """Two convolutions of `width` channels, each of which halves the picture."""

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        if width < 1:
            raise ValueError(f"width must be at least 1, not {width}")
        self.feature_channels = width
        self.body = nn.Sequential(nn.Conv2d(3, width, 4, 2, 1), nn.GELU(), nn.Conv2d(width, width, 4, 2, 1), nn.GELU())
        self.logit = nn.Conv2d(width, 1, 1)

    @property
    def settings(self) -> dict[str, Any]:
        return {"width": self.feature_channels}

    def features(self, images: Tensor) -> Tensor:
        return self.body(images - 0.5)

    def head(self, features: Tensor) -> Tensor:
        return self.logit(features).sigmoid()
