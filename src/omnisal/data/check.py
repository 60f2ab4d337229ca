"""Reading all of a data set, to find what would make results on it wrong."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from omnisal.data.pictures import Finding, GazeSet, ViewedPicture, some_of
from omnisal.errors import UserError
from omnisal.io.pictures import picture_size, read_flat, read_panorama
from omnisal.io.scanpaths import SHORTEST_COPY
from omnisal.report.contact_sheet import Tile
from omnisal.report.wording import counted
from omnisal.sphere import to_unit_square

MOST_TILES = 48
PANORAMA_TILE, FLAT_TILE = (192, 384), (240, 320)
# Correlation of two thumbnails' detail. Copies that were scaled or saved again lie above it.
SAME_PICTURE = 0.99
ENOUGH_TO_TELL_AXES = 30


@dataclass
class Inspection:
    """What reading one picture and its gaze showed."""

    picture: ViewedPicture
    observers: int = 0
    fixations: int = 0
    dropped_copies: int = 0
    problems: list[str] = field(default_factory=list)
    fingerprint: str = ""
    likeness: Tensor | None = None
    offsets: Tensor = field(default_factory=lambda: torch.zeros(2))
    """The fixations' summed distances from the picture's centre, across and down, as shares of the picture."""


@dataclass
class Checked:
    inspections: list[Inspection]
    findings: list[Finding]
    tiles: list[Tile]
    """The suspect pictures, and an even sample of the others."""


def check_gaze_set(gaze_set: GazeSet) -> Checked:
    inspections: list[Inspection] = []
    suspects: list[Tile] = []
    sample: list[Tile] = []
    sampled = {number * len(gaze_set.pictures) // MOST_TILES for number in range(MOST_TILES)}
    for number, picture in enumerate(tqdm(gaze_set.pictures, "Checking", unit="picture", disable=None, leave=False)):
        inspection, tile = _inspect(picture)
        inspections.append(inspection)
        if tile.suspect and len(suspects) < MOST_TILES:
            suspects.append(tile)
        elif number in sampled:
            sample.append(tile)
    findings = [
        *gaze_set.findings,
        *(Finding("problem", problem) for inspection in inspections for problem in inspection.problems),
        *_across_pictures(inspections),
        *_duplicates(inspections, gaze_set),
    ]
    return Checked(inspections, findings, (suspects + sample)[:MOST_TILES])


def _inspect(picture: ViewedPicture) -> tuple[Inspection, Tile]:
    seen = Inspection(picture)
    pixels = torch.zeros(3, *(FLAT_TILE if picture.flat else PANORAMA_TILE), dtype=torch.uint8)
    positions = torch.empty(0, 2)
    with _noting(seen):
        seen.fingerprint = picture.fingerprint
        pixels = _thumbnail(picture)
        seen.likeness = _likeness(pixels)
    with _noting(seen):
        observers = picture.read_observers()
        fixations = torch.cat([positions, *observers])
        positions = fixations if picture.flat else to_unit_square(fixations)
        seen.observers, seen.fixations, seen.offsets = len(observers), len(fixations), (positions - 0.5).abs().sum(0)
        seen.dropped_copies = picture.count_dropped_copies() if picture.count_dropped_copies else 0
        seen.problems += [f"{picture.name}: {fault}" for fault in _gaze_faults(seen, observers)]
    with _noting(seen):
        if picture.read_map and not picture.read_map().any():
            seen.problems.append(f"{picture.name}: its saliency map is empty")
    name = ascii(picture.name)[1:-1]
    caption = f"{name}: {counted(seen.observers, 'observer')}, {counted(seen.fixations, 'fixation')}"
    return seen, Tile(caption, pixels, positions, bool(seen.problems))


@contextmanager
def _noting(seen: Inspection) -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)
        if message not in seen.problems:
            seen.problems.append(message)


def _thumbnail(picture: ViewedPicture) -> Tensor:
    if not picture.flat:
        return read_panorama(picture.file, PANORAMA_TILE).pixels
    height, width = picture_size(picture.file)
    scale = min(FLAT_TILE[0] / height, FLAT_TILE[1] / width)
    return read_flat(picture.file, (max(1, round(height * scale)), max(1, round(width * scale))))


def _likeness(pixels: Tensor) -> Tensor:
    """A unit vector, without the brightness of each row, which all skies and floors share."""
    grey = F.adaptive_avg_pool2d(pixels.float(), (12, 24)).mean(0)
    return F.normalize((grey - grey.mean(-1, keepdim=True)).flatten(), dim=0, eps=1)


def _gaze_faults(seen: Inspection, observers: list[Tensor]) -> Iterator[str]:
    if not seen.fixations and not seen.picture.read_map:
        yield "has no fixations"
    if repeats := _count_repeats(observers):
        yield f"repeated observers: {repeats} of {len(observers)} would count twice; delete the copied rows"
    if not seen.picture.flat and _looks_swapped(seen.offsets, seen.fixations):
        yield "gaze spreads up and down instead of along the horizon; its coordinates are probably swapped"


def _count_repeats(observers: list[Tensor]) -> int:
    """Observers who copy another, give or take the last row, or whose own rows are there twice."""
    repeats = 0
    whole: set[bytes] = set()
    shortened: set[bytes] = set()
    for observer in observers:
        rows = observer.numpy()
        every, but_last, half = rows.tobytes(), rows[:-1].tobytes(), len(rows) // 2
        copied = every in whole or every in shortened or but_last in whole
        if copied or rows[:half].tobytes() == rows[half:].tobytes():
            repeats += len(observer.unique(dim=0)) >= SHORTEST_COPY
        whole.add(every)
        shortened.add(but_last)
    return repeats


def _looks_swapped(offsets: Tensor, fixations: int) -> bool:
    """People look around far more than up and down: real gaze has mean offsets near 0.24 across and 0.12 down."""
    across, down = (offsets / max(fixations, 1)).tolist()
    return fixations >= ENOUGH_TO_TELL_AXES and down > 0.15 and down > 1.3 * across


def _across_pictures(inspections: list[Inspection]) -> Iterator[Finding]:
    sound = [seen for seen in inspections if not seen.problems and not seen.picture.flat]
    if sound and _looks_swapped(torch.stack([s.offsets for s in sound]).sum(0), sum(s.fixations for s in sound)):
        yield Finding("problem", "over all pictures, gaze spreads up and down; its coordinates are probably swapped")
    if copies := [f"{seen.picture.name} ({seen.dropped_copies})" for seen in inspections if seen.dropped_copies]:
        yield Finding("note", f"repeated observers, which are counted once: {some_of(copies)}")
    usual = statistics.median(seen.observers for seen in inspections)
    if few := [f"{s.picture.name} ({s.observers})" for s in inspections if s.observers < usual / 2 and not s.problems]:
        yield Finding("note", f"far fewer observers than the usual {usual:g}; is gaze cut off? {some_of(few)}")


def _duplicates(inspections: list[Inspection], gaze_set: GazeSet) -> Iterator[Finding]:
    """The same picture under two names leaks from one split into another."""
    split_of = {name: split for split, names in (gaze_set.splits or {}).items() for name in names}
    decoded = [seen for seen in inspections if seen.likeness is not None]
    likenesses = [seen.likeness for seen in decoded if seen.likeness is not None]
    if not likenesses:
        return
    vectors = torch.stack(likenesses)
    nearest = torch.cat([(block @ vectors.T > SAME_PICTURE).byte().argmax(-1) for block in vectors.split(1024)])
    groups: dict[str, list[str]] = defaultdict(list)
    for seen, vector, first in zip(decoded, vectors, nearest.tolist(), strict=True):
        # A picture without detail is like no other, not even itself.
        original = decoded[first] if vector @ vectors[first] > SAME_PICTURE else seen
        groups[original.fingerprint].append(seen.picture.name)
    for names in groups.values():
        if len(names) > 1:
            places = some_of([f"{name} ({split_of.get(name, 'no split')})" for name in names])
            if len({split_of[name] for name in names if name in split_of}) > 1:
                yield Finding("problem", f"splits overlap, because these show the same picture: {places}")
            else:
                yield Finding("detail", f"these show the same picture, which cross-validation would leak: {places}")
