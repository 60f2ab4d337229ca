import pytest
import torch
import torch.nn.functional as F
from torch import nn

from omnisal.nets import attention
from omnisal.nets.attention import ScaleAttention
from tests.nets.references import count


def test_arch_4_has_the_published_size():
    with torch.device("meta"):
        assert count(ScaleAttention(3, 4416)) == 5_684_233


def plain_weights(module, source):
    """The layers one after another, for a batch of one."""
    depth = 2 if module.arch in (1, 3) else 4
    for number in range(1, depth + 1):
        conv, norm = getattr(module, f"conv{number}"), getattr(module, f"bn{number}")
        source = F.batch_norm(conv(source), None, None, norm.weight, norm.bias, training=True)
        source = source.relu() if number < depth else source.softmax(1)
    return source


@pytest.mark.parametrize(("arch", "kernels"), [(1, [3, 1]), (2, [1, 3, 1, 1]), (3, [3, 1]), (4, [1, 3, 1, 1])])
@pytest.mark.parametrize("training", [False, True])
def test_a_batch_gets_what_plain_layers_give_each_view_of_resized_features(arch, kernels, training, monkeypatch):
    torch.manual_seed(arch)
    monkeypatch.setattr(attention, "GROUP_VALUES", 2 * 8 * 12 * 10)
    module = ScaleAttention(3, 7, arch, width=8).train(training)
    for parameter in module.parameters():
        nn.init.normal_(parameter)
    maps, features = torch.rand(5, 3, 12, 10), torch.randn(5, 7, 3, 4)
    source = F.interpolate(features, (12, 10), mode="bilinear") if arch > 2 else maps
    weights = module(maps, features if module.uses_features else None)
    torch.testing.assert_close(weights, torch.cat([plain_weights(module, one[None]) for one in source]))
    assert [conv.kernel_size[0] for conv in module.children() if isinstance(conv, nn.Conv2d)] == kernels
    (weights * maps).sum().backward()
    assert all(parameter.grad is not None for parameter in module.parameters())


@pytest.mark.parametrize("key", ["scales", "feature_channels", "arch", "width"])
def test_nonsense_is_refused_by_name(key):
    with pytest.raises(ValueError, match=f"^{key}"):
        ScaleAttention(**{**ScaleAttention(3, 7, width=8).settings, key: 0})


def test_missing_features_are_refused():
    with pytest.raises(ValueError, match=r"^features"):
        ScaleAttention(3, 7, width=8)(torch.rand(1, 3, 4, 4), None)
