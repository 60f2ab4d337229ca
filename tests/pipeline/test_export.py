import sys

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import Image

import omnisal
from omnisal.errors import UserError
from omnisal.io.checkpoints import Checkpoint, write_safetensors
from omnisal.nets.bias import MeanMapBias, equator_bias
from omnisal.nets.dino import DinoNet
from omnisal.nets.finish import SphereFinish
from omnisal.nets.planar import PlanarNet
from omnisal.nets.readout import ReadoutNet
from omnisal.pipeline import export
from omnisal.pipeline.branch import Branch
from omnisal.pipeline.combinator import Combinator
from omnisal.pipeline.description import describe
from omnisal.pipeline.export import export_onnx
from omnisal.pipeline.flat import FlatModel
from omnisal.pipeline.fusion import Fusion
from omnisal.pipeline.integrator import Integrator
from omnisal.pipeline.multiscale import Multiscale
from omnisal.runs.config import Parts
from omnisal.sphere import Strip, Viewports, WholePanorama, cube
from tests.helpers import REPOSITORY, config_of

SIZES = {"panorama_height": 32, "map_height": 16}


class Small(PlanarNet):
    """`fault` is a way to resist export."""

    feature_channels = 4

    def __init__(self, fault=None):
        super().__init__()
        self.fault, self.conv = fault, torch.nn.Conv2d(3, 4, 3, 2, 1)

    settings = property(lambda self: {"fault": self.fault})

    def features(self, images):
        if self.fault == "branches" and images.mean() > 0.5:
            images = 1 - images
        if self.fault == "differs" and torch.compiler.is_exporting():
            images = images.flip(-1)
        return self.conv(images)

    def head(self, features):
        return (8 * features[:, :1]).exp()


def whole(fault=None):
    return Branch(Small(fault), WholePanorama(16, 4), **SIZES)


def faces(fov):
    return Viewports([(0, 0), (90, 0), (180, 0), (-90, 0), (0, 90), (0, -90)], fov, 16)


def faint_readout():
    """Far down its sigmoid, where onnxruntime's own has no digit right."""
    net = ReadoutNet("test_resnet", width=4)
    net.logit.bias.data.fill_(-15)
    return Multiscale(net, [Strip(32, [32, 96])], **SIZES)


def dino():
    net = DinoNet("untrained", [0, 1], 8, 8, members=2)
    net.axes.normal_()
    finish = SphereFinish([3.0, 10.0], 6, offset=True, stretch=True)
    for parameter in finish.parameters():
        parameter.data.normal_(0, 0.05)
    return Multiscale(net, [Strip(28, [28, 42], 2), Strip(56, [30, 42], 4)], finish, **SIZES)


PIPELINES = {
    "branch": lambda: Branch(Small(), faces(100), equator_bias(faces(100)), **SIZES),
    "integrator": lambda: Integrator(Small(), [faces(100), faces(120)], 4, 4, **SIZES),
    "combinator": lambda: Combinator(Small(), [faces(100), WholePanorama(16)], 4, MeanMapBias(8), **SIZES),
    "fusion": lambda: Fusion([whole(), Branch(Small(), WholePanorama(8), None, None, 16, 8)], [0.7, 0.3]),
    "readout": faint_readout,
    "dino": dino,
    "deepgaze": lambda: Branch(Parts(config_of("net=deepgaze")).get("net"), WholePanorama(64), **SIZES),
}


def saved(model, folder):
    write_safetensors(folder / "model.safetensors", Checkpoint(describe(model), model.state_dict()))
    return folder / "model.safetensors"


def in_onnxruntime(file, picture):
    """As docs/export.md has it. From the file's bytes, so that it can lean on no other file."""
    session = onnxruntime.InferenceSession(file.read_bytes())
    height, width = session.get_inputs()[0].shape[2:]
    image = Image.open(picture)
    drafted = image.draft("RGB", (width, height))
    resized = image.convert("RGB").resize((width, height), Image.Resampling.BILINEAR, drafted and drafted[1], 3)
    pixels = np.asarray(resized, np.float32).transpose(2, 0, 1)[None] / 255
    return session.run(["saliency"], {"panorama": pixels})[0][0]


