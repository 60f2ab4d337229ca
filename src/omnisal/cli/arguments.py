"""The types of arguments that several commands take."""

import argparse
import os
import re
from pathlib import Path


def user_path(text: str) -> Path:
    """A shell leaves the tilde in `--out=~/maps`, and in what comes through make."""
    # Path.expanduser would raise for a file that is called ~draft.jpg.
    return Path(os.path.expanduser(text))  # noqa: PTH111


def map_size(text: str) -> tuple[int, int]:
    return _whole_pair(text, "HxW, such as 512x1024")


def tile_grid(text: str) -> tuple[int, int]:
    return _whole_pair(text, "ROWSxCOLUMNS, such as 4x8")


def field_of_view(text: str) -> tuple[float, float]:
    """(vertical, horizontal). One angle stands for both."""
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?)(?:[xX×](\d+(?:\.\d+)?))?", text.strip())):
        raise argparse.ArgumentTypeError(f"expected degrees, such as 100 or 60x90, not {text!r}")
    return float(match[1]), float(match[2] or match[1])


def _whole_pair(text: str, expected: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)[xX×](\d+)", text.strip())):
        raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}")
    return int(match[1]), int(match[2])
