"""Validating and testing any pipeline on whole-sphere maps."""

from typing import Any

from lightning import LightningModule
from torch import nn

from omnisal.data.batch import PanoramaBatch
from omnisal.metrics.classes import SaliencyMetric, all_metrics
from omnisal.pipeline.base import Pipeline


class ScoringTask(LightningModule):
    """Scores a pipeline's merged maps. Afterwards `per_image[metric][picture number]` holds the last pass."""

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__()
        self.pipeline = pipeline
        self.metrics = nn.ModuleDict(all_metrics())
        self.scored_split = "test"
        self.per_image: dict[str, dict[int, float]] = {}

    def forward(self, panoramas: Any) -> Any:
        return self.pipeline(panoramas)

    def validation_step(self, batch: PanoramaBatch) -> None:
        maps, fixations = self.pipeline(batch.panoramas), batch.fixation_counts()
        for metric in self._metrics().values():
            metric.update(maps, batch.density, fixations, batch.ids)

    test_step = validation_step

    def on_validation_epoch_end(self) -> None:
        self._log_scores("val")

    def on_test_epoch_end(self) -> None:
        self._log_scores(self.scored_split)

    def _metrics(self) -> dict[str, SaliencyMetric]:
        return {name: metric for name, metric in self.metrics.items() if isinstance(metric, SaliencyMetric)}

    def _log_scores(self, split: str) -> None:
        for name, metric in self._metrics().items():
            self.per_image[name] = metric.per_image()
            # Every rank already holds the same mean, so `max` only tells Lightning that nothing is left to reduce.
            self.log(
                f"{split}/{name}", metric.compute().float(), prog_bar=name == "cc", sync_dist=True, reduce_fx="max"
            )
            metric.reset()
