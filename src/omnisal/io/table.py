"""Delimited text, as scripts and spreadsheets save it."""

import csv
import math
from dataclasses import dataclass
from pathlib import Path

from omnisal.errors import UserError

LARGEST_BYTES = 256 * 2**20
# Commas come late, because beside any other separator they are decimal marks.
SEPARATORS = "\t;|,"
SAMPLE_LINES = 200


@dataclass(slots=True)
class Row:
    line: int
    cells: list[str]


def read_rows(path: Path) -> list[Row]:
    """The rows that hold anything, with their cells stripped and their empty trailing cells dropped."""
    if path.stat().st_size > LARGEST_BYTES:
        raise UserError(f"{path}: larger than the limit of {LARGEST_BYTES >> 20} MB")
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from error
    sample = [line.strip() for line in lines if line.strip()][-SAMPLE_LINES:]
    separator = next((mark for mark in SEPARATORS if 2 * sum(mark in line for line in sample) > len(sample)), " ")
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(Row(reader.line_num, cells))
    except csv.Error as error:
        raise UserError(f"{path}, line {reader.line_num}: {error}") from error
    return rows


def as_number(cell: str) -> float | None:
    """A finite number with a decimal point or comma, or None."""
    try:
        number = float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
