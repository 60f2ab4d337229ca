"""The other libraries, each called in the way and on the input that it is fastest with."""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from experiments.bench.inputs import FOV
from omnisal.sphere.views import Pose

MODULES = ["cv2", "py360convert", "equilib", "pytorch360convert"]
KEPT_GRIDS = 8
MISSING = "pip install -e '.[bench]'"

Cut = Callable[[], list[Any]]


def installed() -> bool:
    return all(map(find_spec, MODULES))


def py360convert_cut(planes: np.ndarray, poses: Sequence[Pose], side: int, keep_all: bool) -> Cut:
    """It works on one uint8 channel at a time, so planes suit it best. It keeps `KEPT_GRIDS`, unless `keep_all`."""
    import cv2
    import py360convert

    cv2.setNumThreads(torch.get_num_threads())
    if keep_all:
        sampler: Any = py360convert.utils.EquirecSampler
        sampler.from_perspective = classmethod(cache(sampler.from_perspective.__wrapped__))  # type: ignore[arg-type]
    picture, fov = planes.transpose(1, 2, 0), _between_centres(side)
    return lambda: [
        py360convert.e2p(picture, fov, yaw, pitch, (side, side), roll).transpose(2, 0, 1) for yaw, pitch, roll in poses
    ]


def pytorch360convert_cut(planes: Tensor, poses: Sequence[Pose], side: int) -> Cut:
    from pytorch360convert import e2p

    fov = _between_centres(side)
    return lambda: [e2p(planes, fov, yaw, pitch, (side, side), roll) for yaw, pitch, roll in poses]


def equilib_cut(planes: Tensor, poses: Sequence[Pose], side: int, batch: int) -> Cut:
    from equilib import Equi2Pers

    cut = Equi2Pers(side, side, FOV, z_down=True, clip_output=False)
    batches = [list(map(_rotation, poses[first : first + batch])) for first in range(0, len(poses), batch)]
    return lambda: [view for turns in batches for view in cut(planes.expand(len(turns), -1, -1, -1), turns)]


def equilib_sum(poses: Sequence[Pose], width: int) -> Callable[[Tensor], Tensor]:
    """A function from (V, C, h, w) crops to the sum of their panoramas."""
    from equilib import Pers2Equi

    paste = Pers2Equi(width // 2, width, z_down=True, clip_output=False)
    # It takes the turn from the camera back to the panorama.
    with warnings.catch_warnings(action="ignore"):  # At a pole, any of several angles will do.
        inverses = Rotation.from_euler("ZYX", poses, degrees=True).inv().as_euler("ZYX", degrees=True)

    def summed(crops: Tensor) -> Tensor:
        total = crops.new_zeros(crops.shape[1], width // 2, width)
        for crop, pose in zip(crops, inverses, strict=True):
            total += paste(crop, _rotation(pose), FOV)
        return total

    return summed


def _between_centres(side: int) -> float:
    """These libraries measure the angle between the outermost pixels' centres."""
    return 2 * math.degrees(math.atan(math.tan(math.radians(FOV / 2)) * (side - 1) / side))


def _rotation(pose: Pose) -> dict[str, float]:
    return dict(zip(("yaw", "pitch", "roll"), map(math.radians, pose), strict=True))
