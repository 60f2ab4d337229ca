"""A readout on a frozen DINOv2."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from omnisal.nets.pinned import PINS, pinned_backbone
from omnisal.nets.planar import PlanarNet, exponential
from omnisal.nets.precision import running_in

PATCH = 14
FEATURES = 16
CALIBRATION_TOKENS = 40_000


class DinoNet(PlanarNet):
    """Reads saliency off each patch's principal components in several blocks of a frozen vision transformer.

    The backbone is no part of this module's weights: see `pinned`.

    Args:
        backbone: a name in `PINS`.
        blocks: which blocks to read, counted from 0.
        components: how many principal components of each to keep.
        width: the readout's hidden channels.
        dropout: the share of components, and of hidden values, that training drops.
        members: how many readouts to average. Each pass in training takes one, so allow as many times the epochs.
    """

    centres: Tensor
    axes: Tensor
    mean: Tensor
    std: Tensor

    def __init__(
        self,
        backbone: str,
        blocks: Sequence[int],
        components: int = 256,
        width: int = 128,
        dropout: float = 0.0,
        members: int = 1,
    ) -> None:
        super().__init__()
        if backbone not in PINS:
            raise ValueError(f"backbone must be one of {', '.join(PINS)}, not {backbone!r}")
        pin = PINS[backbone]
        if not blocks or list(blocks) != sorted(set(blocks) & set(range(pin.blocks))):
            raise ValueError(f"blocks must rise from at least 0 to at most {pin.blocks - 1}, not {list(blocks)}")
        limits = ("components", components, pin.channels), ("width", width, 4096), ("members", members, 16)
        for name, count, most in limits:
            if not 1 <= count <= most:
                raise ValueError(f"{name} must be 1 to {most}, not {count}")
        if not 0 <= dropout < 1:
            raise ValueError(f"dropout must be at least 0 and below 1, not {dropout}")
        self.backbone, self.blocks, self.dropout = backbone, list(blocks), dropout
        self.feature_channels, self.width, self.members = FEATURES, width, members
        # Now, so that a backbone that cannot be had stops the work before it begins.
        pinned_backbone(backbone, torch.device("cpu"))
        self.register_buffer("centres", torch.zeros(len(blocks), pin.channels))
        self.register_buffer("axes", torch.zeros(len(blocks), pin.channels, components))
        self.register_buffer("mean", torch.tensor(IMAGENET_DEFAULT_MEAN).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(IMAGENET_DEFAULT_STD).view(3, 1, 1), persistent=False)
        self.hidden = nn.Linear(len(blocks) * components, members * width)
        self.mix = nn.Sequential(nn.GELU(), nn.Dropout(dropout), nn.Linear(members * width, FEATURES))
        self.logit = nn.Conv2d(FEATURES, 1, 1, bias=False)
        self.recall: Callable[[Tensor], Tensor] | None = None
        """Stands in for `encode`, so that a run can keep its results."""

    @property
    def settings(self) -> dict[str, Any]:
        sizes = {"components": self.axes.shape[-1], "width": self.width, "members": self.members}
        return {"backbone": self.backbone, "blocks": self.blocks, **sizes, "dropout": self.dropout}

    @torch.no_grad()
    def calibrate(self, pictures: Iterable[Tensor]) -> None:
        """Find the principal components, unless an earlier stage has."""
        if self.axes.any():
            return
        count, total, products = 0, torch.zeros(()), torch.zeros(())
        for images in pictures:
            with running_in("auto", images.device):
                tokens = torch.stack(self._tokens(images)).flatten(1, -2)
            count, total, products = count + tokens.shape[1], total + tokens.sum(1), products + tokens.mT @ tokens
            if count >= CALIBRATION_TOKENS:
                break
        centres, kept = total / count, self.axes.shape[-1]
        variances, axes = torch.linalg.eigh(products / count - centres[..., None] * centres[:, None])
        spread = variances[:, -kept:].mean(1).clamp_min(1e-6).sqrt()
        # Rounded as `halve_weights` would, so that every later stage finds the same features.
        self.centres.copy_(centres.half())
        self.axes.copy_((axes[..., -kept:] / spread[:, None, None]).half())

    def _tokens(self, images: Tensor) -> list[Tensor]:
        """(N, h, w, channels) of each block, standardised."""
        rows, columns = (max(1, round(side / PATCH)) for side in images.shape[-2:])
        if images.shape[-2:] != (rows * PATCH, columns * PATCH):
            images = F.interpolate(images, (rows * PATCH, columns * PATCH), mode="bilinear", antialias=True)
        blocks = pinned_backbone(self.backbone, images.device).forward_intermediates(
            (images - self.mean) / self.std, self.blocks, stop_early=True, output_fmt="NLC", intermediates_only=True
        )
        return [F.layer_norm(tokens.float(), tokens.shape[-1:]).unflatten(1, (rows, columns)) for tokens in blocks]

    def encode(self, images: Tensor) -> Tensor:
        """(N, h, w, blocks · components): all that training leaves alone."""
        blocks = zip(self._tokens(images), self.centres, self.axes, strict=True)
        return torch.cat([(tokens - centre) @ axes for tokens, centre, axes in blocks], -1)

    def features(self, images: Tensor) -> Tensor:
        components = (self.recall or self.encode)(images).float()
        with torch.autocast(images.device.type, enabled=False):
            units = torch.arange(self.members * self.width, device=images.device)
            if self.training:
                units = units[: self.width] + self.width * torch.randint(self.members, ())
            # Dropping a component's weights costs far less than dropping its values.
            kept = F.dropout(torch.ones_like(self.hidden.weight[0]), self.dropout, self.training)
            hidden = self.mix[:-1](F.linear(components, self.hidden.weight[units] * kept, self.hidden.bias[units]))
            last: Any = self.mix[-1]
            return F.linear(hidden, last.weight[:, units] * (self.width / len(units)), last.bias).movedim(-1, 1)

    def head(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return exponential(self.logit(features.float()))
