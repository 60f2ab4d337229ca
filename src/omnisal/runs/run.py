"""What surrounds every run: its folder, its loggers, and its results."""

import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.utilities.exceptions import SIGTERMException

from omnisal.data.base import GazeDataModule
from omnisal.errors import UserError
from omnisal.io.files import write_json
from omnisal.runs.folder import PROVENANCE, SCORES, check_free, claim, data_digest, finished_scores, identity
from omnisal.runs.loggers import logging_to, publish
from omnisal.runs.results import Summary, print_summary
from omnisal.runs.schema import RunSettings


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
            self.trainer.callbacks.insert(0, _SameOnEveryRank(this_run, self.folder))  # type: ignore[attr-defined]
            with logging_to(self.trainer, self.settings, self.config, tags):
                try:
                    summary = work() | {"synthetic": int(self.data.gaze_set.synthetic)}
                except SIGTERMException:
                    # Lightning would exit with 0.
                    raise SystemExit(128 + signal.SIGTERM) from None
                if self.trainer.is_global_zero:
                    write_json(self.folder / PROVENANCE, self.provenance)
                    publish(self.trainer, self.settings, summary)
                    write_json(self.folder / SCORES, summary)
        if self.trainer.is_global_zero:
            print_summary(summary, self.folder)
        return summary


class _SameOnEveryRank(Callback):
    """DDP would average the gradients of different configs without a word."""

    def __init__(self, run: str, folder: Path) -> None:
        self.own = run, str(folder.absolute())

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        first = trainer.strategy.broadcast(self.own)
        if not trainer.strategy.reduce_boolean_decision(first[0] == self.own[0]):
            raise UserError("the ranks differ in config, data or start_from; give all the same command and files")
        if not trainer.strategy.reduce_boolean_decision(first[1] == self.own[1]):
            raise UserError("hydra.run.dir must name one folder that all ranks share")
