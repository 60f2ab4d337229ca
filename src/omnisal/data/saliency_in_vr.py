"""Saliency in VR (Sitzmann et al. 2018), as viewed standing in a headset."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from omnisal.data.folder import PICTURE_SUFFIX, Folder, unpaired
from omnisal.data.pictures import Eyes, Gaze, GazeSet, ViewedPicture
from omnisal.errors import UserError
from omnisal.io.pickles import as_array, read_dicts
from omnisal.io.scanpaths import OVERSHOOT
from omnisal.sphere import from_unit_square

RUNS = r"vr/(cubemap_\d+)\.pck"
# The authors' blurs: 1° for gaze, and for the head 19 pixels of a map that is 720 high.
SIGMAS = {"head+eye": 1.0, "head": 19 / 720 * 180}
# In degrees a second. The authors compare the signed speed.
RESTING_HEAD_SPEED = 37.196


def read_saliency_in_vr(folder: Folder, gaze: Gaze, eyes: Eyes) -> GazeSet:
    images, runs = folder.find(rf"img_files/(cubemap_\d+){PICTURE_SUFFIX}"), folder.find(RUNS)
    pictures = [
        ViewedPicture(name, file, partial(_read_runs, runs[name], gaze))
        for name, file in images.items()
        if name in runs
    ]
    return GazeSet(
        "saliency-in-vr" + "-head" * (gaze == "head"),
        pictures,
        {"train": [], "val": [], "test": [picture.name for picture in pictures]},
        sigma=SIGMAS[gaze],
        split_rule="every scene tests, as in Chao 2021",
        findings=unpaired(images, runs),
    )


def _read_runs(path: Path, gaze: Gaze) -> list[Tensor]:
    key, read = ("headLatLon", _resting_head) if gaze == "head" else ("gaze_fixations", _fixations)
    if not (runs := read_dicts(path, key)):
        raise UserError(f"{path}: holds no runs with {key}")
    observers = []
    for number, run in enumerate(runs):
        try:
            positions = read(run)
        except (ValueError, KeyError, IndexError) as error:
            raise UserError(f"{path}, run {number}: cannot be read ({error})") from error
        positions = positions[np.isfinite(positions).all(-1)]
        if (abs(positions - 0.5) > 0.5 + OVERSHOOT).any():
            raise UserError(f"{path}, run {number}: {key} is out of range")
        if len(positions):
            x, y = torch.from_numpy(positions).unbind(-1)
            observers.append(from_unit_square(torch.stack([x % 1, y.clamp(0, 1)], -1)).float())
    return observers


def _fixations(run: dict[str, Any]) -> NDArray[np.float64]:
    """A fixation is repeated for each of its samples, and (0, 0) stands between fixations."""
    positions = as_array(run["gaze_fixations"])
    if positions.ndim < 2:
        return np.empty((0, 2))
    positions = positions[:, [0, 1]]
    positions = positions[positions.any(-1)]
    return positions[np.sort(np.unique(positions[:, 0], return_index=True)[1])]


def _resting_head(run: dict[str, Any]) -> NDArray[np.float64]:
    angles, speeds = as_array(run["headLatLon"]), as_array(run["ang_head_velo"])
    samples = min(len(angles), len(speeds))
    return angles[:samples][speeds[:samples, 1] < RESTING_HEAD_SPEED][:, [1, 0]] / (360, 180)
