import numpy as np
import pytest
import torch
from PIL import Image

from omnisal.errors import UserError
from omnisal.io.pictures import pixels_to_directions, read_panorama
from tests.helpers import degrees_between, sphere_rays, unit_vectors
from tests.io.gpano import crop_tags, save_tagged

SIZE = (128, 256)
RGB = np.rint(sphere_rays(128) * 100 + 128).astype(np.uint8)
BAND = crop_tags(0, 20, 256, 80, 128)


@pytest.mark.parametrize("seed", range(24))
def test_a_crop_and_its_points_land_where_they_were_cut(tmp_path, seed):
    random = np.random.default_rng(seed)
    left, top, width, height = (int(value) for value in random.integers([-50, 0, 30, 30], [256, 50, 257, 79]))
    rows, columns = np.arange(top, top + height)[:, None], np.arange(left, left + width) % 256
    scale = random.choice([0.7, 1, 3])
    crop = np.array(Image.fromarray(RGB[rows, columns]).resize((round(width * scale), round(height * scale))))
    name = random.choice(["a.jpg", "a.webp"])
    path = save_tagged(tmp_path / name, crop, crop_tags(left, top, width, height, 128), elements=seed % 2)

    panorama = read_panorama(path, SIZE)
    expected = np.zeros(SIZE, bool)
    expected[rows, columns] = True
    np.testing.assert_array_equal(panorama.shown(SIZE), expected)
    pixels = panorama.pixels.permute(1, 2, 0).numpy().astype(int)
    assert np.abs(pixels - RGB)[expected].mean() < 0.7
    # The border is no edge: the picture's own steps are up to 3 levels.
    for axis in (0, 1):
        assert np.abs(np.diff(pixels, axis=axis))[np.diff(expected, axis=axis)].max() < 12

    shares = random.random((20, 2))
    directions = pixels_to_directions(path, torch.tensor(shares * crop.shape[1::-1])).numpy()
    x, y = (shares * [width, height] + [left, top]).T
    assert (
        degrees_between(unit_vectors(*directions.T), unit_vectors(x / 256 * 360 - 180, 90 - y / 128 * 180)).max() < 1e-6
    )
    assert np.abs(directions[:, 0]).max() <= 180


@pytest.mark.parametrize(("width", "height"), [(100, 100), (256, 64)])
def test_a_tagged_crop_is_not_taken_for_stereo(tmp_path, width, height):
    path = save_tagged(tmp_path / "a.jpg", RGB[:height, :width], crop_tags(0, 0, width, height, 128))
    assert read_panorama(path, SIZE, "auto").shown(SIZE).sum() == width * height


@pytest.mark.parametrize(
    "tags",
    [
        crop_tags(0, 0, 10000, 5000, 5000),
        crop_tags(0, 0, 9999, 4999, 5000),
        {"ProjectionType": "equirectangular", "PoseHeadingDegrees": 244.3},
    ],
)
def test_tags_for_a_whole_sphere_change_nothing(tmp_path, tags):
    panorama = read_panorama(save_tagged(tmp_path / "a.webp", RGB, tags), SIZE)
    np.testing.assert_array_equal(panorama.pixels.permute(1, 2, 0), RGB)
    assert (panorama.shown(SIZE), panorama.framing.warnings) == (None, ())


@pytest.mark.parametrize(
    "tags",
    [
        crop_tags(0, 20, 256, 50, 128),
        BAND | {"CroppedAreaTopPixels": 90},
        BAND | {"CroppedAreaTopPixels": "nan"},
        BAND | {"CroppedAreaTopPixels": ""},
        BAND | {"CroppedAreaImageHeightPixels": 0},
        BAND | {"FullPanoHeightPixels": 80},
        BAND | {"FullPanoWidthPixels": "wide"},
        BAND | {"StitchingSoftware": "<"},
    ],
)
def test_unusable_tags_refuse_a_crop_and_warn_for_a_whole_picture(tmp_path, tags):
    with pytest.raises(UserError, match=r"a\.jpg: its GPano tags .*; correct them"):
        read_panorama(save_tagged(tmp_path / "a.jpg", RGB[20:100], tags), SIZE)
    panorama = read_panorama(save_tagged(tmp_path / "b.jpg", RGB, tags), SIZE)
    assert panorama.shown(SIZE) is None
    assert "read as a whole sphere" in panorama.framing.warnings[0]


@pytest.mark.parametrize("pitch", [200, "inf", "1,5"])
def test_an_impossible_pose_is_set_aside(tmp_path, pitch):
    path = save_tagged(tmp_path / "a.jpg", RGB, {"PosePitchDegrees": pitch, "PoseRollDegrees": 5})
    framing = read_panorama(path, SIZE).framing
    assert (framing.pitch, framing.roll) == (0, 0)
    assert "not levelled" in framing.warnings[0]


def test_another_projection_is_refused(tmp_path):
    with pytest.raises(UserError, match="cylindrical"):
        read_panorama(save_tagged(tmp_path / "a.jpg", RGB, {"ProjectionType": "cylindrical"}), SIZE)


def test_a_stitchers_black_notch_is_filled_and_a_black_sky_is_not(tmp_path):
    crop = np.full((80, 256, 3), 200, np.uint8)
    crop[:20] = crop[75:, 30:60] = crop[40:50, 100:110] = 0
    pixels = read_panorama(save_tagged(tmp_path / "a.webp", crop, BAND), SIZE).pixels[0, 20:100]
    crop[75:] = 200
    np.testing.assert_allclose(pixels, crop[..., 0], atol=10)