@pytest.fixture
def picture(scenes):
    return scenes / "Stimuli/P1_256x128.jpg"


@pytest.mark.parametrize("kind", PIPELINES)
def test_every_kind_of_pipeline_gives_predicts_map_in_onnxruntime(kind, picture, tmp_path):
    model, out = saved(PIPELINES[kind](), tmp_path), tmp_path / "model.onnx"
    assert export_onnx(model, out).input_size == (32, 64)
    stored = [(tuple(each.dims), each.data_type, each.raw_data) for each in onnx.load(out).graph.initializer]
    assert len(set(stored)) == len(stored)
    expected = omnisal.load(model, "cpu", "float32").predict(picture)
    assert expected.std() > 1e-3
    np.testing.assert_allclose(in_onnxruntime(out, picture), expected, atol=expected.std() / 100)


def test_the_shipped_model_exports(picture, tmp_path):
    export_onnx("fast", tmp_path / "fast.onnx")
    expected = omnisal.load("fast", "cpu").predict(picture)
    np.testing.assert_allclose(in_onnxruntime(tmp_path / "fast.onnx", picture), expected, atol=0.02)


def test_the_command_writes_one_valid_file_at_the_sizes_asked_for(command, picture, tmp_path):
    model, out = saved(whole(), tmp_path), tmp_path / "new/model.onnx"
    code, printed, error = command("export", "--model", model, "--out", out, "--input-size=80x160", "--size=24x48")
    assert (code, error) == (0, "")
    assert "(1, 3, 80, 160)" in printed
    assert list(out.parent.iterdir()) == [out]
    onnx.checker.check_model(out, full_check=True)
    assert str(REPOSITORY).encode() not in out.read_bytes()
    Image.open(picture).resize((160, 80)).save(tmp_path / "fitting.png")
    expected = omnisal.load(model).predict(tmp_path / "fitting.png", 24)
    np.testing.assert_allclose(in_onnxruntime(out, tmp_path / "fitting.png"), expected, atol=0.02)


@pytest.mark.parametrize(
    ("model", "options", "reason"),
    [
        (lambda: FlatModel(Small()), "", "flat pictures"),
        (lambda: Branch(Small(), cube(10, size=16)), "", "486 views"),
        (lambda: Branch(Small(), cube(size=4096)), "", "too large"),
        (lambda: whole("branches"), "", "data-dependent"),
        (lambda: whole("differs"), "", "differs from predict"),
        (whole, "--size=100x100", "size must be H×2H"),
        (whole, "--input-size=8192x16384", "input size must be"),
        (whole, "--out=model.safetensors", "ends in .onnx"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_the_old_file(command, tmp_path, monkeypatch, model, options, reason):
    monkeypatch.chdir(tmp_path)
    checkpoint, out = saved(model(), tmp_path), tmp_path / "model.onnx"
    out.write_text("earlier")
    code, printed, error = command("export", "--model", checkpoint, "--out", out, *options.split())
    assert (code, printed, error.count("\n")) == (1, "", 1)
    assert reason in error
    assert out.read_text() == "earlier"
    assert sorted(tmp_path.iterdir()) == [out, checkpoint]


def test_more_than_one_file_can_hold_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "MOST_BYTES", 100)
    with pytest.raises(UserError, match="one ONNX file holds"):
        export_onnx(saved(whole(), tmp_path), tmp_path / "model.onnx")


def test_a_missing_extra_is_named(command, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    code, _, error = command("export", "--out", tmp_path / "fast.onnx")
    assert (code, error) == (1, "omnisal: export needs onnxscript: pip install 'omnisal[onnx]'\n")
