"""Predicting for many files, into one folder."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from tqdm import tqdm

from omnisal.errors import UserError
from omnisal.io.maps import write_grey, write_npy
from omnisal.io.pictures import SUFFIXES
from omnisal.pipeline.predictor import Predictor
from omnisal.report.gallery import Entry, write_index
from omnisal.report.overlay import write_overlay
from omnisal.sphere.directions import Size

ENDINGS = (".npy", ".png", ".overlay.jpg")
INDEX = "index.html"


def predict_files(
    predictor: Predictor, inputs: Sequence[Path], out: Path, size: Size, model: str, on_failure: Callable[[str], None]
) -> list[Entry]:
    """Write each picture's map, grey map and overlay, and the index page. A file that fails stops no other."""
    failures: list[str] = []

    def fail(message: str) -> None:
        failures.append(message)
        on_failure(message)

    index = out / INDEX
    if index.exists() and b'content="omnisal"' not in index.read_bytes():
        raise UserError(f"{index}: not written by omnisal, and would be overwritten; choose another output folder")
    out.mkdir(parents=True, exist_ok=True)
    files = _find_pictures(inputs, fail)
    synthetic_model = bool(predictor.provenance.get("synthetic"))
    entries = []
    for file, stem in tqdm(_output_stems(files, out).items(), unit="picture", disable=None, leave=False):
        try:
            panorama = predictor.read(file)
            saliency = predictor.predict(panorama, size)
            label = "model trained on synthetic data" if synthetic_model else "synthetic scene" * panorama.synthetic
            array, grey, overlay = (out / (stem + ending) for ending in ENDINGS)
            write_npy(array, saliency)
            write_grey(grey, saliency)
            write_overlay(overlay, panorama.pixels, saliency, label)
        except UserError as error:
            fail(str(error))
        except OSError as error:
            fail(f"{file}: its outputs cannot be written to {out} ({error.strerror or error})")
        else:
            entries.append(Entry(file.name, stem, float(saliency.max()), panorama.synthetic))
    if entries:
        write_index(index, entries, failures, model + " (trained on synthetic data)" * synthetic_model)
    return entries


def _find_pictures(inputs: Iterable[Path], fail: Callable[[str], None]) -> list[Path]:
    """The files named and the pictures directly in the folders named, each once."""
    found: dict[str, Path] = {}
    for path in inputs:
        files = [path]
        if path.is_dir():
            files = sorted(file for file in path.iterdir() if _is_picture(file))
            if not files:
                fail(f"{path}: no pictures in this folder ({', '.join(sorted(SUFFIXES))})")
        for file in files:
            found.setdefault(os.path.realpath(file.parent) + os.sep + file.name, file)
    return list(found.values())


def _is_picture(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES and not file.name.startswith(".") and not _is_output(file)


def _is_output(file: Path) -> bool:
    """Whether an earlier prediction wrote this file: its outputs always come together."""
    stems = (file.name.removesuffix(ending) for ending in ENDINGS if file.name.endswith(ending))
    return any(all(file.with_name(stem + ending).exists() for ending in ENDINGS) for stem in stems)


def _output_stems(files: Sequence[Path], out: Path) -> dict[Path, str]:
    """Each file's own stem, numbered where it would replace another output or a picture of the user's."""
    inputs = {os.path.realpath(file) for file in files}
    protected = [file for file in out.iterdir() if os.path.realpath(file) in inputs or _is_picture(file)]
    taken = {_folded(file.name) for file in protected}
    own_stems = {_folded(file.stem) for file in files}
    tried: Counter[str] = Counter()
    stems = {}
    for file in files:
        while file not in stems:
            tried[_folded(file.stem)] += 1
            number = tried[_folded(file.stem)]
            stem = file.stem if number == 1 else f"{file.stem}-{number}"
            names = {_folded(stem + ending) for ending in ENDINGS}
            if not names & taken and (number == 1 or _folded(stem) not in own_stems):
                stems[file] = stem
                taken |= names
    return stems


def _folded(name: str) -> str:
    """A name as the file systems of macOS and Windows compare it."""
    return unicodedata.normalize("NFC", name).casefold()
