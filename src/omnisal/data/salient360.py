"""The Salient360! 2018 layout."""

import os
import re
from functools import partial
from pathlib import Path

from torch import Tensor

from omnisal.data.pictures import GazeSet, Splits, ViewedPicture
from omnisal.data.splits import hold_out, read_splits
from omnisal.errors import UserError
from omnisal.io.maps import read_bin
from omnisal.io.scanpaths import read_scanpaths

PUBLISHED_TEST_IDS = (1, 8, 16, 19, 20, 26, 48, 50, 60, 65, 69, 71, 72, 73, 74, 78, 79, 85, 91, 93, 94, 95, 96, 97, 98)
EXPECTED = (
    "expected Stimuli/P<id>_<W>x<H>.jpg and HE/Scanpaths/L/HEscanpath_<id>.txt, "
    "as in Salient360! 2018 (zenodo.org/records/10650505)"
)
PICTURE = r"P(\d+)(?:_\d+x\d+)?\.(?:jpe?g|png)"
SCANPATH = r"HEscanpath_(\d+)\.(?:txt|csv)"
MAP = r"HEsalmap_(\d+)_.*\.bin"
DEEPEST_FOLDER = 5


def read_salient360(root: Path) -> GazeSet:
    """Head+eye gaze, from each eye that is there. Files are found by name, because the archives unpack nested."""
    if not root.is_dir():
        raise UserError(f"{root}: no such folder; {EXPECTED}")
    files = _files_below(root)
    images = _by_id([file for file in files if file.parent.name.lower() == "stimuli"], PICTURE)
    scanpaths, maps = _by_id(files, SCANPATH, per_folder_name=True), _by_id(files, MAP)
    if not images or not scanpaths:
        raise UserError(f"{root}: no {'gaze' if images else 'pictures'} found; {EXPECTED}")
    splits_file = root / "splits.json"
    if (unpaired := images.keys() - scanpaths.keys()) and not splits_file.exists():
        raise UserError(f"{images[min(unpaired)][0]}: has no HEscanpath_{min(unpaired)}.txt; {EXPECTED}")
    pictures = [
        ViewedPicture(
            f"P{number}",
            file,
            partial(_read_eyes, scanpaths[number]),
            partial(read_bin, maps[number][0]) if number in maps else None,
        )
        for number, (file,) in sorted(images.items(), key=lambda item: item[1][0].name)
        if number in scanpaths
    ]
    names = [picture.name for picture in pictures]
    published = [f"P{number}" for number in PUBLISHED_TEST_IDS if number in images]
    splits: Splits | None
    if splits_file.exists():
        splits = read_splits(splits_file, names, _as_name)
    else:
        splits = hold_out(names, published) if published else None
    synthetic = (root / "SYNTHETIC.txt").exists()
    return GazeSet("synthetic" if synthetic else "salient360-2018", pictures, splits, synthetic)


def _files_below(root: Path) -> list[Path]:
    files = []
    for folder, below, names in os.walk(root, followlinks=True):
        if len(Path(folder).relative_to(root).parts) >= DEEPEST_FOLDER:
            below.clear()
        below[:] = [name for name in below if not name.startswith(".")]
        files += [Path(folder, name) for name in names]
    return sorted(files)


def _by_id(files: list[Path], pattern: str, per_folder_name: bool = False) -> dict[int, list[Path]]:
    """Matching files by picture id: one for each, or one for each eye's folder."""
    found: dict[int, list[Path]] = {}
    for file in files:
        if match := re.fullmatch(pattern, file.name, re.IGNORECASE):
            others = found.setdefault(int(match[1]), [])
            for other in others:
                if not per_folder_name or other.parent.name == file.parent.name:
                    raise UserError(f"{file} and {other} both belong to picture {match[1]}; keep one")
            others.append(file)
    return found


def _read_eyes(files: list[Path]) -> list[Tensor]:
    return [observer for file in files for observer in read_scanpaths(file)]


def _as_name(entry: str) -> str:
    """`7`, `P7` and `P7_2048x1024.jpg` all name picture P7."""
    match = re.fullmatch(r"P?(\d+)(?:[_.].*)?", entry, re.IGNORECASE)
    return f"P{int(match[1])}" if match else entry
