from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as F
from safetensors.torch import save_file

import omnisal
from omnisal.errors import UserError
from omnisal.io.checkpoints import Checkpoint, write_safetensors
from omnisal.nets import pinned
from omnisal.nets.dino import DinoNet
from omnisal.runs import feature_cache
from omnisal.runs.feature_cache import FeatureCache

NAME = "vit_small_patch14_reg4_dinov2.lvd142m"


def pictures(count=6):
    return F.interpolate(torch.rand(count, 3, 8, 12), (56, 84), mode="bilinear")


@pytest.fixture
def net():
    net = DinoNet("untrained", [0, 1], components=4, width=8)
    net.calibrate([pictures()])
    return net.eval()


def test_the_components_are_centred_and_uncorrelated_on_the_pictures_that_calibrated_them():
    net, seen = DinoNet("untrained", [1], components=4), pictures(20)
    net.calibrate(seen.split(5))
    components = net.encode(seen).flatten(0, 2).numpy()
    np.testing.assert_allclose(components.mean(0), 0, atol=0.03)
    np.testing.assert_allclose(np.corrcoef(components.T), np.eye(4), atol=0.03)
    assert components.var(0).mean() == pytest.approx(1, abs=0.03)


def test_a_later_stage_keeps_the_components(net):
    before = net.axes.clone()
    net.calibrate([pictures()])
    assert torch.equal(net.axes, before)


def test_any_size_gives_a_map_that_does_not_depend_on_the_batch(net):
    batch = torch.rand(3, 3, 30, 75)
    assert net(batch).shape == (3, 1, 2, 5)
    torch.testing.assert_close(net(batch)[:1], net(batch[:1]))


def test_kept_features_are_the_nets_own_and_never_stale(net, tmp_path):
    batch, cache = pictures(2), FeatureCache(net, tmp_path)
    first = cache(batch)
    torch.testing.assert_close(first.float(), net.encode(batch), atol=0.1, rtol=0)
    assert torch.equal(FeatureCache(net, tmp_path)(batch.flip(0)), first.flip(0))
    assert len(list(tmp_path.iterdir())) == 2
    net.axes.neg_()
    assert torch.equal(cache(batch), -first)


def test_kept_features_give_the_same_map_in_mixed_precision(net, tmp_path):
    batch, net.recall = pictures(2), FeatureCache(net, tmp_path)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = net(batch)
    assert torch.equal(mixed, net(batch))


def test_the_cache_stops_growing_at_its_budget(net, tmp_path, monkeypatch):
    monkeypatch.setattr(feature_cache, "BUDGET_BYTES", 1000)
    assert len(FeatureCache(net, tmp_path)(pictures())) == 6
    assert len(list(tmp_path.iterdir())) == 2


def test_a_checkpoint_can_name_only_a_pinned_backbone():
    with pytest.raises(ValueError, match=r"^backbone must be one of"):
        DinoNet("hf-hub:someone/model", [0])


def test_offline_the_error_says_where_to_put_the_file(monkeypatch, tmp_path):
    monkeypatch.delenv(pinned.FOLDER_VARIABLE, raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(UserError, match=f"resolve/{pinned.PINS[NAME].revision}/.*OMNISAL_BACKBONES=DIR"):
        pinned.find_weights(NAME)


def test_a_folder_must_hold_the_exact_file(monkeypatch, tmp_path):
    monkeypatch.setenv(pinned.FOLDER_VARIABLE, str(tmp_path))
    file = tmp_path / NAME / "model.safetensors"
    with pytest.raises(UserError, match="missing from OMNISAL_BACKBONES"):
        pinned.find_weights(NAME)
    file.parent.mkdir()
    file.write_bytes(b"abc")
    with pytest.raises(UserError, match="damaged, or another revision"):
        pinned.find_weights(NAME)
    digest_of_abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    monkeypatch.setitem(pinned.PINS, NAME, pinned.Pin(384, 12, "", digest_of_abc))
    assert pinned.find_weights(NAME) == file


def test_threads_that_share_the_backbone_keep_their_own_precision(monkeypatch, tmp_path):
    name, both_inside = "test_vit", Barrier(2, timeout=30)
    save_file(timm.create_model(name).state_dict(), tmp_path / pinned.FILE)
    monkeypatch.setattr(pinned, "find_weights", lambda _: tmp_path / pinned.FILE)
    backbone = pinned.pinned_backbone.__wrapped__(name, torch.device("cpu"))

    @backbone.patch_embed.proj.register_forward_hook
    def meet(*_):
        both_inside.wait()

    def precision_afterwards(lowered):
        with torch.autocast("cpu", enabled=lowered):
            assert backbone.patch_embed(torch.rand(1, 3, 32, 32)).dtype == torch.float32
            return torch.is_autocast_enabled("cpu")

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(precision_afterwards, [False, True])) == [False, True]


def test_loading_a_model_offline_gives_the_whole_advice(monkeypatch, tmp_path):
    monkeypatch.delenv(pinned.FOLDER_VARIABLE, raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    description = {"kind": "multiscale", "net": {"kind": "dino", "backbone": NAME, "blocks": [0]}, "views": []}
    write_safetensors(tmp_path / "model.safetensors", Checkpoint(description, {}))
    with pytest.raises(UserError, match=r"^the backbone .* and set OMNISAL_BACKBONES=DIR"):
        omnisal.load(tmp_path)


def test_training_takes_one_member_at_a_time_and_prediction_their_mean():
    net, batch = DinoNet("untrained", [0, 1], components=4, width=8, members=3), pictures(2)
    net.calibrate([pictures()])
    by_member = {}
    for _ in range(30):
        net.zero_grad()
        features = net.features(batch)
        features.sum().backward()
        (member,) = net.hidden.weight.grad.view(3, -1).any(1).nonzero()[:, 0].tolist()
        by_member[member] = features
    assert len(by_member) == 3
    torch.testing.assert_close(net.eval().features(batch), sum(by_member.values()) / 3)
