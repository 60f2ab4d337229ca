"""The embedded model. Its file is also the stored example of checkpoint format 1."""

import numpy as np
import pytest
from PIL import Image

import omnisal
from omnisal.data.layouts import read_gaze_set
from omnisal.metrics import score
from omnisal.runs.evaluate import evaluate
from tests.helpers import SHARED, config_of, needs_data


@pytest.fixture(scope="module")
def fast():
    return omnisal.load("fast", "cpu")


def test_it_was_trained_on_real_gaze(fast):
    assert (fast.provenance["data"], fast.provenance["synthetic"]) == ("salient360-2018", False)


def test_it_finds_the_people_and_signs_of_a_scene_better_than_latitude_does(fast, scenes):
    gains = []
    for picture in read_gaze_set(scenes).pictures[:4]:
        saliency, truth = fast.predict(picture.file, (64, 128)), picture.truth((64, 128), 3.34)[0]
        gains.append(score(saliency, truth)["cc"] - score(saliency.mean(1, keepdims=True).repeat(128, 1), truth)["cc"])
    assert np.mean(gains) > 0.05


def test_turning_the_picture_turns_the_map(fast, scenes):
    picture = np.asarray(Image.open(scenes / "Stimuli/P1_256x128.jpg"))
    upright, turned = (fast.predict(np.roll(picture, shift, 1), (128, 256)) for shift in (0, 107))
    assert score(np.roll(turned, -107, 1), upright)["cc"] > 0.9


@needs_data("salient360")
def test_it_beats_the_latitude_prior_on_held_out_pictures(tmp_path):
    data = (f"data.root={SHARED / 'salient360'}", "scale=cpu")
    scores = evaluate(config_of("checkpoint=fast", *data, app="evaluate"), tmp_path)
    assert (scores["test/pictures"], scores["test/left_out"]) == (10, 0)
    assert scores["test/cc"] - scores["test/prior_cc"] >= 0.15
    assert scores["test/nss"] - scores["test/prior_nss"] >= 0.25
