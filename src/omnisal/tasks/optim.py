"""The optimiser and its schedule."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import torch
from torch import nn
from torch.optim.lr_scheduler import LambdaLR

OPTIMISERS: dict[str, Any] = {
    "adamw": torch.optim.AdamW,
    "sgd": torch.optim.SGD,
    "adagrad": torch.optim.Adagrad,
    "rmsprop": torch.optim.RMSprop,
}


@dataclass
class Optim:
    """How weights are updated. The schedule steps once an epoch.

    Args:
        backbone_lr: the rate for pretrained backbones; `lr` by default.
        options: further arguments for torch's optimiser, such as `momentum`.
    """

    name: Literal["adamw", "sgd", "adagrad", "rmsprop"] = "adamw"
    lr: float = 1e-3
    backbone_lr: float | None = None
    weight_decay: float = 0.0
    schedule: Literal["constant", "cosine"] = "constant"
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("lr", "backbone_lr", "weight_decay"):
            if not 0 <= (getattr(self, name) or 0) < math.inf:
                raise ValueError(f"{name} must be 0 or more, not {getattr(self, name)}")
        try:
            OPTIMISERS[self.name]([nn.Parameter(torch.zeros(1))], **self.options)
        except (TypeError, ValueError) as error:
            raise ValueError(f"options do not suit {self.name}: {error}") from error

    def rate_of(self, parameter: str) -> float:
        return self.backbone_lr if self.backbone_lr is not None and "backbone" in parameter.split(".") else self.lr

    def factor(self, epoch: int, epochs: int) -> float:
        """The share of the full rate that an epoch, counted from 0, trains at."""
        return (1 + math.cos(math.pi * epoch / epochs)) / 2 if self.schedule == "cosine" else 1.0

    def build(self, parameters: Iterable[tuple[str, nn.Parameter]], epochs: int) -> dict[str, Any]:
        """What `configure_optimizers` returns for these named parameters."""
        by_rate: dict[float, list[nn.Parameter]] = {}
        for name, parameter in parameters:
            if parameter.requires_grad:
                by_rate.setdefault(self.rate_of(name), []).append(parameter)
        groups = [{"params": members, "lr": rate} for rate, members in by_rate.items()]
        optimizer = OPTIMISERS[self.name](groups, weight_decay=self.weight_decay, **self.options)
        scheduler = LambdaLR(optimizer, lambda epoch: self.factor(epoch, max(epochs, 1)))
        return {"optimizer": optimizer, "lr_scheduler": scheduler}
