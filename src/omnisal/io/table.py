"""Delimited text, as scripts and spreadsheets save it."""

import csv
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from omnisal.errors import UserError

LARGEST_BYTES = 256 * 2**20
# Commas come late, because beside any other separator they are decimal marks.
SEPARATORS = "\t;|, "
SAMPLE_LINES = 200
LONGEST_PREAMBLE = 100
FEWEST_COLUMNS = 3
UNITS = {"", "deg", "degrees", "px", "pixels", "ms", "s"}
# Only what cannot be read another way: 1,234.5 and 1.234,5, and groups set off by spaces or apostrophes.
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:([.,])\d{3}(?!\1)[.,]\d+|([\s'\u2019])\d{3}(?:[.,]\d+)?)")


@dataclass(slots=True)
class Row:
    line: int
    cells: list[str]


def read_rows(path: Path, is_header: Callable[[Row], object]) -> Iterator[Row]:
    """The rows that hold anything, with their cells stripped and their empty trailing cells dropped."""
    if path.stat().st_size > LARGEST_BYTES:
        raise UserError(f"{path}: larger than the limit of {LARGEST_BYTES >> 20} MB")
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from error
    separator = _separator(lines, is_header)
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(reader.line_num, cells)
    except csv.Error as error:
        raise UserError(f"{path}, line {reader.line_num}: {error}") from error


def _separator(lines: list[str], is_header: Callable[[Row], object]) -> str:
    """Of the marks that divide many of the last lines, the one that yields a header, or else the most numbers."""
    filled = (line.strip() for line in reversed(lines) if line.strip())
    sample = [re.sub(r'"[^"]*"', "_", line) for line in islice(filled, SAMPLE_LINES)]
    votes = {mark: sum(line.count(mark) + 1 >= FEWEST_COLUMNS for line in sample) for mark in SEPARATORS}
    opening = list(islice(filter(str.strip, lines), LONGEST_PREAMBLE))

    def fit(mark: str) -> tuple[bool, int]:
        numbers = sum(as_number(cell) is not None for line in sample for cell in line.split(mark))
        return any(is_header(Row(0, line.split(mark))) for line in opening), numbers

    return max((mark for mark, count in votes.items() if 2 * count > max(votes.values())), key=fit, default=",")


def column_name(cell: str) -> str:
    """A header cell in lower case, with single spaces for its punctuation."""
    return " ".join(re.findall(r"[^\W_]+", cell.casefold()))


def is_units(row: Row) -> bool:
    """A row such as `deg, deg, ms`, which some put below the header. Radians are not among the units."""
    return all(column_name(cell) in UNITS for cell in row.cells)


def as_number(cell: str) -> float | None:
    """A finite number with a decimal point or comma, or None."""
    cell = cell.replace("−", "-")
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        if grouped := GROUPED.fullmatch(cell):
            return as_number(cell.replace(grouped[1] or grouped[2], ""))
        return None
    return number if math.isfinite(number) else None
