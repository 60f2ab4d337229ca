import csv
import json
import shutil
import subprocess
import sys
from typing import get_args

import numpy as np
import pytest
from PIL import Image

from omnisal.io.maps import write_bin
from omnisal.measures import ProtocolName
from omnisal.metrics import PROTOCOLS, score
from tests.data.folders import picture, study
from tests.helpers import SHARED, degrees_between, needs_data, sphere_rays, unit_vectors
from tests.metrics import plain

STEMS = {number: f"P{number}_64x32" for number in (2, 3, 10)}
# Each picture draws the eye to a latitude of its own.
HEIGHTS = {2: 0.25, 3: 0.5, 10: 0.75}


def gaze(number):
    """(observers, fixations, 2), as x and y in 0..1."""
    return np.random.default_rng(number).normal([0.4, HEIGHTS[number]], 0.04, (4, 8, 2)).round(6)


def blurred(positions, sigma=3.34):
    x, y = positions.reshape(-1, 2).T
    distances = degrees_between(sphere_rays(128)[:, :, None], unit_vectors(x * 360 - 180, 90 - y * 180))
    return np.exp(-((distances / sigma) ** 2) / 2).sum(-1)


def counted(positions, height=128, shift=0):
    counts = np.zeros((height, 2 * height))
    x, y = (positions.reshape(-1, 2) * [2 * height, height] - shift).astype(int).T
    np.add.at(counts, (y, x), 1)
    return counts


def guess(number):
    return np.random.default_rng(100 + number).integers(1, 256, (16, 32), np.uint8)


@pytest.fixture
def data(tmp_path):
    root = tmp_path / "data"
    (root / "Stimuli").mkdir(parents=True)
    (root / "HE/Scanpaths/L").mkdir(parents=True)
    for number, stem in STEMS.items():
        Image.new("RGB", (64, 32), (9 * number, 0, 0)).save(root / "Stimuli" / f"{stem}.jpg")
        rows = [f"{i},{x},{y},{i}\n" for observer in gaze(number) for i, (x, y) in enumerate(observer)]
        (root / f"HE/Scanpaths/L/HEscanpath_{number}.txt").write_text("Idx, longitude, latitude, t\n" + "".join(rows))
    return root


@pytest.fixture
def maps(tmp_path):
    (folder := tmp_path / "maps").mkdir()
    for number in STEMS:
        np.save(folder / f"P{number}.npy", guess(number))
    return folder


@pytest.fixture
def scored(command, data, maps):
    def run(*options, baselines=False):
        code, out, err = command(
            "score", maps, "--data", data, "--json", *["--no-baselines"] * (not baselines), *options
        )
        assert code == 0, err
        return json.loads(out, parse_constant=pytest.fail)

    return run


@pytest.fixture
def refusal(command, data, maps):
    def run(*options):
        code, out, err = command("score", maps, "--data", data, *options)
        assert (code != 0, out, err.count("\n")) == (True, "", 1), err
        return err

    return run


def test_scores_are_those_of_the_gaze_and_name_their_method(scored):
    result = scored()
    expected = {stem: score(guess(n), blurred(gaze(n)), counted(gaze(n))) for n, stem in STEMS.items()}
    assert result["images"] == {stem: pytest.approx(row, abs=1e-4) for stem, row in expected.items()}
    for name, mean in result["mean"].items():
        assert mean == pytest.approx(np.mean([row[name] for row in expected.values()]), abs=1e-4)
        assert result["intervals"][name][0] < mean < result["intervals"][name][1]
    assert [result[key] for key in ("protocol", "data", "split", "sigma")] == ["sphere", "salient360-2018", "all", 3.34]


@pytest.mark.parametrize("protocol", plain.SCORERS)
def test_published_protocols_use_the_data_sets_maps_and_their_own_pixels(scored, data, protocol):
    truths = {number: blurred(gaze(number), 9)[::8, ::8].astype(np.float32) for number in STEMS}
    for number, truth in truths.items():
        write_bin(data / f"HE/SalMaps/HEsalmap_{number}_32x16_32b.bin", truth)
    result = scored("--protocol", protocol)
    expected = plain.score(guess(2), truths[2], counted(gaze(2), 16, protocol != "salient360-2017"), protocol)
    assert result["images"][STEMS[2]] == pytest.approx({k: None if np.isnan(v) else v for k, v in expected.items()})
    assert (result["sigma"], result["map_size"], result["maps_from_files"]) == (None, [16, 32], 3)
    rebuilt = scored("--protocol", protocol, "--sigma", 20, "--size", "8x16")
    assert (rebuilt["sigma"], rebuilt["map_size"], rebuilt["maps_from_files"]) == (20, [8, 16], 0)


