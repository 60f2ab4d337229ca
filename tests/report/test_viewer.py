"""The pages in a real browser."""

import base64
import csv
import json
import re
import shutil
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from omnisal.data.layouts import read_gaze_set
from omnisal.io.pictures import read_panorama
from omnisal.report.comparison import Comparisons
from omnisal.report.gallery import Entry, write_index
from omnisal.report.overlay import SCALE
from omnisal.report.predictions import predict_files
from omnisal.report.scores import write_scores
from omnisal.runs.score import score_folder
from omnisal.runs.score_truth import Scorer
from tests.helpers import QUIET, camera, degrees_between, sphere_rays, unit_vectors, view_rays

HOTSPOTS = [(165, 25), (-165, 5), (-40, -70)]
ODD = "<img src=x onerror=alert(1)> \"é\" & '#1' %20?"
PHONE = {"size": (390, 760), "is_mobile": True, "has_touch": True}


def blob(place, sigma=4):
    return np.exp(-((degrees_between(sphere_rays(128), unit_vectors(*place)) / sigma) ** 2) / 2)


MAP = 0.5 + 9 * blob(HOTSPOTS[0]) + 6 * blob(HOTSPOTS[1]) + 4 * blob(HOTSPOTS[2])
MAP = (MAP / np.average(MAP.mean(1), weights=np.sin((np.arange(128) + 0.5) / 128 * np.pi))).astype(np.float32)


class KnownMap:
    def __init__(self):
        self.provenance = {}

    def read(self, file, stereo):
        return read_panorama(file, (128, 256), stereo)

    def predict(self, panorama, size):
        return MAP


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Each pixel's colour is its direction. Gaze meets the first hotspot, the second, or none."""
    root = tmp_path_factory.mktemp("study")
    (root / "images").mkdir()
    gaze = {"best": HOTSPOTS[0], "fair": HOTSPOTS[1], ODD: (60, 0)}
    for name in gaze:
        Image.fromarray(np.rint(127.5 + 127.5 * sphere_rays(128)).astype(np.uint8)).save(root / f"images/{name}.png")
    with (root / "fixations.csv").open("w", newline="") as file:
        rows = [(f"{name}.png", "a", *place) for name, place in gaze.items()]
        csv.writer(file).writerows([("image", "observer", "yaw", "pitch"), *rows])
    return root


