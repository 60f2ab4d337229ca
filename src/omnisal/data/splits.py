"""Which pictures train, validate and test."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from omnisal.data.pictures import SPLITS, Splits
from omnisal.errors import UserError

VALIDATE_EVERY = 7


def read_splits(path: Path, names: Sequence[str], as_name: Callable[[str], str] = str) -> Splits:
    """A `splits.json`, checked against the pictures that exist. `as_name` turns an entry into a picture's name."""
    try:
        listed = json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path}: not valid JSON ({error})") from error
    if not isinstance(listed, dict) or not all(isinstance(entries, list | None) for entries in listed.values()):
        raise UserError(f'{path}: must hold lists of pictures, like {{"train": [...], "val": [...], "test": [...]}}')
    listed = {key.strip().lower(): entries or [] for key, entries in listed.items()}
    if unknown := sorted(listed.keys() - set(SPLITS)):
        raise UserError(f"{path}: unknown split {unknown[0]!r}; the splits are train, val and test")
    splits = {split: [as_name(str(entry).strip()) for entry in listed.get(split, [])] for split in SPLITS}
    counts = Counter(name for members in splits.values() for name in members)
    if absent := sorted(counts.keys() - set(names)):
        raise UserError(f"{path}: lists pictures that are missing or have no gaze: {', '.join(absent[:8])}")
    if repeated := sorted(name for name, count in counts.items() if count > 1):
        raise UserError(f"{path}: lists pictures more than once: {', '.join(repeated[:8])}")
    return splits


def hold_out(names: Sequence[str], test: Sequence[str]) -> Splits:
    """Test on `test`, validate on every seventh of the rest, and train on the others."""
    tested = set(test)
    rest = [name for name in names if name not in tested]
    val = rest[1::VALIDATE_EVERY]
    validated = set(val)
    return {"train": [name for name in rest if name not in validated], "val": val, "test": list(test)}


def cross_validation(names: Sequence[str], folds: int, fold: int) -> Splits:
    """Fold k tests on every `folds`-th picture, from the k-th."""
    return hold_out(names, names[fold::folds])
