"""A loss of one's own."""

from torch import Tensor

from omnisal.losses.base import Loss
from omnisal.losses.terms import Truth
from omnisal.metrics import formulas


class HellingerLoss(Loss):
    """The squared Hellinger distance between the predicted and the true distribution, and some KLD."""

    def __init__(self, hellinger: float = 1.0, kld: float = 0.0, adaptive: bool = False, pool: int = 1) -> None:
        super().__init__({"hellinger": hellinger, "kld": kld}, adaptive, pool=pool)

    def terms(self, preds: Tensor, truth: Truth) -> dict[str, Tensor]:
        predicted, true = (_root_of_shares(maps * truth.weights) for maps in (preds, truth.density))
        return {
            "hellinger": (predicted - true).square().sum((-2, -1)) / 2,
            "kld": formulas.kld(preds, truth.density, truth.weights),
        }


def _root_of_shares(masses: Tensor) -> Tensor:
    # The root of 0 has no gradient.
    masses = masses + formulas.EPSILON
    return (masses / masses.sum((-2, -1), keepdim=True)).sqrt()
