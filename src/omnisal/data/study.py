"""A user's own study: `images/` and `fixations.csv`."""

import math
import re
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from omnisal.data.folder import Folder, unpaired
from omnisal.data.names import PictureNames, loosely
from omnisal.data.pictures import Eyes, Finding, Gaze, GazeSet, ViewedPicture, some_of
from omnisal.data.splits import FIXED_RULE, fixed_splits
from omnisal.errors import UserError
from omnisal.io.fixation_table import FixationTable, read_fixation_table
from omnisal.io.pictures import SUFFIXES, picture_size, pixels_to_directions
from omnisal.io.scanpaths import OVERSHOOT

TABLE = r"fixations\.[ct]sv"
# So many fixations do not all fall into one tiny part of the sphere by chance.
ENOUGH_TO_TELL_UNITS = 30

Rows = NDArray[np.int64]


def read_study(folder: Folder, gaze: Gaze, eyes: Eyes) -> GazeSet:
    source = folder.only(TABLE)
    table, images = read_fixation_table(source), _images(folder)
    names = PictureNames(images)
    findings = [Finding("fatal", fault) for fault in table.faults] + _wrong_units(table)
    found = {}
    for written in dict.fromkeys(image for image, _ in table.viewers):
        try:
            found[written] = names.find(written, str(source))
        except UserError as error:
            findings.append(Finding("fatal", str(error)))
    by_viewer = np.split(table.viewings.argsort(kind="stable"), np.bincount(table.viewings).cumsum()[:-1])
    viewed: dict[str, dict[str, list[Rows]]] = defaultdict(lambda: defaultdict(list))
    unknown: dict[str, int] = {}
    for (written, observer), rows in zip(table.viewers, by_viewer, strict=True):
        if name := found.get(written):
            viewed[name][loosely(observer)].append(rows)
        elif written in found:
            unknown.setdefault(written, table.lines[rows[0]])
    pictures = [
        ViewedPicture(name, file, partial(_read_observers, table, list(viewed[name].values()), file))
        for name, file in images.items()
        if name in viewed
    ]
    if unknown:
        places = [f"{written!r} (line {line})" for written, line in unknown.items()]
        findings.append(Finding("fatal", f"{source.name} names pictures that are not in images/: {some_of(places)}"))
    splits = fixed_splits([picture.name for picture in pictures])
    return GazeSet("study", pictures, splits, split_rule=FIXED_RULE, findings=findings + unpaired(images, viewed))


def _images(folder: Folder) -> dict[str, Path]:
    """By stem, or by file name where two share a stem."""
    files = folder.find(rf"images/(?:.*/)?([^/]+(?:{'|'.join(map(re.escape, SUFFIXES))}))").values()
    stems = Counter(file.stem for file in files)
    return {file.stem if stems[file.stem] == 1 else file.name: file for file in files}


def _wrong_units(table: FixationTable) -> list[Finding]:
    x, y = table.points.T
    cause = ""
    if not table.in_pixels and x.min() >= 0 and 180 < x.max() <= 360:
        cause = (
            f"line {table.lines[(x > 180).argmax()]}: yaw runs to {x.max():g}, and in 0..360 its 0 could be the "
            "picture's centre or its left edge; write -180..180, with 0 at the centre"
        )
    elif len(np.unique(table.points[:10_000], axis=0)) >= ENOUGH_TO_TELL_UNITS:
        if table.in_pixels and abs(table.points - 0.5).max() <= 0.5 + OVERSHOOT:
            cause = "x and y: all lie in 0..1; write them in pixels of the picture"
        elif not table.in_pixels and abs(x).max() <= 2 * math.pi and abs(y).max() <= math.pi:
            cause = (
                "yaw and pitch: all are so small that they look like radians or shares of the picture; write degrees"
            )
    return [Finding("fatal", f"{table.path.name}, {cause}")] if cause else []


def _read_observers(table: FixationTable, observers: list[list[Rows]], file: Path) -> list[Tensor]:
    by_observer = [np.sort(np.concatenate(parts)) for parts in observers]
    rows = np.concatenate(by_observer)
    points = table.points[rows]
    if table.in_pixels:
        height, width = picture_size(file)
        allowed = f"x must lie in 0..{width} and y in 0..{height}, the pixels of {file.name}"
        low, high = np.zeros(2), np.array([width, height])
    else:
        allowed = "yaw must lie in -180..180 and pitch in -90..90, with 0, 0 at the picture's centre"
        low, high = np.array([-180, -90]), np.array([180, 90])
    middle, reach = (low + high) / 2, (high - low) * (0.5 + OVERSHOOT)
    if (outside := (abs(points - middle) > reach).any(-1)).any():
        row = rows[outside].min()
        swapped = "; the columns are probably swapped" * bool((abs(points[:, ::-1] - middle) <= reach).all())
        x, y = table.points[row]
        others = f" ({outside.sum()} of this picture's {len(rows)} fixations are)" if outside.sum() > 1 else ""
        raise UserError(f"{table.place(row)}: ({x:g}, {y:g}) is out of range{others}: {allowed}{swapped}")
    directions = torch.from_numpy(points)
    yaw, pitch = (pixels_to_directions(file, directions) if table.in_pixels else directions).unbind(-1)
    directions = torch.stack([(yaw + 180) % 360 - 180, pitch.clamp(-90, 90)], -1).float()
    return list(directions.split([len(part) for part in by_observer]))
