"""HTML pages, each marked with the command that wrote it."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader

from omnisal.io.files import write_text


def written_by(path: Path, generator: str) -> bool:
    return f'<meta name="generator" content="{generator}">'.encode() in path.read_bytes()


def write_page(path: Path, template: str, generator: str, **content: Any) -> None:
    templates = Environment(loader=PackageLoader("omnisal.report", "."), autoescape=True, trim_blocks=True)
    templates.filters["address"] = lambda name: quote(os.fsencode(name))
    write_text(path, templates.get_template(template).render(generator=generator, **content))
