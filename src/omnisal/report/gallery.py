"""The index page of a folder of predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from omnisal.report.overlay import OVERLAY
from omnisal.report.pages import Card, Fact, Order, write_page, written_by
from omnisal.report.wording import counted

GENERATOR = "omnisal"
# None is longer than OVERLAY, so any stem that has room for that has room for these.
SCENE, HIGHLIGHTS, THUMBNAIL = ".viewer.js", ".vr.json", ".opening.jpg"
PEAK, OPENING = "peak", "opening view"
ORDERS = [
    Order("peak, highest first", PEAK, falling=True),
    Order("peak, lowest first", PEAK, falling=False),
    Order("opening view, fullest first", OPENING, falling=True),
    Order("opening view, emptiest first", OPENING, falling=False),
]


@dataclass
class Entry:
    name: str
    stem: str
    model: str
    peak: float
    synthetic: bool
    notes: list[str]
    warnings: list[str]
    binary: str | None
    """The name of its .bin file."""
    has_scene: bool = False
    """Records from 0.1.0 have neither the viewer's files nor an opening view."""
    opening_share: float | None = None

    @property
    def renamed(self) -> bool:
        return self.stem != Path(self.name).stem


def is_index(path: Path) -> bool:
    return written_by(path, GENERATOR)


def write_index(path: Path, entries: Sequence[Entry], failures: Sequence[str]) -> None:
    models = list(dict.fromkeys(entry.model for entry in entries))
    cards = [_card(entry, name_model=len(models) > 1) for entry in entries]
    heading = f"{counted(len(entries), 'picture')}, predicted by {', '.join(models)}"
    write_page(
        path, "predictions.html", GENERATOR, "Where people look", cards, ORDERS, heading=heading, failures=failures
    )


def _card(entry: Entry, name_model: bool) -> Card:
    stem, share = entry.stem, entry.opening_share
    facts = [Fact(PEAK, entry.peak, f"{entry.peak:.1f}× chance")]
    if share is not None:
        facts.append(Fact(OPENING, share, f"{share:.0%} of attention"))
    links = {
        "overlay": stem + OVERLAY,
        "grey map": f"{stem}.png",
        "array": f"{stem}.npy",
        ".bin": entry.binary,
        "JSON": stem + HIGHLIGHTS if entry.has_scene else None,
        "thumbnail": stem + THUMBNAIL if share is not None else None,
    }
    notes = {f"by {entry.model}": name_model, "predict it again for the 360° view": not entry.has_scene}
    return Card(
        key=stem,
        name=entry.name + " (synthetic)" * entry.synthetic + f" as {stem}" * entry.renamed,
        preview=stem + OVERLAY,
        scene=stem + SCENE if entry.has_scene else None,
        facts=facts,
        links={label: file for label, file in links.items() if file},
        notes=[*entry.notes, *(note for note, applies in notes.items() if applies)],
        warnings=entry.warnings,
    )
