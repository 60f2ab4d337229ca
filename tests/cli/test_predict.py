import hashlib
import json
import os
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image

import omnisal
from omnisal.vr import find_hotspots, opening_view, thumbnail, tile_shares
from tests.helpers import REPOSITORY, SHARED, needs_data

ENDINGS = (".npy", ".png", ".overlay.jpg", ".vr.json", ".opening.jpg", ".viewer.js")


@pytest.fixture
def picture(scenes):
    return scenes / "Stimuli/P1_256x128.jpg"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links = [], set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links |= {unquote(value) for name, value in attributes if name in ("src", "href", "data-scene")}
        self.links -= {"data:,"}


def test_outputs_agree_with_the_api(command, picture, tmp_path):
    code, out, error = command("predict", picture, "--out", tmp_path, "--size", "64x128", "--device", "cpu")
    assert (code, error) == (0, "")
    assert str(tmp_path / "index.html") in out
    saliency = np.load(tmp_path / f"{picture.stem}.npy")
    np.testing.assert_array_equal(saliency, omnisal.load("fast", "cpu").predict(picture, (64, 128)))
    assert saliency.dtype == np.float32
    assert np.average(saliency.mean(1), weights=np.sin((np.arange(64) + 0.5) / 64 * np.pi)) == pytest.approx(1, 1e-5)
    np.testing.assert_allclose(Image.open(tmp_path / f"{picture.stem}.png"), saliency / saliency.max() * 255, atol=0.51)
    assert Image.open(tmp_path / f"{picture.stem}.overlay.jpg").size == (128, 64)
    assert "(synthetic)" in (tmp_path / "index.html").read_text(encoding="utf-8")


def test_the_json_holds_what_the_functions_find_in_the_map(command, picture, tmp_path):
    options = ("--hotspots", 2, "--fov", "50x70", "--max-pitch", 0, "--tiles", "3x5", "--detail", 128)
    assert command("predict", picture, "--out", tmp_path, *options)[0] == 0
    written = json.loads((tmp_path / f"{picture.stem}.vr.json").read_text())
    saliency, opening = np.load(tmp_path / written["map"]), written["opening_view"]
    view = opening_view(saliency, (50, 70), max_pitch=0)
    assert written["hotspots"] == [pytest.approx(vars(hotspot), abs=0.006) for hotspot in find_hotspots(saliency, 2)]
    assert [opening[key] for key in ("yaw", "pitch", "share")] == pytest.approx([view.yaw, 0, view.share], abs=0.006)
    assert (opening["fov"], len(written["hotspots"])) == ({"vertical": 50, "horizontal": 70}, 2)
    assert written["tiles"] == {"rows": 3, "columns": 5, "shares": tile_shares(saliency, (3, 5)).tolist()}
    cut = thumbnail(Image.open(picture), view, 80)
    assert np.corrcoef(cut.ravel(), np.ravel(Image.open(tmp_path / opening["thumbnail"])))[0, 1] > 0.97


def test_a_map_without_attention_has_no_opening_view(command, picture, tmp_path, monkeypatch):
    monkeypatch.setattr("omnisal.pipeline.predictor.Predictor.predict", lambda *_: np.zeros((8, 16), np.float32))
    assert command("predict", picture, "--out", tmp_path)[0] == 0
    written = json.loads((tmp_path / f"{picture.stem}.vr.json").read_text())
    assert (written["hotspots"], written["opening_view"], written["tiles"]) == ([], None, None)
    assert all((tmp_path / link).is_file() for link in Page(tmp_path / "index.html").links)


def test_a_folder_from_the_first_release_is_continued(command, rooms, picture, tmp_path):
    out = tmp_path / "out"
    (out / ".omnisal").mkdir(parents=True)
    old = dict.fromkeys(["room.npy", "room.overlay.jpg", "room.png"], b"old")
    for name, content in {
        **old,
        "room.json": b"mine",
        "index.html": b'<meta name="generator" content="omnisal">',
    }.items():
        (out / name).write_bytes(content)
    entry = {"name": "room.jpg", "stem": "room", "model": "fast", "peak": 8.4, "synthetic": False}
    record = {
        "source": hashlib.sha256(b"../1/room.jpg").hexdigest(),
        "files": [[name, hashlib.sha256(b"old").hexdigest()] for name in old],
        "entry": entry | {"notes": [], "warnings": [], "binary": None},
        "content": hashlib.sha256(b"another room").hexdigest(),
    }
    (out / ".omnisal/room.json").write_text(json.dumps(record))
    assert command("predict", picture, "--out", out, "--size", "8x16")[0] == 0
    assert {link[2:] for link in Page(out / "index.html").links if "room" in link} == set(old)
    assert command("predict", rooms[0], "--out", out, "--size", "8x16")[0] == 0
    assert set(contents(out)) == {"room.json", *(f"room{ending}" for ending in ENDINGS)}


