"""The published state dict of DeepGaze IIE, `deepgaze2e.pth`."""

from functools import partial
from pathlib import Path
from typing import Any

import torch

from omnisal.errors import UserError
from omnisal.io.foreign_weights import ForeignWeights, read_torch_file
from omnisal.nets.deepgaze import DeepGazeIIE
from omnisal.nets.deepgaze_heads import MAX_SIGMA, MIN_SIGMA

# The file's network, norm, convolution and bias for each of a head's layers.
LAYERS = (
    *(("saliency_networks", f"layernorm{n}", f"conv{n}", f"bias{n}") for n in range(3)),
    ("fixation_selection_networks", "layernorm0.layernorm_part0", "conv0.conv_part0", "bias0"),
    ("fixation_selection_networks", "layernorm1", "conv1", "bias1"),
)
CLASSIFIERS = r"models\.\d\.features\.features\.1\.(module\.)?(fc|classifier|_conv_head|_bn1|_fc)\.\w+"
# timm's names in an EfficientNet block, and efficientnet_pytorch's. The first stage has no expansion.
BLOCK = {
    "conv_pw": "_expand_conv",
    "bn1": "_bn0",
    "conv_dw": "_depthwise_conv",
    "bn2": "_bn1",
    "se.conv_reduce": "_se_reduce",
    "se.conv_expand": "_se_expand",
    "conv_pwl": "_project_conv",
    "bn3": "_bn2",
}
FIRST_STAGE_BLOCK = BLOCK | {"bn1": "_bn1", "conv_pw": "_project_conv", "bn2": "_bn2"}
STEM = {"conv_stem": "_conv_stem", "bn1": "_bn0"}


def read_deepgaze(path: Path) -> DeepGazeIIE:
    """The published net. Any tensor that is missing, misshapen or unknown is an error."""
    weights = ForeignWeights(read_torch_file(path), str(path))
    net = DeepGazeIIE()
    shapenet, efficientnet, densenet, resnext = (backbone.get_submodule("model") for backbone in net.backbone)
    prefix = "models.{}.features.features.1.{}".format
    weights.fill(shapenet, lambda name: prefix(0, f"module.{name}"))
    weights.fill(efficientnet, lambda name: prefix(1, _efficientnet_name(efficientnet.blocks, name)))
    weights.fill(densenet, lambda name: prefix(2, name.replace("features_", "features.")))
    weights.fill(resnext, partial(prefix, 3))
    for model, readout in enumerate(net.readouts):
        _fill_heads(readout, weights, f"models.{model}")
    weights.discard(CLASSIFIERS)
    weights.finish()
    return net


def _efficientnet_name(stages: Any, name: str) -> str:
    layer, _, tensor = name.rpartition(".")
    if layer in STEM:
        return f"{STEM[layer]}.{tensor}"
    _, stage, block, layer = layer.split(".", 3)
    number = sum(map(len, stages[: int(stage)])) + int(block)
    return f"_blocks.{number}.{(FIRST_STAGE_BLOCK if stage == '0' else BLOCK)[layer]}.{tensor}"


@torch.no_grad()
def _fill_heads(readout: Any, weights: ForeignWeights, model: str) -> None:
    for head in range(len(readout.sigma)):
        names = {f"fixation_selection_networks.{head}.conv2.weight": readout.last[head, ..., None, None]}
        for layer, (network, norm, conv, bias) in zip(readout.layers, LAYERS, strict=True):
            names[f"{network}.{head}.{norm}.weight"] = layer.scale[head]
            names[f"{network}.{head}.{norm}.bias"] = layer.shift[head]
            names[f"{network}.{head}.{conv}.weight"] = layer.weight[head, ..., None, None]
            names[f"{network}.{head}.{bias}.bias"] = layer.bias[head]
        for name, target in names.items():
            target.copy_(weights.take(f"{model}.{name}", target.shape))
        finaliser = f"{model}.finalizers.{head}"
        # The centre bias is zero here, so its weight has no effect.
        _take_number(weights, f"{finaliser}.center_bias_weight")
        sigma = _take_number(weights, f"{finaliser}.gauss.sigma")
        if not MIN_SIGMA <= sigma <= MAX_SIGMA:
            raise UserError(f"{weights.source}: {finaliser}.gauss.sigma is {sigma:g}, not {MIN_SIGMA} to {MAX_SIGMA}")
        readout.sigma[head] = sigma


def _take_number(weights: ForeignWeights, name: str) -> float:
    return weights.take(name, (1,) * len(weights.shape(name))).item()
