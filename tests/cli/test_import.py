"""From the authors' files to checkpoints. The readers have tests of their own, so small nets stand in for them."""

import pytest
import torch

import omnisal
from omnisal.io.checkpoints import read_checkpoint
from omnisal.io.odisal import OdisalModel
from omnisal.nets.attention import ScaleAttention
from omnisal.nets.discriminator import Discriminator
from omnisal.nets.salgan import SalGAN
from omnisal.nets.two_scale import TwoScaleNet
from omnisal.pipeline import published
from omnisal.runs.assemble import assemble
from tests.helpers import config_of


@pytest.fixture
def generators(monkeypatch):
    nets = {name: SalGAN("test_resnet", 2, caffe_input=True) for name in "abc"}
    monkeypatch.setattr(published, "read_generator", lambda file: nets[file.name])
    return nets


def test_three_generators_become_the_papers_fusion(command, generators, tmp_path):
    assert command("import", "mv-salgan360", "a", "b", "c", "--out", tmp_path / "m.safetensors")[0] == 0
    fused = omnisal.load(tmp_path / "m.safetensors", "cpu").pipeline
    assert fused.weights == [0.2, 0.5, 0.3]
    assert [len(branch.view_sets[0]) for branch in fused.branches] == [486, 486, 1]
    assert (fused.branches[1].view_sets[0].fov, fused.branches[1].view_sets[0].merged_fov) == ((120, 120), 90)
    for branch, net in zip(fused.branches, generators.values(), strict=True):
        torch.testing.assert_close(branch.net.state_dict(), net.state_dict())


def test_salgan_and_its_discriminator_start_a_branch(command, generators, tmp_path, monkeypatch):
    judge, out = Discriminator((32, 32)), tmp_path / "m.safetensors"
    monkeypatch.setattr(published, "read_discriminator", lambda file: judge)
    assert "start_from=" in command("import", "salgan", "a", "--discriminator", "d", "--out", out)[1]
    task, _ = assemble(
        config_of("experiment=chao2021/branch", f"start_from={out}", "net.caffe_input=true", "fresh_last_layers=false")
    )
    torch.testing.assert_close(task.pipeline.net.state_dict(), generators["a"].state_dict())
    torch.testing.assert_close(task.discriminator.state_dict(), judge.state_dict())
    assert "exists already" in command("import", "salgan", "b", "--out", out)[2]


def test_a_multi_scale_checkpoint_needs_its_angles_and_keeps_its_parts(command, tmp_path, monkeypatch):
    net, out = TwoScaleNet("test_resnet"), tmp_path / "m.safetensors"
    parts = OdisalModel(net, torch.rand(5, 20, 20), ScaleAttention(3, net.feature_channels, 3, 4))
    monkeypatch.setattr(published, "read_odisal", lambda file: parts)
    assert "3 angles" in command("import", "odisal", "a", "--out", out)[2]
    assert command("import", "odisal", "a", "--out", out, "--fov", 120, 100, 110)[0] == 0
    model = omnisal.load(out, "cpu").pipeline
    assert [views.fov[0] for views in model.view_sets] == [100, 110, 120]
    assert model.bias.pitches == [90, 45, 0, -45, -90]
    assert torch.equal(model.bias.gains, parts.bias)
    torch.testing.assert_close(model.attention.state_dict(), parts.attention.state_dict())
    assert read_checkpoint(out).provenance == {"imported": "odisal"}


def test_a_missing_file_gets_one_line(command, tmp_path):
    code, _, error = command("import", "salgan", tmp_path / "absent.npz", "--out", tmp_path / "m.safetensors")
    assert (code, error.count("\n"), "absent.npz" in error) == (1, 1, True)
