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
        lr: the rate of whatever has none of its own.
        backbone_lr: for pretrained backbones.
        bias_lr: for the bias layer.
        head_lr: for what joins scales: the integrator's attention, or the combinator's head.
        schedule: `polynomial` is (1 − epoch / epochs) to the `power`.
        options: further arguments for torch's optimiser, such as `momentum`.
    """

    name: Literal["adamw", "sgd", "adagrad", "rmsprop"] = "adamw"
    lr: float = 1e-3
    backbone_lr: float | None = None
    bias_lr: float | None = None
    head_lr: float | None = None
    weight_decay: float = 0.0
    schedule: Literal["constant", "cosine", "polynomial"] = "constant"
    power: float = 0.9
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("lr", "backbone_lr", "bias_lr", "head_lr", "weight_decay", "power"):
            if not 0 <= (getattr(self, name) or 0) < math.inf:
                raise ValueError(f"{name} must be 0 or more, not {getattr(self, name)}")
        try:
            OPTIMISERS[self.name]([nn.Parameter(torch.zeros(1))], lr=1.0, weight_decay=0.0, **self.options)
        except (TypeError, ValueError) as error:
            raise ValueError(f"options do not suit {self.name}: {error}") from error

    def rate_of(self, parameter: str) -> float:
        """The rate of a parameter, by its name in the pipeline."""
        path = parameter.split(".")
        own = {"bias": self.bias_lr, "attention": self.head_lr, "head": self.head_lr}
        rate = self.backbone_lr if "backbone" in path else own.get(path[0])
        return self.lr if rate is None else rate

    def factor(self, epoch: int, epochs: int) -> float:
        """The share of the full rate that an epoch, counted from 0, trains at."""
        done = min(1, epoch / max(epochs, 1))
        shares = {"constant": 1, "cosine": (1 + math.cos(math.pi * done)) / 2, "polynomial": (1 - done) ** self.power}
        return shares[self.schedule]

    def build(self, parameters: Iterable[tuple[str, nn.Parameter]], epochs: int) -> dict[str, Any]:
        """What `configure_optimizers` returns for these named parameters."""
        by_rate: dict[float, list[nn.Parameter]] = {}
        for name, parameter in parameters:
            if parameter.requires_grad:
                by_rate.setdefault(self.rate_of(name), []).append(parameter)
        groups = [{"params": members, "lr": rate} for rate, members in by_rate.items()]
        optimizer = OPTIMISERS[self.name](groups, weight_decay=self.weight_decay, **self.options)
        return {"optimizer": optimizer, "lr_scheduler": LambdaLR(optimizer, lambda epoch: self.factor(epoch, epochs))}
