from itertools import combinations

import numpy as np
import pytest
from PIL import ExifTags, Image

from omnisal.vr import View, find_hotspots, opening_view, thumbnail, tile_shares
from tests.helpers import camera, degrees_between, sphere_rays, unit_vectors, view_rays

PLACES = [(0, 0), (73.3, 21.7), (180, -10), (-179.2, 40), (35, 90), (-120, -90), (100, 86), (-60, -89)]


def blob(yaw, pitch, sigma=4, height=256):
    """Blobs of one σ hold the same attention, wherever they are."""
    return np.exp(-((degrees_between(sphere_rays(height), unit_vectors(yaw, pitch)) / sigma) ** 2) / 2)


def scene(seed, height=128):
    random = np.random.default_rng(seed)
    blobs = random.uniform([-180, -60, 4, 0.2], [180, 60, 20, 1], (8, 4))
    return 0.02 + sum(weight * blob(yaw, pitch, sigma, height) for yaw, pitch, sigma, weight in blobs)


def pixel_shares(saliency):
    weighted = saliency * np.sin((np.arange(len(saliency))[:, None] + 0.5) / len(saliency) * np.pi)
    return weighted / weighted.sum()


def share_in_view(shares, rays, yaw, pitch, fov):
    forward, left, up = np.moveaxis(rays @ camera(yaw, pitch), -1, 0)
    tall, wide = np.tan(np.radians(fov) / 2)
    return shares[(abs(up) < tall * forward) & (abs(left) < wide * forward)].sum()


def off_by(found, yaw, pitch):
    assert -180 <= found.yaw <= 180
    assert -90 <= found.pitch <= 90
    return degrees_between(unit_vectors(found.yaw, found.pitch), unit_vectors(yaw, pitch))


@pytest.mark.parametrize("place", PLACES)
def test_a_gaussian_is_one_hotspot_with_its_analytic_share(place):
    (hotspot,) = find_hotspots(blob(*place, sigma=8))
    assert off_by(hotspot, *place) < 0.2
    assert hotspot.share == pytest.approx(1 - np.exp(-((15 / 8) ** 2) / 2), abs=0.005)


def test_hotspots_rank_by_attention_not_by_height_or_pixels():
    saliency = 0.5 * blob(180, 0) + 0.2 * blob(0, 90) + 0.3 * 4 * blob(40, -20, sigma=2)
    found = find_hotspots(saliency)
    assert [hotspot.share for hotspot in found] == pytest.approx([0.5, 0.3, 0.2], abs=0.003)
    assert max(map(off_by, found, (180, 40, 0), (0, -20, 90))) < 0.3
    assert find_hotspots(saliency, 2) == found[:2]
    assert find_hotspots(saliency, 0) == []


@pytest.mark.parametrize("radius", [8, 15, 60])
def test_hotspots_keep_apart_and_count_nothing_twice(radius):
    for saliency in (scene(0), np.random.default_rng(0).random((64, 128)) ** 8):
        found = find_hotspots(saliency, 100, radius)
        centres = [unit_vectors(hotspot.yaw, hotspot.pitch) for hotspot in found]
        assert min(degrees_between(*pair) for pair in combinations(centres, 2)) > radius - 0.01
        if len(found) < 100:
            fine = saliency.repeat(2, 0).repeat(2, 1)
            reached = (sphere_rays(len(fine)) @ np.transpose(centres)).max(-1) > np.cos(np.radians(radius))
            assert sum(hotspot.share for hotspot in found) == pytest.approx(pixel_shares(fine)[reached].sum(), abs=0.01)


@pytest.mark.parametrize("size", [(1, 2), (100, 200), (512, 1024)])
def test_a_flat_map_has_no_hotspot_and_opens_ahead(size):
    flat = np.ones(size, np.float32)
    view = opening_view(flat, 90)
    assert find_hotspots(flat) == []
    assert off_by(view, 0, 0) < 0.5
    assert view.share == pytest.approx(1 / 6, abs=0.001)


@pytest.mark.parametrize("place", PLACES)
def test_the_opening_view_centres_what_fits_into_it(place):
    view = opening_view(blob(*place))
    assert off_by(view, *place) < 1.5
    assert (view.share, view.fov) == (pytest.approx(1, abs=1e-4), (60, 90))


def test_a_wide_view_takes_a_pair_across_the_seam_and_a_tall_one_the_single_peak():
    saliency = 0.3 * blob(150, 0) + 0.3 * blob(-150, 0) + 0.4 * blob(20, 30)
    wide, tall = opening_view(saliency, (40, 100)), opening_view(saliency, (100, 40))
    assert max(off_by(wide, 180, 0), off_by(tall, 20, 30)) < 0.5
    assert [wide.share, tall.share] == pytest.approx([0.6, 0.4], abs=0.002)


@pytest.mark.parametrize(("seed", "fov"), [(0, (60, 90)), (1, (110, 110)), (2, (30, 20)), (3, (100, 170))])
def test_no_other_view_holds_more(seed, fov):
    saliency = scene(seed)
    # A Fibonacci lattice, because a view's edges would fall in line with the map's own columns.
    numbers = np.arange(60_000)
    yaw, pitch = numbers * 180 * (3 - 5**0.5) % 360, np.degrees(np.arcsin((numbers + 0.5) / 30_000 - 1))
    values = saliency[((90 - pitch) / 180 * 128).astype(int), (yaw / 360 * 256).astype(int)]
    view, shares, rays = opening_view(saliency, fov), values / values.sum(), unit_vectors(yaw - 180, pitch)
    assert view.share == pytest.approx(share_in_view(shares, rays, view.yaw, view.pitch, fov), abs=0.004)
    random = np.random.default_rng(seed)
    others = [*random.uniform([-180, -90], [180, 90], (200, 2)), *random.normal([view.yaw, view.pitch], 4, (50, 2))]
    assert max(share_in_view(shares, rays, *other, fov) for other in others) < view.share * 1.02


