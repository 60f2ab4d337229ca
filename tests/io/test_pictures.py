import struct
import warnings
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from omnisal.errors import UserError
from omnisal.io.decoding import open_picture
from omnisal.io.pictures import picture_size, read_flat, read_panorama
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


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp", "a.avif"])
@pytest.mark.parametrize(("orientation", "quarter_turns"), [(6, 1), (3, 2), (8, 3), (0, 0)])
def test_exif_orientation_is_applied(tmp_path, name, orientation, quarter_turns):
    exif = Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(np.rot90(RGB, quarter_turns)).save(tmp_path / name, exif=exif)
    assert picture_size(tmp_path / name) == (64, 128)
    assert difference(tmp_path / name) < 2.5


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_flat_photograph_is_read_as_a_viewer_shows_it(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(RGB[:50, :70]).save(tmp_path / "a.png", exif=exif)
    expected = np.array(ImageOps.exif_transpose(Image.open(tmp_path / "a.png")))
    assert picture_size(tmp_path / "a.png") == expected.shape[:2]
    np.testing.assert_array_equal(read_flat(tmp_path / "a.png", expected.shape[:2]).permute(1, 2, 0), expected)
    assert read_flat(tmp_path / "a.png", (9, 31)).shape == (3, 9, 31)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "PA", "1", "YCbCr", "LAB", "F"])
def test_every_mode_gives_the_picture(mode):
    grey = np.where(RGB[..., 0] > 128, 255, 0).astype(np.uint8)
    assert difference(Image.fromarray(grey).convert("RGB" if mode == "LAB" else "L").convert(mode), grey) < 1


@pytest.mark.parametrize(("height", "width"), [(500, 1001), (500, 998), (502, 1000), (513, 1025)])
def test_sizes_a_little_off_are_stretched_over_the_sphere(tmp_path, height, width):
    Image.fromarray(np.rint(sphere_rays(height, width) * 100 + 128).astype(np.uint8)).save(
        tmp_path / "a.jpg", quality=98
    )
    assert difference(tmp_path / "a.jpg") < 0.9


def test_a_colour_profile_is_applied_and_a_damaged_one_is_not(tmp_path):
    # sRGB's profile with its red and blue primaries exchanged.
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    Image.fromarray(RGB[..., ::-1]).save(tmp_path / "a.png", icc_profile=swapped)
    Image.fromarray(RGB).save(tmp_path / "b.png", icc_profile=srgb[:100])
    assert difference(tmp_path / "a.png") < 1
    assert difference(tmp_path / "b.png") == 0


def light(exposure=1):
    values = ((RGB / 255) ** 2.2).astype(np.float32)
    values[10, 10] = 5000
    return values * exposure


@pytest.mark.parametrize("exposure", [1e-3, 1, 300])
def test_linear_light_is_tone_mapped_whatever_its_exposure(tmp_path, exposure):
    (tmp_path / "a.hdr").write_bytes(imagecodecs.rgbe_encode(light(exposure)))
    (tmp_path / "a.tif").write_bytes(imagecodecs.tiff_encode(light(exposure), photometric="rgb"))
    planes = np.ascontiguousarray(light(exposure).transpose(2, 0, 1))
    (tmp_path / "b.tif").write_bytes(imagecodecs.tiff_encode(planes, photometric="rgb", planarconfig="separate"))
    for source in (tmp_path / "a.hdr", tmp_path / "a.tif", tmp_path / "b.tif", light(exposure)):
        pixels = read_panorama(source, (64, 128)).pixels.permute(1, 2, 0).numpy()
        assert np.corrcoef(pixels.ravel(), RGB.ravel())[0, 1] > 0.98
        assert 100 < pixels.mean() < 130
        assert difference(source, light()) < 1
    assert picture_size(tmp_path / "a.hdr") == picture_size(tmp_path / "b.tif") == (64, 128)


