"""Scores for saliency maps on the sphere, as functions and as torchmetrics classes."""

from importlib import import_module
from typing import Any

from omnisal.metrics.protocols import PROTOCOLS, fixation_counts, score
from omnisal.metrics.sampled import auc_borji, shuffled_auc

__all__ = [
    "CC",
    "KLD",
    "NSS",
    "PROTOCOLS",
    "SIM",
    "AUCJudd",
    "InformationGain",
    "all_metrics",
    "auc_borji",
    "fixation_counts",
    "score",
    "shuffled_auc",
]


def __getattr__(name: str) -> Any:
    # Late, because torchmetrics takes a second to import and `score` does not need it.
    if name in __all__:
        return getattr(import_module("omnisal.metrics.classes"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
