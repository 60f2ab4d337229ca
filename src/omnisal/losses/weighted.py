"""A combination of terms, with fixed weights or Chao's adaptive ones."""

import math
from collections.abc import Callable
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from omnisal.losses.terms import Truth, band_weights, bce, mean_of_defined
from omnisal.metrics import formulas

SIGNS = {"kld": 1, "cc": -1, "nss": -1, "bce": 1}


class WeightedLoss(nn.Module):
    """kld·KLD − cc·CC − nss·NSS + bce·BCE, each term averaged over the maps that define it.

    Args:
        adaptive: also divide each term by its standard deviation over the maps of the previous epoch.
        sigma_floor: the least that it is divided by.
        stretch: weight pixels by their latitude band (Eq. 4 and 6 of Chao), or by their exact solid angle.
            By default all pixels of a view count alike, and those of a merged map by their area.
        bands: how many latitude bands.
        pool: average boxes of this many pixels a side before comparing.
        symmetric_kld: take the mean of both directions.
    """

    sigmas: Tensor

    def __init__(
        self,
        kld: float = 0.0,
        cc: float = 0.0,
        nss: float = 0.0,
        bce: float = 0.0,
        adaptive: bool = False,
        sigma_floor: float = 0.01,
        stretch: Literal["bands", "area"] | None = None,
        bands: int = 8,
        pool: int = 1,
        symmetric_kld: bool = False,
    ) -> None:
        super().__init__()
        weights = {"kld": kld, "cc": cc, "nss": nss, "bce": bce}
        for name, weight in weights.items():
            if not 0 <= weight < math.inf:
                raise ValueError(f"{name} must be a weight of 0 or more, not {weight}")
        for name, value in {"sigma_floor": sigma_floor, "bands": bands, "pool": pool}.items():
            if not 0 < value <= 1024:
                raise ValueError(f"{name} must be above 0 and at most 1024, not {value}")
        self.weights = {name: weight for name, weight in weights.items() if weight}
        if not self.weights:
            raise ValueError("kld, cc, nss or bce must have a weight above 0")
        self.adaptive, self.sigma_floor = adaptive, sigma_floor
        self.stretch, self.bands, self.pool, self.symmetric_kld = stretch, bands, pool, symmetric_kld
        self.register_buffer("sigmas", torch.ones(len(self.weights)))
        # Count, sum and sum of squares of each term. No buffer: DDP would overwrite it with rank 0's.
        self._moments = torch.zeros(len(self.weights), 3, dtype=torch.float64)

    def forward(self, preds: Tensor, truth_at: Callable[[tuple[int, int]], Truth]) -> Tensor:
        """The loss of (N, h, w) predictions. `truth_at` gives their truth at the resolution that it asks for."""
        with torch.autocast(preds.device.type, enabled=False):
            preds = preds.float()
            if self.pool > 1:
                height, width = (max(2, side // self.pool) for side in preds.shape[-2:])
                preds = F.adaptive_avg_pool2d(preds, (height, width))
            terms = self.terms(preds, truth_at((preds.shape[-2], preds.shape[-1])))
        if self.training:
            self._record(torch.stack(list(terms.values())).detach().double())
        weighted = zip(terms.items(), self.current_weights(), strict=True)
        return torch.stack(
            [SIGNS[name] * weight * mean_of_defined(values) for (name, values), weight in weighted]
        ).sum()

    def terms(self, preds: Tensor, truth: Truth) -> dict[str, Tensor]:
        """(N,) values of each term; NaN for a map that does not define it."""
        weights = truth.areas if self.stretch == "area" and truth.areas is not None else truth.weights
        plain, factor, by_band = weights, torch.ones(()), weights
        if self.stretch == "bands" and truth.pitches is not None:
            plain = torch.full_like(preds, 1 / preds[0].numel())
            factor = band_weights(truth.pitches(), self.bands)
            by_band = factor / factor.sum((-2, -1), keepdim=True)
        formula = {
            "kld": lambda: formulas.kld(preds, truth.density, by_band, self.symmetric_kld),
            "cc": lambda: formulas.cc(factor * preds, factor * truth.density, plain),
            "nss": lambda: formulas.nss(preds, truth.fixations, plain),
            "bce": lambda: bce(preds, truth, by_band),
        }
        return {name: formula[name]() for name in self.weights}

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
