"""The shipped models."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import omnisal
from omnisal.data.layouts import read_gaze_set
from omnisal.data.likeness import as_numbers
from omnisal.data.synthetic import write_synthetic
from omnisal.io.checkpoints import read_checkpoint
from omnisal.metrics import score
from omnisal.pipeline.description import find_checkpoint
from omnisal.sphere import area_weights
from tests.helpers import SHARED, needs_data
from tests.helpers import omnisal as run_command

SIZE = (128, 256)


@pytest.fixture(scope="module", params=["fast", "best"])
def model(request):
    if request.param == "best":
        # The tests keep the hub offline; this process alone may fill its cache.
        online = {name: value for name, value in os.environ.items() if name != "HF_HUB_OFFLINE"}
        fetch = [sys.executable, "-c", "import omnisal; omnisal.load('best', 'cpu')"]
        fetched = subprocess.run(fetch, env=online, capture_output=True, text=True, timeout=600, check=False)
        if "could not be downloaded" in fetched.stderr:
            pytest.skip("the model hub does not serve the backbone here")
    return omnisal.load(request.param, "cpu")


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    write_synthetic(folder, scenes=1, height=1024)
    return read_gaze_set(folder).pictures[0]


@pytest.fixture(scope="module")
def saliency(model, scene):
    return model.predict(scene.file, SIZE)


@pytest.mark.parametrize("name", ["fast", "best"])
def test_it_was_trained_on_real_gaze_and_is_small(name):
    made = read_checkpoint(find_checkpoint(name)).provenance
    assert (made["data"], made["synthetic"], len(as_numbers(made["trained_on"]))) == ("salient360-2018", False, 52)
    assert find_checkpoint(name).stat().st_size <= 10_000_000


def test_its_map_is_a_density_that_finds_people_and_signs_better_than_latitude_does(saliency, scene):
    assert (saliency * area_weights(SIZE).numpy()).sum() == pytest.approx(1, abs=1e-4)
    truth, by_latitude = scene.truth(SIZE, 3.34)[0], saliency.mean(1, keepdims=True).repeat(SIZE[1], 1)
    assert score(saliency, truth)["cc"] > score(by_latitude, truth)["cc"] + 0.05


def test_turning_the_picture_turns_the_map(model, scene, saliency):
    turned = model.predict(np.roll(Image.open(scene.file), 8 * 107, 1), SIZE)
    assert score(np.roll(turned, -107, 1), saliency)["cc"] >= 0.98


@needs_data("vr-scenes")
@pytest.mark.parametrize("name", ["scene03.jpg", "scene05.jpg"])
def test_fast_follows_turns_that_fall_between_its_strides(name):
    fast, picture = omnisal.load("fast", "cpu"), np.asarray(Image.open(SHARED / "vr-scenes" / name))
    own = fast.predict(picture, SIZE)
    for columns in (1, 4, 5, 72):
        turned = fast.predict(np.roll(picture, 8 * columns, 1), SIZE)
        assert score(np.roll(turned, -columns, 1), own)["cc"] >= 0.98


def test_a_smaller_copy_gives_the_same_map(model, scene, saliency):
    small = Image.open(scene.file).resize((1024, 512), Image.Resampling.LANCZOS)
    assert score(model.predict(small, SIZE), saliency)["cc"] >= 0.98


def test_the_seam_is_no_edge(saliency):
    steps = np.abs(saliency - np.roll(saliency, 1, 1)).mean(0)
    assert steps[0] <= 1.5 * max(steps[1], steps[-1])


def test_a_blank_pictures_horizon_is_above_chance_and_even(model):
    blank = model.predict(np.full((256, 512, 3), (200, 180, 140), np.uint8), SIZE)
    horizon = blank[56:72].mean(0)
    assert horizon.max() < 1.2 * horizon.min()
    assert horizon.mean() > 1


@needs_data("salient360")
def test_it_fits_the_gaze_that_it_was_trained_on(model):
    picture = read_gaze_set(SHARED / "salient360").pictures[0]
    assert score(model.predict(picture.file, SIZE), picture.truth(SIZE, 3.34)[0])["cc"] > 0.75


def test_offline_best_fails_in_one_line_that_says_what_to_do(scenes, tmp_path):
    empty = os.environ | {"HF_HUB_CACHE": str(tmp_path / "hub"), "OMNISAL_BACKBONES": ""}
    result = run_command("predict", scenes / "Stimuli", "--model", "best", "--out", tmp_path / "maps", env=empty)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "OMNISAL_BACKBONES=DIR" in result.stderr
    assert not (tmp_path / "maps").exists()
