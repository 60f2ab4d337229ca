"""Checkpoint files: Lightning's `.ckpt` for training, `.safetensors` for shipping. Neither runs code when read."""

import json
import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from omnisal.errors import UserError, one_line
from omnisal.io.files import atomic

FORMAT_VERSION = 1
HEADER_KEY = "omnisal"
# Where a task keeps these parts, and so the prefixes of their weights.
PREFIX = "pipeline."
DISCRIMINATOR_PREFIX = "discriminator."


@dataclass
class Checkpoint:
    description: dict[str, Any]
    """The pipeline's architecture, in plain values."""
    weights: dict[str, Tensor]
    provenance: dict[str, Any] = field(default_factory=dict)
    """How it was trained: scale, data, and fingerprints of the pictures."""
    discriminator: dict[str, Tensor] = field(default_factory=dict)
    """From adversarial training, so that a later stage can go on with it."""

    @property
    def tensors(self) -> dict[str, Tensor]:
        """The weights under the names that both kinds of file use."""
        parts = {PREFIX: self.weights, DISCRIMINATOR_PREFIX: self.discriminator}
        return {prefix + name: tensor for prefix, weights in parts.items() for name, tensor in weights.items()}


def header(description: dict[str, Any], provenance: dict[str, Any]) -> dict[str, Any]:
    # Through JSON, so that nothing gets in that a safe load would refuse.
    return json.loads(json.dumps({"format_version": FORMAT_VERSION, "pipeline": description, "provenance": provenance}))


def read_checkpoint(path: Path) -> Checkpoint:
    if not path.is_file():
        raise UserError(f"{path}: no such checkpoint file")
    try:
        stored, weights = _read_safetensors(path) if path.suffix.lower() == ".safetensors" else _read_lightning(path)
    except pickle.UnpicklingError as error:
        raise UserError(f"{path}: not a checkpoint of plain tensors and values, so it was not loaded") from error
    except Exception as error:  # A damaged archive can fail anywhere in its reader.
        raise UserError(f"{path}: damaged, or not a checkpoint ({one_line(error)[:120]})") from error
    if not isinstance(stored, dict) or not {"format_version", "pipeline", "provenance"} <= stored.keys():
        raise UserError(f"{path}: not an omnisal checkpoint")
    if stored["format_version"] != FORMAT_VERSION:
        raise UserError(f"{path}: has format version {stored['format_version']}; upgrade omnisal to read it")
    return Checkpoint(
        stored["pipeline"], below(weights, PREFIX), stored["provenance"], below(weights, DISCRIMINATOR_PREFIX)
    )


def below(weights: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in weights.items() if name.startswith(prefix)}


def _read_safetensors(path: Path) -> tuple[Any, dict[str, Tensor]]:
    with safe_open(path, "pt") as file:
        names = file.keys()
        stored = json.loads((file.metadata() or {}).get(HEADER_KEY, "null"))
        return stored, {name: file.get_tensor(name) for name in names}


def _read_lightning(path: Path) -> tuple[Any, dict[str, Tensor]]:
    content = torch.load(path, map_location="cpu", weights_only=True)
    return content.get(HEADER_KEY), content.get("state_dict", {})


def write_lightning(path: Path, checkpoint: Checkpoint) -> None:
    """A `.ckpt` without training state, for models that are put together rather than trained."""
    content = {HEADER_KEY: header(checkpoint.description, checkpoint.provenance), "state_dict": checkpoint.tensors}
    with atomic(path) as temporary:
        torch.save(content, temporary)


def write_safetensors(path: Path, checkpoint: Checkpoint, halve: bool = False) -> None:
    """`halve` stores kernels in float16. Biases and statistics stay as they are: they are few and span more."""
    weights = {
        name: (tensor.half() if halve and tensor.ndim > 1 and tensor.numel() > 256 else tensor)
        .detach()
        .to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, tensor in checkpoint.tensors.items()
    }
    with atomic(path) as temporary:
        save_file(weights, temporary, {HEADER_KEY: json.dumps(header(checkpoint.description, checkpoint.provenance))})
        # safetensors creates its files for their owner alone.
        temporary.chmod(path.parent.stat().st_mode & 0o666)
