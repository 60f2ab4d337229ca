"""Stand-ins for the files, data sets and variables that the pages take for given."""

import json
import shutil

import numpy as np
import pytest
import torch
from onnx import TensorProto, helper, save
from PIL import Image
from scipy.io import savemat

from omnisal.data.layouts import read_gaze_set
from omnisal.data.synthetic import write_synthetic
from omnisal.pipeline.description import SHIPPED
from tests.data.folders import cells, picture, study, write


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory):
    root, random = tmp_path_factory.mktemp("stand-ins"), np.random.default_rng(0)
    for name in ("room.jpg", "holiday/beach.jpg"):
        picture(root / name)
    Image.open(root / "room.jpg").resize((128, 128)).save(root / "pair.jpg")

    write_synthetic(root / "salient360", scenes=5, height=64)
    shutil.copytree(root / "salient360", root / "DIR")
    for folder in ("maps", "other_maps"):
        (root / folder).mkdir()
        for scene in read_gaze_set(root / "salient360").pictures[-2:]:
            np.save(root / folder / scene.name, random.random((16, 32)))

    gaze = {name: {who: random.uniform((-170, -20), (170, 20), (9, 2)).tolist() for who in "xy"} for name in "abcde"}
    rows = [f"{name},{who},{yaw},{pitch}" for name in gaze for who in "xy" for yaw, pitch in gaze[name][who]]
    study(root / "my-study", "\n".join(["image,observer,yaw,pitch", *rows]), [f"{name}.jpg" for name in gaze])
    shutil.copytree(root / "my-study", root / "study")
    for name in gaze:
        picture(root / f"lab/{name}.jpg")
        write(root / f"lab/{name}.json", json.dumps(gaze[name]))

    trials = []
    for number in range(1001, 1006):
        x, y = random.uniform(1, 48, (2, 9))
        file = picture(root / f"osie/stimuli/{number}.jpg", (48, 64))
        trials.append({"img": file.name, "subjects": cells({"fix_x": x, "fix_y": y})})
    savemat(write(root / "osie/eye/fixations.mat", ""), {"fixations": cells(*trials)})

    _write_graph(root / "fast.onnx")
    # `best` would download its backbone.
    (root / "weights").mkdir()
    for name in ("fast", "best"):
        (root / f"weights/{name}.safetensors").symlink_to(SHIPPED / "fast.safetensors")
    return root


def _write_graph(path):
    """With the input and output of an export."""
    ends = {"panorama": (1, 3, 32, 64), "saliency": (1, 32, 64)}
    source, result = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in ends.items())
    mean = helper.make_node("ReduceMean", [source.name], [result.name], axes=[1], keepdims=0)
    graph = helper.make_graph([mean], "stand-in", [source], [result])
    save(helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 13)]), path)


@pytest.fixture
def workplace(stand_ins, tmp_path, monkeypatch):
    """The current folder holds a copy of the stand-ins."""
    folder = shutil.copytree(stand_ins, tmp_path / "workplace", symlinks=True)
    monkeypatch.chdir(folder)
    monkeypatch.setattr("omnisal.pipeline.description.SHIPPED", folder / "weights")


@pytest.fixture
def variables():
    """Those of the snippet in metrics.md."""
    pred, gt = torch.rand(2, 8, 16).repeat_interleave(128, 1).repeat_interleave(128, 2)
    preds, targets = torch.rand(2, 3, 8, 16)
    one = {"directions": 90 * torch.rand(9, 2), "pred": pred, "gt": gt, "other_counts": (gt == gt.max()).float()}
    return one | {"preds": preds, "targets": targets, "fixations": targets.round(), "ids": torch.arange(3)}
