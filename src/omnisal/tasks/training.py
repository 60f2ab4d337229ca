"""What all tasks that train a pipeline share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from omnisal.data.base import GazeDataModule
from omnisal.errors import UserError
from omnisal.io.checkpoints import HEADER_KEY, header
from omnisal.losses.base import Loss
from omnisal.losses.terms import Truth, as_levels
from omnisal.nets.bias import MeanMapBias
from omnisal.nets.planar import PlanarNet
from omnisal.pipeline.description import describe
from omnisal.sphere.area import size_of
from omnisal.sphere.directions import Size
from omnisal.tasks.adversary import Adversary
from omnisal.tasks.optim import Optim
from omnisal.tasks.scoring import ScoringTask

HISTORY_KEY = "omnisal_history"


@dataclass
class Supervised:
    """(N, h, w) predictions, the (N, 3, H, W) pictures that they span, and their truth at any resolution."""

    maps: Tensor
    pictures: Tensor
    truth_at: Callable[[Size], Truth]
    penalty: Tensor | float = 0.0
    """Added to their loss."""


class TrainingTask(ScoringTask, ABC):
    """Adds the loss, the optimisers, and checkpoints that describe their pipeline.

    With an adversary, Lightning leaves accumulation and clipping to the task: set `accumulate` and `clip_norm`.
    `history` has each epoch's mean, σ and weight of each loss term.
    """

    def __init__(self, pipeline: nn.Module, loss: Loss, optim: Optim, adversary: Adversary | None) -> None:
        super().__init__(pipeline)
        self.loss, self.optim, self.adversary = loss, optim, adversary
        self.discriminator = adversary.discriminator if adversary else None
        self.automatic_optimization = adversary is None
        self.accumulate = 1
        self.clip_norm: float | None = None
        self.seed = 0
        self.provenance: dict[str, Any] = {}
        self.inherited: list[dict[str, Any]] = []
        """The provenance of each checkpoint that it starts from."""
        self.history: list[dict[str, float]] = []

    @abstractmethod
    def supervised(self, batch: Any) -> list[Supervised]:
        """Everything that the loss is taken on, to be summed. An adversary judges the last."""

    def fit_to(self, data: GazeDataModule[Any]) -> None:
        """Fill in what is measured on the training data, not learnt."""
        for part in self.pipeline.modules():
            if isinstance(part, MeanMapBias):
                part.fit(data.mean_map())
            if isinstance(part, PlanarNet):
                batches = (data.for_training(data.picture(number)) for number in data.splits["train"])
                part.calibrate(images for batch in batches for images in self.net_inputs(batch))

    def net_inputs(self, batch: Any) -> Iterator[Tensor]:
        """The (N, 3, H, W) pictures that the nets see of a training batch."""
        return (crops.flatten(0, 1) for crops in batch.crops)

    def compile_nets(self) -> None:
        """`torch.compile` the planar nets, which is where the time goes. Names of weights stay as they are."""
        for net in self.pipeline.modules():
            if isinstance(net, PlanarNet):
                net.features = torch.compile(net.features)  # type: ignore[method-assign]

    def configure_optimizers(self) -> Any:
        trained = [self.pipeline] if self.discriminator is None else [self.pipeline, self.discriminator]
        return [self.optim.build(part.named_parameters(), self.trainer.max_epochs or 1) for part in trained]

    def on_train_epoch_start(self) -> None:
        # Each epoch starts its own random stream, so a resumed run draws what an unbroken one would.
        stream = np.random.SeedSequence([self.seed, self.current_epoch, self.global_rank])
        torch.manual_seed(int(stream.generate_state(1)[0]))
        # Otherwise the last epochs could never be chosen.
        if self.current_epoch + 1 == self.trainer.max_epochs:
            self.trainer.check_val_every_n_epoch = 1

    def training_step(self, batch: Any, index: int) -> Tensor | None:
        if self.adversary:
            self._adversarial_step(self.adversary, batch, index)
            return None
        return self._content_loss(self.supervised(batch))

    def _content_loss(self, outputs: list[Supervised]) -> Tensor:
        loss = torch.stack([self.loss(each.maps, each.truth_at) + each.penalty for each in outputs]).sum()
        self._log_mean("train/loss", loss)
        return loss

    def _adversarial_step(self, adversary: Adversary, batch: Any, index: int) -> None:
        """Windows of `accumulate` batches go to the discriminator and to the net in turn, across epochs."""
        batches = int(self.trainer.num_training_batches)
        window, place = divmod(index, self.accumulate)
        length = min(self.accumulate, batches - window * self.accumulate)
        nets_turn = (self.current_epoch * math.ceil(batches / self.accumulate) + window) % 2 == 1
        optimizers: Any = self.optimizers()
        optimizer = optimizers[0 if nets_turn else 1]
        with self.toggled_optimizer(optimizer):
            outputs = self.supervised(batch)
            content, judged = self._content_loss(outputs), outputs[-1]
            predicted = as_levels(judged.maps)
            if nets_turn:
                loss = adversary.generator_loss(judged.pictures, predicted, content)
            else:
                true = judged.truth_at(size_of(predicted)).levels
                loss = adversary.discriminator_loss(judged.pictures, predicted, true)
            self._log_mean("train/generator" if nets_turn else "train/discriminator", loss)
            self.manual_backward(loss / length)
            if place + 1 == length:
                optimizer.step()
                optimizer.zero_grad()

    def on_before_optimizer_step(self, optimizer: Optimizer) -> None:
        # Only here has a float16 gradient scaler taken its factor out again.
        if self.clip_norm:
            nn.utils.clip_grad_norm_([p for group in optimizer.param_groups for p in group["params"]], self.clip_norm)

    def _log_mean(self, name: str, value: Tensor) -> None:
        self.log(name, value, name == "train/loss", on_step=False, on_epoch=True, batch_size=1, sync_dist=True)

    def on_train_epoch_end(self) -> None:
        # The first rank's progress bar has already reduced the logged means. The others must, before anything else.
        _ = self.trainer.callback_metrics
        if not all(parameter.isfinite().all() for parameter in self.parameters()):
            raise UserError(f"training diverged in epoch {self.current_epoch}; lower optim.lr")
        terms = self.loss.end_epoch(lambda moments: self.trainer.strategy.reduce(moments, reduce_op="sum"))
        row = {f"train/{name}": value for name, value in terms.items()}
        row["train/lr"] = self.optim.lr * self.optim.factor(self.current_epoch, self.trainer.max_epochs or 1)
        for name, value in row.items():
            self.log_shared(name, value)
        self.history.append({"epoch": self.current_epoch, **row})
        if self.adversary:
            schedulers: Any = self.lr_schedulers()
            for scheduler in schedulers:
                scheduler.step()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[HEADER_KEY] = header(describe(self.pipeline), self.provenance)
        checkpoint[HISTORY_KEY] = self.history

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = checkpoint[HISTORY_KEY]
