import shutil

import numpy as np
import pytest
from PIL import Image

from tests.data.folders import study, write
from tests.helpers import SHARED, needs_data

HEADER = "image,observer,yaw,pitch\n"


@pytest.fixture
def check(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: command("data", "check", *arguments)


def gaze_file(root, number):
    return root / f"HE/Scanpaths/L/HEscanpath_{number}.txt"


def picture_file(root, number):
    return root / f"Stimuli/P{number}_256x128.jpg"


def test_a_clean_set_is_counted_and_left_untouched(check, scenes, tmp_path):
    before = sorted(scenes.rglob("*"))
    code, out, err = check(scenes)
    rows = sum(len(file.read_text().splitlines()) - 1 for file in scenes.rglob("HEscanpath*"))
    assert (code, err, sorted(scenes.rglob("*"))) == (0, "", before)
    assert all(text in out for text in ("10 panoramas", "200 (20 a picture)", f"{rows:,}", "6 train, 2 val, 2 test"))
    assert "note:" not in out
    assert (tmp_path / f"{scenes.name}.gaze.jpg").exists()


def test_every_fault_is_named_in_one_run(check, own_scenes):
    root = own_scenes
    write(picture_file(root, 1), picture_file(root, 1).read_bytes()[:2000])
    write(gaze_file(root, 2), gaze_file(root, 2).read_text() + "7,0.5,0.4")
    rows = [line.split(",") for line in gaze_file(root, 3).read_text().splitlines()[1:]]
    write(gaze_file(root, 3), "".join(f"{index},{y},{x},{start}\n" for index, x, y, start in rows))
    write(gaze_file(root, 4), "0,120,30,5\n")
    write(gaze_file(root, 5), gaze_file(root, 5).read_text() * 2)
    with Image.open(picture_file(root, 6)) as image:
        image.resize((200, 100)).save(picture_file(root, 10), quality=60)
    shutil.copy(picture_file(root, 7), picture_file(root, 11))
    shutil.copy(gaze_file(root, 7), gaze_file(root, 12))
    code, out, err = check(root)
    assert (code, err) == (1, f"omnisal: {root}: 7 problems, listed above\n")
    for expected in (
        "P1_256x128.jpg: ",
        "probably cut off",
        "P3: gaze spreads up and down",
        "HEscanpath_4.txt, line 1: longitude and latitude must lie in 0..1",
        "note: repeated observers, which are counted once: P5 (20)",
        "same picture: P10 (test), P6 (train)",
        "without gaze: P11_256x128.jpg",
        "without a picture: P12",
    ):
        assert expected in out


def test_a_studys_faults_are_named_as_plain_text(check, tmp_path):
    path = "".join(f"{{0}},{{1}},{yaw},0\n" for yaw in (-50, 10, 70)).format
    table = HEADER + path("a", 1) + path("a", 2) + path("b", 1) * 2 + path("\x1b[2J", 1)
    root = study(tmp_path / "study", table, ("a.jpg", "b.jpg"))
    write(root / "splits.json", '{"train": ["a", "b"], "test": ["b.jpg"]}')
    code, out, _ = check(root)
    assert code == 1
    assert "\x1b" not in out
    for expected in ("a: repeated observers: 1 of 2", "b: repeated observers", "b (train and test)", "not in images/"):
        assert expected in out


def test_the_sheet_shows_gaze_where_it_fell(check, tmp_path):
    root = study(tmp_path / "study", HEADER + "room,a,90,45")
    Image.new("RGB", (128, 64), "navy").save(root / "images/room.jpg")
    assert check(root, "--sheet", "sheet.png")[0] == 0
    with Image.open(tmp_path / "sheet.png") as sheet:
        red, _, blue = np.array(sheet).astype(int).transpose(2, 0, 1)
    shown, dot = np.argwhere(blue - red > 100), np.argwhere(red - blue > 200).mean(0)
    assert (dot - shown.min(0)) / np.ptp(shown, axis=0) == pytest.approx([0.25, 0.75], abs=0.01)


def test_the_sheet_never_lands_among_the_data(check, own_scenes, tmp_path, monkeypatch):
    code, _, err = check(own_scenes, "--sheet", picture_file(own_scenes, 1))
    assert code == 1
    assert "outside" in err
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.chdir(own_scenes)
    assert check(".")[0] == 0
    assert [file.parent.parent for file in tmp_path.rglob("scenes.gaze.jpg")] == [tmp_path]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=needs_data(name)) for name in ("salient360", "osie", "salicon-sample")]
)
def test_the_real_sets_are_clean(check, name):
    code, out, _ = check(SHARED / name)
    assert code == 0
    assert "note:" not in out


def test_bad_rows_are_findings_among_the_others(check, tmp_path):
    table = HEADER + "room,a,9,4\nroom,a,1,2,3\ntwin,a,1,2\nroom,a,15,-"
    code, out, err = check(study(tmp_path / "study", table, ("room.jpg", "twin.jpg", "twin.png")))
    assert (code, "4 problems" in err, (tmp_path / "study.gaze.jpg").exists()) == (1, True, True)
    for expected in ("line 3: 5 cells", "'twin' could be", "line 5: pitch is '-'", "without gaze", "1 of 1 picture)"):
        assert expected in out


def test_a_stereo_picture_gets_advice_that_works_here(check, tmp_path):
    code, out, _ = check(study(tmp_path / "study", HEADER + "room,a,9,4", size=(64, 64)))
    assert (code, "crop it to one eye" in out, "--stereo" in out) == (1, True, False)


def test_predictions_among_the_pictures_are_not_pictures(check, command, own_scenes, tmp_path):
    root = study(tmp_path / "study", HEADER + "room,a,9,4\nhall,a,9,4", ("room.jpg", "hall.png"))
    for data, pictures in ((root, root / "images"), (own_scenes, own_scenes / "Stimuli")):
        before = check(data)
        for out in (pictures, pictures / "maps"):
            assert command("predict", pictures, "--out", out, "--size", "8x16")[0] == 0
        assert (before[0], check(data)) == (0, before)
