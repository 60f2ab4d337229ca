import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from omnisal.data.layouts import read_gaze_set, survey
from omnisal.data.splits import fixed_splits
from omnisal.errors import UserError
from tests.data.folders import cells, gaze_of, picture, write
from tests.helpers import SHARED, needs_data

# DataFrames of three runs, pickled by pandas 0.24 under Python 2.7 and by pandas 3.1 under Python 3.11.
PICKLES = sorted((Path(__file__).parent / "fixtures").glob("*.pck"))
COCO = "COCO_{}2014_{:012}".format


def peak(density):
    return [int(index) for index in np.unravel_index(density.argmax().item(), density.shape)]


def spike(size, place):
    values = np.zeros(size, "<f4")
    values[place] = 1
    return values.tobytes()


@pytest.fixture
def release_2018(tmp_path):
    """Nested as its archives unpack. The right eye's file has the observers in another order."""
    for number in (1, 2):
        picture(tmp_path / f"Stimuli/P{number}_128x64.jpg")
        write(tmp_path / f"Image_HE/HE/Scanpaths/L/HEscanpath_{number}.txt", "0,0.75,0.5,9\n0,0.25,0.25,9\n")
        write(tmp_path / f"Image_HE/HE/Scanpaths/R/HEscanpath_{number}.txt", "0,0.275,0.25,9\n0,0.725,0.5,9\n")
        write(tmp_path / f"Image_H/H/Scanpaths/Hscanpath_{number}.txt", "0,0.5,0.5,9\n1,0.5,0.75,9\n")
        write(tmp_path / f"Image_HE/HE/SalMaps/HEsalmap_{number}_32x16_32b.bin", spike((16, 32), (3, 4)))
        write(tmp_path / f"Image_H/H/SalMaps/Hsalmap_{number}_32x16_32b.bin", spike((16, 32), (9, 20)))
    write(tmp_path / "__MACOSX/Stimuli/._P1_128x64.jpg", "")
    return tmp_path


@pytest.mark.parametrize(
    ("options", "name", "observers", "highest"),
    [
        ({}, "salient360-2018", [[[90, 0], [81, 0]], [[-90, 45], [-81, 45]]], [3, 4]),
        ({"eyes": "left"}, "salient360-2018-left-eye", [[[90, 0]], [[-90, 45]]], [3, 4]),
        ({"eyes": "right"}, "salient360-2018-right-eye", [[[-81, 45]], [[81, 0]]], [3, 4]),
        ({"gaze": "head"}, "salient360-2018-head", [[[0, 0], [0, -45]]], [9, 20]),
    ],
)
def test_salient360_2018_gives_the_gaze_asked_for(release_2018, options, name, observers, highest):
    data = read_gaze_set(release_2018, **options)
    assert (data.name, data.sigma, data.flat, data.findings) == (name, 3.34, False, [])
    assert data.splits == {"train": ["P2"], "val": [], "test": ["P1"]}
    assert gaze_of(data)["P1"] == observers
    assert peak(data.pictures[0].truth((16, 32), data.sigma)[0]) == highest


def test_an_eye_that_is_absent_is_never_replaced_by_the_other(scenes):
    with pytest.raises(UserError, match="no right-eye gaze"):
        read_gaze_set(scenes, eyes="right")
    with pytest.raises(UserError, match="no pictures with head gaze"):
        read_gaze_set(scenes, gaze="head")


def test_a_picture_that_lacks_one_eye_or_its_map_is_named(release_2018):
    next(release_2018.rglob("R/HEscanpath_2.txt")).unlink()
    next(release_2018.rglob("HEsalmap_1_*")).unlink()
    assert [finding.message for finding in survey(release_2018).findings] == [
        "no right-eye scanpath, which the other pictures have: P2",
        "no map, which the other pictures have: P1",
    ]


