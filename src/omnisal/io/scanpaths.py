"""Salient360! scanpath files. Those of 2017 are in pixels, and need their picture's size."""

from pathlib import Path

import torch
from torch import Tensor

from omnisal.errors import UserError
from omnisal.io.table import Row, as_number, column_name, is_units, read_rows
from omnisal.sphere import from_unit_square
from omnisal.sphere.directions import Size

COLUMNS = ("idx", "longitude", "latitude")
# Eye trackers overshoot the picture a little; further out, the units are wrong.
OVERSHOOT = 0.05
# Two people do not share this many fixations by chance.
SHORTEST_COPY = 3

Scanpath = list[tuple[float, float]]


def read_scanpaths(path: Path, size: Size | None = None) -> list[Tensor]:
    """Each observer's (N, 2) fixation directions. An observer who was saved twice counts once."""
    observers = _distinct(_read_observers(path, size))
    return [from_unit_square(torch.tensor(points, dtype=torch.float64)).float() for points in observers]


def count_copies(path: Path, size: Size | None = None) -> int:
    """How many observers `read_scanpaths` leaves out."""
    observers = _read_observers(path, size)
    return len(observers) - len(_distinct(observers))


def _read_observers(path: Path, size: Size | None) -> list[Scanpath]:
    rows = list(read_rows(path, _named_columns))
    first = next((index for index, row in enumerate(rows) if _is_data(row)), len(rows))
    header = next((row for row in reversed(rows[:first]) if _named_columns(row)), None)
    columns = _named_columns(header) if header else [0, 2, 3] if size else [0, 1, 2]
    if header:
        first = min(first, rows.index(header) + 1)
    elif first == len(rows):
        raise UserError(f"{path}: no rows of index, longitude and latitude")
    observers: list[Scanpath] = []
    for row in rows[first:]:
        if header and (row.cells == header.cells or (not observers and is_units(row))):
            continue
        index, x, y = _read_row(row, columns, path)
        x, y = _position(x, y, size, f"{path}, line {row.line}")
        if index == (1 if size else 0) or not observers:
            observers.append([])
        observers[-1].append((x % 1, min(max(y, 0), 1)))
    if len(rows) > first + 2 and len(rows[-1].cells) < min(len(row.cells) for row in rows[first:-1]):
        raise UserError(f"{path}, line {rows[-1].line}: shorter than every other row, so the file is probably cut off")
    return observers


def _is_data(row: Row) -> bool:
    return sum(as_number(cell) is not None for cell in row.cells) >= len(COLUMNS)


def _named_columns(row: Row) -> list[int]:
    names = [column_name(cell) for cell in row.cells]
    return [names.index(name) for name in COLUMNS] if set(COLUMNS) <= set(names) else []


def _read_row(row: Row, columns: list[int], path: Path) -> tuple[float, float, float]:
    index, x, y = (as_number(row.cells[column]) if column < len(row.cells) else None for column in columns)
    if index is None or x is None or y is None:
        raise UserError(f"{path}, line {row.line}: expected an index, a longitude and a latitude, not {row.cells[:6]}")
    return index, x, y


def _position(x: float, y: float, size: Size | None, place: str) -> tuple[float, float]:
    if size is None:
        if not _in_picture(x, y):
            raise UserError(f"{place}: longitude and latitude must lie in 0..1, not ({x:g}, {y:g})")
        return x, y
    height, width = size
    if not (x.is_integer() and y.is_integer()):
        raise UserError(f"{place}: x and y must be whole pixels without a thousands separator, not ({x:g}, {y:g})")
    if not _in_picture(x / width, y / height):
        cause = "are x and y swapped?" if _in_picture(y / width, x / height) else "was it scaled down?"
        raise UserError(f"{place}: ({x:g}, {y:g}) is out of range for the {width}×{height} picture; {cause}")
    return (x - 0.5) / width, (y - 0.5) / height


def _in_picture(x: float, y: float) -> bool:
    return max(abs(x - 0.5), abs(y - 0.5)) <= 0.5 + OVERSHOOT


def _distinct(observers: list[Scanpath]) -> list[Scanpath]:
    """The release holds some observers twice, one copy sometimes without its last row."""
    kept: list[Scanpath] = []
    by_opening: dict[tuple[tuple[float, float], ...], list[Scanpath]] = {}
    for points in observers:
        alike = by_opening.setdefault(tuple(points[:SHORTEST_COPY]), []) if len(points) >= SHORTEST_COPY else []
        original = next((other for other in alike if other in (points, points[:-1]) or other[:-1] == points), None)
        if original is None:
            kept.append(points)
            alike.append(points)
        else:
            original.extend(points[len(original) :])
    return kept
