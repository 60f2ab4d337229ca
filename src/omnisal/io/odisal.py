"""The checkpoints of odisal, the code of Yamanaka et al. (2023)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor

from omnisal.errors import UserError
from omnisal.io.foreign_weights import ForeignWeights, read_torch_file
from omnisal.nets.attention import ScaleAttention
from omnisal.nets.two_scale import TwoScaleNet

BIAS_SHAPE = (1, 1, 20, 20)
ELEVATIONS = 5


@dataclass
class OdisalModel:
    """The parts in a checkpoint. The angles of view are not among them: their place in the file is not documented."""

    net: TwoScaleNet
    bias: Tensor | None
    """(5, 20, 20) for the elevations from +90° down to −90°, or (1, 20, 20) for a centre bias."""
    attention: ScaleAttention | None


def read_odisal(path: Path) -> OdisalModel:
    """A DenseSal or DPNSal checkpoint. Any tensor that is missing, misshapen or unknown is an error."""
    content = read_torch_file(path)
    mean = _mean_colour(path, content)
    net = _net(ForeignWeights(content.get("state_dict"), f"{path}: state_dict"))
    net.backbone.mean.copy_(mean.view(3, 1, 1) / 255)
    net.backbone.std.fill_(1)
    stored = _optional(path, content, "attention_layer_state_dict")
    return OdisalModel(net, _bias(path, content), _attention(stored, net.feature_channels) if stored else None)


def _optional(path: Path, content: dict[str, Any], key: str) -> ForeignWeights | None:
    return None if content.get(key) is None else ForeignWeights(content[key], f"{path}: {key}")


def _mean_colour(path: Path, content: dict[str, Any]) -> Tensor:
    problem = f"{path}: mean_rgb is missing or not three values from 0 to 255, so this is no odisal checkpoint"
    try:
        mean = torch.as_tensor(content["mean_rgb"], dtype=torch.float64).reshape(3)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(problem) from error
    if not ((mean >= 0) & (mean <= 255)).all():
        raise UserError(problem)
    return mean


def _net(weights: ForeignWeights) -> TwoScaleNet:
    if "readout_net.weight" in weights.left:
        net = TwoScaleNet("dpn131", "dpnsal", dilated=True, upsample=1)
        weights.fill(net.backbone.model, lambda name: name.replace("model.features.", "main_net."))
        weights.fill(net.readout, "readout_net.{}".format)
    else:
        net = TwoScaleNet("densenet161")
        weights.fill(net.backbone.model, lambda name: name.replace("features_", "main_net.features."))
        weights.fill(net.readout, "readout_net.0.{}".format)
    weights.finish()
    return net


def _bias(path: Path, content: dict[str, Any]) -> Tensor | None:
    equator = _optional(path, content, "equator_bias_state_dict")
    centre = _optional(path, content, "center_bias_state_dict")
    if equator and centre:
        raise UserError(f"{path}: holds both an equator and a centre bias, and only one can be imported")
    weights = equator or centre
    if weights is None:
        return None
    names = [f"weights.{channel}" for channel in range(ELEVATIONS)] if equator else ["weight"]
    maps = torch.cat([weights.take(name, BIAS_SHAPE)[0] for name in names])
    weights.finish()
    return maps


def _attention(weights: ForeignWeights, feature_channels: int) -> ScaleAttention:
    deep = "conv4.weight" in weights.left
    first, last = weights.shape("conv1.weight"), weights.shape("conv4.weight" if deep else "conv2.weight")
    on_features = first[1:2] == (feature_channels,)
    arch: Literal[1, 2, 3, 4] = (4 if deep else 3) if on_features else (2 if deep else 1)
    try:
        attention = ScaleAttention(last[0], feature_channels, arch, width=first[0])
    except (IndexError, ValueError) as error:
        raise UserError(f"{weights.source}: its kernels fit none of Arch 1 to 4") from error
    weights.fill(attention, str)
    weights.finish()
    return attention
