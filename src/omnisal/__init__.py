"""Predict where people look in 360° images."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    import torch

    from omnisal.nets.precision import Precision
    from omnisal.pipeline.predictor import Predictor

__all__ = ["load"]


def load(model: str | Path = "fast", device: str | torch.device = "auto", precision: Precision = "auto") -> Predictor:
    """Load a shipped model by name, or a checkpoint by path.

    The device `auto` is a CUDA GPU if there is one. `precision` is "auto", "float32" or "bfloat16", as in `Predictor`.
    """
    # Imported late: torch takes seconds, and `omnisal --help` imports this package.
    from omnisal.pipeline.predictor import Predictor

    return Predictor.load(model, device, precision)
