"""Chao's combinator: from merged features to a map."""

from torch import Tensor, nn

from omnisal.sphere.sampling import pad


class CombinatorHead(nn.Module):
    """A 3×3 convolution that sees across the seam and the poles, a 1×1 convolution, and a sigmoid."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.mix = nn.Conv2d(channels, width, 3)
        self.logit = nn.Conv2d(width, 1, 1)

    def forward(self, features: Tensor) -> Tensor:
        return self.logit(self.mix(pad(features, 1, 1)).relu()).float().sigmoid()
