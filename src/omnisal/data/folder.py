"""Finding a data set's files by name, because archives unpack nested, and pairing pictures with their gaze."""

import os
import re
from collections.abc import Collection, Mapping
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

from omnisal.data.pictures import Finding, ViewedPicture, some_of
from omnisal.errors import UserError
from omnisal.report.outputs import RECORDS, OutputFolder

DEEPEST_FOLDER = 5
MOST_FILES = 500_000
SPLITS_FILE = r"splits\.json"
PICTURE_SUFFIX = r"\.(?:jpe?g|png)"


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def files(self) -> list[str]:
        """Paths below the root, with forward slashes. Not hidden ones, such as macOS's `._` twins, or predictions."""
        files = []
        for folder, below, names in os.walk(self.root, followlinks=True):
            parts = Path(folder).relative_to(self.root).parts
            if RECORDS in below:
                names = list(filterfalse(OutputFolder(Path(folder)).wrote, names))
            below[:] = [name for name in below if not name.startswith(".") and len(parts) < DEEPEST_FOLDER]
            files += ["/".join((*parts, name)) for name in names if not name.startswith(".")]
            if len(files) > MOST_FILES:
                raise UserError(f"{self.root}: holds more than {MOST_FILES:,} files; name the data set's own folder")
        return sorted(files)

    def matches(self, pattern: str) -> list[re.Match[str]]:
        """The paths that end in `pattern`, in any letter case."""
        search = re.compile(f"(?:^|/){pattern}$", re.IGNORECASE).search
        return [match for file in self.files if (match := search(file))]

    def only(self, pattern: str) -> Path:
        """The one file that matches, of which there is at least one."""
        file, *others = (self.root / match.string for match in self.matches(pattern))
        if others:
            raise UserError(f"{file} and {others[0]} cannot both be used; keep one")
        return file

    def find(self, pattern: str) -> dict[str, Path]:
        """Matching files in file-name order, by what the pattern's first group matches."""
        found: dict[str, Path] = {}
        for match in self.matches(pattern):
            file = self.root / match.string
            if (other := found.setdefault(match[1], file)) != file:
                raise UserError(f"{file} and {other} both belong to {match[1]}; keep one")
        return dict(sorted(found.items(), key=lambda item: item[1].name))


def unpaired(images: Mapping[str, Path], viewed: Collection[str], fatal: bool = False) -> list[Finding]:
    """The pictures that have no gaze, and the gaze that has no picture."""
    findings = []
    if unseen := [file.name for name, file in images.items() if name not in viewed]:
        findings.append(Finding("fatal" if fatal else "problem", f"pictures without gaze: {some_of(unseen)}"))
    if missing := sorted(name for name in viewed if name not in images):
        findings.append(Finding("problem", f"gaze without a picture: {some_of(missing)}"))
    return findings


def incomplete(pictures: list[ViewedPicture], kinds: dict[str, dict[str, Path]]) -> list[Finding]:
    """Scores would mix two kinds of truth if only some pictures had a map, or a second eye."""
    return [
        Finding("problem", f"no {kind}, which the other pictures have: {some_of(lacking)}")
        for kind, files in kinds.items()
        if files and (lacking := [picture.name for picture in pictures if picture.name not in files])
    ]