def test_every_protocol_is_offered():
    assert list(get_args(ProtocolName)) == list(PROTOCOLS)


@pytest.mark.parametrize(
    "name",
    ["p10_64X32.PNG", "10.png", "010_pred.png", "P10_2048x1024.png", "HEsalmap_10_32x16_32b.bin", "she10.bin"],
)
def test_maps_pair_by_picture_id(scored, maps, name):
    expected = scored()["images"]
    (maps / "P10.npy").unlink()
    write_bin(maps / name, guess(10)) if name.endswith(".bin") else Image.fromarray(guess(10)).save(maps / name)
    assert scored()["images"] == expected


def test_of_what_predict_writes_the_most_exact_is_scored(scored, maps):
    for name in ("P2.png", "P2.overlay.jpg", "P2.opening.jpg", "P2_32x16_32b.bin", "._P2.npy", "index.html"):
        (maps / name).write_text("never read")
    result = scored()
    assert (result["files"][STEMS[2]], result["unpaired"]) == ("P2.npy", {"maps": [], "pictures": []})


def test_two_maps_for_one_picture_are_an_error(refusal, maps):
    Image.fromarray(guess(3)).save(maps / "2.png")
    assert "P2.npy and 2.png both belong to picture P2" in refusal()


def test_what_is_unpaired_is_named(scored, command, data, maps):
    (maps / "P3.npy").rename(maps / "P33.npy")
    result = scored()
    assert (result["pictures"], result["unpaired"]) == (2, {"maps": ["P33.npy"], "pictures": [STEMS[3]]})
    text = command("score", maps, "--data", data)[1]
    assert "without a picture: P33.npy" in text
    assert f"{maps}: {STEMS[3]}" in text


def test_a_damaged_map_is_named_and_stops_no_other(command, data, maps):
    (maps / "P3.npy").write_bytes((maps / "P3.npy").read_bytes()[:200])
    code, out, err = command("score", maps, "--data", data, "--json", "--no-baselines")
    assert (code, err.count("\n"), set(json.loads(out)["images"])) == (1, 1, {STEMS[2], STEMS[10]})
    assert "P3.npy" in err


def test_missing_scores_are_counted_and_left_out(scored, data, maps):
    np.save(maps / "P2.npy", np.ones((5, 10)))
    (data / "HE/Scanpaths/L/HEscanpath_3.txt").write_text("Idx, longitude, latitude, t\n")
    result = scored("--extra", baselines=True)
    assert set(result["images"][STEMS[3]].values()) == {None}
    assert (result["missing"]["cc"], result["missing"]["kld"], result["intervals"]["cc"]) == (2, 1, None)
    assert result["mean"]["cc"] == result["images"][STEMS[10]]["cc"]


def test_the_prior_never_sees_the_picture_that_it_is_scored_on(scored, data):
    def expected(number, others):
        rows = [blurred(gaze(other)).mean(1, keepdims=True) for other in others]
        area = np.sin((np.arange(128) + 0.5) / 128 * np.pi)
        prior = sum(row / (area @ row) for row in rows) * np.ones(256)
        return pytest.approx(score(prior, blurred(gaze(number)))["cc"], abs=1e-4)

    assert scored(baselines=True)["prior"]["images"][STEMS[3]]["cc"] == expected(3, [2, 10])
    (data / "splits.json").write_text('{"train": [2, 3], "test": [10]}')
    assert scored(baselines=True)["prior"]["images"][STEMS[3]]["cc"] == expected(3, [2])
    result = scored("--split", "test", baselines=True)
    assert (list(result["images"]), result["unpaired"]["maps"]) == ([STEMS[10]], [])
    assert result["prior"]["mean"]["cc"] == expected(10, [2, 3])


def test_the_ceiling_predicts_each_observer_from_the_others(scored):
    others = [blurred(np.delete(gaze(3), observer, 0)) for observer in range(4)]
    expected = np.mean([score(pred, pred, counted(own))["nss"] for pred, own in zip(others, gaze(3), strict=True)])
    assert scored(baselines=True)["ceiling"]["images"][STEMS[3]]["nss"] == pytest.approx(expected, rel=0.03)


