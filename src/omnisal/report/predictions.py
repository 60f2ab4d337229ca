"""Predicting for many files, into one folder."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from omnisal.errors import UserError
from omnisal.io.files import write_json
from omnisal.io.maps import Map, bin_name, write_bin, write_grey, write_npy
from omnisal.io.pictures import SUFFIXES, Panorama, read_panorama
from omnisal.pipeline.predictor import Predictor
from omnisal.report.gallery import HIGHLIGHTS, SCENE, THUMBNAIL, Entry, is_index, write_index
from omnisal.report.highlights import Highlights
from omnisal.report.outputs import OutputFolder, located
from omnisal.report.overlay import OVERLAY, write_overlay
from omnisal.report.pages import INDEX
from omnisal.report.scene import PICTURE_HEIGHTS, as_jpeg, as_script, shown_picture
from omnisal.report.stages import run_stages
from omnisal.sphere.directions import Size
from omnisal.vr import thumbnail

Reading = tuple[Panorama, Image.Image]
Prediction = tuple[Panorama, Image.Image, Map]

# The thumbnail's longer side, as a share of the picture's height: about as fine as the picture at the default FoV.
THUMBNAIL_SHARE = 0.625


def predict_files(
    predictor: Predictor,
    inputs: Sequence[Path],
    out: Path,
    size: Size,
    model: str,
    on_failure: Callable[[str], None],
    *,
    stereo: str | None = None,
    binary: bool = False,
    highlights: Highlights | None = None,
    detail: int | None = None,
) -> list[Entry]:
    """Write each picture's outputs, and the index page. A file that fails stops no other.

    `detail` is the height at which pictures are read for people. Without it, they see what the model saw.
    """
    highlights = highlights or Highlights()
    failures: list[str] = []

    def fail(path: Path, message: str) -> None:
        # The page is handed on, so it names no folders.
        failures.append(message.replace(str(path), path.name or str(path), 1))
        on_failure(message)

    def map_files(stem: str) -> dict[str, Callable[[Path, Map], None]]:
        return {f"{stem}.npy": write_npy, f"{stem}.png": write_grey} | (
            {bin_name(stem, size): write_bin} if binary else {}
        )

    def all_files(stem: str) -> list[str]:
        return [*map_files(stem), *(stem + ending for ending in (OVERLAY, SCENE, HIGHLIGHTS, THUMBNAIL))]

    def read(file: Path) -> Reading:
        panorama = predictor.read(file, stereo)
        height = detail or min(panorama.pixels.shape[1], PICTURE_HEIGHTS[-1])
        same = height == panorama.pixels.shape[1]
        return panorama, shown_picture(panorama if same else read_panorama(file, (height, 2 * height), stereo))

    index = out / INDEX
    if index.exists() and not is_index(index):
        raise UserError(f"{index}: not written by omnisal, and would be overwritten; choose another output folder")
    out.mkdir(parents=True, exist_ok=True)
    files = _find_pictures(inputs, fail)
    folder = OutputFolder(out, files)
    synthetic_model = bool(predictor.provenance.get("synthetic"))
    model += " (trained on synthetic data)" * synthetic_model

    def predict(reading: Reading) -> Prediction:
        return *reading, predictor.predict(reading[0], size)

    def write_outputs(file: Path, prediction: Prediction) -> Entry:
        panorama, picture, saliency = prediction
        found = highlights.find(saliency)
        stem = folder.choose_stem(file, all_files)
        entry = Entry(
            name=file.name,
            stem=stem,
            model=model,
            peak=float(saliency.max()),
            synthetic=panorama.synthetic,
            notes=_notes(panorama),
            warnings=list(panorama.framing.warnings),
            binary=bin_name(stem, size) if binary else None,
            has_scene=True,
            opening_share=found.opening.share if found.opening else None,
        )
        label = "model trained on synthetic data" if synthetic_model else "synthetic scene" * panorama.synthetic
        source = {"picture": file.name, "model": model, "map": f"{stem}.npy"}
        with folder.writing(file, entry) as staging:
            for name, write in map_files(stem).items():
                write(staging / name, saliency)
            write_overlay(staging / (stem + OVERLAY), picture, saliency, label)
            write_json(staging / (stem + HIGHLIGHTS), source | highlights.as_json(saliency, found, stem + THUMBNAIL))
            (staging / (stem + SCENE)).write_bytes(as_script(picture, [found]))
            if found.opening:
                view = thumbnail(np.asarray(picture), found.opening, round(THUMBNAIL_SHARE * picture.height))
                (staging / (stem + THUMBNAIL)).write_bytes(as_jpeg(Image.fromarray(view)))
        return entry

    entries = {}
    progress = tqdm(total=len(files), unit="picture", disable=None, leave=False)

    def record(file: Path, outcome: Future[Entry]) -> None:
        try:
            entry = outcome.result()
        except UserError as error:
            fail(file, str(error))
        except OSError as error:
            fail(file, f"{file}: its outputs cannot be written ({error.strerror or error})")
        else:
            entries[entry.stem] = entry
        progress.update()

    with progress:
        run_stages(files, read, predict, write_outputs, record)
    if entries:
        earlier = [
            record.entry
            for stem, record in folder.records.items()
            if stem not in entries and folder.wrote(stem + OVERLAY)
        ]
        write_index(index, [*entries.values(), *earlier], failures)
    return list(entries.values())


def _notes(panorama: Panorama) -> list[str]:
    """How the picture was read, where that was not simply as it is."""
    framing, area = panorama.framing, panorama.framing.area
    notes = {
        f"left eye of {panorama.stereo} stereo": panorama.stereo,
        f"shows {area.width * 360:.0f}°×{area.height * 180:.0f}°": (area.width, area.height) != (1, 1),
        "partly transparent": panorama.opacity is not None,
        f"camera tilted by pitch {framing.pitch:g}°, roll {framing.roll:g}°": framing.pitch or framing.roll,
    }
    return [note for note, applies in notes.items() if applies]


def _find_pictures(inputs: Iterable[Path], fail: Callable[[Path, str], None]) -> list[Path]:
    """The files named and the pictures directly in the folders named, each once."""
    found: dict[Path, Path] = {}
    for path in inputs:
        try:
            files = _pictures_in(path) if path.is_dir() else [path]
        except OSError as error:
            fail(path, f"{path}: cannot be read ({error.strerror})")
            continue
        if not files:
            fail(path, f"{path}: no pictures in this folder ({', '.join(sorted(SUFFIXES))})")
        for file in files:
            found.setdefault(located(file), file)
    return list(found.values())


def _pictures_in(folder: Path) -> list[Path]:
    outputs = OutputFolder(folder)
    pictures = (file for file in folder.iterdir() if file.suffix.lower() in SUFFIXES and not file.is_dir())
    return sorted(file for file in pictures if not file.name.startswith(".") and not outputs.wrote(file.name))