def test_salient360_2017_has_the_published_groups_and_pixels_counted_from_one(tmp_path):
    head = [*range(2, 8), *range(10, 16), 17, *range(21, 26), 27, 28]
    eye = [29, *range(31, 40), *range(41, 48), 49, 51, 52, *range(54, 59), 62, 63, 64, 66, 68, 76, 77]
    eye += [*range(80, 85), 87, 88, 89]
    test = set(range(1, 99)) - {9, 18, 30, 40, 53, 59, 61, 67, 70, 75, 86, 90, 92, *head, *eye}
    for number in (*head, *eye, *test):
        picture(tmp_path / f"Images/P{number}.jpg", (18, 36))
        if number not in eye:
            write(tmp_path / f"HeadSalMaps/SH{number}.bin", spike((18, 36), (2, 30)))
        if number not in head:
            write(tmp_path / f"HeadEyeSalMaps/SHE{number}.bin", spike((18, 36), (10, 5)))
            write(tmp_path / f"Scanpaths/SP{number}.txt", "1,59.5,1,1\n2,0.2,36,18\n1,7,19,9\n")
            write(tmp_path / f"Scanpaths/SP{number}.jpg", "")
    with_eyes, head_only = read_gaze_set(tmp_path), read_gaze_set(tmp_path, gaze="head")
    assert with_eyes.findings == head_only.findings == []
    assert [len(names) for names in with_eyes.splits.values()] == [30, 10, 25]
    assert set(with_eyes.splits["test"]) == set(head_only.splits["test"]) == {f"P{number}" for number in test}
    assert {*head_only.splits["train"], *head_only.splits["val"]} == {f"P{number}" for number in head}
    assert gaze_of(with_eyes)["P1"] == [[[-175, 85], [175, -85]], [[5, 5]]]
    assert peak(with_eyes.pictures[0].truth((18, 36), 1)[0]) == [10, 5]
    density, fixations = head_only.pictures[0].truth((18, 36), 1)
    assert (peak(density), len(fixations)) == ([2, 30], 0)
    picture(tmp_path / "Images/P1.jpg", (9, 18))
    with pytest.raises(UserError, match=r"SP1.txt, line 2.*scaled down"):
        with_eyes.pictures[0].read_observers()


def test_a_very_large_map_keeps_its_peak_in_place(tmp_path):
    picture(tmp_path / "Images/P2.jpg", (2100, 4200))
    write(tmp_path / "HeadSalMaps/SH2.bin", spike((2100, 4200), (1055, 4195)))
    assert peak(read_gaze_set(tmp_path, "head").pictures[0].truth((210, 420), 1)[0]) == [105, 419]


def vr_set(root, content, gaze="head+eye"):
    picture(root / "data/img_files/cubemap_0000.png")
    write(root / "data/vr/cubemap_0000.pck", content)
    write(root / "data/seated_vr/cubemap_0000.pck", "")
    return read_gaze_set(root, gaze)


@pytest.mark.parametrize("file", PICKLES, ids=lambda file: file.stem)
def test_saliency_in_vr_is_read_from_pickles_that_pandas_wrote(tmp_path, file):
    data = vr_set(tmp_path, file.read_bytes())
    assert (data.sigma, data.splits) == (1, {"train": [], "val": [], "test": ["cubemap_0000"]})
    assert gaze_of(data) == {"cubemap_0000": [[[90, 0], [0, 45]], [[-90, -45], [-135, 0]]]}
    assert gaze_of(read_gaze_set(tmp_path, "head")) == {"cubemap_0000": [[[0, 0], [90, 45]]] * 3}


@pytest.mark.parametrize("protocol", range(6))
def test_a_pickle_runs_no_code(tmp_path, protocol):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    runs = [MakesFolder(), {"gaze_fixations": np.array([[0.75, 0.5]])}, {"gaze_fixations": [[np.float32(0.5), 0.25]]}]
    runs.append(runs)
    assert gaze_of(vr_set(tmp_path, pickle.dumps(runs, protocol))) == {"cubemap_0000": [[[90, 0]], [[0, 45]]]}
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PICKLES[1].read_bytes()[:900], "cut off"),
        (pickle.dumps([1]), "no runs"),
        (pickle.dumps({"gaze_fixations": np.array([["a", "b"]])}), "not of numbers"),
        (pickle.dumps({"gaze_fixations": np.array([[120.0, 30]])}), "out of range"),
    ],
    ids=range(4),
)
def test_bad_pickles_name_the_cause(tmp_path, content, cause):
    with pytest.raises(UserError, match=f"cubemap_0000.pck.*{cause}"):
        gaze_of(vr_set(tmp_path, content))


