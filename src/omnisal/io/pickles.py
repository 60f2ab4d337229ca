"""The arrays in a pickle, read without importing or calling anything that it names."""

import io
import pickle
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from omnisal.errors import UserError, one_line

LARGEST_BYTES = 2**30


class StandIn:
    """Takes the place of every class and function in a pickle, and only remembers what it is given."""

    name = ""
    arguments: tuple[Any, ...]
    state: Any
    items: list[Any]

    def __new__(cls, *arguments: Any, **_: Any) -> "StandIn":
        self = super().__new__(cls)
        self.arguments, self.state, self.items = arguments, None, []
        return self

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items.append(value)

    def append(self, value: Any) -> None:
        self.items.append(value)


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[StandIn]:
        return type("StandIn", (StandIn,), {"name": name})


def read_dicts(path: Path, key: str) -> list[dict[Any, Any]]:
    """The dicts that have `key`, in the order saved. Searching for them needs no knowledge of pandas's versions."""
    if path.stat().st_size > LARGEST_BYTES:
        raise UserError(f"{path}: larger than the limit of {LARGEST_BYTES >> 30} GB")
    stream = io.BytesIO(path.read_bytes())
    try:
        content = _InertUnpickler(stream, encoding="latin1").load()
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise UserError(f"{path}: cut off, or not a pickle ({one_line(error)})") from error
    return [item for item in _walk(content) if isinstance(item, dict) and key in item]


def _walk(content: Any) -> Iterator[Any]:
    pending, seen = [content], set()
    while pending:
        item = pending.pop()
        if isinstance(item, StandIn | dict | list | tuple) and id(item) not in seen:
            seen.add(id(item))
            yield item
            if isinstance(item, StandIn):
                pending += [item.items, item.state, item.arguments]
            else:
                pending += reversed(item.values() if isinstance(item, dict) else item)


def as_array(value: Any) -> NDArray[np.float64]:
    """The numbers in a pickled NumPy array, scalar or list. Anything else is a ValueError."""
    try:
        return _decode(value)
    except (TypeError, AttributeError, IndexError, RecursionError) as error:
        raise ValueError("not an array of numbers") from error


def _decode(value: Any) -> NDArray[np.float64]:
    if isinstance(value, list | tuple):
        # Only rows of numbers: lists that share their inner lists could unfold without bound.
        rows = [[_number(cell) for cell in row] if isinstance(row, list | tuple) else _decode(row) for row in value]
        return np.array(rows, np.float64)
    if not isinstance(value, StandIn):
        return np.array(float(value))
    if value.name == "scalar":
        (dtype, data), shape, order = value.arguments, (), "C"
    elif value.name == "_frombuffer":
        data, dtype, shape, order = value.arguments[:4]
    else:
        shape, dtype, fortran, data = value.state[-4:]
        order = "F" if fortran else "C"
    if isinstance(data, StandIn):
        # Python 3 writes bytes as a call in protocols 0 to 2, and empty bytes as one without arguments.
        data = data.arguments[0] if data.arguments else b""
    if not re.fullmatch(r"[<>|=][biuf][1248]", code := dtype.state[1] + dtype.arguments[0]):
        raise ValueError(f"an array of type {code!r}, not of numbers")
    numbers = np.frombuffer(data.encode("latin1") if isinstance(data, str) else data, code)
    return numbers.reshape(shape, order="F" if order == "F" else "C").astype(np.float64)


def _number(cell: Any) -> float:
    return _decode(cell).item() if isinstance(cell, StandIn) else float(cell)
