"""Other projects' `torch.save` files, read strictly and without running code from them."""

import pickle
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy._core import multiarray
from torch import Tensor, nn

from omnisal.errors import UserError, one_line

# What numeric arrays and scalars are rebuilt from, under the module names of NumPy 1 and 2.
NUMPY_TYPES: list[Any] = [
    np.ndarray,
    np.dtype,
    *{type(np.dtype(code)) for code in "?" + np.typecodes["AllInteger"] + np.typecodes["Float"]},
    *(
        (getattr(multiarray, name), f"numpy.{core}.multiarray.{name}")
        for core in ("core", "_core")
        for name in ("_reconstruct", "scalar")
    ),
]


def read_torch_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    try:
        with torch.serialization.safe_globals(NUMPY_TYPES):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise UserError(f"{path}: not a file of plain tensors, arrays and values, so it was not loaded") from error
    except Exception as error:  # A damaged archive can fail anywhere in its reader.
        raise UserError(f"{path}: damaged, or not a PyTorch file ({one_line(error)[:120]})") from error
    if not isinstance(content, dict):
        raise UserError(f"{path}: holds no dictionary of weights")
    return content


class ForeignWeights:
    """A state dict from which each tensor is taken once, so that what is missing, misshapen or left over is named."""

    def __init__(self, stored: Any, source: str) -> None:
        if not isinstance(stored, dict) or not all(isinstance(value, Tensor) for value in stored.values()):
            raise UserError(f"{source}: missing, or not a state dict")
        self.source = source
        # DataParallel adds `module.`, and old versions of torch do not count batches.
        self.left: dict[str, Tensor] = {
            str(name).removeprefix("module."): value
            for name, value in stored.items()
            if not str(name).endswith(".num_batches_tracked")
        }

    def shape(self, name: str) -> torch.Size:
        if name not in self.left:
            raise UserError(f"{self.source}: {name} is missing")
        return self.left[name].shape

    def take(self, name: str, shape: Sequence[int]) -> Tensor:
        if self.shape(name) != tuple(shape):
            raise UserError(f"{self.source}: {name} has shape {tuple(self.shape(name))}, not {tuple(shape)}")
        tensor = self.left.pop(name).detach().float()
        if not tensor.isfinite().all():
            raise UserError(f"{self.source}: {name} is not finite")
        return tensor

    def fill(self, module: nn.Module, stored_name: Callable[[str], str]) -> None:
        """Sets all of a module's weights, each from the tensor that `stored_name` gives for its own name."""
        for name, tensor in module.state_dict().items():
            if not name.endswith(".num_batches_tracked"):
                tensor.copy_(self.take(stored_name(name), tensor.shape))

    def discard(self, pattern: str) -> None:
        self.left = {name: tensor for name, tensor in self.left.items() if not re.fullmatch(pattern, name)}

    def finish(self) -> None:
        if self.left:
            raise UserError(f"{self.source}: {next(iter(self.left))} is unexpected ({len(self.left)} such in all)")
