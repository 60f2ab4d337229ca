"""A timm backbone with a small readout."""

from collections.abc import Sequence
from typing import Any

import torch.nn.functional as F
from timm.layers import LayerNorm2d
from torch import Tensor, nn

from omnisal.nets.backbone import Backbone
from omnisal.nets.planar import PlanarNet, exponential

# Far below its midpoint the sigmoid acts like exp, which leaves room for peaks of many times the mean.
INITIAL_LOGIT = -3.0


class ReadoutNet(PlanarNet):
    """Projects a backbone's feature maps to `width` channels, adds them at the finest stride, and reads saliency off.

    `backbone`, `levels`, `pretrained` and `frozen` are as in `Backbone`. `dropout` drops whole backbone channels.
    Saliency lies in 0..1, or is `unbounded`, which leaves peaks their height.
    """

    def __init__(
        self,
        backbone: str,
        levels: Sequence[int] | None = None,
        width: int = 64,
        dropout: float = 0.0,
        pretrained: bool | str = False,
        frozen: bool | Sequence[str] = False,
        unbounded: bool = False,
    ) -> None:
        super().__init__()
        if not 1 <= width <= 4096:
            raise ValueError(f"width must be 1 to 4096 channels, not {width}")
        if not 0 <= dropout < 1:
            raise ValueError(f"dropout must be at least 0 and below 1, not {dropout}")
        self._settings = {"backbone": backbone, "levels": levels and list(levels), "width": width, "dropout": dropout}
        self.feature_channels, self.unbounded = width, unbounded
        self.backbone = Backbone(backbone, levels, pretrained, frozen)
        self.finest = self.backbone.strides.index(min(self.backbone.strides))
        self.projections = nn.ModuleList(
            nn.Sequential(LayerNorm2d(channels), nn.Dropout2d(dropout), nn.Conv2d(channels, width, 1))
            for channels in self.backbone.channels
        )
        self.mix = nn.Sequential(nn.GELU(), nn.Conv2d(width, width, 3, padding=1, padding_mode="replicate"), nn.GELU())
        self.logit = nn.Conv2d(width, 1, 1)

    @property
    def settings(self) -> dict[str, Any]:
        return self._settings | {"unbounded": self.unbounded}

    def features(self, images: Tensor) -> Tensor:
        levels = [project(level) for project, level in zip(self.projections, self.backbone(images), strict=True)]
        finest = levels[self.finest].shape[-2:]
        return self.mix(sum(F.interpolate(level, finest, mode="bilinear") for level in levels))

    def head(self, features: Tensor) -> Tensor:
        logits = self.logit(features).float()
        return exponential(logits) if self.unbounded else (logits + INITIAL_LOGIT).sigmoid()