def osie(root, *subjects):
    picture(root / "stimuli/1001.jpg", (150, 200))
    trial = {"img": "1001.jpg", "subjects": cells(*({"fix_x": x, "fix_y": y} for x, y in subjects))}
    (root / "eye").mkdir()
    savemat(root / "eye/fixations.mat", {"fixations": cells(trial)})
    return read_gaze_set(root)


def test_osie_counts_pixels_from_one_and_drops_strays(tmp_path):
    data = osie(tmp_path, ([1.0, 200, 900], [150.0, 1, 5]), (100.5, 75.5))
    assert (data.name, data.flat, data.sigma) == ("osie", True, 24)
    assert gaze_of(data) == {"1001": [[[0.0025, 0.9967], [0.9975, 0.0033]], [[0.5, 0.5]]]}
    with pytest.raises(UserError, match=r"gaze must be head\+eye"):
        read_gaze_set(tmp_path, "head")
    write(tmp_path / "eye/fixations.mat", (tmp_path / "eye/fixations.mat").read_bytes()[:300])
    with pytest.raises(UserError, match=r"fixations\.mat: cut off"):
        read_gaze_set(tmp_path)


def test_swapped_axes_on_a_flat_picture_are_named(tmp_path):
    with pytest.raises(UserError, match=r"1001: 3 of 4 fixations lie outside.*swapped"):
        gaze_of(osie(tmp_path, ([10, 20, 30, 40], [170, 180, 190, 5])))


@pytest.mark.parametrize("size", [(150, 200), (48, 64), (30, 30), (200, 300)])
def test_flat_truth_is_a_gaussian_in_the_pictures_own_pixels(tmp_path, size):
    x, y = np.random.default_rng(size).integers(1, (201, 151), (40, 2)).T
    density, fixations = osie(tmp_path, (x, y)).pictures[0].truth(size, 12)
    rows, columns = ((np.arange(count) + 0.5) * own / count + 0.5 for count, own in zip(size, (150, 200), strict=True))
    expected = np.exp(-((rows[:, None, None] - y) ** 2 + (columns[:, None] - x) ** 2) / (2 * 12**2)).sum(-1)
    assert len(fixations) == 40
    np.testing.assert_allclose(density, expected / expected.mean(), atol=1e-3)


def salicon_2015(root, split, count):
    names = [COCO(split, number) + ".jpg" for number in range(count)]
    for name in names:
        picture(root / f"images/{split}2014/{name}", (40, 50))
    images = [{"id": number, "file_name": name, "width": 50, "height": 40} for number, name in enumerate(names)]
    notes = [{"image_id": number, "worker_id": 1, "fixations": [[10, 50]]} for number in range(count)]
    write(root / f"annotations/fixations_{split}2014.json", json.dumps({"images": images, "annotations": notes}))


def test_salicon_2015_has_rows_first_and_holds_pictures_out_until_it_has_its_own_validation(tmp_path):
    salicon_2015(tmp_path, "train", 5)
    data = read_gaze_set(tmp_path)
    assert (data.name, data.sigma, gaze_of(data)[COCO("train", 0)]) == ("salicon-2015", 19, [[[0.99, 0.2375]]])
    assert [len(names) for names in data.splits.values()] == [3, 1, 1]
    salicon_2015(tmp_path, "val", 1)
    splits = read_gaze_set(tmp_path).splits
    assert (len(splits["train"]), splits["val"], splits["test"]) == (5, [COCO("val", 0)], [])


