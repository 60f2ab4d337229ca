import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from omnisal.data.synthetic import write_synthetic
from omnisal.data.synthetic.render import render
from omnisal.data.synthetic.scene import make_scene
from omnisal.errors import UserError
from omnisal.io.scanpaths import read_scanpaths
from omnisal.sphere import area_weights, count_points, to_unit_square, to_vectors

IDS = range(1, 11)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic")
    write_synthetic(folder, height=128)
    return folder


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def gaze_file(number):
    return f"HE/Scanpaths/L/HEscanpath_{number}.txt"


def fixations(folder, *numbers):
    return torch.cat([observer for number in numbers for observer in read_scanpaths(folder / gaze_file(number))])


def test_layout(root):
    pictures = [f"Stimuli/P{number}_256x128.jpg" for number in IDS]
    assert contents(root).keys() == {"SYNTHETIC.txt", "splits.json", *pictures, *map(gaze_file, IDS)}
    assert json.loads((root / "splits.json").read_text()) == {"train": [*IDS[:6]], "val": [7, 8], "test": [9, 10]}
    for name in pictures:
        with Image.open(root / name) as picture:
            assert (picture.size, picture.info["comment"]) == ((256, 128), b"synthetic")


def test_scanpaths_are_sequences_in_time(root):
    header, *lines = (root / gaze_file(1)).read_text().splitlines()
    assert header == "Idx, longitude, latitude, start timestamp"
    rows = np.loadtxt(lines, delimiter=",")
    assert ((rows[:, 1:3] >= 0) & (rows[:, 1:3] <= 1)).all()
    observers = np.split(rows, np.flatnonzero(rows[:, 0] == 0)[1:])
    assert len(observers) == 20
    for observer in observers:
        assert 35 <= len(observer) <= 45
        assert (observer[:, 0] == np.arange(len(observer))).all()
        assert (np.diff(observer[:, 3]) > 0).all()
    vectors = to_vectors(fixations(root, 1))
    assert (vectors[1:] * vectors[:-1]).sum(-1).mean() > 0.5


def test_three_scenes_fill_every_split(tmp_path):
    write_synthetic(tmp_path, scenes=3, height=17)
    assert json.loads((tmp_path / "splits.json").read_text()) == {"train": [1], "val": [2], "test": [3]}


def test_a_scene_depends_only_on_its_id_and_the_seed(root, tmp_path):
    write_synthetic(tmp_path / "fewer", scenes=3, height=128)
    write_synthetic(tmp_path / "smaller", scenes=1, height=64)
    write_synthetic(tmp_path / "reseeded", scenes=1, height=128, seed=1)
    original, fewer, smaller, reseeded = map(
        contents, [root, *(tmp_path / n for n in ("fewer", "smaller", "reseeded"))]
    )
    assert {name for name in fewer if fewer[name] != original[name]} == {"splits.json"}
    assert {name for name in reseeded if reseeded[name] == original[name]} == {"SYNTHETIC.txt"}
    assert smaller[gaze_file(1)] == original[gaze_file(1)]
    with (
        Image.open(root / "Stimuli/P1_256x128.jpg") as large,
        Image.open(tmp_path / "smaller/Stimuli/P1_128x64.jpg") as small,
    ):
        assert np.abs(np.asarray(large.reduce(4), float) - np.asarray(small.reduce(2))).mean() < 6


@pytest.mark.parametrize("number", [1, 2, 3])
def test_gaze_lands_on_the_rendered_objects(root, number):
    scene = make_scene(number, seed=0)
    cleared = [replace(p, kind=p.kind._replace(paint=lambda *_: None)) if p.billboard else p for p in scene.panels]
    difference = np.asarray(render(scene, 128), float) - np.asarray(render(replace(scene, panels=cleared), 128))
    objects = torch.from_numpy(difference.any(-1))
    counts = count_points(to_unit_square(fixations(root, number)), (128, 256))
    weights = area_weights((128, 256))
    # Against the same gaze at other longitudes too, which the equator bias alone cannot beat.
    hits, turned = counts[objects].sum() / counts.sum(), (counts.sum(1) * objects.float().mean(1)).sum() / counts.sum()
    assert hits > 4 * weights[objects].sum()
    assert hits > 1.8 * turned


def test_gaze_prefers_the_equator_but_no_longitude(root):
    yaw, pitch = fixations(root, *IDS).unbind(-1)
    assert 0.75 < (pitch.abs() < 20).float().mean() < 0.97
    assert (yaw.histc(4, -180, 180) / len(yaw) - 0.25).abs().max() < 0.07


def test_pictures_continue_over_the_seam_and_the_poles():
    pictures = np.stack([np.asarray(render(make_scene(number, seed=0), 128), float) for number in IDS])
    steps = np.abs(pictures - np.roll(pictures, 1, axis=2)).mean((0, 1, 3))
    assert steps[0] < 1.5 * np.median(steps)
    # The median, because the edge of a cloud may cross the zenith.
    assert (np.median(pictures[:, [0, -1]].std(axis=2), axis=(0, 2)) < 3).all()


def test_rerun_leaves_no_stale_scenes_and_keeps_other_files(tmp_path):
    write_synthetic(tmp_path, scenes=3, height=16)
    (tmp_path / "notes.txt").write_text("mine")
    write_synthetic(tmp_path, scenes=1, height=32)
    expected = {"SYNTHETIC.txt", "splits.json", "notes.txt", "Stimuli/P1_64x32.jpg", gaze_file(1)}
    assert contents(tmp_path).keys() == expected


@pytest.mark.parametrize("name", [".", "splits.json"])
def test_refuses_to_touch_real_data(tmp_path, name):
    (tmp_path / "splits.json").write_text("real")
    with pytest.raises(UserError) as refusal:
        write_synthetic(tmp_path / name)
    assert str(refusal.value).startswith(f"{tmp_path / name}: ")
    assert contents(tmp_path) == {"splits.json": b"real"}


@pytest.mark.parametrize(("key", "value"), [("scenes", 0), ("scenes", 10**6), ("height", 2), ("height", 10**5)])
def test_refuses_silly_sizes(tmp_path, key, value):
    with pytest.raises(UserError, match=key):
        write_synthetic(tmp_path, **{key: value})
    assert not contents(tmp_path)
