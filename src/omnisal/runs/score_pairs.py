"""Which file in a folder of maps belongs to which picture."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from omnisal.data.names import PictureNames
from omnisal.data.pictures import ViewedPicture
from omnisal.errors import UserError
from omnisal.io.maps import BIN_ENDING, MAP_SUFFIXES
from omnisal.report.gallery import THUMBNAIL
from omnisal.report.outputs import OutputFolder
from omnisal.report.overlay import OVERLAY

MAP_ENDING = re.compile(r"[_.-](?:sal|salmap|saliency|pred|prediction|map)$", re.IGNORECASE)
NUMBERED = re.compile(r"(?:P|SHE?|(?:HE?)?salmap_)?(\d+)(?:_\d+x\d+)?", re.IGNORECASE)


@dataclass
class Pairs:
    files: dict[str, Path]
    """By picture name."""
    strays: list[str]
    """The files that belong to no picture."""
    doubtful: list[str]
    """The pictures whose map was predicted from a file with other content."""


def pair_maps(folder: Path, pictures: Sequence[ViewedPicture]) -> Pairs:
    """Pair by the picture's name or, failing that, by its number. Of one map in several formats, the most exact.

    A map from `omnisal predict` goes by the name of the picture in its record, because its own may be numbered.
    """
    if not folder.is_dir():
        raise UserError(f"{folder}: {'not a folder' if folder.exists() else 'no such folder'}; name a folder of maps")
    here = folder.resolve()
    stimuli = {picture.file.name for picture in pictures if picture.file.parent.resolve() == here}
    outputs = OutputFolder(folder).records
    stems = {*outputs, *(file.name.removesuffix(OVERLAY) for file in folder.glob(f"*{OVERLAY}"))}
    no_maps = stimuli | {stem + THUMBNAIL for stem in stems}
    maps = sorted(file for file in folder.iterdir() if _is_map(file) and file.name not in no_maps)
    if not maps:
        raise UserError(f"{folder}: no maps in this folder ({', '.join(MAP_SUFFIXES)})")
    records = {name: record for record in outputs.values() for name, _ in record.files}
    names = PictureNames({picture.name: picture.file for picture in pictures})
    by_number = defaultdict(list)
    for picture in pictures:
        if match := NUMBERED.fullmatch(picture.name):
            by_number[int(match[1])].append(picture.name)

    def owner(file: Path) -> str | None:
        if record := records.get(file.name):
            spellings = [record.entry.name, Path(record.entry.name).stem]
        else:
            spellings = [file.stem, _stem(file), MAP_ENDING.sub("", _stem(file))]
        for written in spellings:
            if name := names.find(written, str(file)):
                return name
        number = NUMBERED.fullmatch(spellings[-1])
        numbered = by_number[int(number[1])] if number else []
        if len(numbered) > 1:
            raise UserError(f"{file}: could belong to {' or '.join(numbered)}; give it the picture's exact name")
        return numbered[0] if numbered else None

    found = defaultdict(list)
    for file in maps:
        found[owner(file)].append(file)
    files = {name: _most_exact(candidates, name) for name, candidates in found.items() if name}
    if not files:
        example = f"the map for {pictures[0].file.name} could be called {pictures[0].file.stem}.npy"
        raise UserError(f"{folder}: no file belongs to a picture of the data set, not even {maps[0].name}; {example}")
    doubtful = [
        picture.name
        for picture in pictures
        if picture.name in files
        and (record := records.get(files[picture.name].name))
        and record.content
        and not record.made_from(picture.file)
    ]
    return Pairs(files, [file.name for file in found[None]], doubtful)


def _is_map(file: Path) -> bool:
    name = file.name.lower()
    return file.suffix.lower() in MAP_SUFFIXES and not (name.startswith(".") or name.endswith(OVERLAY) or file.is_dir())


def _stem(file: Path) -> str:
    return BIN_ENDING.sub("", file.stem)


def _most_exact(files: list[Path], picture: str) -> Path:
    best, *others = sorted(files, key=_rank)
    for other in others:
        # Under another name it may be another model's map.
        if _rank(other) == _rank(best) or _stem(other).casefold() != _stem(best).casefold():
            raise UserError(f"{best} and {other.name} both belong to picture {picture}; keep one, or use a new folder")
    return best


def _rank(file: Path) -> int:
    return MAP_SUFFIXES[file.suffix.lower()]
