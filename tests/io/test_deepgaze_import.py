"""The published file is out of reach, so this one is written in its documented layout, from torchvision's models."""

import math
from itertools import pairwise

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torchvision import models, transforms

from omnisal.errors import UserError
from omnisal.io.deepgaze import read_deepgaze
from tests.nets.references import head_density

TAPS = [
    ["layer3.0.conv2", "layer3.3.conv2", "layer3.5.conv1", "layer3.5.conv2", "layer4.1.conv2", "layer4.2.conv2"],
    ["_blocks.24._depthwise_conv", "_blocks.26._depthwise_conv", "_blocks.35._project_conv"],
    [f"features.denseblock4.denselayer{name}" for name in ("32.norm1", "32.conv1", "31.conv2")],
    ["layer3.5.conv1", "layer3.5.conv2", "layer3.4.conv2", "layer4.2.conv2"],
]
LAYERS = [
    "saliency_networks layernorm0 conv0 bias0",
    "saliency_networks layernorm1 conv1 bias1",
    "saliency_networks layernorm2 conv2 bias2",
    "fixation_selection_networks layernorm0.layernorm_part0 conv0.conv_part0 bias0",
    "fixation_selection_networks layernorm1 conv1 bias1",
]
# efficientnet_pytorch 0.7.1's zeros before and after, in B5's five strided layers.
PADDINGS = [(0, 1), (0, 1), (1, 2), (1, 1), (2, 2)]


def efficientnet():
    """torchvision's B5, and its layers under efficientnet_pytorch's names and with that package's padding."""
    model = models.efficientnet_b5()
    stem, *stages, top = model.features
    strided = [conv for conv in model.modules() if isinstance(conv, nn.Conv2d) and conv.stride == (2, 2)]
    for conv, padding in zip(strided, PADDINGS, strict=True):
        conv.padding = (0, 0)
        conv.register_forward_pre_hook(lambda _, inputs, padding=padding: F.pad(inputs[0], padding * 2))
    blocks = nn.ModuleList()
    for block in (block.block for stage in stages for block in stage):
        *expand, depthwise, se, project = block
        layers = {"_expand_conv": expand[0][0], "_bn0": expand[0][1]} if expand else {}
        layers |= {"_depthwise_conv": depthwise[0], "_bn1": depthwise[1], "_se_reduce": se.fc1, "_se_expand": se.fc2}
        blocks.append(nn.ModuleDict(layers | {"_project_conv": project[0], "_bn2": project[1]}))
    names = {"_conv_stem": stem[0], "_bn0": stem[1], "_blocks": blocks, "_conv_head": top[0], "_bn1": top[1]}
    return model, nn.ModuleDict(names | {"_fc": model.classifier[1]})


def tapped(model, named, taps, image):
    outputs = {}
    for tap in taps:
        named.get_submodule(tap).register_forward_hook(lambda _, __, out, tap=tap: outputs.update({tap: out.clone()}))
    # Statistics that fit the weights keep a deep random net from fading or exploding.
    for norm in model.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.momentum = 1.0
            nn.init.uniform_(norm.weight, 0.3, 0.6)
            nn.init.normal_(norm.bias, std=0.3)
    small = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])(F.interpolate(image, scale_factor=0.5))
    model.train()(torch.cat([small, torch.randn_like(small)]))
    model.eval()(small)
    return torch.cat([F.interpolate(outputs[tap], [math.ceil(n / 32) for n in image.shape[2:]]) for tap in taps], 1)


def random_head(state, model, head, channels):
    """Writes a head into `state`, and returns it as `head_density` takes it."""
    layers = []
    for names, (inputs, outputs) in zip(LAYERS, pairwise([channels, 8, 16, 1, 128, 16]), strict=True):
        network, norm, conv, bias = names.split()
        kernel = torch.randn(outputs, inputs, 1, 1) / inputs**0.5
        layers.append((torch.rand(inputs) + 0.5, torch.randn(inputs) / 4, kernel, torch.randn(outputs) / 4))
        keys = [f"{norm}.weight", f"{norm}.bias", f"{conv}.weight", f"{bias}.bias"]
        state |= {f"{model}.{network}.{head}.{key}": value for key, value in zip(keys, layers[-1], strict=True)}
    last = state[f"{model}.fixation_selection_networks.{head}.conv2.weight"] = torch.randn(1, 16, 1, 1)
    sigma = state[f"{model}.finalizers.{head}.gauss.sigma"] = 2 + 8 * torch.rand(())
    state[f"{model}.finalizers.{head}.center_bias_weight"] = torch.rand(1)
    return layers, last, sigma.item()


@torch.no_grad()
def test_the_import_matches_a_loop_over_torchvision_backbones_and_single_heads(tmp_path):
    torch.manual_seed(0)
    image, state, densities = torch.rand(1, 3, 131, 140), {}, []
    resnet, densenet, resnext = models.resnet50(), models.densenet201(), models.resnext50_32x4d()
    for number, (model, named) in enumerate([(resnet, resnet), efficientnet(), (densenet,) * 2, (resnext,) * 2]):
        features = tapped(model, named, TAPS[number], image)
        state |= named.state_dict(prefix=f"models.{number}.features.features.1.{'' if number else 'module.'}")
        heads = [random_head(state, f"models.{number}", head, features.shape[1]) for head in range(30)]
        densities.append(np.mean([head_density(features, *head, (131, 140)) for head in heads], 0) * 131 * 140)
    path = tmp_path / "deepgaze2e.pth"
    torch.save(state, path)
    net = read_deepgaze(path)
    path.unlink()
    features = net.features(image)
    assert min(density.std() for density in densities) > 0.05
    np.testing.assert_allclose(features[0].exp(), densities, rtol=2e-3)
    np.testing.assert_allclose(net.head(features)[0, 0], np.mean(densities, 0), rtol=2e-3)
    assert not any(parameter.requires_grad for parameter in net.backbone.parameters())


def test_another_file_is_refused_by_name(tmp_path):
    torch.save(nn.Linear(1, 1).state_dict(), tmp_path / "other.pth")
    with pytest.raises(UserError, match=r"other.pth: models.0.features.features.1.module.conv1.weight is missing"):
        read_deepgaze(tmp_path / "other.pth")