@pytest.fixture(scope="module")
def predicted(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("predicted")
    predict_files(KnownMap(), [study / "images"], out, MAP.shape, "known", pytest.fail)
    return out


@pytest.fixture(scope="module")
def scored(study, predicted, tmp_path_factory):
    other, comparisons = tmp_path_factory.mktemp("other"), Comparisons(tmp_path_factory.mktemp("scored"))
    np.save(other / "best.npy", blob(HOTSPOTS[1]))
    np.save(other / f"{ODD}.npy", blob((60, 0)))
    write_scores(comparisons, score_folder(predicted, Scorer(read_gaze_set(study)), None, other, False, comparisons))
    return comparisons.out


def settled(page):
    page.wait_for_selector("#viewer[open][aria-busy=false]")
    page.evaluate("new Promise(requestAnimationFrame)")
    return page


def pose(page):
    """(yaw, pitch, FoV) as the page states them, in whole degrees."""
    return tuple(map(int, re.findall(r"-?\d+", page.inner_text("#direction"))))


def pixels(page, pane=0):
    address = settled(page).locator(".pane canvas").nth(pane).evaluate("canvas => canvas.toDataURL()")
    return np.asarray(Image.open(BytesIO(base64.b64decode(address.partition(",")[2]))).convert("RGB"), float)


def rays_of(shape, yaw, pitch, fov):
    angles = 2 * np.degrees(np.arctan(np.tan(np.radians(fov / 2)) * np.divide(shape[:2], max(shape[:2]))))
    return view_rays((yaw, pitch), angles, shape[:2])


def middle(locator):
    box = locator.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def names(page):
    return page.locator(".card:not([hidden]) .name").all_text_contents()


def test_picture_heat_and_hotspots_are_drawn_where_their_directions_say(visit, predicted):
    page = settled(visit(predicted, "#picture-best"))
    written = json.loads((predicted / "best.vr.json").read_text())
    # From the opening view, which spans the seam, to the widest FoV, which is known exactly.
    for _ in range(8):
        page.keyboard.press("-")
    looking = written["opening_view"]["yaw"], written["opening_view"]["pitch"]
    assert pose(page) == (*map(round, looking), 140)
    box = settled(page).locator(".pane").bounding_box()
    markers = [middle(page.locator(".marker").nth(rank)) - (box["x"], box["y"]) for rank in (0, 1)]
    page.uncheck("#marks")
    page.fill("#opacity", "0")
    picture = pixels(page)
    rays = rays_of(picture.shape, *looking, 140)
    # JPEG moves a colour by about a degree.
    errors = degrees_between(picture - 127.5, rays)
    assert (errors.mean() < 1, errors.max() < 4) == (True, True)
    page.fill("#opacity", "100")
    heat = pixels(page)
    levels, colours = zip(*SCALE, strict=True)
    for place, stated, marker in zip(HOTSPOTS, written["hotspots"], markers, strict=False):
        assert (stated["yaw"], stated["pitch"]) == pytest.approx(place, abs=0.1)
        forward, left, up = unit_vectors(*place) @ camera(*looking)
        focal = box["width"] / 2 / np.tan(np.radians(70))
        expected = np.array([box["width"], box["height"]]) / 2 - focal * np.array([left, up]) / forward
        assert marker == pytest.approx(expected, abs=1)
        glowing = (degrees_between(rays, unit_vectors(*place)) < 14) & (heat[..., 0] > 200)
        assert np.argwhere(glowing).mean(0)[::-1] + 0.5 == pytest.approx(expected, abs=1)
    legend = [np.interp(MAP.min(), levels, channel) for channel in np.transpose(colours)[:3]]
    assert heat[5, 5] == pytest.approx(legend, abs=2)


def test_hotspots_fly_into_the_centre_and_read_in_times_chance(visit, predicted):
    page = settled(visit(predicted, "#picture-best", (360, 520), reduced_motion="no-preference"))
    for rank, choose in (
        (1, page.locator(".marker").nth(1).click),
        (2, page.get_by_role("button", name="Hotspot 3").last.click),
        (0, lambda: page.keyboard.press("1")),
    ):
        choose()
        page.get_by_text("yaw {}° · pitch {}°".format(*HOTSPOTS[rank])).wait_for()
    page.wait_for_timeout(100)
    assert middle(settled(page).locator(".marker").first) == pytest.approx(middle(page.locator(".pane")), abs=2)
    assert float(page.inner_text(".value").partition("×")[0]) == pytest.approx(MAP.max(), rel=0.04)


def test_mouse_and_keyboard_steer_and_leave(visit, predicted):
    page = visit(predicted)
    page.locator("#picture-best > a").press("Enter")
    settled(page).keyboard.press("2")
    yaw, pitch, fov = pose(page)
    step = 640 / 2 / np.tan(np.radians(fov / 2)) * np.radians(10)
    page.mouse.move(300, 200)
    page.mouse.down()
    page.mouse.move(300 + 2 * step, 200 + step)
    page.mouse.up()
    assert pose(page) == pytest.approx((yaw - 20 + 360, pitch + 10, fov), abs=1)
    page.mouse.wheel(0, -200)
    yaw, pitch, closer = pose(settled(page))
    assert closer < fov
    for key in ("ArrowLeft", "ArrowDown", "+"):
        page.keyboard.press(key)
    assert (np.subtract(pose(page), (yaw, pitch, closer)) < 0).all()
    before = pose(page)
    page.press("#opacity", "ArrowRight")
    assert (page.input_value("#opacity"), pose(page)) == ("55", before)
    page.click("#overview", position={"x": 34, "y": 17})
    assert pose(page)[:2] == pytest.approx((-90, 45), abs=3)
    page.keyboard.press("n")
    assert settled(page).inner_text("#name") == "fair.png"
    page.keyboard.press("Escape")
    page.wait_for_url("**/index.html")
    assert page.evaluate("document.activeElement.parentElement.id") == "picture-fair"
    page.go_forward()
    settled(page).go_back()
    page.wait_for_selector("#viewer", state="hidden")


def test_a_phone_stacks_the_panes_and_pinches(visit, scored):
    page = visit(scored, color_scheme="dark", **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.tap("#picture-fair > a")
    above, below = (pane.bounding_box() for pane in settled(page).locator(".pane").all())
    assert (above["width"], below["width"], below["y"] > above["y"] + 200) == (390, 390, True)
    for control in page.locator("header button, #settings > *").all():
        box = control.bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= 390
        assert box["y"] + box["height"] <= 760
    yaw, pitch, fov = pose(page)
    touch, y = page.context.new_cdp_session(page), above["y"] + above["height"] - 20
    for kind, gaps in (("touchStart", (-50, 50)), ("touchMove", (-100, 100)), ("touchEnd", ())):
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 195 + x, "y": y} for x in gaps]})
    turned, tilted, zoomed = pose(settled(page))
    assert zoomed == pytest.approx(2 * np.degrees(np.arctan(np.tan(np.radians(fov / 2)) / 2)), abs=1.5)
    assert degrees_between(unit_vectors(turned, tilted), unit_vectors(yaw, pitch)) < 3


