import json
from collections import Counter

import numpy as np
import pytest
import torch
from PIL import Image

from omnisal.data import panoramas
from omnisal.data.batch import Batch, PanoramaBatch
from omnisal.data.flat import FlatDataModule
from omnisal.data.panoramas import PanoramaDataModule
from omnisal.errors import UserError
from omnisal.metrics import score
from omnisal.sphere import cube
from tests.helpers import SHARED, degrees_between, needs_data, sphere_rays, unit_vectors

SPOT = (72, 27)


@pytest.fixture
def spot(tmp_path):
    """One black picture with one white spot, at which its one observer looks."""
    (tmp_path / "Stimuli").mkdir()
    (tmp_path / "HE/Scanpaths/L").mkdir(parents=True)
    glow = 255 * np.exp(-((degrees_between(sphere_rays(128), unit_vectors(*SPOT)) / 4) ** 2))
    Image.fromarray(glow.astype(np.uint8)).save(tmp_path / "Stimuli/P2_256x128.jpg", quality=98)
    (tmp_path / "HE/Scanpaths/L/HEscanpath_2.txt").write_text("Idx, longitude, latitude\n0,0.7,0.35\n")
    (tmp_path / "splits.json").write_text('{"train": [2]}')
    return tmp_path


def peak(image):
    return np.array(np.unravel_index(image.argmax().item(), image.shape))


def test_maps_are_built_from_the_fixations_of_both_eyes(spot):
    (spot / "HE/Scanpaths/R").mkdir()
    (spot / "HE/Scanpaths/R/HEscanpath_2.txt").write_text("0,0.0,0.5\n")
    density, fixations = PanoramaDataModule(spot).gaze(0)
    distances = degrees_between(sphere_rays(128)[..., None, :], unit_vectors(*np.array([SPOT, (-180, 0)]).T))
    expected = np.exp(-((distances / 3.34) ** 2) / 2).sum(-1)
    assert fixations.tolist() == [[72, 27], [-180, 0]]
    assert score(density, expected)["sim"] > 0.9999


def test_the_data_sets_own_map_is_preferred_and_checked(spot):
    (spot / "HE/SalMaps").mkdir()
    own, file = np.zeros((64, 128), "<f4"), spot / "HE/SalMaps/HEsalmap_2_128x64_32b.bin"
    own[50, 10] = 3
    own.tofile(file)
    assert peak(PanoramaDataModule(spot, map_height=64).gaze(0)[0]).tolist() == [50, 10]
    own[:-1].tofile(file)
    with pytest.raises(UserError, match=r"32b\.bin: 32256 bytes"):
        PanoramaDataModule(spot).gaze(0)


def test_picture_map_and_fixations_stay_together_through_augmentation_and_cutting(spot):
    views = cube(45, size=48)
    data = PanoramaDataModule(spot, views, 128, random_yaw=True, mirror=True, views_per_batch=20)
    yaws = set()
    for _ in range(6):
        batch = data.for_training(PanoramaBatch.collate([data.picture(0)] * 2))
        yaws |= set(batch.fixations[:, 0, 0].tolist())
        truth = batch.truth_in_views(views, (48, 48))
        seen = truth.fixations.sum((1, 2)).nonzero()[:, 0]
        assert len(seen) > 0
        for view in seen:
            assert np.abs(peak(batch.crops[0].flatten(0, 1)[view, 0]) - peak(truth.fixations[view])).max() <= 2
            assert np.abs(peak(truth.density[view]) - peak(truth.fixations[view])).max() <= 2
    assert len(yaws) > 8


def test_each_picture_is_decoded_once(scenes, monkeypatch):
    reads, read = Counter(), panoramas.read_panorama
    monkeypatch.setattr(panoramas, "read_panorama", lambda file, size: reads.update([file]) or read(file, size))
    data = PanoramaDataModule(scenes, cube(size=8), 32, map_height=16, views_per_batch=2)
    assert sum(1 for _ in range(2) for _ in data.train_dataloader()) == 2 * 3 * len(data.splits["train"])
    assert list(reads.values()) == [1] * len(data.splits["train"])


