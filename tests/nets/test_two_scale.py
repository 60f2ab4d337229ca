import pytest
import timm
import torch
from safetensors.torch import save_file
from timm.layers import BatchNormAct2d
from torch import nn

from omnisal.nets.sample_norm import use_sample_statistics
from omnisal.nets.two_scale import TwoScaleNet
from tests.nets.references import assert_ignores_the_batch, count, overfit, unused_parameters


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("arguments", "parameters", "features", "side"),
    [
        (("densenet161",), 26_476_417, (4416, 15, 15), 120),
        (("dpn131", "dpnsal", -1, True, 1), 76_570_881, (5376, 32, 32), 32),
    ],
)
def test_the_published_nets_have_the_published_sizes(arguments, parameters, features, side):
    with torch.device("meta"), torch.no_grad():
        net = TwoScaleNet(*arguments)
        found = net.features(torch.empty(1, 3, 500, 500))
        assert net.head(found).shape == (1, 1, side, side)
    assert (count(net), found.shape[1:], net.feature_channels) == (parameters, features, features[0])


@pytest.mark.parametrize(
    "settings",
    [
        {"backbone": "test_resnet"},
        {"backbone": "test_resnet", "dilated": True, "head": "dpnsal"},
        {"backbone": "test_resnet", "level": -2, "statistics": "running"},
        {"backbone": "test_efficientnet", "level": -3},
        {"backbone": "mobilenetv3_small_050", "level": -3},
        {"backbone": "test_vit", "level": -2},
        {"backbone": "test_convnext"},
    ],
    ids=str,
)
def test_any_backbone_starts_alive_uses_its_weights_and_ignores_the_batch(settings):
    net, images = TwoScaleNet(**settings), torch.rand(2, 3, 32, 50)
    assert unused_parameters(net, images) == []
    assert_ignores_the_batch(net, images)
    assert net(images).min() > 0.5
    twin = TwoScaleNet(**net.settings)
    twin.load_state_dict(net.state_dict())
    torch.testing.assert_close(twin(images), net(images))


@pytest.mark.parametrize("head", ["densesal", "dpnsal"])
def test_it_overfits_a_batch(head):
    before, after = overfit(TwoScaleNet("test_resnet", head, level=1, upsample=2), 1e-2, 40)
    assert after < before / 5


def test_dpnsal_lifts_each_picture_by_its_own_negative_minimum():
    net = TwoScaleNet("test_resnet", "dpnsal", upsample=1)
    nn.init.constant_(net.readout.weight, 1 / net.feature_channels)
    nn.init.zeros_(net.readout.bias)
    features = torch.tensor([[-100.0, 2], [1, 3], [-300, 0]]).view(3, 1, 1, 2).expand(-1, net.feature_channels, 1, 2)
    torch.testing.assert_close(net.head(features).view(3, 2), torch.tensor([[0.0, 3], [1, 3], [0, 3]]))


@pytest.mark.parametrize("kind", [nn.BatchNorm2d, BatchNormAct2d])
def test_sample_statistics_are_those_of_a_batch_of_one(kind):
    model = nn.Sequential(kind(16, eps=1e-3))
    nn.init.normal_(model[0].weight)
    nn.init.normal_(model[0].bias)
    # Nearly flat maps, like those of a clear sky, in the layout that backbones use.
    maps = (5 + torch.randn(3, 16, 50, 50) / 100).contiguous(memory_format=torch.channels_last)
    expected, keys = torch.cat([model.double()(one[None].double()) for one in maps]), model.state_dict().keys()
    use_sample_statistics(model.float())
    torch.testing.assert_close(model.eval()(maps), expected.float(), atol=1e-3, rtol=0)
    assert model.state_dict().keys() == keys


def test_pretrained_weights_are_loaded_and_can_be_frozen(tmp_path):
    source = timm.create_model("test_resnet")
    nn.init.normal_(source.bn1.weight)
    (tmp_path / "test_resnet").mkdir()
    save_file(source.state_dict(), tmp_path / "test_resnet" / "model.safetensors")
    net = TwoScaleNet("test_resnet", pretrained=str(tmp_path), frozen=True)
    assert torch.equal(net.backbone.model.bn1.weight, source.bn1.weight)
    assert [name for name, p in net.named_parameters() if p.requires_grad] == ["readout.weight", "readout.bias"]


@pytest.mark.parametrize(
    ("key", "settings"),
    [
        ("head", {"head": "salgan"}),
        ("statistics", {"statistics": "batch"}),
        ("upsample", {"upsample": 0}),
        ("backbone", {"level": 9}),
        ("backbone", {"backbone": "resnet_18"}),
        ("dilated", {"backbone": "test_vit", "dilated": True}),
        ("pretrained", {"pretrained": "nowhere"}),
    ],
)
def test_nonsense_is_refused_by_name(key, settings):
    with pytest.raises(ValueError, match=f"^{key}"):
        TwoScaleNet(**{"backbone": "test_resnet", **settings})
