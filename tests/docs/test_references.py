"""What the pages point at exists."""

import re
import tomllib
from pkgutil import resolve_name

import pytest

from omnisal.runs.config import compose_config
from tests.docs.pages import PAGES, anchors, code_spans, prose
from tests.helpers import REPOSITORY

ARCHITECTURE = REPOSITORY / "docs/architecture.md"


@pytest.mark.parametrize("page", sorted({*PAGES, *REPOSITORY.glob("*.md")}), ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_architecture_page_names_real_paths_code_and_configs():
    for span in sorted(set(code_spans(ARCHITECTURE)) - {"make lint"}):
        if "=" in span:
            compose_config("train", span.split())
        elif "/" in span or span.endswith(".toml"):
            assert (REPOSITORY / span).exists(), span
        else:
            resolve_name(f"omnisal.{span}")


def test_the_architecture_page_lists_the_layers_that_are_enforced():
    contracts = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]["contracts"]
    assert re.findall(r"^\| ([a-z]+) \|", prose(ARCHITECTURE), re.MULTILINE) == contracts[0]["layers"]
