"""SalGAN's adversarial stage, for any task that trains on flat maps."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from omnisal.nets.discriminator import Discriminator


@dataclass
class Adversary:
    """A discriminator takes every other update. The net's loss is then BCE(D(map), 1) + `content_weight` · loss.

    `size` and `width` are the discriminator's.
    """

    size: Sequence[int] = (192, 256)
    width: int = 32
    content_weight: float = 0.05

    def __post_init__(self) -> None:
        if not self.content_weight > 0:
            raise ValueError(f"content_weight must be above 0, not {self.content_weight}")
        self.discriminator = Discriminator(self.size, self.width)

    def generator_loss(self, pictures: Tensor, predicted: Tensor, content: Tensor) -> Tensor:
        return self._loss(pictures, predicted, real=True) + self.content_weight * content

    def discriminator_loss(self, pictures: Tensor, predicted: Tensor, true: Tensor) -> Tensor:
        return (self._loss(pictures, true, real=True) + self._loss(pictures, predicted, real=False)) / 2

    def _loss(self, pictures: Tensor, maps: Tensor, real: bool) -> Tensor:
        logits = self.discriminator(pictures, maps[:, None])
        return F.binary_cross_entropy_with_logits(logits, torch.full_like(logits, real))
