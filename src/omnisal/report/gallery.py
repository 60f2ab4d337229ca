"""The index page of a folder of predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from omnisal.report.overlay import OVERLAY, SCALE
from omnisal.report.pages import write_page, written_by

GENERATOR = "omnisal"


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

    @property
    def renamed(self) -> bool:
        return self.stem != Path(self.name).stem


def is_index(path: Path) -> bool:
    return written_by(path, GENERATOR)


def write_index(path: Path, entries: Sequence[Entry], failures: Sequence[str]) -> None:
    write_page(path, "index.html", GENERATOR, entries=entries, failures=failures, scale=SCALE, overlay=OVERLAY)
