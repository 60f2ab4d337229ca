"""DeepGaze IIE: a mixture of many readouts on several frozen backbones."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from omnisal.nets.deepgaze_backbone import SHAPENET, create_backbone
from omnisal.nets.deepgaze_heads import Heads
from omnisal.nets.planar import PlanarNet

BACKBONES = (SHAPENET, "tf_efficientnet_b5.aa_in1k", "densenet201.tv_in1k", "resnext50_32x4d.tv_in1k")


class DeepGazeIIE(PlanarNet):
    """Gives a density with mean 1 at the picture's size, with no centre bias.

    The features are the logarithms of the backbones' own densities, each with mean 1 too.

    Args:
        backbones: timm models, or `shapenet_c`. `pretrained` and `frozen` are as in `Backbone`; heads start at random.
        heads: the number of readouts on each backbone.
        downsample: by how much the picture shrinks before the backbones see it.
        stride: the picture's pixels for each cell of the readout. The learnt blur starts at half a cell.
    """

    def __init__(
        self,
        backbones: Sequence[str] = BACKBONES,
        heads: int = 30,
        downsample: int = 2,
        stride: int = 32,
        pretrained: bool | str = False,
        frozen: bool = True,
    ) -> None:
        super().__init__()
        if not 1 <= len(backbones) <= 16:
            raise ValueError(f"backbones must name 1 to 16 models, not {len(backbones)}")
        if not 1 <= heads <= 256:
            raise ValueError(f"heads must be 1 to 256, not {heads}")
        if not 1 <= downsample <= 8:
            raise ValueError(f"downsample must be 1 to 8, not {downsample}")
        if not 2 <= stride <= 128:
            raise ValueError(f"stride must be 2 to 128 pixels, not {stride}")
        if pretrained is True and SHAPENET in backbones:
            raise ValueError(
                f"pretrained weights for {SHAPENET} are not on the model hub: import the authors' deepgaze2e.pth, set "
                f"it to a folder that holds <name>/model.safetensors for each backbone, or leave {SHAPENET} out"
            )
        self.downsample, self.stride = downsample, stride
        self._settings = {"backbones": list(backbones), "heads": heads, "downsample": downsample, "stride": stride}
        self.feature_channels = len(backbones)
        models = [create_backbone(name, pretrained, frozen) for name in backbones]
        self.backbone = nn.ModuleList(models)
        # The heads blur at half the picture's size.
        self.readouts = nn.ModuleList(Heads(sum(model.channels), heads, sigma=stride / 4) for model in models)

    @property
    def settings(self) -> dict[str, Any]:
        return self._settings

    def features(self, images: Tensor) -> Tensor:
        size = images.shape[-2:]
        cells = [math.ceil(side / self.stride) for side in size]
        small = F.interpolate(images, scale_factor=1 / self.downsample)
        log_densities = [
            readout(torch.cat([F.interpolate(tap, cells) for tap in backbone(small)], 1), size)
            for backbone, readout in zip(self.backbone, self.readouts, strict=True)
        ]
        return torch.cat(log_densities, 1)

    def head(self, features: Tensor) -> Tensor:
        return features.exp().mean(1, keepdim=True)
