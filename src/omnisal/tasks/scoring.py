"""Validating and testing any pipeline on whole-sphere maps."""

from collections.abc import Callable
from typing import Any

from lightning import LightningModule
from torch import Tensor, nn

from omnisal.data.batch import Batch
from omnisal.metrics import fixation_counts
from omnisal.metrics.classes import SaliencyMetric, all_metrics
from omnisal.sphere.area import size_of


class ScoringTask(LightningModule):
    """Scores a pipeline's merged maps. Afterwards `per_image[metric][picture number]` holds the last pass."""

    def __init__(self, pipeline: nn.Module, protocol: str = "sphere") -> None:
        super().__init__()
        self.pipeline: Any = pipeline
        self.use_protocol(protocol)
        self.scored_split = "test"
        self.per_image: dict[str, dict[int, float]] = {}
        self.on_map: Callable[[int, Tensor], None] | None = None
        """Called with each tested picture's number and map."""

    def use_protocol(self, protocol: str) -> None:
        self.protocol = protocol
        self.metrics = nn.ModuleDict(self.make_metrics())

    def make_metrics(self) -> dict[str, SaliencyMetric]:
        return all_metrics(self.protocol)

    def count_fixations(self, batch: Batch) -> Tensor:
        return fixation_counts(batch.fixations, size_of(batch.density), self.protocol)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.pipeline(pictures)

    def validation_step(self, batch: Batch) -> Tensor:
        maps, fixations = self.pipeline(batch.pictures), self.count_fixations(batch)
        for metric in self._metrics().values():
            metric.update(maps, batch.density, fixations, batch.ids)
        return maps

    def test_step(self, batch: Batch) -> None:
        for number, saliency in zip(batch.ids.tolist(), self.validation_step(batch), strict=True):
            if self.on_map:
                self.on_map(number, saliency)

    def on_validation_epoch_end(self) -> None:
        self._log_scores("val")

    def on_test_epoch_end(self) -> None:
        self._log_scores(self.scored_split)

    def _metrics(self) -> dict[str, SaliencyMetric]:
        return {name: metric for name, metric in self.metrics.items() if isinstance(metric, SaliencyMetric)}

    def _log_scores(self, split: str) -> None:
        for name, metric in self._metrics().items():
            self.per_image[name] = metric.per_image()
            self.log_shared(f"{split}/{name}", metric.compute().item(), prog_bar=name == "cc")
            metric.reset()

    def log_shared(self, name: str, value: float, prog_bar: bool = False) -> None:
        """Log an epoch's value that every process already agrees on, so that `max` leaves it as it is."""
        self.log(name, value, prog_bar=prog_bar, sync_dist=True, reduce_fx="max")
