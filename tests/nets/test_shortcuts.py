import copy
import pickle

import pytest
import torch
from torch import nn

from omnisal.nets.deepgaze import DeepGazeIIE
from omnisal.nets.readout import ReadoutNet
from omnisal.nets.salgan import SalGAN
from omnisal.nets.shortcuts import add_shortcuts
from omnisal.nets.two_scale import TwoScaleNet

NETS = {
    "mobilenet": lambda: ReadoutNet("mobilenetv3_small_050"),
    "mobilenet padded as in TensorFlow": lambda: ReadoutNet("tf_mobilenetv3_small_075"),
    "efficientnet": lambda: ReadoutNet("test_efficientnet"),
    "resnet": lambda: ReadoutNet("test_resnet"),
    "byobnet": lambda: ReadoutNet("test_byobnet"),
    "salgan": lambda: SalGAN("test_resnet", width=4),
    "densesal": lambda: TwoScaleNet("densenet121", level=2),
    "sample statistics": lambda: TwoScaleNet("test_efficientnet", level=-3),
    "deepgaze": lambda: DeepGazeIIE(["resnet50"], heads=1),
}


@torch.no_grad()
def trained(name):
    """Fresh normalisations and biases do nearly nothing, and would hide a mistake."""
    torch.manual_seed(0)
    net = NETS[name]().eval()
    for layer in net.modules():
        if isinstance(layer, nn.BatchNorm2d):
            for values in (layer.weight, layer.running_var):
                values.uniform_(0.7, 1.3)
            for values in (layer.bias, layer.running_mean):
                values.normal_(0, 0.2)
        elif isinstance(layer, nn.Conv2d) and layer.bias is not None:
            layer.bias.normal_(0, 0.2)
    return net


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-3 * float(expected.std()))


@pytest.mark.parametrize("name", NETS)
def test_shortcuts_give_the_plain_layers_features(name):
    net, images = trained(name), torch.rand(2, 3, 96, 144)
    with torch.no_grad():
        expected, keys = net.features(images), list(net.state_dict())
        add_shortcuts(net)
        assert torch.equal(net.features(images), expected)
    with torch.inference_mode():
        assert_same(net.features(images), expected)
    assert list(net.state_dict()) == keys


def test_maps_of_one_cell_take_the_stored_statistics():
    net, images = trained("densesal"), torch.rand(1, 3, 16, 16)
    expected = net.features(images).detach()
    add_shortcuts(net)
    with torch.inference_mode():
        assert_same(net.features(images), expected)


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_follows_its_own_later_weights(twin_of):
    net, images = trained("resnet"), torch.rand(1, 3, 64, 64)
    add_shortcuts(net)
    add_shortcuts(net)
    twin, fresh = twin_of(net), NETS["resnet"]().eval()
    twin.load_state_dict(fresh.state_dict())
    with torch.inference_mode():
        assert_same(twin.features(images), fresh.features(images))


def test_batch_normalisation_is_folded_away():
    net = trained("mobilenet")
    add_shortcuts(net)
    with torch.inference_mode(), torch.profiler.profile() as profile:
        net(torch.rand(1, 3, 64, 64))
    operators = {event.key for event in profile.key_averages()}
    assert ("aten::conv2d" in operators, "aten::batch_norm" in operators) == (True, False)
