"""Predict where people look in 360° images."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    import torch

    from omnisal.pipeline.predictor import Predictor

__all__ = ["load"]


def load(model: str | Path = "fast", device: str | torch.device = "auto") -> Predictor:
    """Load a shipped model by name, or a checkpoint by path. `auto` takes a CUDA GPU if there is one."""
    # Imported late: torch takes seconds, and `omnisal --help` imports this package.
    from omnisal.pipeline.predictor import Predictor

    return Predictor.load(model, device)
