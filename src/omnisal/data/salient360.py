"""The two releases of Salient360!, which share their pictures and ids."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor

from omnisal.data.folder import PICTURE_SUFFIX, SPLITS_FILE, Folder, incomplete, unpaired
from omnisal.data.pictures import Eyes, Finding, Gaze, GazeSet, ViewedPicture
from omnisal.data.splits import VALIDATE_EVERY, hold_out
from omnisal.errors import UserError
from omnisal.io.maps import read_bin
from omnisal.io.pictures import picture_size
from omnisal.io.scanpaths import count_copies, read_scanpaths
from omnisal.sphere import to_vectors

PUBLISHED_TEST_IDS = (1, 8, 16, 19, 20, 26, 48, 50, 60, 65, 69, 71, 72, 73, 74, 78, 79, 85, 91, 93, 94, 95, 96, 97, 98)
HEAD_ONLY_IDS_2017 = (2, 3, 4, 5, 6, 7, 10, 11, 12, 13, 14, 15, 17, 21, 22, 23, 24, 25, 27, 28)
# Chao 2021 validates on 10 of the 40 training pictures.
VALIDATE_EVERY_2017 = 4
# Enough for a match between two eyes, and a bound on its cost.
COMPARED_FIXATIONS = 64

Result = TypeVar("Result")

ID = r"0*(\d+)"
PICTURE_2018 = rf"Stimuli/(?:.*/)?P{ID}(?:_\d+x\d+)?{PICTURE_SUFFIX}"
PICTURE_2017 = rf"P{ID}{PICTURE_SUFFIX}"
TEXT = r"\.(?:txt|csv)"
ANY_OF_2018 = rf"(?:HE?scanpath_\d+{TEXT}|HE?salmap_\d+_.*\.bin|Stimuli/P\d+_\d+x\d+{PICTURE_SUFFIX})"
ANY_OF_2017 = rf"(?:SP\d+{TEXT}|SHE?\d+\.bin)"


def read_2018(folder: Folder, gaze: Gaze, eyes: Eyes) -> GazeSet:
    images = _find(folder, PICTURE_2018)
    maps = _find(folder, rf"{'H' if gaze == 'head' else 'HE'}salmap_{ID}_.*\.bin")
    tracks = _tracks_2018(folder, gaze, eyes)
    viewed = set(maps).union(*tracks.values())
    pictures = []
    for name, file in images.items():
        if name in viewed:
            files = [track[name] for track in tracks.values() if name in track]
            read_map = partial(read_bin, maps[name]) if name in maps else None
            copies = partial(_count_copies, files)
            pictures.append(ViewedPicture(name, file, partial(_read_eyes, files), read_map, False, copies))
    synthetic = bool(folder.matches(r"SYNTHETIC\.txt"))
    variant = "-head" if gaze == "head" else "" if eyes == "both" else f"-{eyes}-eye"
    gaze_set = _published("synthetic" if synthetic else f"salient360-2018{variant}", pictures, VALIDATE_EVERY)
    gaze_set.synthetic = synthetic
    gaze_set.findings += _unpaired(folder, images, viewed) + incomplete(pictures, tracks | {"map": maps})
    return gaze_set


def _tracks_2018(folder: Folder, gaze: Gaze, eyes: Eyes) -> dict[str, dict[str, Path]]:
    if gaze == "head":
        return {"head track": _find(folder, rf"Hscanpath_{ID}{TEXT}")}
    scanpath = rf"HEscanpath_{ID}{TEXT}"
    by_eye = {"left": _find(folder, f"L/{scanpath}"), "right": _find(folder, f"R/{scanpath}")}
    if eyes != "both" and not by_eye[eyes]:
        raise UserError(
            f"{folder.root}: no {eyes}-eye gaze; expected HE/Scanpaths/{eyes[0].upper()}/HEscanpath_<id>.txt"
        )
    if not any(by_eye.values()):
        return {"scanpath": _find(folder, scanpath)}
    return {f"{eye}-eye scanpath": files for eye, files in by_eye.items() if eyes in (eye, "both")}


def read_2017(folder: Folder, gaze: Gaze, eyes: Eyes) -> GazeSet:
    """The release has head maps, but no head tracks."""
    images = _find(folder, PICTURE_2017)
    maps = _find(folder, rf"{'SH' if gaze == 'head' else 'SHE'}{ID}\.bin")
    scanpaths = {} if gaze == "head" else _find(folder, rf"SP{ID}{TEXT}")
    viewed = maps.keys() | scanpaths.keys()
    pictures = [
        ViewedPicture(
            name,
            file,
            partial(_at_size, read_scanpaths, scanpaths[name], file) if name in scanpaths else list,
            partial(_at_size, read_bin, maps[name], file) if name in maps else None,
            False,
            partial(_at_size, count_copies, scanpaths[name], file) if name in scanpaths else None,
        )
        for name, file in images.items()
        if name in viewed
    ]
    gaze_set = _published("salient360-2017" + "-head" * (gaze == "head"), pictures, VALIDATE_EVERY_2017)
    # Each kind of gaze has training pictures of its own.
    expected = {
        name: file
        for name, file in images.items()
        if name in viewed or _id(name) in PUBLISHED_TEST_IDS or (_id(name) in HEAD_ONLY_IDS_2017) == (gaze == "head")
    }
    gaze_set.findings += _unpaired(folder, expected, viewed) + incomplete(
        pictures, {"scanpath": scanpaths, "map": maps}
    )
    return gaze_set


def as_name(entry: str) -> str:
    """`7`, `P7` and `P7_2048x1024.jpg` all name picture P7."""
    match = re.fullmatch(r"P?(\d+)(?:_\d+x\d+)?(?:\.[a-z]+)?", entry, re.IGNORECASE)
    return f"P{int(match[1])}" if match else entry


def _find(folder: Folder, pattern: str) -> dict[str, Path]:
    return {f"P{number}": file for number, file in folder.find(pattern).items()}


def _id(name: str) -> int:
    return int(name[1:])


def _published(name: str, pictures: list[ViewedPicture], validate_every: int) -> GazeSet:
    names = [picture.name for picture in pictures]
    test = sorted((name for name in names if _id(name) in PUBLISHED_TEST_IDS), key=_id)
    if not test:
        return GazeSet(name, pictures, None)
    rule = f"{len(test)} of the {len(PUBLISHED_TEST_IDS)} published test pictures"
    return GazeSet(name, pictures, hold_out(names, test, validate_every), split_rule=rule)


def _unpaired(folder: Folder, images: dict[str, Path], viewed: set[str]) -> list[Finding]:
    """Leaving a picture out would change the published split, unless splits.json replaces that."""
    return unpaired(images, viewed, fatal=not folder.matches(SPLITS_FILE))


def _at_size(read: Callable[..., Result], path: Path, picture: Path) -> Result:
    """The files of 2017 are in the pixels of their picture."""
    return read(path, picture_size(picture))


def _count_copies(files: list[Path]) -> int:
    return max(map(count_copies, files), default=0)


def _read_eyes(files: list[Path]) -> list[Tensor]:
    eyes = [read_scanpaths(file) for file in files]
    if len(eyes) == 2 and all(eyes):
        return _join_eyes(*eyes)
    return [observer for eye in eyes for observer in eye]


def _join_eyes(left: list[Tensor], right: list[Tensor]) -> list[Tensor]:
    """One observer from two eyes, or one eye would predict the other. The files have no ids: pair the most alike."""
    from scipy.optimize import linear_sum_assignment

    lefts, rights = ([to_vectors(points[:COMPARED_FIXATIONS]) for points in eye] for eye in (left, right))
    gaps = torch.tensor([[_gap(one, other) for other in rights] for one in lefts])
    partners = dict(zip(*(side.tolist() for side in linear_sum_assignment(gaps.numpy())), strict=True))
    joined = [torch.cat([points, right[partners[i]]]) if i in partners else points for i, points in enumerate(left)]
    return joined + [points for number, points in enumerate(right) if number not in partners.values()]


def _gap(one: Tensor, other: Tensor) -> float:
    distances = torch.cdist(one, other)
    return float(distances.amin(0).mean() + distances.amin(1).mean())
