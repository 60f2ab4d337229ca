"""Scores for saliency maps on the sphere, as functions and as torchmetrics classes."""

from importlib import import_module
from typing import Any

from omnisal.metrics.protocols import score

__all__ = ["CC", "KLD", "NSS", "SIM", "AUCJudd", "InformationGain", "score"]


def __getattr__(name: str) -> Any:
    # Late, because torchmetrics takes a second to import and `score` does not need it.
    if name in __all__:
        return getattr(import_module("omnisal.metrics.classes"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
