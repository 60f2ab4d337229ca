import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file
from torch import nn

from omnisal.nets.deepgaze import BACKBONES, DeepGazeIIE
from omnisal.nets.deepgaze_backbone import create_backbone
from omnisal.nets.deepgaze_heads import Heads
from tests.nets.references import assert_ignores_the_batch, head_density, overfit, unused_parameters


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize(("name", "channels"), list(zip(BACKBONES, [2048, 2416, 2048, 2560], strict=True)))
def test_the_published_taps_have_the_published_channels_and_train_only_what_they_use(name, channels):
    backbone = create_backbone(name, pretrained=False, frozen=False)
    taps = backbone(torch.rand(1, 3, 16, 16))
    assert [tap.shape[1] for tap in taps] == backbone.channels
    assert sum(backbone.channels) == channels
    sum(tap.sum() for tap in taps).backward()
    assert all((parameter.grad is not None) == parameter.requires_grad for parameter in backbone.parameters())


@pytest.mark.parametrize("size", [(64, 96), (45, 71)])
def test_the_heads_together_give_what_a_loop_over_them_gives(size):
    heads, features = Heads(6, heads=3, sigma=1.0).requires_grad_(False), torch.randn(2, 6, 3, 4)
    for parameter in heads.parameters():
        nn.init.normal_(parameter, std=0.7)
    heads.sigma.copy_(torch.tensor([0.7, 3.1, 20.0]))
    for picture, found in zip(features, heads(features, size).exp(), strict=True):
        densities = []
        for n in range(3):
            layers = [(x.scale[n], x.shift[n], x.weight[n, ..., None, None], x.bias[n]) for x in heads.layers]
            last = heads.last[n, ..., None, None]
            densities.append(head_density(picture[None], layers, last, heads.sigma[n].item(), size))
        np.testing.assert_allclose(found[0], np.mean(densities, 0) * np.prod(size), rtol=1e-3)


@pytest.mark.parametrize(("frozen", "stride"), [(True, 8), (False, 8), (True, 64)])
def test_other_backbones_give_a_density_that_ignores_the_batch(frozen, stride):
    net = DeepGazeIIE(["test_resnet", "test_efficientnet"], heads=2, stride=stride, frozen=frozen)
    images = torch.rand(2, 3, 32, 45)
    assert unused_parameters(net, images) == []
    assert all(parameter.requires_grad != frozen for parameter in net.backbone.parameters())
    assert_ignores_the_batch(net, images)
    assert net.features(images).shape == (2, net.feature_channels, 32, 45) == (2, 2, 32, 45)
    torch.testing.assert_close(net(images).mean((1, 2, 3)), torch.ones(2))
    twin = DeepGazeIIE(**net.settings)
    twin.load_state_dict(net.state_dict())
    torch.testing.assert_close(twin(images), net(images))


def test_it_overfits_a_batch():
    before, after = overfit(DeepGazeIIE(["test_resnet"], heads=2, downsample=1, stride=8), 2e-2, 40)
    assert after < before / 3


def test_shapenet_comes_from_a_folder_and_never_from_the_hub(tmp_path):
    with pytest.raises(ValueError, match=r"^pretrained weights for shapenet_c are not on the model hub.*deepgaze2e"):
        DeepGazeIIE(pretrained=True)
    with pytest.raises(ValueError, match=r"^pretrained weights for shapenet_c are missing"):
        DeepGazeIIE(pretrained=str(tmp_path))
    source = timm.create_model("resnet50")
    (tmp_path / "shapenet_c").mkdir()
    save_file(source.state_dict(), tmp_path / "shapenet_c" / "model.safetensors")
    net = DeepGazeIIE(["shapenet_c"], pretrained=str(tmp_path))
    assert torch.equal(net.backbone[0].model.conv1.weight, source.conv1.weight)


@pytest.mark.parametrize(("key", "value"), [("backbones", []), ("heads", 0), ("downsample", 0), ("stride", 1)])
def test_nonsense_is_refused_by_name(key, value):
    with pytest.raises(ValueError, match=f"^{key}"):
        DeepGazeIIE(**{key: value})
