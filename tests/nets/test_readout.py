import pytest
import timm
import torch
from safetensors.torch import save_file

from omnisal.nets.readout import ReadoutNet


@pytest.mark.parametrize("backbone", ["test_resnet", "test_vit", "test_convnext", "swin_tiny_patch4_window7_224"])
def test_any_backbone_takes_any_size_and_ignores_the_batch(backbone):
    net, images = ReadoutNet(backbone, width=8).eval(), torch.rand(2, 3, 50, 70)
    with torch.no_grad():
        maps = net(images)
        torch.testing.assert_close(maps[:1], net(images[:1]))
    assert maps.shape[:2] == (2, 1)
    assert 0 < maps.min() < maps.max() < 1


@pytest.mark.parametrize("frozen", [False, True])
def test_training_keeps_batch_statistics_and_respects_frozen(frozen):
    net = ReadoutNet("test_resnet", width=8, frozen=frozen).train()
    before = net.backbone.model.bn1.running_mean.clone()
    net(torch.rand(2, 3, 32, 32)).sum().backward()
    assert torch.equal(net.backbone.model.bn1.running_mean, before)
    assert (net.backbone.model.bn1.weight.grad is None) == frozen


def test_another_backbones_frozen_modules_are_refused_with_a_list_that_works():
    with pytest.raises(ValueError, match=r"^frozen names 'conv_stem', which test_resnet lacks") as refusal:
        ReadoutNet("test_resnet", frozen=["conv_stem"])
    offered = str(refusal.value).rpartition("[")[2].rstrip("]").split(",")
    assert not any(each.requires_grad for each in ReadoutNet("test_resnet", frozen=offered).backbone.parameters())


def test_levels_that_the_backbone_lacks_are_refused_with_advice_that_works():
    with pytest.raises(ValueError, match=r"^levels must name at least one"):
        ReadoutNet("test_convnext", [])
    with pytest.raises(ValueError, match="from its last, which is -1"):
        ReadoutNet("test_convnext", [3, 4])
    assert ReadoutNet("test_convnext", [-2, -1])(torch.rand(1, 3, 64, 96)).shape == (1, 1, 4, 6)


def test_pretrained_weights_come_from_a_folder(tmp_path):
    source = timm.create_model("test_resnet")
    (tmp_path / "test_resnet").mkdir()
    save_file(source.state_dict(), tmp_path / "test_resnet" / "model.safetensors")
    net = ReadoutNet("test_resnet", pretrained=str(tmp_path))
    assert torch.equal(net.backbone.model.layer1[0].conv1.weight, source.layer1[0].conv1.weight)


def test_weights_that_cannot_be_had_are_an_error(tmp_path):
    for source in (True, str(tmp_path)):
        with pytest.raises(ValueError, match="pretrained weights for test_resnet"):
            ReadoutNet("test_resnet", pretrained=source)


@pytest.mark.parametrize("name", ["resnet_18", "resnet18.nothing", "hf-hub:timm/resnet18.a1_in1k"])
def test_unknown_backbones_are_refused(name):
    with pytest.raises(ValueError, match="backbone"):
        ReadoutNet(name)
