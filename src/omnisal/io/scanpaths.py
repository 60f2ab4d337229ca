"""Salient360! 2018 scanpath files."""

from pathlib import Path

import torch
from torch import Tensor

from omnisal.errors import UserError
from omnisal.io.table import Row, as_number, read_rows
from omnisal.sphere import from_unit_square

COLUMNS = ("idx", "longitude", "latitude")
# Eye trackers overshoot the picture a little; further out, the units are wrong.
OVERSHOOT = 0.05
# Two people do not share this many fixations by chance.
SHORTEST_COPY = 3

Scanpath = list[tuple[float, float]]


def read_scanpaths(path: Path) -> list[Tensor]:
    """Each observer's (N, 2) fixation directions. An observer who was saved twice counts once."""
    rows = read_rows(path)
    first = next((index for index, row in enumerate(rows) if _is_data(row)), len(rows))
    header = next((row for row in reversed(rows[:first]) if _named_columns(row)), None)
    columns = _named_columns(header) if header else [0, 1, 2]
    if header:
        first = min(first, rows.index(header) + 1)
    elif first == len(rows):
        raise UserError(f"{path}: no rows of index, longitude and latitude")
    observers: list[Scanpath] = []
    for row in rows[first:]:
        if header and row.cells == header.cells:
            continue
        index, x, y = _read_row(row, columns, path)
        if index == 0 or not observers:
            observers.append([])
        observers[-1].append((x % 1, min(max(y, 0), 1)))
    return [from_unit_square(torch.tensor(points, dtype=torch.float64)).float() for points in _distinct(observers)]


def _is_data(row: Row) -> bool:
    return sum(as_number(cell) is not None for cell in row.cells) >= len(COLUMNS)


def _named_columns(row: Row) -> list[int]:
    names = [cell.lower().lstrip("# ") for cell in row.cells]
    return [names.index(name) for name in COLUMNS] if set(COLUMNS) <= set(names) else []


def _read_row(row: Row, columns: list[int], path: Path) -> tuple[float, float, float]:
    index, x, y = (as_number(row.cells[column]) if column < len(row.cells) else None for column in columns)
    if index is None or x is None or y is None:
        raise UserError(f"{path}, line {row.line}: expected an index, a longitude and a latitude, not {row.cells[:6]}")
    if max(abs(x - 0.5), abs(y - 0.5)) > 0.5 + OVERSHOOT:
        raise UserError(f"{path}, line {row.line}: longitude and latitude must lie in 0..1, not ({x:g}, {y:g})")
    return index, x, y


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
