"""Chao's linear fusion of whole-sphere maps."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from omnisal.pipeline.base import Pipeline
from omnisal.sphere import resize


class Fusion(Pipeline):
    """The weighted sum of any pipelines' maps, each scaled to a maximum of 1 first."""

    def __init__(self, branches: Sequence[Pipeline], weights: Sequence[float]) -> None:
        check_weights(weights, len(branches))
        super().__init__(max(each.panorama_size[0] for each in branches), max(each.map_size[0] for each in branches))
        self.branches: Any = nn.ModuleList(branches)
        self.weights = list(weights)

    @property
    def settings(self) -> dict[str, Any]:
        return {"branches": list(self.branches), "weights": self.weights}

    def branch_map(self, branch: Pipeline, panoramas: Tensor) -> Tensor:
        """(B, 1, h, w), with a maximum of 1."""
        maps = resize(branch.saliency(resize(panoramas, branch.panorama_size)).float(), self.map_size)
        return maps / maps.amax((-2, -1), keepdim=True).clamp_min(torch.finfo(maps.dtype).tiny)

    def saliency(self, panoramas: Tensor) -> Tensor:
        weighted = zip(self.branches, self.weights, strict=True)
        return torch.stack([weight * self.branch_map(each, panoramas) for each, weight in weighted if weight]).sum(0)


def check_weights(weights: Sequence[float], branches: int) -> None:
    if len(weights) != branches or min(weights, default=-1) < 0 or not math.isclose(sum(weights), 1, abs_tol=1e-6):
        raise ValueError(f"weights must be {branches} shares of 0 or more that sum to 1, not {list(weights)}")
