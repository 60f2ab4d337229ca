"""HTML pages, each a gallery with the viewer, and marked with the command that wrote it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader

from omnisal.io.files import write_text
from omnisal.report.overlay import SCALE

INDEX = "index.html"


@dataclass
class Fact:
    """A number on a card, by which cards can be sorted."""

    name: str
    value: float | None
    text: str


@dataclass
class Order:
    label: str
    fact: str
    falling: bool


@dataclass
class Card:
    """A picture in the gallery. Files are named from the page's folder."""

    key: str
    """Unique in the page, for links to the picture."""
    name: str
    preview: str
    scene: str | None
    """The script that the viewer loads."""
    rows: int = 1
    """How many panoramas lie above each other in the preview."""
    facts: Sequence[Fact] = ()
    links: dict[str, str] | None = None
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()


def written_by(path: Path, generator: str) -> bool:
    return f'<meta name="generator" content="{generator}">'.encode() in path.read_bytes()


def write_page(
    path: Path, template: str, generator: str, title: str, cards: Sequence[Card], orders: Sequence[Order], **more: Any
) -> None:
    templates = Environment(loader=PackageLoader("omnisal.report", "web"), autoescape=True, trim_blocks=True)
    templates.filters["address"] = lambda name: quote(os.fsencode(name))
    templates.globals["source"] = lambda name: (files("omnisal.report") / "web" / name).read_text("utf-8")
    page = templates.get_template(template)
    write_text(path, page.render(generator=generator, title=title, cards=cards, orders=orders, scale=SCALE, **more))
