import os
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import omnisal
from omnisal.errors import UserError
from omnisal.io.checkpoints import Checkpoint, read_checkpoint, write_safetensors
from omnisal.io.files import atomic
from omnisal.nets.planar import PlanarNet
from omnisal.pipeline.branch import Branch
from omnisal.pipeline.description import describe, load_pipeline
from omnisal.sphere import cube

PICTURE = np.random.default_rng(0).integers(0, 255, (64, 128, 3), np.uint8)


class OwnNet(PlanarNet):
    feature_channels = 3

    def __init__(self, kernel):
        super().__init__()
        self.conv = nn.Conv2d(3, 1, kernel, padding="same")

    @property
    def settings(self):
        return {"kernel": self.conv.kernel_size[0]}

    def features(self, images):
        return images

    def head(self, features):
        return self.conv(features).exp()


class RunsCode:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_training_checkpoint_loads_safely_and_describes_itself(smoke_run):
    stored = torch.load(smoke_run / "checkpoints/last.ckpt", weights_only=True)["omnisal"]
    assert stored["format_version"] == 1
    assert stored["pipeline"]["net"]["backbone"] == "test_resnet"
    assert stored["provenance"]["synthetic"] is True


def test_a_runs_model_is_its_best_checkpoint(smoke_run):
    maps = [omnisal.load(path, "cpu").predict(PICTURE) for path in (smoke_run, smoke_run / "checkpoints/best.ckpt")]
    np.testing.assert_array_equal(*maps)


def test_a_users_own_net_is_stored_and_rebuilt(tmp_path):
    pipeline, panoramas = Branch(OwnNet(3), cube(size=16), map_height=16), torch.rand(1, 3, 32, 64)
    write_safetensors(tmp_path / "own.safetensors", Checkpoint(describe(pipeline), pipeline.state_dict()))
    assert torch.equal(load_pipeline(tmp_path / "own.safetensors")[0](panoramas), pipeline(panoramas))


def test_loading_runs_no_code(tmp_path):
    torch.save({"omnisal": RunsCode(tmp_path / "ran")}, tmp_path / "a.ckpt")
    with pytest.raises(UserError, match=r"a\.ckpt"):
        omnisal.load(tmp_path / "a.ckpt")
    description = {"kind": "os:mkdir", "path": str(tmp_path / "ran")}
    write_safetensors(tmp_path / "a.safetensors", Checkpoint(description, {}))
    with pytest.raises(UserError, match="unknown part 'os:mkdir'"):
        omnisal.load(tmp_path / "a.safetensors")
    assert not (tmp_path / "ran").exists()


def test_a_description_cannot_ask_for_a_download(smoke_run, tmp_path):
    checkpoint = read_checkpoint(smoke_run / "model.safetensors")
    checkpoint.description["net"]["pretrained"] = True
    write_safetensors(tmp_path / "a.safetensors", checkpoint)
    with pytest.raises(UserError, match="must not ask for pretrained"):
        omnisal.load(tmp_path / "a.safetensors")


def test_a_later_format_is_named(smoke_run, tmp_path):
    content = torch.load(smoke_run / "checkpoints/last.ckpt", weights_only=True)
    content["omnisal"]["format_version"] = 99
    torch.save(content, tmp_path / "a.ckpt")
    with pytest.raises(UserError, match="version 99; upgrade"):
        omnisal.load(tmp_path / "a.ckpt")


@pytest.mark.parametrize("name", ["model.safetensors", "checkpoints/last.ckpt"])
def test_a_cut_off_file_is_named(smoke_run, tmp_path, name):
    cut = tmp_path / (smoke_run / name).name
    cut.write_bytes((smoke_run / name).read_bytes()[:-1000])
    with pytest.raises(UserError, match=f"{cut.name}: damaged"):
        omnisal.load(cut)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    def fail_halfway():
        with atomic(tmp_path / "a.txt") as temporary:
            temporary.write_text("new")
            raise OSError("disk full")

    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        fail_halfway()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.txt", "old")]


def test_a_checkpoint_of_release_0_1_gives_the_map_that_it_gave_then():
    stored = Path(__file__).parent / "stored/format1.safetensors"
    picture = np.random.RandomState(0).randint(0, 255, (16, 32, 3)).astype("uint8").repeat(4, 0).repeat(4, 1)
    expected = np.load(stored.with_suffix(".npy"))
    np.testing.assert_allclose(omnisal.load(stored, "cpu").predict(picture, 16), expected, rtol=1e-4)
