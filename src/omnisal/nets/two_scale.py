"""DenseSal and DPNSal: one backbone run on a picture and on its half-size copy."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import timm
import torch
import torch.nn.functional as F
from timm.models._features import FeatureGetterNet
from torch import Tensor, nn

from omnisal.nets.backbone import Backbone, timm_config
from omnisal.nets.planar import PlanarNet
from omnisal.nets.sample_norm import use_sample_statistics

DILATED_STRIDE = 16


class TwoScaleNet(PlanarNet):
    """Concatenates a backbone's features at full and at half size, and reads saliency off with a 1×1 convolution.

    DenseSal is `TwoScaleNet("densenet161")`, and DPNSal is `TwoScaleNet("dpn131", "dpnsal", dilated=True, upsample=1)`.

    Args:
        backbone: a timm model. `pretrained` and `frozen` are as in `Backbone`.
        head: `densesal` ends in a ReLU; `dpnsal` in a leaky ReLU, less the picture's minimum if that is negative.
        level: which of the backbone's feature maps to read.
        dilated: whether the last stage dilates instead of striding, for a stride of 16.
        upsample: how many times finer the saliency is than the features.
        statistics: whether batch normalisation uses each picture's own, as the authors' batch of one does, or the
            pretrained ones.
    """

    def __init__(
        self,
        backbone: str,
        head: Literal["densesal", "dpnsal"] = "densesal",
        level: int = -1,
        dilated: bool = False,
        upsample: int = 8,
        statistics: Literal["sample", "running"] = "sample",
        pretrained: bool | str = False,
        frozen: bool = False,
    ) -> None:
        super().__init__()
        if head not in ("densesal", "dpnsal"):
            raise ValueError(f"head must be densesal or dpnsal, not {head!r}")
        if statistics not in ("sample", "running"):
            raise ValueError(f"statistics must be sample or running, not {statistics!r}")
        if not 1 <= upsample <= 32:
            raise ValueError(f"upsample must be 1 to 32, not {upsample}")
        self._settings: dict[str, Any] = {
            "backbone": backbone,
            "head": head,
            "level": level,
            "dilated": dilated,
            "upsample": upsample,
            "statistics": statistics,
        }
        self.backbone = LevelBackbone(backbone, level, dilated, pretrained, frozen)
        if statistics == "sample":
            use_sample_statistics(self.backbone)
        self.feature_channels = 2 * self.backbone.channels[0]
        self.readout = nn.Conv2d(self.feature_channels, 1, 1)
        # A nearly flat map well above zero: where the ReLU gives zero, no loss has a gradient.
        nn.init.normal_(self.readout.weight, std=0.01 * self.feature_channels**-0.5)
        nn.init.ones_(self.readout.get_parameter("bias"))

    @property
    def settings(self) -> dict[str, Any]:
        return self._settings

    def features(self, images: Tensor) -> Tensor:
        halved = F.interpolate(images, [max(1, side // 2) for side in images.shape[-2:]], mode="bilinear")
        (fine,), (coarse,) = self.backbone(images), self.backbone(halved)
        return torch.cat([fine, F.interpolate(coarse, fine.shape[-2:], mode="bilinear")], 1)

    def head(self, features: Tensor) -> Tensor:
        maps = F.interpolate(self.readout(features).float(), scale_factor=self.settings["upsample"], mode="bilinear")
        if self.settings["head"] == "densesal":
            return maps.relu()
        maps = F.leaky_relu(maps)
        return maps - maps.amin((-2, -1), keepdim=True).clamp(max=0)


class LevelBackbone(Backbone):
    """One feature map of a timm model, without the layers after it. DenseNet and DPN run as the authors run them."""

    def __init__(self, name: str, level: int, dilated: bool, pretrained: bool | str, frozen: bool) -> None:
        timm_config(name)
        architecture = name.partition(".")[0]
        is_dpn = timm.models.is_model_in_modules(architecture, ["dpn"])
        options: dict[str, Any] = {}
        if is_dpn:
            # timm's usual feature extractor drops the closing normalisation and ReLU.
            options["feature_cls"] = partial(FeatureGetterNet, norm=level in (-1, 4))
        elif dilated:
            _check_dilates(name)
            options["output_stride"] = DILATED_STRIDE
        super().__init__(name, [level], pretrained, frozen, **options)
        self.keeps_size = is_dpn or timm.models.is_model_in_modules(architecture, ["densenet"])
        if is_dpn and dilated:
            _dilate_dpn(self.model.model.features)
            self.strides = [min(self.strides[0], DILATED_STRIDE)]
        if isinstance(self.model, timm.models.EfficientNetFeatures | timm.models.MobileNetV3Features):
            # These two keep and run the stages after the last one asked for.
            del self.model.blocks[self.model.feature_info.get("stage")[0] :]

    def input_size(self, size: Sequence[int]) -> tuple[int, ...]:
        if self.keeps_size:
            return tuple(max(side, self.strides[0]) for side in size)
        return super().input_size(size)


def _check_dilates(name: str) -> None:
    try:
        with torch.device("meta"):
            model = timm.create_model(name, features_only=True, output_stride=DILATED_STRIDE)
    except (TypeError, AssertionError) as error:
        raise ValueError(f"dilated must be false for {name}, which timm cannot dilate") from error
    if max(model.feature_info.reduction()) > DILATED_STRIDE:
        raise ValueError(f"dilated must be false for {name}, whose stride timm leaves as it is")


def _dilate_dpn(blocks: nn.Module) -> None:
    for name, conv in blocks.named_modules():
        if name.startswith("conv5_") and isinstance(conv, nn.Conv2d):
            if conv.stride != (1, 1):
                conv.stride = (1, 1)
            elif conv.kernel_size == (3, 3):
                conv.dilation = conv.padding = (2, 2)
