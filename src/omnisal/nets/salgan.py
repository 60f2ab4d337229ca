"""SalGAN's generator (Pan et al. 2017): an encoder down to stride 16, and a mirrored VGG back up."""

from collections import OrderedDict
from typing import Any

import torch
from torch import Tensor, nn

from omnisal.nets.backbone import Backbone
from omnisal.nets.planar import PlanarNet

STRIDE = 16
PAPER_WIDTH = 64
CAFFE_MEAN_BGR = (103.939, 116.779, 123.68)
# The authors' number for each decoder stage, its convolutions, and its channels as a multiple of the width.
STAGES = ((5, 3, 8), (4, 3, 8), (3, 3, 4), (2, 2, 2), (1, 2, 1))
NARROW_SLOPE = 0.2
# About a map's mean. From 0.5, the quickest way down for a narrow decoder is to switch its last channels off.
NARROW_INITIAL_LOGIT = -2.0


class SalGAN(PlanarNet):
    """The defaults give the paper's generator. The map has the input's size, rounded to a multiple of 16.

    A decoder narrower than the paper's often dies with the paper's ReLUs and Glorot weights, so it has leaky ReLUs,
    He weights, and an output that starts low and rises with its features.

    Args:
        backbone: any timm convnet with a feature map at stride 16.
        width: channels of the decoder's last stage.
        caffe_input: feed the encoder BGR in 0..255 minus Caffe's mean, as the authors' weights need.
        pretrained: as in `Backbone`.
        frozen_stride: training leaves the encoder's stages up to this stride alone; 0 trains them all.
    """

    def __init__(
        self,
        backbone: str = "vgg16.tv_in1k",
        width: int = PAPER_WIDTH,
        caffe_input: bool = False,
        pretrained: bool | str = False,
        frozen_stride: int = 4,
    ) -> None:
        super().__init__()
        if not 1 <= width <= 256:
            raise ValueError(f"width must be 1 to 256 channels, not {width}")
        if frozen_stride not in (0, 1, 2, 4, 8, STRIDE):
            raise ValueError(f"frozen_stride must be 0, 1, 2, 4, 8 or {STRIDE}, not {frozen_stride}")
        if caffe_input and pretrained:
            raise ValueError("caffe_input is for imported weights, not timm's: set it or pretrained to false")
        self._settings = {
            "backbone": backbone,
            "width": width,
            "caffe_input": caffe_input,
            "frozen_stride": frozen_stride,
        }
        self.feature_channels = width
        self.caffe_input = caffe_input
        self.backbone = _encoder(backbone, pretrained, frozen_stride)
        if caffe_input:
            self.backbone.mean = torch.tensor(CAFFE_MEAN_BGR).view(3, 1, 1) / 255
            self.backbone.std = torch.full((3, 1, 1), 1 / 255)
        self.narrow = width < PAPER_WIDTH
        self.decoder = _decoder(self.backbone.channels[-1], width, leaky=self.narrow)
        self.output = nn.Conv2d(width, 1, 1)
        self._initialise(self._new_layers())
        self.to(memory_format=torch.channels_last)

    @property
    def settings(self) -> dict[str, Any]:
        return self._settings

    def features(self, images: Tensor) -> Tensor:
        return self.decoder(self.backbone(images.flip(1) if self.caffe_input else images)[-1])

    def head(self, features: Tensor) -> Tensor:
        return self.output(features).float().sigmoid()

    def reset_last_layers(self) -> None:
        """Start uconv1_2, uconv1_1 and the output afresh, as MV-SalGAN360 does before it fine-tunes."""
        self._initialise(self._new_layers()[-3:])

    def _new_layers(self) -> list[nn.Conv2d]:
        return [layer for layer in (*self.decoder, self.output) if isinstance(layer, nn.Conv2d)]

    def _initialise(self, layers: list[nn.Conv2d]) -> None:
        for layer in layers:
            glorot(layer)
            if self.narrow and layer is self.output:
                layer.weight.detach().abs_()  # With only negative weights, no peak could rise above the bias.
                nn.init.constant_(layer.get_parameter("bias"), NARROW_INITIAL_LOGIT)
            elif self.narrow:
                nn.init.kaiming_uniform_(layer.weight, NARROW_SLOPE)


def glorot(layer: nn.Module) -> None:
    """Lasagne's default start: Glorot-uniform weights and zero biases."""
    nn.init.xavier_uniform_(layer.get_parameter("weight"))
    nn.init.zeros_(layer.get_parameter("bias"))


def _decoder(channels: int, width: int, leaky: bool) -> nn.Sequential:
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    for stage, depth, multiple in STAGES:
        if layers:
            layers[f"upsample{stage}"] = nn.Upsample(scale_factor=2)
        for index in range(depth, 0, -1):
            layers[f"uconv{stage}_{index}"] = nn.Conv2d(channels, multiple * width, 3, padding=1)
            layers[f"relu{stage}_{index}"] = (
                nn.LeakyReLU(NARROW_SLOPE, inplace=True) if leaky else nn.ReLU(inplace=True)
            )
            channels = multiple * width
    return nn.Sequential(layers)


# Gradients tell which weights feed which stage, whatever the model's layout and the caller's gradient mode.
@torch.inference_mode(False)
@torch.enable_grad()
def _encoder(name: str, pretrained: bool | str, frozen_stride: int) -> Backbone:
    """A backbone whose last map has stride 16, and whose trainable weights all get gradients from it, as DDP needs."""
    with torch.device("meta"):
        strides = [level["reduction"] for level in Backbone(name).model.feature_info.info]
    levels = {stride: level for level, stride in enumerate(strides)}
    if STRIDE not in levels:
        raise ValueError(f"backbone {name} has no feature map at stride {STRIDE}, only at {sorted(levels)}")
    frozen = [level for stride, level in levels.items() if stride <= frozen_stride][-1:]
    encoder = Backbone(name, sorted({*frozen, levels[STRIDE]}), pretrained).eval()

    maps = encoder(torch.zeros(1, 3, 4 * STRIDE, 4 * STRIDE))
    used = _weights_behind(maps[-1])
    trained = used - _weights_behind(maps[0]) if frozen else used
    for weight in encoder.parameters():
        weight.requires_grad_(weight in trained)
    # timm's MobileNets and EfficientNets keep, and run, the blocks after the last map that was asked for.
    blocks = getattr(encoder.model, "blocks", [])
    while blocks and used.isdisjoint(blocks[-1].parameters()):
        del blocks[-1]
    return encoder.train()


def _weights_behind(result: Tensor) -> set[Tensor]:
    seen, pending = set(), [result.grad_fn]
    while pending:
        if (node := pending.pop()) is not None and node not in seen:
            seen.add(node)
            pending.extend(source for source, _ in node.next_functions)
    return {node.variable for node in seen if hasattr(node, "variable")}
