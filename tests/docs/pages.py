"""What the manual's pages hold."""

import re
import shlex
import textwrap
from itertools import dropwhile, groupby

from tests.helpers import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
BLOCK = re.compile(
    r"^ *```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^ *```$|(?<=\n\n)(?P<indented>(?: {4}.*\n)+)", re.MULTILINE
)


def blocks(page):
    """(language, code), in order. An indented block is for the shell."""
    for block in BLOCK.finditer(page.read_text("utf-8")):
        yield "sh" if block["indented"] else block["language"], textwrap.dedent(block["indented"] or block["fenced"])


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def code_spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def commands(code):
    """Each command's words, without comments and the variables in front."""
    for line in code.replace("\\\n", " ").splitlines():
        for joins, words in groupby(shlex.split(line, comments=True), lambda word: word == "&&"):
            if not joins:
                yield list(dropwhile(re.compile(r"[A-Z_]+=").match, words))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
