"""What every loss offers: a weighted sum of named terms, with fixed weights or Chao's adaptive ones."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from omnisal.losses.terms import Truth, mean_of_defined


class Loss(nn.Module, ABC):
    """The weighted sum of `terms`, each averaged over the maps that define it, and logged under its name.

    Args:
        weights: of each term, by name. A term with weight 0 is left out.
        adaptive: also divide each term by its standard deviation over the maps of the previous epoch.
        sigma_floor: the least that it is divided by.
        pool: average boxes of this many pixels a side before comparing.
    """

    signs: Mapping[str, int] = {}
    """−1 for each term of which more is better."""
    sigmas: Tensor

    def __init__(
        self, weights: Mapping[str, float], adaptive: bool = False, sigma_floor: float = 0.01, pool: int = 1
    ) -> None:
        super().__init__()
        for name, weight in weights.items():
            if not 0 <= weight < math.inf:
                raise ValueError(f"{name} must be a weight of 0 or more, not {weight}")
        for name, value in {"sigma_floor": sigma_floor, "pool": pool}.items():
            if not 0 < value <= 1024:
                raise ValueError(f"{name} must be above 0 and at most 1024, not {value}")
        self.weights = {name: weight for name, weight in weights.items() if weight}
        if not self.weights:
            raise ValueError(f"{' or '.join(weights)} must have a weight above 0")
        self.adaptive, self.sigma_floor, self.pool = adaptive, sigma_floor, pool
        self.register_buffer("sigmas", torch.ones(len(self.weights)))
        # Count, sum and sum of squares of each term. No buffer: DDP would overwrite it with rank 0's.
        self._moments = torch.zeros(len(self.weights), 3, dtype=torch.float64)

    @abstractmethod
    def terms(self, preds: Tensor, truth: Truth) -> dict[str, Tensor]:
        """(N,) values of each term for (N, h, w) float32 predictions at any scale; NaN where a map defines none."""

    def forward(self, preds: Tensor, truth_at: Callable[[tuple[int, int]], Truth]) -> Tensor:
        """The loss of (N, h, w) predictions. `truth_at` gives their truth at the resolution that it asks for."""
        with torch.autocast(preds.device.type, enabled=False):
            preds = preds.float()
            if self.pool > 1:
                height, width = (max(2, side // self.pool) for side in preds.shape[-2:])
                preds = F.adaptive_avg_pool2d(preds, (height, width))
            terms = self.terms(preds, truth_at((preds.shape[-2], preds.shape[-1])))
        if self.training:
            self._record(torch.stack([terms[name] for name in self.weights]).detach().double())
        weighted = zip(self.weights, self.current_weights(), strict=True)
        return torch.stack(
            [self.signs.get(name, 1) * weight * mean_of_defined(terms[name]) for name, weight in weighted]
        ).sum()

    def current_weights(self) -> Tensor:
        fixed = self.sigmas.new_tensor(list(self.weights.values()))
        return fixed / self.sigmas.clamp_min(self.sigma_floor) if self.adaptive else fixed

    def _record(self, values: Tensor) -> None:
        moments = torch.stack([values.isfinite().sum(1), values.nansum(1), values.square().nansum(1)], 1)
        self._moments = self._moments.to(moments.device) + moments

    def end_epoch(self, sum_over_processes: Callable[[Tensor], Tensor] = lambda moments: moments) -> dict[str, float]:
        """Each term's mean, σ and weight in the epoch that ended. That σ weights the next one."""
        counts, sums, squares = sum_over_processes(self._moments.to(self.sigmas.device)).T
        self._moments = torch.zeros_like(self._moments)
        means = sums / counts
        sigmas = (squares / counts - means**2).clamp_min(0).sqrt()
        columns = {"": means.tolist(), "_sigma": sigmas.tolist(), "_weight": self.current_weights().tolist()}
        self.sigmas.copy_(sigmas.where(counts > 1, self.sigmas))
        return {
            name + suffix: value
            for suffix, values in columns.items()
            for name, value in zip(self.weights, values, strict=True)
            if math.isfinite(value)
        }
