"""A fixed combination of terms."""

import math

from torch import Tensor, nn

from omnisal.losses.terms import SIGNS, Truth, mean_of_defined, measure


class WeightedLoss(nn.Module):
    """kld·KLD − cc·CC − nss·NSS + bce·BCE, each term averaged over the maps that define it."""

    def __init__(self, kld: float = 0.0, cc: float = 0.0, nss: float = 0.0, bce: float = 0.0) -> None:
        super().__init__()
        weights = {"kld": kld, "cc": cc, "nss": nss, "bce": bce}
        for name, weight in weights.items():
            if not 0 <= weight < math.inf:
                raise ValueError(f"{name} must be a weight of 0 or more, not {weight}")
        self.weights = {name: weight for name, weight in weights.items() if weight}
        if not self.weights:
            raise ValueError("kld, cc, nss or bce must have a weight above 0")

    def forward(self, preds: Tensor, truth: Truth) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss of (N, h, w) predictions, and each term's value for each of them."""
        terms = {name: measure(name, preds, truth) for name in self.weights}
        total = sum(SIGNS[name] * self.weights[name] * mean_of_defined(values) for name, values in terms.items())
        assert isinstance(total, Tensor)
        return total, terms
