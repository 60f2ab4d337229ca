"""Batch normalisation as a batch of one gives it, for batches of any size."""

import torch.nn.functional as F
from torch import Tensor, nn


class SampleNorm(nn.BatchNorm2d):
    """Normalises each picture by its own statistics, in training and evaluation. Its state is a BatchNorm's.

    A 1×1 map has no spread of its own, so it gets the stored statistics. Those are never updated.
    """

    def __init__(self, channels: int, eps: float = 1e-5) -> None:
        super().__init__(channels, eps)
        self.act: nn.Module = nn.Identity()

    def forward(self, maps: Tensor, channels: slice = slice(None)) -> Tensor:
        """`channels` says which of the layer's channels `maps` holds."""
        weight, bias = self.weight[channels], self.bias[channels]
        if maps.shape[-2:] == (1, 1):
            mean, variance = self.get_buffer("running_mean")[channels], self.get_buffer("running_var")[channels]
            return self.act(F.batch_norm(maps, mean, variance, weight, bias, eps=self.eps))
        # On the CPU, the kernel for channels-last maps loses a small variance beside a large mean.
        return self.act(F.group_norm(maps.contiguous(), maps.shape[1], weight, bias, self.eps))


def use_sample_statistics(model: nn.Module) -> None:
    """Puts a `SampleNorm` in the place of every BatchNorm2d, keeping its tensors and any activation that timm fused."""
    for name, old in list(model.named_modules()):
        if isinstance(old, nn.BatchNorm2d):
            new = SampleNorm(old.num_features, old.eps)
            for attribute in ("weight", "bias", "running_mean", "running_var", "num_batches_tracked"):
                setattr(new, attribute, getattr(old, attribute))
            new.act = getattr(old, "act", new.act)
            model.set_submodule(name, new)
