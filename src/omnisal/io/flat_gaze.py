"""Gaze on flat pictures, in the files of OSIE and SALICON. Positions are (x, y) in pixels, counted from 1."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from omnisal.errors import UserError, one_line
from omnisal.sphere.directions import Size

Pixels = NDArray[np.float32]

LARGEST_BYTES = 2 * 2**30


def read_osie_mat(path: Path) -> dict[str, list[Pixels]]:
    """Each observer's fixations, by the picture's file name."""
    with _reading(path, "OSIE's fixations.mat"):
        return {
            str(_field(trial, "img").item()): [
                np.stack([_field(subject, axis).ravel() for axis in ("fix_x", "fix_y")], -1).astype(np.float32)
                for subject in _field(trial, "subjects").flat
            ]
            for trial in _load_mat(path)["fixations"].flat
        }


def read_salicon_mat(path: Path) -> tuple[list[Pixels], Size]:
    """One picture's fixations by observer, and the size at which it was shown."""
    with _reading(path, "a SALICON fixation file"):
        content = _load_mat(path)
        height, width = content["resolution"].ravel()
        return [_pairs(_field(entry, "fixations")) for entry in content["gaze"].flat], (int(height), int(width))


def read_salicon_json(path: Path) -> dict[str, tuple[list[Pixels], Size]]:
    """As `read_salicon_mat`, for each annotated picture by its file name. The file holds [row, column]."""

    def compact(entry: dict[str, Any]) -> dict[str, Any]:
        # As Python lists, the training set's mouse samples would take ten times the memory.
        return entry | {"fixations": _pairs(entry["fixations"])[:, ::-1]} if "fixations" in entry else entry

    with _reading(path, "SALICON's annotations"):
        content = json.loads(path.read_text(encoding="utf-8-sig"), object_hook=compact)
        images = {image["id"]: image for image in content["images"]}
        gaze: dict[str, tuple[list[Pixels], Size]] = {}
        for annotation in content.get("annotations", []):
            image = images[annotation["image_id"]]
            size = int(image["height"]), int(image["width"])
            gaze.setdefault(str(image["file_name"]), ([], size))[0].append(annotation["fixations"])
        return gaze


def _load_mat(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
        return loadmat(stream)


def _field(struct: Any, name: str) -> NDArray[Any]:
    """A field of a MATLAB struct, which is a record in a struct array but a 1×1 array in a cell."""
    return struct[name].item() if isinstance(struct, np.ndarray) else struct[name]


def _pairs(points: Any) -> Pixels:
    pairs = np.asarray(points, np.float32)
    if pairs.size and pairs.shape[1:] != (2,):
        raise ValueError(f"fixations are shaped {pairs.shape}, not N×2")
    return pairs.reshape(-1, 2)


@contextmanager
def _reading(path: Path, what: str) -> Iterator[None]:
    if path.stat().st_size > LARGEST_BYTES:
        raise UserError(f"{path}: larger than the limit of {LARGEST_BYTES >> 30} GB")
    try:
        yield
    except Exception as error:  # SciPy raises a dozen kinds for a damaged file.
        raise UserError(f"{path}: cut off, or not {what} ({type(error).__name__}: {one_line(error)})") from error
