"""The ways in which people write a picture's name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from omnisal.errors import UserError


class PictureNames:
    """Finds pictures by name, with or without folder and suffix, in any letter case where that is unambiguous."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        self.names: dict[tuple[int, str], set[str]] = defaultdict(set)
        for name, file in files.items():
            for key in (*_keys(name), *_keys(file.name), *_keys(file.stem)):
                self.names[key].add(name)

    def find(self, written: str, source: str) -> str | None:
        for key in _keys(re.split(r"[/\\]", written)[-1]):
            if len(names := sorted(self.names.get(key, ()))) > 1:
                raise UserError(f"{source}: {written!r} could be {' or '.join(names)}; write the file's exact name")
            if names:
                return names[0]
        return None


def loosely(name: str) -> str:
    """The same for any letter case, kind of space, or way to store an accent (macOS has its own)."""
    return unicodedata.normalize("NFKC", name).casefold().strip()


def _keys(name: str) -> list[tuple[int, str]]:
    """From the exact to the loose. Spreadsheets turn 007 into 7."""
    loose = loosely(name)
    return list(enumerate([name, loose, loose.lstrip("0") if loose.isdecimal() else loose]))
