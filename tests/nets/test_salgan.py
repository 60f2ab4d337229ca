import pytest
import timm
import torch
import torch.nn.functional as F
from safetensors.torch import save_file

from omnisal.nets.discriminator import Discriminator
from omnisal.nets.salgan import SalGAN


def count(tensors):
    return sum(tensor.numel() for tensor in tensors)


def frozen_names(net):
    return {name.removeprefix("backbone.model.") for name, weight in net.named_parameters() if not weight.requires_grad}


def spots():
    """Three noisy pictures with a bright spot each, and the spots as maps."""
    pixels = torch.arange(48.0)
    centres = [(12, 12), (34, 16), (20, 36)]
    maps = torch.stack([(-((pixels[:, None] - y) ** 2 + (pixels - x) ** 2) / 72).exp() for y, x in centres])[:, None]
    return (maps + torch.rand(3, 3, 48, 48)) / 2, maps


def test_the_defaults_are_the_papers_generator():
    net = SalGAN()
    assert count(net.parameters()) == 31_787_009
    conv1_to_conv3 = (0, 2, 5, 7, 10, 12, 14)
    assert frozen_names(net) == {f"features_{i}.{part}" for i in conv1_to_conv3 for part in ("weight", "bias")}
    glorot_bound = (6 / (9 * (128 + 64))) ** 0.5
    assert net.decoder.uconv1_2.weight.abs().max().item() == pytest.approx(glorot_bound, rel=1e-3)
    assert not net.decoder.uconv1_2.bias.any()
    assert not net.output.bias.any()


@pytest.mark.parametrize("frozen_stride", [0, 4])
@pytest.mark.parametrize(
    "backbone", ["test_resnet", "test_convnext", "test_efficientnet", "mobilenetv3_large_100", "hrnet_w18_small"]
)
def test_any_convnet_takes_any_size_and_uses_every_trainable_weight(backbone, frozen_stride):
    net, images = SalGAN(backbone, width=2, frozen_stride=frozen_stride), torch.rand(2, 3, 30, 70)
    features = net.features(images)
    maps = net.head(features)
    assert features.shape == (2, net.feature_channels, 32, 64)
    assert maps.shape == (2, 1, 32, 64)
    torch.testing.assert_close(maps[:1], net(images[:1]))
    maps.sum().backward()
    assert all((weight.grad is not None) == weight.requires_grad for weight in net.parameters())
    assert next(net.backbone.parameters()).requires_grad == (frozen_stride == 0)


@pytest.mark.parametrize(
    ("stride", "stages"),
    [
        (0, ""),
        (2, "conv1 bn1"),
        (4, "conv1 bn1 layer1"),
        (8, "conv1 bn1 layer1 layer2"),
        (16, "conv1 bn1 layer1 layer2 layer3"),
    ],
)
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_stages_up_to_the_stride_are_frozen(stride, stages, mode):
    with mode():
        net = SalGAN("test_resnet", width=2, frozen_stride=stride)
    assert {name.split(".")[0] for name in frozen_names(net)} == set(stages.split())


def test_pretrained_mobilenet_is_cut_at_stride_16_and_rebuilds_from_settings(tmp_path):
    name, images = "mobilenetv3_small_050", torch.rand(1, 3, 64, 64)
    source = timm.create_model(name).eval()
    (tmp_path / name).mkdir()
    save_file(source.state_dict(), tmp_path / name / "model.safetensors")
    net = SalGAN(name, width=2, pretrained=str(tmp_path))
    assert len(net.backbone.model.blocks) == 4
    assert torch.equal(net.backbone.model.blocks[3][-1].conv_pwl.weight, source.blocks[3][-1].conv_pwl.weight)
    assert net.backbone(images)[-1].shape[-2:] == (4, 4)

    assert "pretrained" not in net.settings
    rebuilt = SalGAN(**net.settings)
    rebuilt.load_state_dict(net.state_dict())
    assert torch.equal(rebuilt(images), net(images))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("width", [2, 8])
def test_a_narrow_decoder_overfits_a_batch(width, seed):
    torch.manual_seed(seed)
    net, (images, maps) = SalGAN("test_resnet", width), spots()
    optimiser = torch.optim.Adam(net.parameters(), 1e-3)
    for _ in range(50):
        optimiser.zero_grad()
        F.binary_cross_entropy(net(images), maps).backward()
        optimiser.step()
    assert torch.stack([net(images).flatten(), maps.flatten()]).corrcoef()[0, 1] > 0.7


def test_resetting_changes_only_the_last_three_layers():
    net = SalGAN("test_resnet", width=2)
    with torch.no_grad():
        for weight in net.parameters():
            weight.fill_(7)
    net.reset_last_layers()
    changed = {name for name, weight in net.named_parameters() if (weight != 7).any()}
    layers = ("decoder.uconv1_2", "decoder.uconv1_1", "output")
    assert changed == {f"{layer}.{part}" for layer in layers for part in ("weight", "bias")}


def test_results_are_float32_under_mixed_precision():
    images = torch.rand(2, 3, 32, 32)
    with torch.autocast("cpu", torch.bfloat16):
        maps = SalGAN("test_resnet", width=2)(images)
        logits = Discriminator((16, 16), width=2)(images, maps)
    assert maps.dtype == logits.dtype == torch.float32


def test_the_default_discriminator_has_the_authors_size_and_untrained_gains():
    net = Discriminator()
    assert count(net.state_dict().values()) == 1_359_424
    assert count(net.parameters()) == 1_359_424 - 2 * 64


@pytest.mark.parametrize("size", [(32, 32), (96, 128), (17, 50)])
def test_the_discriminator_resizes_its_inputs_and_passes_gradients_to_the_map(size):
    net, images, maps = Discriminator(size, width=4), torch.rand(2, 3, 40, 60), torch.rand(2, 1, 10, 15)
    logits = net(images, maps.requires_grad_())
    assert logits.shape == (2,)
    logits.sum().backward()
    assert maps.grad.any()
    rebuilt = Discriminator(**net.settings)
    rebuilt.load_state_dict(net.state_dict())
    assert torch.equal(rebuilt(images, maps), logits)


@pytest.mark.parametrize("seed", range(3))
def test_a_new_discriminator_learns_to_tell_maps_from_flat_ones(seed):
    torch.manual_seed(seed)
    net, (images, maps) = Discriminator((32, 32)), spots()
    images, maps = images.repeat(2, 1, 1, 1), torch.cat([maps, torch.full_like(maps, 0.1)])
    optimiser = torch.optim.Adagrad(net.parameters(), 3e-4)
    for _ in range(60):
        optimiser.zero_grad()
        loss = F.binary_cross_entropy_with_logits(net(images, maps), torch.tensor([1.0, 1, 1, 0, 0, 0]))
        loss.backward()
        optimiser.step()
    assert loss < 0.6  # Chance is ln 2.


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        (SalGAN, {"width": 0}),
        (SalGAN, {"frozen_stride": 3}),
        (SalGAN, {"caffe_input": True, "pretrained": True}),
        (SalGAN, {"backbone": "vgg_16"}),
        (SalGAN, {"backbone": "vit_small_patch14_dinov2"}),
        (Discriminator, {"size": [8, 64]}),
        (Discriminator, {"size": [64]}),
        (Discriminator, {"width": 0}),
    ],
)
def test_bad_arguments_are_named(kind, arguments):
    with pytest.raises(ValueError, match=f"^{next(iter(arguments))} "):
        kind(**arguments)
