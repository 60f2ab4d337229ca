import struct
import warnings
import zlib

import numpy as np
import pytest
from PIL import Image

from omnisal.errors import UserError
from omnisal.io.pictures import read_panorama
from tests.helpers import sphere_rays

SIZE = (32, 64)
RGB = np.rint(sphere_rays(64) * 100 + 128).astype(np.uint8)


def difference(source, expected=RGB):
    return (read_panorama(source, SIZE).pixels.int() - read_panorama(expected, SIZE).pixels).abs().float().mean()


@pytest.mark.parametrize(
    ("name", "mode"), [("a.JPG", "RGB"), ("a.jpg", "CMYK"), ("a.png", "RGBA"), ("a.webp", "RGB"), ("a.tif", "RGB")]
)
def test_formats_give_the_same_pixels(tmp_path, name, mode):
    Image.fromarray(RGB).convert(mode).save(tmp_path / name, **({} if name == "a.tif" else {"quality": 98}))
    assert difference(tmp_path / name) < 1.5


@pytest.mark.parametrize("source", [RGB / 255, RGB.astype(float), RGB.astype(np.uint16) * 257, Image.fromarray(RGB)])
def test_arrays_and_images_give_the_same_pixels(source):
    assert difference(source) == 0


def test_sixteen_bits_are_scaled_not_clipped(tmp_path):
    Image.fromarray(RGB[..., 0].astype(np.uint16) * 257).save(tmp_path / "a.png")
    assert difference(tmp_path / "a.png", RGB[..., 0]) == 0


@pytest.mark.parametrize(("orientation", "quarter_turns"), [(6, 1), (3, 2), (8, 3), (0, 0)])
def test_exif_orientation_is_applied(tmp_path, orientation, quarter_turns):
    exif = Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(np.rot90(RGB, quarter_turns)).save(tmp_path / "a.jpg", exif=exif, quality=98)
    assert difference(tmp_path / "a.jpg") < 1.5


def test_colours_under_transparent_pixels_stay_hidden():
    alpha = np.full((64, 128, 1), 255, np.uint8)
    alpha[40:] = 0
    assert difference(np.dstack([RGB, alpha]), np.dstack([np.where(alpha, RGB, 255 - RGB), alpha])) == 0


def test_a_callers_image_is_left_alone(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.jpg")
    with Image.open(tmp_path / "a.jpg") as image:
        read_panorama(image, (8, 16))
        assert image.size == (128, 64)


def test_a_huge_size_is_refused_from_the_header(tmp_path):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 40000, 20000, 8, 2, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b""))
    with pytest.raises(UserError, match=r"a\.png: 40000×20000 is past the limit"):
        read_panorama(tmp_path / "a.png", SIZE)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_pillows_own_limit_does_not_apply_and_is_restored(tmp_path, monkeypatch, name):
    Image.fromarray(RGB).save(tmp_path / name)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with warnings.catch_warnings(action="error"):
        assert difference(tmp_path / name) < 3
    assert Image.MAX_IMAGE_PIXELS == 100


@pytest.mark.parametrize("array", [np.zeros((3, 8, 16)), np.full((8, 16, 3), np.nan), np.zeros((30, 30, 3))])
def test_bad_arrays_are_refused(array):
    with pytest.raises(UserError, match="the picture"):
        read_panorama(array, SIZE)
