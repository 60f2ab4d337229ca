"""The authors' files are out of reach, so these are written in their documented layout."""

from fractions import Fraction

import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as F
import torchvision
from torch import nn

from omnisal.errors import UserError
from omnisal.io.foreign_weights import read_torch_file
from omnisal.io.odisal import read_odisal
from omnisal.nets.two_scale import TwoScaleNet

MEAN_RGB = np.array([120.5, 110.25, 90.0])


def randomised(model):
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            nn.init.uniform_(module.weight, 0.5, 1.5)
            nn.init.normal_(module.bias, std=0.2)
    return model


def two_scale_features(backbone, image):
    """As the authors run it: in training mode, on a batch of one."""
    image = (image[None] * 255 - torch.tensor(MEAN_RGB).float().view(3, 1, 1)) / 255
    fine = backbone.train()(image).relu()
    coarse = backbone(F.interpolate(image, [side // 2 for side in image.shape[2:]], mode="bilinear")).relu()
    return torch.cat([fine, F.interpolate(coarse, fine.shape[2:], mode="bilinear")], 1)


def attention_state(arch, channels=4416, width=4):
    inputs = channels if arch > 2 else 3
    shapes = [(inputs, width, 3), (width, 3, 1)]
    if arch in (2, 4):
        shapes = [(inputs, width, 1), (width, width, 3), (width, 4 * width, 1), (4 * width, 3, 1)]
    layers = {f"conv{n}": nn.Conv2d(*shape) for n, shape in enumerate(shapes, 1)}
    layers |= {f"bn{n}": nn.BatchNorm2d(shape[1]) for n, shape in enumerate(shapes, 1)}
    return randomised(nn.ModuleDict(layers)).state_dict()


@pytest.fixture
def save(tmp_path):
    def save(content, **options):
        torch.save(content, tmp_path / "model_best.pth.tar", **options)
        return tmp_path / "model_best.pth.tar"

    yield save
    (tmp_path / "model_best.pth.tar").unlink(missing_ok=True)


@torch.no_grad()
def test_densesal_matches_torchvision_on_batches_of_one(save):
    torch.manual_seed(0)
    features, readout = randomised(torchvision.models.densenet161().features), nn.Conv2d(4416, 1, 1)
    nn.init.constant_(readout.bias, 0.3)
    state = features.state_dict(prefix="main_net.features.") | readout.state_dict(prefix="readout_net.0.")
    assert len(state) == 967
    content = {
        "state_dict": state,
        "mean_rgb": MEAN_RGB,
        "equator_bias_state_dict": {f"weights.{n}": torch.full((1, 1, 20, 20), float(n)) for n in (3, 0, 4, 1, 2)},
        "equator_bias_channels": 5,
        "best_val_loss": np.float64(0.4),
    }
    model, images = read_odisal(save(content)), torch.rand(2, 3, 133, 165)
    logits = torch.cat([readout(two_scale_features(features, image)) for image in images])
    expected = F.interpolate(logits, scale_factor=8, mode="bilinear").relu()
    assert expected.std() > 0.05
    torch.testing.assert_close(model.net.eval()(images), expected, atol=2e-3, rtol=0)
    assert model.bias.shape == (5, 20, 20)
    assert model.bias[:, 0, 0].tolist() == [0, 1, 2, 3, 4]
    assert model.attention is None


@torch.no_grad()
def test_dpnsal_matches_timm_dilated_by_hand(save):
    torch.manual_seed(0)
    features, readout = randomised(timm.create_model("dpn131").features), nn.Conv2d(5376, 1, 1)
    features.conv5_1.c1x1_w_s2.conv.stride = features.conv5_1.c3x3_b.conv.stride = (1, 1)
    for block in (features.conv5_2, features.conv5_3):
        block.c3x3_b.conv.dilation = block.c3x3_b.conv.padding = (2, 2)
    state = features.state_dict(prefix="main_net.") | readout.state_dict(prefix="readout_net.")
    assert len(state) == 811
    net, image = read_odisal(save({"state_dict": state, "mean_rgb": MEAN_RGB})).net, torch.rand(3, 70, 70)
    expected = F.leaky_relu(readout(two_scale_features(features, image)), 0.01)
    torch.testing.assert_close(net.eval()(image[None]), expected - min(expected.min(), 0), atol=2e-3, rtol=0)


@pytest.fixture
def small(monkeypatch):
    """A checkpoint of a DenseNet with one layer in each block, and an importer that expects it."""
    build = timm.models.densenet._create_densenet
    monkeypatch.setattr(
        timm.models.densenet,
        "_create_densenet",
        lambda name, **options: build(name, **options | {"block_config": (1, 1, 1, 1)}),
    )
    features = torchvision.models.DenseNet(48, (1, 1, 1, 1), 96).features
    readout = nn.Conv2d(2 * features.norm5.num_features, 1, 1)
    state = features.state_dict(prefix="main_net.features.") | readout.state_dict(prefix="readout_net.0.")
    return {"state_dict": state, "mean_rgb": MEAN_RGB}


@pytest.mark.parametrize("arch", [1, 2, 3, 4])
def test_the_attention_is_told_from_its_shapes(save, small, arch):
    state = attention_state(arch, TwoScaleNet("densenet161").feature_channels)
    attention = read_odisal(save(small | {"attention_layer_state_dict": state})).attention
    assert (attention.arch, attention.scales, attention.width) == (arch, 3, 4)
    torch.testing.assert_close(attention.state_dict(), state)


def test_an_old_flat_checkpoint_is_read(save, small):
    state = {f"module.{name}": value for name, value in small["state_dict"].items() if "num_batches" not in name}
    centre = torch.rand(1, 1, 20, 20)
    content = small | {"state_dict": state, "center_bias_state_dict": {"weight": centre}}
    path = save(content, _use_new_zipfile_serialization=False)
    path.write_bytes(path.read_bytes().replace(b"numpy._core.", b"numpy.core."))
    model = read_odisal(path)
    assert torch.equal(model.bias, centre[0])
    assert torch.equal(model.net.readout.weight, state["module.readout_net.0.weight"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.pop("mean_rgb"), "mean_rgb"),
        (lambda c: c.update(mean_rgb=np.array([1, 2, np.nan])), "mean_rgb"),
        (lambda c: c.pop("state_dict"), "state_dict: missing"),
        (lambda c: c["state_dict"].pop("main_net.features.norm5.bias"), "norm5.bias is missing"),
        (lambda c: c["state_dict"].update(extra=torch.ones(1)), "extra is unexpected"),
        (lambda c: c["state_dict"].update({"readout_net.0.bias": torch.ones(2)}), "bias has shape"),
        (lambda c: c["state_dict"]["readout_net.0.bias"].fill_(np.inf), "bias is not finite"),
        (lambda c: c.update(equator_bias_state_dict={"weights.0": torch.ones(1, 1, 20, 20)}), "weights.1 is missing"),
        (lambda c: c.update(equator_bias_state_dict={}, center_bias_state_dict={}), "both"),
        (lambda c: c.update(attention_layer_state_dict=attention_state(4, channels=7)), "conv1.weight has shape"),
        (lambda c: c.update(cfg=Fraction(1, 2)), "not loaded"),
    ],
)
def test_any_mismatch_is_refused_by_name(save, small, change, message):
    change(small)
    with pytest.raises(UserError, match=f"model_best.pth.tar: .*{message}"):
        read_odisal(save(small))


def test_missing_cut_and_other_files_are_refused(save, tmp_path):
    with pytest.raises(UserError, match="no such file"):
        read_torch_file(tmp_path / "absent.pth")
    path = save([1, 2])
    with pytest.raises(UserError, match="no dictionary"):
        read_torch_file(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(UserError, match="damaged"):
        read_torch_file(path)
