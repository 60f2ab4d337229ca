"""Which pictures train, validate and test."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from omnisal.data.names import PictureNames
from omnisal.data.pictures import SPLITS, Splits, ViewedPicture, some_of
from omnisal.errors import UserError

VALIDATE_EVERY = 7
TEST_EVERY = 5
FIXED_RULE = "every fifth picture tests, and every seventh of the rest validates"
SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}


def read_splits(path: Path, pictures: Sequence[ViewedPicture], as_name: Callable[[str], str] = str) -> Splits:
    """A `splits.json`, checked against the pictures that exist. `as_name` turns an entry into a picture's name."""
    names = PictureNames({picture.name: picture.file for picture in pictures})
    splits: Splits = {split: [] for split in SPLITS}
    absent = []
    for split, entries in _read_lists(path).items():
        for entry in entries:
            written = as_name(str(int(entry) if isinstance(entry, float) and entry.is_integer() else entry).strip())
            if name := names.find(written, str(path)):
                splits[split].append(name)
            else:
                absent.append(written or '""')
    if absent:
        raise UserError(f"{path}: lists pictures that are missing or have no gaze: {some_of(sorted(absent))}")
    counts = Counter(name for members in splits.values() for name in members)
    if repeated := sorted(name for name, count in counts.items() if count > 1):
        places = [f"{name} ({' and '.join(split for split in SPLITS if name in splits[split])})" for name in repeated]
        raise UserError(f"{path}: splits must not overlap, but it lists pictures more than once: {some_of(places)}")
    if not counts:
        raise UserError(f"{path}: lists no pictures; fill it in or delete it")
    return splits


def _read_lists(path: Path) -> dict[str, list[Any]]:
    try:
        # Objects stay pairs, because a dict would hide a split that is given twice.
        pairs = json.loads(path.read_bytes(), object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: not valid JSON ({error})") from error
    if not isinstance(pairs, tuple) or not all(isinstance(entries, list | None) for _, entries in pairs):
        raise UserError(f'{path}: must hold lists of pictures, like {{"train": [...], "val": [...], "test": [...]}}')
    lists: dict[str, list[Any]] = {}
    for key, entries in pairs:
        split = SPELLINGS.get(key.strip().lower(), key.strip().lower())
        if split not in SPLITS:
            raise UserError(f"{path}: unknown split {key!r}; the splits are train, val and test")
        if split in lists:
            raise UserError(f"{path}: gives the split {split!r} twice")
        lists[split] = entries or []
    return lists


def hold_out(names: Sequence[str], test: Sequence[str], validate_every: int = VALIDATE_EVERY) -> Splits:
    """Test on `test`, validate on every seventh of the rest, and train on the others."""
    tested = set(test)
    rest = [name for name in names if name not in tested]
    val = rest[1::validate_every]
    validated = set(val)
    return {"train": [name for name in rest if name not in validated], "val": val, "test": list(test)}


def fixed_splits(names: Sequence[str]) -> Splits:
    """For data that nobody has divided. Of three or four pictures the last tests; fewer leave none to test on."""
    return hold_out(names, names[TEST_EVERY - 1 :: TEST_EVERY] or names[2:][-1:])


def cross_validation(names: Sequence[str], folds: int, fold: int) -> Splits:
    """Fold k tests on every `folds`-th picture, from the k-th."""
    return hold_out(names, names[fold::folds])