@pytest.mark.parametrize("limit", [0, 10])
def test_the_pitch_can_be_limited(limit):
    view = opening_view(blob(50, 35, 8) + 2 * blob(-90, 80, 8), max_pitch=limit)
    assert (view.yaw, view.pitch) == (pytest.approx(50, abs=0.5), limit)


def test_a_partial_panorama_keeps_all_attention_in_what_it_shows():
    saliency = np.zeros((256, 512))
    # Yaw 135° to -135° across the seam, pitch ±45°.
    shown = np.ix_(range(64, 192), range(-64, 64))
    saliency[shown] = (0.05 + blob(170, 10, 6))[shown]
    tiles = tile_shares(saliency, (4, 8))
    assert (tiles[1:3, [0, 7]].sum(), np.count_nonzero(tiles)) == (pytest.approx(1), 4)
    hotspots = find_hotspots(saliency)
    assert off_by(hotspots[0], 170, 10) < 0.2
    assert all(abs(hotspot.yaw) > 135 and abs(hotspot.pitch) < 45 for hotspot in hotspots)
    assert opening_view(saliency, 130).share == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("grid", [(1, 1), (3, 7), (6, 12), (180, 360)])
def test_a_flat_maps_tiles_have_their_solid_angle(grid):
    bands = -np.diff(np.sin(np.radians(np.linspace(90, -90, grid[0] + 1)))) / 2
    np.testing.assert_allclose(tile_shares(np.ones((50, 100)), grid), np.tile(bands[:, None] / grid[1], grid[1]))


def test_tiles_cut_through_pixels_exactly():
    saliency = np.random.default_rng(0).random((10, 20))
    expected = pixel_shares(saliency.repeat(3, 0).repeat(7, 1)).reshape(3, 10, 7, 20).sum((1, 3))
    np.testing.assert_allclose(tile_shares(saliency, (3, 7)), expected)
    assert tile_shares(blob(180, 90, 10), (2, 4))[0] == pytest.approx([0.25] * 4)
    assert tile_shares(blob(-135, 45), (2, 4))[0, 0] == pytest.approx(1)


def test_scale_type_and_layout_change_nothing():
    levels = (scene(1) * 100).astype(np.uint8)
    frozen = levels.astype(np.float32)
    frozen.flags.writeable = False
    for same in (levels * 1e300, levels * 1e-300, frozen, np.asfortranarray(frozen), Image.fromarray(levels)):
        np.testing.assert_allclose(tile_shares(same), tile_shares(levels), 1e-5)
        assert find_hotspots(same)[0].share == pytest.approx(find_hotspots(levels)[0].share)


def test_turning_a_map_turns_its_hotspots_and_view():
    saliency = scene(2)
    turned = np.roll(saliency, 100, 1)
    for before, after in zip(*([*find_hotspots(each), opening_view(each)] for each in (saliency, turned)), strict=True):
        assert off_by(after, before.yaw + 100 / 256 * 360, before.pitch) < 0.05
        assert after.share == pytest.approx(before.share, abs=1e-4)


@pytest.mark.parametrize("side", [32, 320])
@pytest.mark.parametrize("place", [(170, 20), (-40, -80)])
def test_a_thumbnail_shows_its_view(place, side):
    picture = np.rint(127.5 + 127.5 * sphere_rays(256)).astype(np.uint8)
    shown = thumbnail(Image.fromarray(picture), View(*place, (60, 90), 0), side)
    assert shown.shape == (round(side * np.tan(np.pi / 6)), side, 3)
    assert degrees_between(shown - 127.5, view_rays(place, (60, 90), shown.shape[:2])).max() < 1


@pytest.mark.parametrize("function", [find_hotspots, opening_view, tile_shares])
@pytest.mark.parametrize(
    "saliency", [np.zeros((4, 8)), -np.ones((4, 8)), np.full((4, 8), np.nan), np.ones((8, 4)), np.ones((4, 8, 3)), [[]]]
)
def test_what_is_no_map_is_refused(function, saliency):
    with pytest.raises(ValueError, match=r"^saliency "):
        function(saliency)


@pytest.mark.parametrize(
    ("function", "name", "values"),
    [
        (find_hotspots, "count", [-1, 101, 2.5]),
        (find_hotspots, "radius", [0, 61, np.nan]),
        (opening_view, "fov", [5, 180, np.nan, (90, 90, 90)]),
        (opening_view, "max_pitch", [-1, 91]),
        (tile_shares, "grid", [4, (0, 4), (181, 4), (2.5, 4)]),
    ],
)
def test_bad_arguments_are_named(function, name, values):
    for value in values:
        with pytest.raises(ValueError, match=f"^{name} "):
            function(np.ones((4, 8)), **{name: value})


@pytest.mark.parametrize("kind", ["upside down", "CMYK", "P"])
def test_a_thumbnail_reads_an_image_as_predict_does(kind):
    pixels = np.zeros((64, 128, 3), np.uint8)
    pixels[:32, 64:, 0] = 255
    image = Image.fromarray(pixels)
    if kind == "upside down":
        image = image.rotate(180)
        image.getexif()[ExifTags.Base.Orientation] = 3
    else:
        image = image.convert(kind)
    assert (thumbnail(image, View(90, 45, (30, 30), 0), 8) == [255, 0, 0]).all()


def test_a_thumbnail_refuses_an_array_that_is_not_the_whole_sphere():
    with pytest.raises(ValueError, match=r"^picture must be H×2H"):
        thumbnail(np.zeros((15, 45, 3), np.uint8), View(0, 0, (60, 90), 0))