def test_each_bad_file_gets_a_line_and_the_others_are_done(command, picture, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(picture.read_bytes()[:2000])
    (tmp_path / "text.jpg").write_text("hello")
    Image.new("RGB", (40, 30)).save(tmp_path / "flat.png")
    (tmp_path / "empty").mkdir()
    bad = ["empty", "absent.jpg", "cut.jpg", "text.jpg", "flat.png"]
    code, _, error = command("predict", *(tmp_path / name for name in bad), picture, "--out", tmp_path / "out")
    assert code == 1
    assert all(name in line for name, line in zip(bad, error.splitlines(), strict=True))
    assert "40×30" in error
    assert [file.stem for file in (tmp_path / "out").glob("*.npy")] == [picture.stem]


def test_no_output_replaces_an_input_or_another_output(command, picture, tmp_path):
    names = ["room.jpg", "room.png", "ROOM.webp", "room-2.jpg", "room.overlay.jpg"]
    for name in names:
        Image.open(picture).save(tmp_path / name)
    before = [(tmp_path / name).read_bytes() for name in names]
    for _ in range(2):
        assert command("predict", tmp_path, "--out", tmp_path)[0] == 0
        assert [(tmp_path / name).read_bytes() for name in names] == before
        assert len({file.name.lower() for file in tmp_path.glob("*.npy")}) == len(names)


def test_a_users_own_files_in_the_output_folder_are_kept(command, picture, tmp_path):
    own = tmp_path / f"{picture.stem}.png"
    own.write_text("mine")
    assert command("predict", picture, "--out", tmp_path)[0] == 0
    assert own.read_text() == "mine"
    (tmp_path / "index.html").write_text("mine")
    assert command("predict", picture, "--out", tmp_path)[0] == 1
    assert (tmp_path / "index.html").read_text() == "mine"


@pytest.fixture
def rooms(scenes, tmp_path):
    """Two different pictures of one name."""
    for folder in "12":
        (tmp_path / folder).mkdir()
    return [shutil.copy(scenes / f"Stimuli/P{number}_256x128.jpg", tmp_path / number / "room.jpg") for number in "12"]


def contents(folder, pattern="room*"):
    return {file.name: file.read_bytes() for file in folder.glob(pattern)}


def test_a_later_run_replaces_only_the_same_pictures_outputs(command, rooms, tmp_path):
    out = tmp_path / "out"
    command("predict", rooms[0], "--out", out)
    first = contents(out)
    assert "room.jpg is saved as room-2" in command("predict", rooms[1], "--out", out)[1]
    assert contents(out, "room.*") == first
    both = contents(out)
    assert Page(out / "index.html").links == {f"./{name}" for name in both}
    command("predict", *rooms[::-1], "--out", out)
    assert contents(out) == both
    command("predict", rooms[1], "--out", out, "--size", "8x16")
    assert (np.load(out / "room.npy").shape, np.load(out / "room-2.npy").shape) == ((512, 1024), (8, 16))


@pytest.mark.parametrize("name", [f"room{ending}" for ending in ENDINGS])
def test_an_output_that_the_user_changed_is_kept(command, rooms, tmp_path, name):
    command("predict", rooms[0], "--out", tmp_path)
    shutil.copy(rooms[1], tmp_path / name)
    assert command("predict", rooms[0], "--out", tmp_path)[0] == 0
    assert (tmp_path / name).read_bytes() == rooms[1].read_bytes()


@pytest.mark.parametrize("linked", [False, True])
def test_an_output_named_as_an_input_is_kept(command, rooms, tmp_path, linked):
    command("predict", rooms[0], "--out", tmp_path)
    before, named = contents(tmp_path), tmp_path / "room.png"
    if linked:
        (named := tmp_path / "1/link.png").symlink_to(tmp_path / "room.png")
    assert command("predict", rooms[0], named, "--out", tmp_path, "--size", "8x16")[0] == 0
    assert contents(tmp_path, "room.*") == before


@pytest.mark.parametrize("stop_at", ["room.npy", "room.overlay.jpg", "room.png"])
def test_an_interrupted_run_is_finished_by_the_next(command, rooms, monkeypatch, stop_at):
    folder, replace = rooms[0].parent, Path.replace

    def interrupted(path, target):
        if target == folder / stop_at:
            raise KeyboardInterrupt
        return replace(path, target)

    for size in ("8x16", "16x32"):
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", interrupted)
            assert command("predict", folder, "--out", folder, "--size", size)[0] == 130
        assert command("predict", folder, "--out", folder, "--size", size)[0] == 0
        assert set(contents(folder)) == {"room.jpg", *(f"room{ending}" for ending in ENDINGS)}


def test_the_challenges_format_holds_the_same_map_and_never_goes_stale(command, rooms, tmp_path):
    assert command("predict", rooms[0], "--out", tmp_path, "--bin")[0] == 0
    binary = np.fromfile(tmp_path / "room_2048x1024_32b.bin", "<f4").reshape(1024, 2048)
    np.testing.assert_array_equal(binary, np.load(tmp_path / "room.npy"))
    command("predict", rooms[0], "--out", tmp_path, "--bin", "--size", "8x16")
    assert list(contents(tmp_path, "*.bin")) == ["room_16x8_32b.bin"]


@needs_data("panoramas")
def test_real_files_give_a_map_or_name_the_option(command, tmp_path):
    code, out, error = command("predict", SHARED / "panoramas", "--out", tmp_path, "--size", "64x128")
    assert (code, "Predicted 8 pictures" in out) == (1, True)
    assert ["--stereo" in line for line in error.splitlines()] == [True, True]
    pair = SHARED / "panoramas/stereo-side-by-side-veste.jpg"
    assert command("predict", pair, "--out", tmp_path, "--size", "64x128", "--stereo", "side-by-side")[0] == 0
    assert np.corrcoef([np.load(file).ravel() for file in tmp_path.glob("*veste.npy")])[0, 1] > 0.98


def test_file_names_stay_text_and_their_links_work(command, picture, tmp_path):
    odd = shutil.copy(picture, tmp_path / '<script>a:b "é" #1 %20?.jpg')
    assert command("predict", odd, "--out", tmp_path / "out")[0] == 0
    page = Page(tmp_path / "out/index.html")
    assert page.tags.count("script") == 1
    assert [(tmp_path / "out" / link).is_file() for link in page.links] == [True] * len(ENDINGS)


@pytest.mark.parametrize(
    "option",
    [
        *("--size 100x100", "--size big", "--model slow", "--device abacus", "--device cuda:99"),
        *("--fov 180", "--fov wide", "--tiles 4", "--hotspots 101", "--max-pitch nan", "--detail 4096"),
    ],
)
def test_a_bad_option_gets_one_line(command, picture, tmp_path, option):
    code, _, error = command("predict", picture, "--out", tmp_path, *option.split())
    assert code != 0
    assert error.count("\n") == 1
    assert option.split()[1] in error


def test_predicting_loads_neither_lightning_nor_hydra(picture):
    program = f"import omnisal, sys; omnisal.load().predict({str(picture)!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "timm" in loaded
    assert not {"lightning", "hydra", "omegaconf", "torchmetrics"} & set(loaded)


def test_a_tilde_is_the_home_folder(command, picture, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for name in ("room.jpg", "~draft.jpg"):
        shutil.copy(picture, name)
    assert command("predict", "~/room.jpg", "~draft.jpg", "--out=~/out", "--size", "8x16")[0] == 0
    assert {file.stem for file in tmp_path.glob("out/*.npy")} == {"room", "~draft"}


def test_a_line_break_in_a_name_makes_no_second_line(command, tmp_path):
    (tmp_path / "bad\nname.jpg").write_text("hello")
    (line,) = command("predict", tmp_path, "--out", tmp_path / "out")[2].splitlines()
    assert r"bad\nname.jpg" in line


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
@pytest.mark.parametrize("given", [[], ["IMAGE=room.jpg"]])
def test_the_demo_takes_its_picture_from_the_command_line_only(given):
    environment = {"PATH": os.environ["PATH"], "IMAGE": "ubuntu:24.04"}
    plan = subprocess.check_output(["make", "--dry-run", "demo", *given], cwd=REPOSITORY, env=environment, text=True)
    assert ("data synthesize" in plan) == (not given)


def test_help_loads_no_torch():
    program = "import sys, omnisal.cli.main as main; main.make_parser().format_help(); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_the_page_names_a_failure_without_its_folder(command, picture, tmp_path):
    broken = tmp_path / "private/broken.jpg"
    broken.parent.mkdir()
    broken.write_text("no picture")
    error = command("predict", picture, broken, "--out", tmp_path / "out", "--size", "8x16")[2]
    page = (tmp_path / "out/index.html").read_text(encoding="utf-8")
    assert str(broken) in error
    assert "broken.jpg: not a picture" in page
    assert "private" not in page
