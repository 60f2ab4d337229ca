import struct

import numpy as np
import pytest
from PIL import Image
from scipy.stats import zscore

from omnisal.errors import UserError
from omnisal.io.maps import bin_name, read_bin, read_map, write_bin

LEVELS = np.arange(128).reshape(8, 16)


def test_the_challenges_format_is_little_endian_rows_from_the_top(tmp_path):
    path = tmp_path / bin_name("P1", (8, 16))
    write_bin(path, np.asfortranarray(LEVELS / 2))
    assert path.name == "P1_16x8_32b.bin"
    assert path.read_bytes() == struct.pack("<128f", *(number / 2 for number in range(128)))
    assert np.array_equal(read_bin(path), LEVELS / 2)


def test_a_bin_of_2017_takes_its_size_from_elsewhere(tmp_path):
    write_bin(path := tmp_path / "SHE1.bin", LEVELS)
    assert np.array_equal(read_bin(path, (8, 16)), LEVELS)
    assert [read_map(path, size).shape for size in (None, (64, 128), (4, 32))] == [(8, 16), (8, 16), (4, 32)]
    for size, cause in ((None, "name must end"), ((8, 17), "512 bytes, not the 544")):
        with pytest.raises(UserError, match=cause):
            read_bin(path, size)


def save(path, values):
    if path.suffix == ".npy":
        np.save(path, values)
    else:
        Image.fromarray(values).save(path, quality=100)
    return path


@pytest.mark.parametrize(
    ("name", "stored", "expected"),
    [
        ("a.npy", (1 + LEVELS * 1e-12)[None, :, :, None], 1 + LEVELS * 1e-12),
        ("a.npy", np.asfortranarray(LEVELS, ">f2"), LEVELS),
        ("a.png", LEVELS.astype(np.uint8), LEVELS),
        ("a.PNG", (LEVELS * 500).astype(np.uint16), LEVELS * 500),
        ("a.png", np.dstack([LEVELS] * 3 + [0 * LEVELS + 255]).astype(np.uint8), LEVELS),
    ],
)
def test_maps_are_read_exactly(tmp_path, name, stored, expected):
    assert np.array_equal(read_map(save(tmp_path / name, stored)), expected)


@pytest.mark.parametrize(
    ("name", "stored", "cause"),
    [
        ("a.npy", LEVELS - 50.0, "non-negative, but runs from -50 to 77; .*softmax of logits"),
        ("a.npy", np.log((LEVELS + 1) / 200), "exp of log densities"),
        ("a.npy", zscore(1.0 * (LEVELS == 5), None), "minimum from z-scores"),
        ("a.npy", LEVELS * np.nan, "finite"),
        ("a.npy", np.ones((8, 16, 3)), "one H×W map"),
        ("a.npy", np.array([{}, {}]), "not a whole .npy array"),
        ("a.npy", np.ones((2, 32769), np.uint8), "past the limit"),
        ("a.jpg", np.dstack([LEVELS, 0 * LEVELS, LEVELS]).astype(np.uint8), "in colour"),
        ("a.png", np.dstack([LEVELS] * 4).astype(np.uint8), "transparent"),
    ],
)
def test_what_is_no_map_is_refused_by_name(tmp_path, name, stored, cause):
    with pytest.raises(UserError, match=f"{name}: .*{cause}"):
        read_map(save(tmp_path / name, stored))


@pytest.mark.parametrize("share", [0, 0.1, 0.7])
@pytest.mark.parametrize("name", ["a.npy", "a.png", "a.jpg", "a.bin", "a_16x8_32b.bin"])
def test_a_file_that_is_cut_off_is_refused_by_name(tmp_path, name, share):
    values = np.random.default_rng(0).integers(0, 256, (8, 16), np.uint8)
    (write_bin if name.endswith(".bin") else save)(path := tmp_path / name, values)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(UserError, match=name):
        read_map(path)


@pytest.mark.parametrize("name", ["a.npy", "a_128x64_32b.bin"])
@pytest.mark.parametrize("method", [Image.Resampling.BICUBIC, Image.Resampling.LANCZOS])
def test_what_resizing_left_below_zero_is_clipped(tmp_path, name, method):
    blob = np.maximum(0, 7 - np.hypot(*np.mgrid[-8:8, -16:16]) ** 2 / 3).astype(np.float32)
    values = np.array(Image.fromarray(blob).resize((128, 64), method))
    assert values.min() < -0.1
    (write_bin if name.endswith(".bin") else save)(tmp_path / name, values)
    with pytest.warns(UserWarning, match="set to 0"):
        assert np.array_equal(read_map(tmp_path / name), values.clip(0))


def test_a_data_sets_own_map_may_be_below_zero_by_rounding_only(tmp_path):
    write_bin(path := tmp_path / "a_16x8_32b.bin", LEVELS - 1e-7)
    assert read_bin(path).min() == 0
    write_bin(path, LEVELS - 1)
    with pytest.raises(UserError, match="non-negative"):
        read_bin(path)
