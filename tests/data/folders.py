"""Small data sets on disk."""

import zlib

import numpy as np
from PIL import Image


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def picture(path, size=(64, 128), **options):
    """Blotches that depend on the file's name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    blotches = np.random.default_rng(zlib.crc32(path.name.encode())).integers(0, 256, (8, 16, 3), np.uint8)
    Image.fromarray(blotches).resize(size[::-1]).save(path, **options)
    return path


def study(root, table, names=("room.jpg",), size=(64, 128)):
    for name in names:
        picture(root / "images" / name, size)
    write(root / "fixations.csv", table)
    return root


def cells(*items):
    """A MATLAB cell array."""
    array = np.empty((len(items), 1), object)
    array[:, 0] = items
    return array


def gaze_of(gaze_set):
    """{picture: [each observer's fixations]}, rounded."""
    return {
        viewed.name: [observer.double().round(decimals=4).tolist() for observer in viewed.read_observers()]
        for viewed in gaze_set.pictures
    }