def test_salicon_2017_has_x_first_and_its_own_maps(tmp_path):
    gaze = np.empty((3, 1), [("location", object), ("fixations", object)])
    for number, points in enumerate(([[50, 10]], np.empty((0, 0)), [[1, 1], [25, 40]])):
        gaze[number, 0] = np.array([[999, 999]]), np.array(points)
    name, own = COCO("train", 1), np.zeros((40, 50), np.uint8)
    own[30:32, 4:6] = 200
    picture(tmp_path / f"images/{name}.jpg", (40, 50))
    picture(tmp_path / f"images/{COCO('test', 2)}.jpg", (40, 50))
    savemat(write(tmp_path / f"fixations/train/{name}.mat", ""), {"gaze": gaze, "resolution": [40, 50]})
    Image.fromarray(own).save(write(tmp_path / f"maps/train/{name}.png", ""))
    data = read_gaze_set(tmp_path)
    assert (data.name, data.findings) == ("salicon-2017", [])
    assert gaze_of(data) == {name: [[[0.99, 0.2375]], [[0.01, 0.0125], [0.49, 0.9875]]]}
    density, _ = data.pictures[0].truth((20, 25), 19)
    assert (peak(density), density.mean().item()) == ([15, 2], pytest.approx(1))


def test_mit1003_finds_fixated_pixels_among_jpeg_artefacts(tmp_path):
    marks = np.zeros((40, 50), np.uint8)
    marks[10, 20] = marks[30, 5] = 255
    picture(tmp_path / "ALLSTIMULI/ALLSTIMULI/i05.june.jpeg", (40, 50))
    for kind in ("Pts", "Map"):
        Image.fromarray(marks).save(write(tmp_path / f"ALLFIXATIONMAPS/i05.june_fix{kind}.jpg", ""))
    data = read_gaze_set(tmp_path)
    assert (data.name, data.flat) == ("mit1003", True)
    assert gaze_of(data) == {"i05.june": [[[0.41, 0.2625], [0.11, 0.7625]]]}


def test_fixed_splits_use_every_picture_once_and_fill_every_split():
    for count in range(3, 60):
        splits = fixed_splits([str(number) for number in range(count)])
        assert sorted(int(name) for names in splits.values() for name in names) == list(range(count))
        assert all(splits.values())


def test_no_data_set_or_two_are_refused(tmp_path):
    with pytest.raises(UserError, match=r"no such folder.*fixations\.csv.*zenodo.*salicon\.net.*ALLSTIMULI"):
        read_gaze_set(tmp_path / "absent")
    write(tmp_path / "a/fixations.csv", "")
    write(tmp_path / "b/eye/fixations.mat", "")
    with pytest.raises(UserError, match=r"holds your own study .* and OSIE"):
        read_gaze_set(tmp_path)


def test_the_folder_above_a_data_set_keeps_its_splits_and_its_synthetic_mark(own_scenes):
    data = read_gaze_set(own_scenes.parent)
    assert (data.synthetic, data.splits["test"]) == (True, ["P9", "P10"])


def test_reading_and_checking_need_no_lightning():
    code = "import sys, omnisal.data.layouts, omnisal.data.check; sys.exit('lightning' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@needs_data("osie")
@needs_data("salicon-sample")
def test_the_real_flat_sets_give_their_check_values():
    gaze = [viewed.read_observers() for viewed in read_gaze_set(SHARED / "osie").pictures]
    assert sum(len(observer) for observers in gaze for observer in observers) == 98_321
    assert (gaze[0][0][0].numpy() * (800, 600) + 0.5).tolist() == pytest.approx([395.5, 265.7], abs=0.05)
    gaze = {viewed.name: viewed.read_observers() for viewed in read_gaze_set(SHARED / "salicon-sample").pictures}
    assert sum(len(observer) for observers in gaze.values() for observer in observers) == 73_630
    assert (gaze[COCO("train", 123855)][0][0].numpy() * (640, 480) + 0.5).tolist() == pytest.approx([314, 242])
