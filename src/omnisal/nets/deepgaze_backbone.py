"""DeepGaze IIE's backbones, which are read inside their blocks."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from timm.layers import Conv2dSame
from timm.layers.padding import get_same_padding
from torch import Tensor, nn

from omnisal.nets.backbone import Backbone

SHAPENET = "shapenet_c"
EFFICIENTNET = "tf_efficientnet_b5"
# For each architecture, the modules whose outputs are read, and their channels.
TAPS = {
    "resnet50": {
        "layer3.0.conv2": 256,
        "layer3.3.conv2": 256,
        "layer3.5.conv1": 256,
        "layer3.5.conv2": 256,
        "layer4.1.conv2": 512,
        "layer4.2.conv2": 512,
    },
    EFFICIENTNET: {"blocks.4.4.conv_dw": 1056, "blocks.4.6.conv_dw": 1056, "blocks.5.8.conv_pwl": 304},
    "densenet201": {
        # timm fuses the ReLU into its norm; `drop` sits between the two.
        "features_denseblock4.denselayer32.norm1.drop": 1888,
        "features_denseblock4.denselayer32.conv1": 128,
        "features_denseblock4.denselayer31.conv2": 32,
    },
    "resnext50_32x4d": {"layer3.5.conv1": 512, "layer3.5.conv2": 512, "layer3.4.conv2": 512, "layer4.2.conv2": 1024},
}
EFFICIENTNET_SIDE = 456


def create_backbone(name: str, pretrained: bool | str, frozen: bool) -> Backbone:
    """The published taps for the four published architectures, and the last three feature maps of any other."""
    if name == SHAPENET:
        return TappedBackbone("resnet50", pretrained, frozen, stored_as=SHAPENET)
    if name.partition(".")[0] in TAPS:
        return TappedBackbone(name, pretrained, frozen)
    return Backbone(name, None, pretrained, frozen)


class TappedBackbone(Backbone):
    """Gives the outputs of the modules in `TAPS`, for the picture at its own size."""

    def __init__(self, name: str, pretrained: bool | str, frozen: bool, **options: Any) -> None:
        super().__init__(name, None, pretrained, frozen, **options)
        architecture = name.partition(".")[0]
        self.taps = list(TAPS[architecture])
        self.channels = list(TAPS[architecture].values())
        if architecture == EFFICIENTNET:
            _fix_padding(self.model, EFFICIENTNET_SIDE)
        # Layers after the last tap get no gradient, which DDP refuses in trainable ones.
        modules = dict(self.model.named_modules())
        last = max(map(list(modules).index, self.taps))
        for module in list(modules.values())[last + 1 :]:
            module.requires_grad_(False)

    def input_size(self, size: Sequence[int]) -> tuple[int, ...]:
        return tuple(max(side, *self.strides) for side in size)

    def forward(self, images: Tensor) -> list[Tensor]:
        outputs: dict[str, Tensor] = {}

        def keep(tap: str, _module: nn.Module, _inputs: Any, output: Tensor) -> None:
            outputs[tap] = output.clone()  # An in-place activation may follow.

        with ExitStack() as hooks:
            for tap in self.taps:
                hooks.enter_context(self.model.get_submodule(tap).register_forward_hook(partial(keep, tap)))
            super().forward(images)
        return [outputs[tap] for tap in self.taps]


class PaddedConv(nn.Conv2d):
    """`conv`, with `padding` zeros in all along each axis. An odd one goes at the end."""

    def __init__(self, conv: Any, padding: int) -> None:
        super().__init__(conv.in_channels, conv.out_channels, conv.kernel_size, conv.stride, groups=conv.groups)
        self.weight, self.bias = conv.weight, conv.bias
        self.pad = nn.ZeroPad2d((padding // 2, padding - padding // 2) * 2)

    def forward(self, maps: Tensor) -> Tensor:
        return super().forward(self.pad(maps))


def _fix_padding(model: nn.Module, side: int) -> None:
    """timm pads strided layers to suit each input; efficientnet_pytorch always pads as for a picture of `side`."""
    for name, conv in list(model.named_modules()):
        if isinstance(conv, Conv2dSame):
            stride = conv.stride[0]
            model.set_submodule(name, PaddedConv(conv, get_same_padding(side, conv.kernel_size[0], stride, 1)))
            side = -(-side // stride)