def test_two_models_are_compared_on_the_pictures_that_both_have(scored, tmp_path):
    (other := tmp_path / "other").mkdir()
    for number in (2, 3):
        np.save(other / f"{number}.npy", blurred(gaze(number)))
    result = scored("--against", other)
    difference, own = result["difference"], np.mean([result["images"][STEMS[number]]["cc"] for number in (2, 3)])
    assert difference["mean"]["cc"] == pytest.approx(own - 1, abs=1e-4)
    assert (set(difference["worse"].values()), set(difference["better"].values())) == ({2}, {0})
    assert difference["p_value"]["cc"] == pytest.approx(0.5, abs=0.03)
    assert result["against"]["unpaired"]["pictures"] == [STEMS[10]]


def test_files_hold_the_result_and_keep_names_as_text(command, tmp_path):
    study, maps, out = (tmp_path / name for name in ("study", "maps", "out"))
    (study / "images").mkdir(parents=True)
    maps.mkdir()
    Image.new("RGB", (64, 32)).save(study / "images/=1+1 <b>.png")
    (study / "fixations.csv").write_text("image,observer,yaw,pitch\n=1+1 <b>.png,a,10,5\n=1+1 <b>.png,b,12,0\n")
    np.save(maps / "=1+1 <b>.npy", guess(2))
    for _ in range(2):
        code, printed, err = command("score", maps, "--data", study, "--out", out, "--json")
        assert code == 0, err
    result = json.loads(printed)
    assert json.loads((out / "scores.json").read_text()) == result
    (row,) = csv.DictReader((out / "scores.csv").read_text().splitlines())
    assert (row["image"], float(row["cc"]), row["prior_cc"]) == ("'=1+1 <b>", result["mean"]["cc"], "")
    assert "=1+1 &lt;b&gt;" in (out / "index.html").read_text()


def test_a_new_report_removes_only_the_old_ones_files(scored, maps, tmp_path):
    files = tmp_path / "out/index_files"
    scored("--out", files.parent)
    own = files / f"{'0' * 20}.js"
    own.write_text("mine")
    (maps / "P3.npy").unlink()
    np.save(maps / "P2.npy", guess(7))
    scored("--out", files.parent)
    page = (files.parent / "index.html").read_text()
    assert [file.name in page for file in files.iterdir() if file != own] == [True] * 4
    assert own.read_text() == "mine"


def test_a_picture_that_cannot_be_shown_is_still_scored(scored, data, tmp_path):
    expected = scored()["images"]
    stimulus = data / "Stimuli" / f"{STEMS[3]}.jpg"
    stimulus.write_bytes(stimulus.read_bytes()[:-20])
    assert scored("--out", tmp_path / "out")["images"] == expected
    assert f"{stimulus.name}: cannot be read" in (tmp_path / "out/index.html").read_text()


def test_a_report_among_a_studys_pictures_is_not_taken_for_some(command, twins):
    images = twins / "images"
    command("predict", images, "--out", twins / "maps", "--size", "8x16")
    first, second = (command("score", twins / "maps", "--data", twins, "--out", images) for _ in range(2))
    assert (first[0], first) == (0, second)


@pytest.mark.parametrize("name", ["index.html", "scores.csv"])
def test_other_peoples_files_are_not_overwritten(refusal, maps, name):
    (maps / name).write_text("mine")
    assert name in refusal("--out", maps)
    assert (maps / name).read_text() == "mine"


@pytest.mark.parametrize(
    "options", [("--sigma", "nan"), ("--size", "64x64"), ("--seed", -1), ("--split", "test"), ("--protocol", "2018")]
)
def test_bad_options_are_named(refusal, options):
    assert options[0] in refusal(*options)


def test_a_folder_without_usable_maps_is_named(refusal, maps):
    for file in maps.iterdir():
        file.rename(maps / f"room{file.name}")
    assert "no file belongs to a picture" in refusal()
    shutil.rmtree(maps)
    assert f"{maps}: no such folder" in refusal()


@needs_data("osie")
def test_flat_pictures_are_refused(refusal):
    assert "flat pictures" in refusal("--data", SHARED / "osie")


def test_scoring_loads_neither_lightning_nor_hydra():
    modules = "omnisal.runs.score, omnisal.report.scores, omnisal.data.layouts"
    code = f"import sys, {modules}; print(sorted({{'lightning', 'hydra'}} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


