"""The `fixations.csv` of a user's own study."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from omnisal.errors import UserError
from omnisal.io.table import LONGEST_PREAMBLE, Row, as_number, column_name, is_units, read_rows

SPELLINGS = {
    "image": r"(?:image|picture|stimulus)(?: ?(?:name|file|id))?|file ?(?:name)?",
    "observer": r"(?:observer|participant|subject)(?: ?(?:name|id))?",
    "yaw": r"yaw(?: deg(?:rees)?)?",
    "pitch": r"pitch(?: deg(?:rees)?)?",
    "x": r"x(?: px| pixels)?",
    "y": r"y(?: px| pixels)?",
}
NEEDED = "image, observer, and either yaw, pitch in degrees or x, y in pixels"
THOUSANDS = re.compile(r"[1-9]\d?[.,]\d{3}")


@dataclass
class FixationTable:
    path: Path
    in_pixels: bool
    points: NDArray[np.float64]
    """(N, 2), as written."""
    lines: NDArray[np.int64]
    viewings: NDArray[np.int64]
    """Each row's place in `viewers`."""
    viewers: list[tuple[str, str]]
    """(image, observer), as written, in order of appearance."""
    faults: list[str]
    """The rows that were left out or are in doubt. A table with any must not be used for results."""

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"


def read_fixation_table(path: Path) -> FixationTable:
    rows = read_rows(path, lambda row: _needed(_named_columns(row)))
    header, columns = _find_header(rows, path)
    names, (image, observer, first, second) = list(columns), columns.values()
    in_pixels, last = "x" in columns, max(columns.values())
    points, lines, viewings = array("d"), array("q"), array("q")
    viewers: dict[tuple[str, str], int] = {}
    marks, faults = _DecimalMarks(), []
    for row in rows:
        cells = row.cells
        if len(cells) > len(header.cells):
            faults.append(
                f"{path}, line {row.line}: {len(cells)} cells under a header of {len(header.cells)}; "
                "name every column, and put quotes around numbers with decimal commas"
            )
            continue
        cells += [""] * (last + 1 - len(cells))
        x, y = as_number(cells[first]), as_number(cells[second])
        if x is None or y is None or not cells[image] or not cells[observer]:
            if is_units(row) or list(map(column_name, cells)) == list(map(column_name, header.cells)):
                continue
            name = names[[bool(cells[image]), bool(cells[observer]), x is not None, y is not None].index(False)]
            fault = f"is {cells[columns[name]]!r}, not a number" if cells[columns[name]] else "is empty"
            faults.append(f"{path}, line {row.line}: {name} {fault}; mend or delete the row")
            continue
        if in_pixels:
            marks.see(cells[first], row.line)
            marks.see(cells[second], row.line)
        points.extend((x, y))
        lines.append(row.line)
        viewings.append(viewers.setdefault((cells[image], cells[observer]), len(viewers)))
    if not lines:
        raise UserError(faults[0] if faults else f"{path}: no fixations below the header")
    faults += marks.doubts(path)
    return FixationTable(
        path, in_pixels, np.array(points).reshape(-1, 2), np.array(lines), np.array(viewings), list(viewers), faults
    )


def _named_columns(row: Row) -> dict[str, list[int]]:
    cells = [column_name(cell) for cell in row.cells]
    return {
        name: [place for place, cell in enumerate(cells) if cell == name]
        or [place for place, cell in enumerate(cells) if re.fullmatch(pattern, cell)]
        for name, pattern in SPELLINGS.items()
    }


def _needed(found: dict[str, list[int]]) -> tuple[str, ...]:
    """The four columns to read, if all are there. Degrees are preferred to pixels."""
    choices = ("image", "observer", "yaw", "pitch"), ("image", "observer", "x", "y")
    return next((names for names in choices if all(found[name] for name in names)), ())


def _find_header(rows: Iterator[Row], path: Path) -> tuple[Row, dict[str, int]]:
    """The header, and where image, observer and the two coordinates stand."""
    nearest: tuple[int, Row | None] = 0, None
    for _, row in zip(range(LONGEST_PREAMBLE), rows, strict=False):
        if names := _needed(found := _named_columns(row)):
            if twice := [name for name in names if len(found[name]) > 1]:
                raise UserError(f"{path}, line {row.line}: two columns could be {twice[0]}; rename one")
            return row, {name: found[name][0] for name in names}
        nearest = max(nearest, (sum(map(bool, found.values())), row), key=lambda scored: scored[0])
    seen = f", but line {nearest[1].line} has {nearest[1].cells[:12]}" if nearest[1] else ""
    raise UserError(f"{path}: needs a header with the columns {NEEDED}{seen}")


class _DecimalMarks:
    """In pixels, 1,234 and 1.234 are both plausible either way, unless another cell shows what the mark means."""

    def __init__(self) -> None:
        self.decimal: set[str] = set()
        self.doubtful: dict[str, tuple[str, int]] = {}

    def see(self, cell: str, line: int) -> None:
        if ("." in cell) != ("," in cell) and (mark := "." if "." in cell else ",") not in self.decimal:
            if THOUSANDS.fullmatch(cell):
                self.doubtful.setdefault(mark, (cell, line))
            else:
                self.decimal.add(mark)

    def doubts(self, path: Path) -> Iterator[str]:
        for mark, (cell, line) in self.doubtful.items():
            if mark not in self.decimal:
                yield (
                    f"{path}, line {line}: {cell} could be {cell.replace(mark, '')} pixels or about {cell[:-4]}; "
                    "save numbers without a thousands separator"
                )
