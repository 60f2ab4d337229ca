"""The index page of a folder of predictions."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader

from omnisal.io.files import write_text
from omnisal.report.overlay import SCALE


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
    return b'<meta name="generator" content="omnisal">' in path.read_bytes()


def write_index(path: Path, entries: Sequence[Entry], failures: Sequence[str]) -> None:
    templates = Environment(loader=PackageLoader("omnisal.report", "."), autoescape=True, trim_blocks=True)
    templates.filters["address"] = lambda stem: quote(os.fsencode(stem))
    page = templates.get_template("index.html").render(entries=entries, failures=failures, scale=SCALE)
    write_text(path, page)