@pytest.fixture
def twins(tmp_path):
    """A study of two pictures with one stem."""
    table = "image,observer,yaw,pitch\nroom.jpg,a,10,5\nroom.png,a,-90,0\n"
    return study(tmp_path / "twins", table, ("room.jpg", "room.png"))


@pytest.mark.parametrize("out", ["out", "twins/images"])
def test_numbered_outputs_pair_through_their_records(command, twins, tmp_path, out):
    out = tmp_path / out
    for name in ("room.png", "room.jpg"):
        command("predict", twins / "images" / name, "--out", out, "--size", "8x16")
    result = json.loads(command("score", out, "--data", twins, "--json")[1])
    stems = ("room", "room-2") if out.name == "out" else ("room-2", "room-3")
    assert result["files"] == {"room.png": f"{stems[0]}.npy", "room.jpg": f"{stems[1]}.npy"}
    assert result["unpaired"] == {"maps": [], "pictures": []}
    assert not any("another file" in note for note in result["notes"])


def test_an_old_map_is_never_scored_in_silence(command, twins, tmp_path):
    out, moved = tmp_path / "out", shutil.copytree(twins, tmp_path / "moved")
    command("predict", twins / "images", "--out", out, "--size", "8x16")
    command("predict", moved / "images", "--out", out, "--size", "16x32")
    assert [np.load(file).shape for file in out.glob("*.npy")] == [(16, 32)] * 2
    picture(twins / "images/room.jpg", (32, 64))
    assert "another file than the data set's: room.jpg\n" in command("score", out, "--data", twins)[1]
    command("predict", twins / "images", "--out", out, "--size", "8x16")
    code, printed, err = command("score", out, "--data", twins)
    assert (code, printed, "both belong to picture room.jpg" in err) == (1, "", True)


def test_pictures_of_several_splits_get_a_mean_for_each(scored, command, data, maps, tmp_path):
    assert (scored()["splits"], scored()["notes"]) == (None, {})
    (data / "splits.json").write_text('{"train": [2, 3], "test": [10]}')
    result = scored("--out", tmp_path / "out")
    text, page = command("score", maps, "--data", data)[1], (tmp_path / "out/index.html").read_text()
    for split, count in (("train", 2), ("test", 1)):
        alone = scored("--split", split)
        assert (result["splits"][split]["mean"], alone["splits"], alone["notes"]) == (alone["mean"], None, {})
        for shown in (text, page):
            (line,) = (line for line in shown.splitlines() if f"{split} ({count})" in line)
            assert f"{alone['mean']['nss']:.3f}" in line
            assert "mixes splits" in shown
    assert list(result["notes"].values()) == [[STEMS[2], STEMS[3]]]
    (data / "splits.json").write_text('{"test": [10]}')
    assert list(scored()["splits"]) == ["test", "in no split"]


def test_undershoot_is_scored_as_zero_with_a_note(scored, maps):
    values = guess(2).astype(float)
    values[0] = 0
    np.save(maps / "P2.npy", values)
    expected = scored()["images"]
    values[0] = -8
    np.save(maps / "P2.npy", values)
    result = scored()
    assert (result["images"], list(result["notes"].values())) == (expected, [[STEMS[2]]])


def test_a_run_that_scores_nothing_keeps_the_earlier_report(scored, command, data, tmp_path):
    out, broken = tmp_path / "out", tmp_path / "broken"
    scored("--out", out)
    before = {file: file.read_bytes() for file in out.rglob("*.*")}
    broken.mkdir()
    (broken / f"{STEMS[2]}.npy").write_bytes(b"no map")
    assert command("score", broken, "--data", data, "--out", out)[0] == 1
    assert {file: file.read_bytes() for file in out.rglob("*.*")} == before


def test_notes_in_the_sheet_are_not_overwritten(scored, refusal, tmp_path):
    sheet = tmp_path / "out/scores.csv"
    scored("--out", sheet.parent)
    sheet.write_bytes(sheet.read_bytes().replace(b"\n", b"\r\n"))  # As 0.1.0 wrote it.
    scored("--out", sheet.parent)
    sheet.write_bytes(sheet.read_bytes() + b"my notes\n")
    assert "scores.csv" in refusal("--out", sheet.parent)
    assert sheet.read_bytes().endswith(b"my notes\n")
