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
    if not (match := re.fullmatch(r"(\d+)[xX×](\d+)", text.strip())):
        raise argparse.ArgumentTypeError(f"expected HxW, such as 512x1024, not {text!r}")
    return int(match[1]), int(match[2])