def test_folds_test_each_picture_once_in_file_name_order(scenes):
    folds = [PanoramaDataModule(scenes, folds=4, fold=fold) for fold in range(4)]
    assert [folds[0].gaze_set.pictures[number].name for number in folds[0].splits["test"]] == ["P10", "P4", "P8"]
    assert sorted(number for data in folds for number in data.splits["test"]) == list(range(10))
    for data in folds:
        assert sorted(number for members in data.splits.values() for number in members) == list(range(10))
        assert data.splits["val"]


def test_without_a_splits_file_the_published_test_pictures_are_held_out(own_scenes):
    (own_scenes / "splits.json").unlink()
    data = PanoramaDataModule(own_scenes)
    assert [data.gaze_set.pictures[number].name for number in data.splits["test"]] == ["P1", "P8"]


@pytest.mark.parametrize(
    ("splits", "cause"),
    [
        ({"train": [1], "test": ["P1"]}, "more than once: P1"),
        ({"train": [77]}, "P77"),
        ({"dev": []}, "'dev'"),
        ([1], "lists"),
    ],
)
def test_bad_splits_name_the_cause(own_scenes, splits, cause):
    (own_scenes / "splits.json").write_text(json.dumps(splits))
    with pytest.raises(UserError, match=f"splits.json.*{cause}"):
        _ = PanoramaDataModule(own_scenes).splits


def test_a_missing_data_set_says_what_is_expected(tmp_path):
    with pytest.raises(UserError, match=r"Stimuli.*zenodo"):
        _ = PanoramaDataModule(tmp_path).splits


@needs_data("salient360")
def test_the_real_gaze_gives_the_reference_scores_of_the_latitude_prior():
    data = PanoramaDataModule(SHARED / "salient360", panorama_height=16, folds=4, validate=False)
    assert sum(len(data.gaze(number)[1]) for number in range(52)) == 109_095
    rows = []
    for data.fold in range(4):
        vars(data).pop("splits", None)
        prior = data.latitude_prior()
        pictures = map(data.picture, data.splits["test"])
        rows += [score(prior, picture.density[0], picture.truth(data.map_size).fixations[0]) for picture in pictures]
    means = {name: np.mean([row[name] for row in rows]) for name in ("nss", "auc_judd", "cc", "kld")}
    assert means == pytest.approx({"nss": 0.645, "auc_judd": 0.665, "cc": 0.443, "kld": 0.526}, abs=0.01)


def test_a_picture_without_fixations_can_be_batched(spot):
    (spot / "HE/Scanpaths/L/HEscanpath_2.txt").write_text("Idx, longitude, latitude\n")
    views = cube(size=8)
    data = PanoramaDataModule(spot, views, 32, mirror=True)
    truth = data.for_training(next(iter(data.train_dataloader()))).truth_in_views(views, (4, 4))
    assert torch.equal(truth.fixations, torch.zeros(6, 4, 4))


def test_flat_pictures_and_their_gaze_are_mirrored_together():
    data = FlatDataModule(synthetic_scenes=3, size=(48, 64), map_size=(24, 32))
    batch = Batch.collate([data.picture(0), data.picture(1)])
    mirrored = batch.mirrored(torch.tensor([True, False]))
    before, after = batch.truth((24, 32)), mirrored.truth((24, 32))
    assert score(before.density[0], before.density[0], before.fixations[0])["nss"] > 1
    for name in ("density", "fixations"):
        assert torch.equal(
            getattr(after, name), torch.stack([getattr(before, name)[0].flip(-1), getattr(before, name)[1]])
        )
    assert torch.equal(mirrored.pictures[0], batch.pictures[0].flip(-1))


@pytest.mark.parametrize("name", [pytest.param(name, marks=needs_data(name)) for name in ("osie", "salicon-sample")])
def test_real_flat_data_is_served_and_refused_as_panoramas(name):
    batch = next(iter(FlatDataModule(SHARED / name, batch_size=2).train_dataloader()))
    assert batch.pictures.shape == (2, 3, 192, 256)
    assert score(batch.density[0], batch.density[0], batch.truth((96, 128)).fixations[0])["auc_judd"] > 0.75
    with pytest.raises(UserError, match="experiment=pretrain"):
        _ = PanoramaDataModule(SHARED / name).splits
