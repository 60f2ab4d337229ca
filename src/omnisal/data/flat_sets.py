"""OSIE, SALICON and MIT1003: flat pictures, for pretraining."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from omnisal.data.folder import PICTURE_SUFFIX, Folder, incomplete, unpaired
from omnisal.data.pictures import Eyes, Finding, Gaze, GazeSet, ViewedPicture
from omnisal.data.splits import FIXED_RULE, fixed_splits
from omnisal.errors import UserError
from omnisal.io.flat_gaze import Pixels, read_osie_mat, read_salicon_json, read_salicon_mat
from omnisal.io.pictures import picture_size, read_flat
from omnisal.sphere.directions import Size

OSIE_GAZE = r"fixations\.mat"
COCO = r"(COCO_(?:train|val)2014_\d+)"
SALICON_2015_GAZE = r"(fixations_(?:train|val)2014[^/]*)\.json"
SALICON_2017_GAZE = rf"(?:{COCO}\.mat|maps/(?:.*/)?COCO_\w+\.png)"
MIT1003_GAZE = r"[^/]+_fix(?:Map|Pts)\.jpe?g"
# A few samples leave the picture in any recording; more than this share, and the coordinates are misread.
MOST_OUTSIDE = 0.1


def read_osie(folder: Folder, gaze: Gaze, eyes: Eyes) -> GazeSet:
    images = folder.find(rf"stimuli/([^/]+){PICTURE_SUFFIX}")
    source = folder.only(OSIE_GAZE)
    viewed = {Path(name).stem: observers for name, observers in read_osie_mat(source).items()}
    pictures = [
        ViewedPicture(name, file, partial(_on_picture, viewed[name], file, f"{source}, {name}"), flat=True)
        for name, file in images.items()
        if name in viewed
    ]
    return _undivided("osie", pictures, 24, unpaired(images, viewed))


def read_salicon_2015(folder: Folder, gaze: Gaze, eyes: Eyes) -> GazeSet:
    images = folder.find(rf"{COCO}\.jpe?g")
    viewed = {
        Path(name).stem: partial(_as_positions, observers, size, f"{source}, {name}")
        for source in folder.find(SALICON_2015_GAZE).values()
        for name, (observers, size) in read_salicon_json(source).items()
    }
    pictures = [ViewedPicture(name, file, viewed[name], flat=True) for name, file in images.items() if name in viewed]
    return _salicon("salicon-2015", pictures, unpaired(images, viewed))


def read_salicon_2017(folder: Folder, gaze: Gaze, eyes: Eyes) -> GazeSet:
    images, fixations, maps = (folder.find(rf"{COCO}\.{suffix}") for suffix in ("jpe?g", "mat", "png"))
    pictures, findings = _paired(images, fixations, maps, _read_salicon_mat, ("fixation file", "map"))
    return _salicon("salicon-2017", pictures, findings)


def read_mit1003(folder: Folder, gaze: Gaze, eyes: Eyes) -> GazeSet:
    """The fixated pixels do not say who looked, so each picture has one pooled observer."""
    images = folder.find(rf"ALLSTIMULI/([^/]+){PICTURE_SUFFIX}")
    points, maps = (folder.find(rf"([^/]+)_fix{kind}\.jpe?g") for kind in ("Pts", "Map"))
    pictures, findings = _paired(images, points, maps, _read_fixated_pixels, ("_fixPts.jpg", "_fixMap.jpg"))
    return _undivided("mit1003", pictures, 35, findings)


def _paired(
    images: dict[str, Path],
    fixations: dict[str, Path],
    maps: dict[str, Path],
    read_fixations: Callable[[Path], list[Tensor]],
    kinds: tuple[str, str],
) -> tuple[list[ViewedPicture], list[Finding]]:
    """The pictures that have a fixation file or a grey map. `kinds` are what findings call those two."""
    viewed = fixations.keys() | maps.keys()
    pictures = [
        ViewedPicture(
            name,
            file,
            partial(read_fixations, fixations[name]) if name in fixations else list,
            partial(_read_grey, maps[name]) if name in maps else None,
            flat=True,
        )
        for name, file in images.items()
        if name in viewed
    ]
    return pictures, unpaired(images, viewed) + incomplete(pictures, {kinds[0]: fixations, kinds[1]: maps})


def _undivided(name: str, pictures: list[ViewedPicture], sigma: float, findings: list[Finding]) -> GazeSet:
    splits = fixed_splits([picture.name for picture in pictures])
    return GazeSet(name, pictures, splits, sigma=sigma, split_rule=FIXED_RULE, findings=findings)


def _salicon(name: str, pictures: list[ViewedPicture], findings: list[Finding]) -> GazeSet:
    gaze_set = _undivided(name, pictures, 19, findings)
    train, val = ([one.name for one in pictures if f"_{split}2014" in one.name.lower()] for split in ("train", "val"))
    if train and val:
        gaze_set.splits = {"train": train, "val": val, "test": []}
        gaze_set.split_rule = "published; the test pictures' gaze is not"
    return gaze_set


def _read_salicon_mat(path: Path) -> list[Tensor]:
    return _as_positions(*read_salicon_mat(path), str(path))


def _read_grey(path: Path) -> Tensor:
    return read_flat(path, picture_size(path))[0].float()


def _read_fixated_pixels(path: Path) -> list[Tensor]:
    marks = _read_grey(path)
    rows_and_columns = (marks > 127).nonzero()
    return [((rows_and_columns + 0.5) / torch.tensor(marks.shape)).flip(-1)] if len(rows_and_columns) else []


def _on_picture(observers: Sequence[Pixels], picture: Path, source: str) -> list[Tensor]:
    return _as_positions(observers, picture_size(picture), source)


def _as_positions(observers: Sequence[Pixels], size: Size, source: str) -> list[Tensor]:
    """Pixels counted from 1, to 0..1. Those outside the picture are dropped."""
    pixels = np.concatenate([np.empty((0, 2), np.float32), *observers])
    extent = np.array(size[::-1], np.float32)
    inside = _inside(pixels, extent)
    if (outside := len(pixels) - inside.sum()) > max(MOST_OUTSIDE * len(pixels), 2):
        cause = "; x and y are probably swapped" * bool(_inside(pixels[:, ::-1], extent).sum() > inside.sum())
        raise UserError(
            f"{source}: {outside} of {len(pixels)} fixations lie outside the {size[1]}×{size[0]} picture{cause}"
        )
    positions = (pixels.clip(1, extent) - 0.5) / extent
    ends = np.cumsum([len(points) for points in observers], dtype=int)
    kept = (
        positions[end - len(one) : end][inside[end - len(one) : end]] for one, end in zip(observers, ends, strict=True)
    )
    return [torch.from_numpy(points) for points in kept if len(points)]


def _inside(pixels: Pixels, extent: Pixels) -> NDArray[np.bool_]:
    x, y = pixels.T
    return (x >= 0) & (y >= 0) & (x <= extent[0] + 1) & (y <= extent[1] + 1)
