"""The papers' losses: KLD, CC, NSS and BCE in any combination."""

from typing import Literal

import torch
from torch import Tensor

from omnisal.losses.base import Loss
from omnisal.losses.terms import Truth, band_weights, bce
from omnisal.metrics import formulas

SIGNS = {"kld": 1, "cc": -1, "nss": -1, "bce": 1}


class WeightedLoss(Loss):
    """kld·KLD − cc·CC − nss·NSS + bce·BCE. `adaptive`, `sigma_floor` and `pool` are as in `Loss`.

    Args:
        stretch: weight pixels by their latitude band (Eq. 4 and 6 of Chao), or by their exact solid angle.
            By default all pixels of a view count alike, and those of a merged map by their area.
        bands: how many latitude bands.
        symmetric_kld: take the mean of both directions.
    """

    signs = SIGNS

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
        super().__init__({"kld": kld, "cc": cc, "nss": nss, "bce": bce}, adaptive, sigma_floor, pool)
        if not 0 < bands <= 1024:
            raise ValueError(f"bands must be above 0 and at most 1024, not {bands}")
        self.stretch, self.bands, self.symmetric_kld = stretch, bands, symmetric_kld

    def terms(self, preds: Tensor, truth: Truth) -> dict[str, Tensor]:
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