@pytest.mark.parametrize("bigtiff", [False, True])
def test_a_tiff_of_floats_gives_its_tags_wherever_they_are_stored(tmp_path, bigtiff):
    (tmp_path / "a.tif").write_bytes(imagecodecs.tiff_encode(light(), photometric="rgb", bigtiff=bigtiff))
    assert difference(tmp_path / "a.tif", light()) == 0
    # Unlike the orientation, this is too long to lie in its own entry.
    xmp = b"<x:xmpmeta>" + b" " * 100 + b"</x:xmpmeta>"
    Image.fromarray(light()[..., 0]).save(tmp_path / "b.tif", tiffinfo={700: xmp, 274: 6}, big_tiff=bigtiff)
    with open_picture(tmp_path / "b.tif") as picture:
        assert (picture.xmp, picture.size) == (xmp, (128, 64))


def test_a_radiance_file_is_refused_from_its_header(tmp_path):
    (tmp_path / "a.hdr").write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 20000 +X 40000\n")
    with pytest.raises(UserError, match=r"a\.hdr: 40000×20000 is past the limit"):
        read_panorama(tmp_path / "a.hdr", SIZE)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.avif", "a.tif", "a.bmp", "a.hdr", "floats.tif"])
def test_a_cut_off_file_is_refused_by_name(tmp_path, name):
    path = tmp_path / name
    if name in ("a.hdr", "floats.tif"):
        path.write_bytes((imagecodecs.rgbe_encode if name == "a.hdr" else imagecodecs.tiff_encode)(light()))
    else:
        Image.fromarray(RGB).save(path)
    whole = path.read_bytes()
    for length in (0, 5, 30, len(whole) // 2, len(whole) * 9 // 10):
        path.write_bytes(whole[:length])
        with pytest.raises(UserError, match=name):
            read_panorama(path, SIZE)


def test_the_size_needs_no_pixels(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.png")
    (tmp_path / "a.png").write_bytes((tmp_path / "a.png").read_bytes()[:100])
    assert picture_size(tmp_path / "a.png") == (64, 128)


@pytest.mark.parametrize(("layout", "axis"), [("top-bottom", 0), ("side-by-side", 1)])
def test_stereo_gives_the_left_eye_and_only_when_asked(layout, axis):
    pair = np.concatenate([RGB, 255 - RGB], axis)
    for option in (layout, "auto"):
        np.testing.assert_array_equal(read_panorama(pair, (64, 128), option).pixels.permute(1, 2, 0), RGB)
    for option in (None, "side-by-side" if axis == 0 else "top-bottom"):
        with pytest.raises(UserError, match=f"with --stereo {layout}"):
            read_panorama(pair, SIZE, option, offer_stereo=True)
    with pytest.raises(UserError, match=f"if it is stereo, crop it to one eye: its {('upper', 'left')[axis]} half$"):
        read_panorama(pair, SIZE)
    with pytest.raises(UserError, match="--stereo auto"):
        read_panorama(RGB, SIZE, layout)
    assert read_panorama(RGB, SIZE, "auto").stereo is None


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


@pytest.mark.parametrize(
    "array", [np.zeros((3, 8, 16)), np.full((8, 16, 3), np.nan), np.zeros((30, 30, 3)), np.zeros((8, 16, 4))]
)
def test_bad_arrays_are_refused(array):
    with pytest.raises(UserError, match="the picture"):
        read_panorama(array, SIZE)


@pytest.mark.parametrize("size", [(32, 64), (33, 66), (47, 94), (63, 126), (60, 40), (90, 100)])
def test_resizing_is_exactly_pillows(size):
    """Users of an export resize with Pillow, and one level of rounding can move a map by more than 0.02."""
    noise = np.random.default_rng(0).integers(0, 256, (64, 128, 3), np.uint8)
    expected = np.array(Image.fromarray(noise).resize(size[::-1], Image.Resampling.BILINEAR), int)
    assert np.abs(read_flat(noise, size).permute(1, 2, 0).numpy() - expected).max() == 0
