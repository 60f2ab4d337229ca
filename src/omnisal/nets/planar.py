"""What a net for flat pictures offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from torch import Tensor, nn

LARGEST_LOGIT = 30.0


class PlanarNet(nn.Module, ABC):
    """Turns (N, 3, H, W) RGB in 0..1 into (N, 1, h, w) saliency that spans the same picture at any resolution.

    The saliency is non-negative and not normalised, so that views stay comparable until they are merged.
    In evaluation mode, a picture's result must not depend on the rest of its batch.
    """

    feature_channels: int

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Plain constructor arguments that rebuild this architecture without a download."""

    @abstractmethod
    def features(self, images: Tensor) -> Tensor:
        """(N, feature_channels, h', w'): the last features before the head."""

    @abstractmethod
    def head(self, features: Tensor) -> Tensor:
        """Saliency from `features`."""

    def calibrate(self, pictures: Iterable[Tensor]) -> None:
        """Before training: measure what is not learnt, on as many batches of training pictures as it needs."""

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.features(images))


def exponential(logits: Tensor) -> Tensor:
    """Saliency without an upper bound, whose square still fits float32."""
    return logits.clamp(-LARGEST_LOGIT, LARGEST_LOGIT).exp()
