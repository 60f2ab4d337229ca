"""What surrounds every run: its folder, its loggers, and its results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lightning import Trainer

from omnisal.data.base import GazeDataModule
from omnisal.io.files import write_json
from omnisal.runs.folder import SCORES, check_free, claim, data_digest, finished_scores, identity
from omnisal.runs.results import Summary, print_summary
from omnisal.runs.schema import RunSettings
from omnisal.runs.trainer import logging_to, publish


@dataclass
class Run:
    """`sources` are the checkpoints that it builds on. `provenance` is written beside its scores."""

    config: dict[str, Any]
    settings: RunSettings
    trainer: Trainer
    data: GazeDataModule[Any]
    sources: Sequence[Path]

    def __post_init__(self) -> None:
        self.folder = Path(self.trainer.default_root_dir)
        self.provenance = {"scale": self.settings.scale.name, "seed": self.settings.seed, **self.data.provenance}

    def carry_out(self, work: Callable[[], Summary]) -> Summary:
        """Do the work and record it, unless the folder already holds this run's result."""
        this_run = identity(self.config, data_digest(self.data), self.sources)
        check_free(self.folder, this_run)
        summary = finished_scores(self.folder)
        if summary is None:
            if self.trainer.is_global_zero:
                claim(self.folder, this_run, self.config)
            tags = [self.settings.scale.name, self.data.gaze_set.name]
            with logging_to(self.trainer, self.settings, self.config, tags):
                summary = work() | {"synthetic": int(self.data.gaze_set.synthetic)}
                if self.trainer.is_global_zero:
                    write_json(self.folder / "provenance.json", self.provenance)
                    publish(self.trainer, self.settings, summary)
                    write_json(self.folder / SCORES, summary)
        if self.trainer.is_global_zero:
            print_summary(summary, self.folder)
        return summary
