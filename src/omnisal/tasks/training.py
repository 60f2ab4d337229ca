"""What all tasks that train a pipeline share."""

from typing import Any

from torch import Tensor

from omnisal.errors import UserError
from omnisal.io.checkpoints import HEADER_KEY, header
from omnisal.losses.terms import mean_of_defined
from omnisal.losses.weighted import WeightedLoss
from omnisal.pipeline.base import Pipeline
from omnisal.pipeline.description import describe
from omnisal.tasks.optim import Optim
from omnisal.tasks.scoring import ScoringTask


class TrainingTask(ScoringTask):
    """Adds the optimiser, the loss's logging, and checkpoints that describe their pipeline."""

    def __init__(self, pipeline: Pipeline, loss: WeightedLoss, optim: Optim) -> None:
        super().__init__(pipeline)
        self.loss, self.optim = loss, optim
        self.provenance: dict[str, Any] = {}

    def configure_optimizers(self) -> Any:
        return self.optim.build(self.pipeline.named_parameters(), self.trainer.max_epochs or 1)

    def log_loss(self, loss: Tensor, terms: dict[str, Tensor]) -> None:
        for name, value in {"loss": loss, **{name: mean_of_defined(values) for name, values in terms.items()}}.items():
            self.log(
                f"train/{name}",
                value,
                prog_bar=name == "loss",
                on_step=False,
                on_epoch=True,
                batch_size=1,
                sync_dist=True,
            )

    def on_train_epoch_end(self) -> None:
        if not all(parameter.isfinite().all() for parameter in self.pipeline.parameters()):
            raise UserError(f"training diverged in epoch {self.current_epoch}; lower optim.lr")

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[HEADER_KEY] = header(describe(self.pipeline), self.provenance)