def test_scores_sort_and_the_truth_shows_beside_the_predictions(visit, scored):
    page = visit(scored)
    for order, expected in {
        "cc, worst first": [ODD, "fair", "best"],
        "kld, best first": ["best", "fair", ODD],
        "Δ cc, worst first": [ODD, "best", "fair"],
        "Δ cc, best first": ["best", ODD, "fair"],
    }.items():
        page.select_option("#order", label=order)
        assert names(page) == expected
    page.fill("#filter", "BES")
    assert names(page) == ["best"]
    page.click("#picture-best > a")
    assert settled(page).locator(".tag b").all_text_contents() == ["Prediction", "Against", "Truth"]
    page.keyboard.press("m")
    page.keyboard.press("2")
    values = [float(text.partition("×")[0]) for text in settled(page).locator(".value").all_text_contents()]
    assert (values[1] > 100, values[2]) == (True, 0)
    dotted = pixels(page, 2)
    page.keyboard.press("f")
    dot = np.abs(dotted - pixels(page, 2)).sum(-1) > 30
    seen = rays_of(dotted.shape, *pose(page))[dot].mean(0)
    assert degrees_between(seen, unit_vectors(*HOTSPOTS[0])) < 0.5


def test_names_stay_text_and_failures_say_why(visit, predicted, tmp_path):
    folder = shutil.copytree(predicted, tmp_path / "moved #1")
    (folder / "best.viewer.js").unlink()
    page = visit(folder)
    page.locator(".card > a").first.click()
    assert (settled(page).inner_text("#name"), page.locator(".pane").count()) == (f"{ODD}.png", 1)
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [256] * 3
    page.click("#next")
    assert "best.viewer.js is missing" in settled(page).inner_text("#message")
    page = visit(folder, "#picture-fair", script="HTMLCanvasElement.prototype.getContext = () => null")
    assert "needs WebGL 2" in settled(page).inner_text("#message")


def test_a_thousand_pictures_load_only_what_is_in_sight(visit, predicted, tmp_path):
    entries = [
        Entry(f"{number}.jpg", str(number), "known", number % 777, False, [], [], None, True) for number in range(1000)
    ]
    write_index(tmp_path / "index.html", entries, [])
    for entry in entries:
        for ending in (".overlay.jpg", ".viewer.js"):
            (tmp_path / (entry.stem + ending)).hardlink_to(predicted / f"best{ending}")
    page = visit(tmp_path)
    assert names(page)[8:12] == ["8.jpg", "9.jpg", "10.jpg", "11.jpg"]
    page.select_option("#order", label="peak, highest first")
    page.locator(".card > a").first.click()
    assert (settled(page).inner_text("#name"), page.inner_text("#place")) == ("776.jpg", "1 / 1000")
    assert [Path(url).name for url in page.requested if url.endswith(".js")] == ["776.viewer.js"]
    assert len(page.requested) < 200


@pytest.fixture
def evaluate(command, scenes, tmp_path):
    def run():
        code, out, error = command(
            "evaluate", *QUIET, "checkpoint=fast", f"data.root={scenes}", f"hydra.run.dir={tmp_path}"
        )
        assert code == 0, error
        return out.splitlines()[-1]

    return run


def test_evaluate_shows_its_pictures_with_their_scores(visit, evaluate, tmp_path):
    assert evaluate() == f"Report: {tmp_path / 'index.html'}"
    rows = sorted(
        csv.DictReader((tmp_path / "test_images.csv").read_text().splitlines()), key=lambda row: float(row["nss"])
    )
    page = visit(tmp_path)
    page.select_option("#order", label="nss, worst first")
    assert names(page) == [row["image"] for row in rows]
    page.locator(".card > a").first.click()
    assert settled(page).locator(".tag b").all_text_contents() == ["Prediction", "Truth"]
    assert f"cc {float(rows[0]['cc']):.3f}" in page.inner_text("#about")


def test_a_finished_evaluation_gains_its_page_and_never_fails_for_it(evaluate, tmp_path):
    evaluate()
    index = tmp_path / "index.html"
    page = index.read_bytes()
    index.unlink()
    shutil.rmtree(tmp_path / "index_files")
    evaluate()
    assert (index.read_bytes(), len(list(tmp_path.glob("index_files/*")))) == (page, 4)
    shutil.rmtree(tmp_path / "test_maps")
    assert ("test_maps" in evaluate(), index.read_bytes()) == (True, page)
    index.write_text("mine")
    assert ("is kept" in evaluate(), index.read_text()) == (True, "mine")
