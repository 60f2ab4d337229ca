"""The CSV files of results."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from omnisal.io.files import write_text

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A missing number is an empty cell. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    write_text(path, as_csv(columns, rows))


def as_csv(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    return "".join(map(_line, (columns, *rows)))


def _line(row: Sequence[Any]) -> str:
    text = io.StringIO()
    # Python 3.11.7 quotes a line break in a cell only if the writer's own line ending has that character.
    csv.writer(text, lineterminator="\r\n").writerow(map(as_cell, row))
    return text.getvalue().removesuffix("\r\n") + "\n"


def as_cell(value: Any) -> Any:
    if isinstance(value, str) and (value.startswith(FORMULA_STARTS) or value.lstrip().startswith(FORMULA_STARTS)):
        return f"'{value}"
    return "" if isinstance(value, float) and math.isnan(value) else value


def read_csv(path: Path) -> list[dict[str, str]]:
    """The rows of a file that `write_csv` wrote."""
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
