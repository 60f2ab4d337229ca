"""Quicker ways to the same result, which layers take in inference mode.

They read the layers' weights on every call. So nothing goes stale, and checkpoints, training and exports are unchanged.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise, product
from typing import Any

import torch
import torch.nn.functional as F
from timm.layers import BatchNormAct2d, ConvNormAct
from timm.models import EfficientNetFeatures, MobileNetV3Features, resnet
from timm.models._efficientnet_blocks import ConvBnAct, DepthwiseSeparableConv, EdgeResidual, InvertedResidual
from timm.models.densenet import DenseBlock
from torch import Tensor, nn

from omnisal.nets.backbone import Backbone
from omnisal.nets.deepgaze_backbone import TappedBackbone
from omnisal.nets.salgan import SalGAN
from omnisal.nets.sample_norm import SampleNorm
from omnisal.sphere.area import at_least_float32

# In these, a normalisation that is listed right after a convolution is the only reader of its output.
CHAINS = (
    *(nn.Sequential, ConvNormAct, resnet.BasicBlock, resnet.Bottleneck),
    *(ConvBnAct, DepthwiseSeparableConv, EdgeResidual, InvertedResidual, EfficientNetFeatures, MobileNetV3Features),
)
# torch hands oneDNN no input smaller than this.
ONEDNN_ABOVE = 20480


def add_shortcuts(model: nn.Module) -> None:
    """To the backbones and SalGAN decoders in `model`. A backbone that is read inside its blocks is left alone."""
    for part in model.modules():
        if isinstance(part, Backbone) and not isinstance(part, TappedBackbone):
            _shorten_backbone(part)
        elif isinstance(part, SalGAN):
            for layer, conv in pairwise(part.decoder):
                if isinstance(layer, nn.Upsample):
                    _reroute(layer, _skip)
                    _reroute(conv, _convolve_doubled)


def _shorten_backbone(backbone: Backbone) -> None:
    layers: list[Any] = list(backbone.modules())
    for layer in layers:
        if _is_plain_conv(layer):
            _reroute(layer, _convolve)
        elif isinstance(layer, SampleNorm):
            _reroute(layer, _normalise)
        elif isinstance(layer, DenseBlock) and isinstance(layer.denselayer1.norm1, SampleNorm):
            _reroute(layer, _dense_block)
    for chain in (layer for layer in layers if type(layer) in CHAINS):
        for conv, norm in pairwise(chain.children()):
            if _is_plain_conv(conv) and type(norm) in (nn.BatchNorm2d, BatchNormAct2d):
                _reroute(conv, partial(_convolve_folded, norm))
                _reroute(norm, _activate)


def _is_plain_conv(layer: nn.Module) -> bool:
    return type(layer) is nn.Conv2d and layer.padding_mode == "zeros"


def _reroute(layer: nn.Module, shortcut: Callable[[Any, Tensor], Tensor]) -> None:
    layer.forward = partial(_forward, layer, shortcut)


def _forward(layer: nn.Module, shortcut: Callable[[Any, Tensor], Tensor], maps: Tensor) -> Tensor:
    if not torch.compiler.is_compiling() and torch.is_inference_mode_enabled():
        return shortcut(layer, maps)
    return type(layer).forward(layer, maps)


def _skip(layer: nn.Module, maps: Tensor) -> Tensor:
    return maps


def _activate(norm: nn.Module, maps: Tensor) -> Tensor:
    return norm.act(maps) if isinstance(norm, BatchNormAct2d) else maps


def _convolve(conv: Any, maps: Tensor, weights: tuple[Tensor, Tensor] | None = None) -> Tensor:
    dilation = conv.dilation
    # On one thread torch keeps 1×1 kernels from oneDNN, at half the speed, unless they are dilated: to no effect.
    large = maps.is_cpu and maps.numel() > ONEDNN_ABOVE
    if large and conv.kernel_size == (1, 1) and torch.get_num_threads() == 1 and torch.backends.mkldnn.is_available():
        dilation = (2, 2)
    weight, bias = weights or (conv.weight, conv.bias)
    return F.conv2d(maps, weight, bias, conv.stride, conv.padding, dilation, conv.groups)


def _convolve_folded(norm: Any, conv: Any, maps: Tensor) -> Tensor:
    """Batch normalisation with stored statistics is a scale and a shift, which go into the kernel and the bias."""
    scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
    mean = norm.running_mean if conv.bias is None else norm.running_mean - conv.bias
    return _convolve(conv, maps, (conv.weight * scale.view(-1, 1, 1, 1), norm.bias.addcmul(mean, scale, value=-1)))


def _convolve_doubled(conv: Any, maps: Tensor) -> Tensor:
    """A 3×3 convolution of maps with their pixels doubled. It reaches 2×2 of the originals, so takes 4/9 of the work.

    Each of the four places within a doubled pixel has a kernel of its own.
    """
    kernels = conv.weight
    for axis in (3, 2):
        before, here, after = kernels.split(1, axis)
        kernels = torch.cat([torch.cat([before, here + after], axis), torch.cat([before + here, after], axis)])
    places = F.conv2d(maps, kernels, conv.bias.repeat(4), padding=1).chunk(4, 1)
    height, width = maps.shape[-2:]
    doubled = places[0].new_empty(len(maps), 2 * height, 2 * width, conv.out_channels).permute(0, 3, 1, 2)
    for (row, column), place in zip(product((0, 1), repeat=2), places, strict=True):
        doubled[..., row::2, column::2] = place[..., row : row + height, column : column + width]
    return doubled


def _normalise(norm: SampleNorm, maps: Tensor) -> Tensor:
    """Stays channels last, in which the convolutions around it work."""
    if maps.shape[-2:] == (1, 1):
        return SampleNorm.forward(norm, maps)
    return _affine(norm, _standardised(maps, norm.eps))


def _dense_block(block: Any, maps: Tensor) -> Tensor:
    """Each layer normalises all earlier features anew. But their statistics stay the same, and are taken once."""
    if maps.shape[-2:] == (1, 1):
        return DenseBlock.forward(block, maps)
    layers, features, filled = list(block.values()), [maps], 0
    standardised = maps.new_empty(len(maps), *maps.shape[-2:], layers[-1].norm1.num_features).permute(0, 3, 1, 2)
    for layer in layers:
        start, filled = filled, layer.norm1.num_features
        standardised[:, start:filled] = _standardised(features[-1], layer.norm1.eps)
        features.append(layer.conv2(layer.norm2(layer.conv1(_affine(layer.norm1, standardised[:, :filled])))))
    return torch.cat(features, 1)


def _standardised(maps: Tensor, eps: float) -> Tensor:
    # Centred first, and in float32, so that a small variance survives beside a large mean.
    values = at_least_float32(maps)
    centred = values - values.mean((2, 3), keepdim=True)
    return centred.mul_(centred.square().mean((2, 3), keepdim=True).add_(eps).rsqrt_()).to(maps.dtype)


def _affine(norm: SampleNorm, maps: Tensor) -> Tensor:
    weight, bias = (values.to(maps.dtype).view(-1, 1, 1) for values in (norm.weight, norm.bias))
    return norm.act(torch.addcmul(bias, maps, weight))
