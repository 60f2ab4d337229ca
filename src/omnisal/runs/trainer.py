"""A Trainer with its loggers."""

import logging
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lightning import Callback, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.loggers import CSVLogger, WandbLogger
from lightning.pytorch.loggers.logger import Logger

from omnisal.errors import UserError, one_line
from omnisal.io.sheets import read_csv
from omnisal.runs.schema import RunSettings

# Advice that does not apply: pictures are served from memory, padding is undone by the metrics,
# and backbones keep their batch statistics on purpose.
IRRELEVANT_WARNINGS = (
    ".*does not have many workers",
    ".*it is recommended to use `Trainer.devices=1",
    ".*module.s. in eval mode at the start of training",
    ".*smaller than the logging interval",
    ".*Checkpoint directory .* exists and is not empty",
    ".*The `srun` command is available",
    ".*isinstance.treespec, LeafSpec",
)


def make_trainer(
    settings: RunSettings,
    folder: Path,
    callbacks: Sequence[Callback] = (),
    unused_parameters: bool = False,
    **options: Any,
) -> Trainer:
    """A Trainer without loggers. It writes nothing yet, so a refused config leaves nothing behind."""
    for message in IRRELEVANT_WARNINGS:
        warnings.filterwarnings("ignore", message)
    logging.getLogger("lightning.pytorch.utilities.rank_zero").setLevel(logging.WARNING)
    defaults: dict[str, Any] = {
        "num_sanity_val_steps": 0,
        "enable_model_summary": False,
        "enable_checkpointing": bool(callbacks),
    }
    try:
        if unused_parameters and _in_several_processes(settings):
            defaults["strategy"] = "ddp_find_unused_parameters_true"
        return Trainer(
            default_root_dir=folder,
            logger=False,
            callbacks=list(callbacks),
            **defaults | settings.trainer.model_dump() | options,
        )
    except (TypeError, ValueError, MisconfigurationException) as error:
        raise UserError(f"trainer: {one_line(error)}") from error


def _in_several_processes(settings: RunSettings) -> bool:
    chosen = settings.trainer
    probe = Trainer(accelerator=chosen.accelerator, devices=chosen.devices, num_nodes=chosen.num_nodes, barebones=True)
    return probe.num_devices * probe.num_nodes > 1


@contextmanager
def logging_to(trainer: Trainer, settings: RunSettings, config: dict[str, Any], tags: list[str]) -> Iterator[None]:
    """Log to CSV and wandb within the block. The wandb run ends with it, and records whether it failed."""
    folder = Path(trainer.default_root_dir)
    loggers: list[Logger] = [CSVLogger(folder, name="logs")]
    run = None
    if settings.logger.wandb != "disabled" and trainer.is_global_zero:
        run = _start_wandb(settings, folder, config, tags)
        loggers.append(WandbLogger(experiment=run))
    trainer.loggers = loggers
    exit_code = 1
    try:
        yield
        exit_code = 0
    finally:
        for logger in loggers:
            logger.save()
        if run:
            run.finish(exit_code=exit_code)


def publish(trainer: Trainer, settings: RunSettings, summary: dict[str, Any]) -> None:
    """Log the final scores; to wandb also the run's figures, its tables and, if asked for, its model."""
    folder = Path(trainer.default_root_dir)
    for logger in trainer.loggers:
        logger.log_metrics({key: value for key, value in summary.items() if value is not None}, trainer.global_step)
        if isinstance(logger, WandbLogger):
            for figure in sorted(folder.glob("figures/*.png")):
                logger.log_image(f"figures/{figure.stem}", [str(figure)])
            for table in [*sorted(folder.glob("*_images.csv")), *folder.glob("weights.csv")]:
                rows = read_csv(table)
                cells = [[_table_cell(column, text) for column, text in row.items()] for row in rows]
                logger.log_table(f"tables/{table.stem}", list(rows[0]), cells)
            if settings.logger.artifacts and (folder / "model.safetensors").exists():
                logger.experiment.log_artifact(folder / "model.safetensors", f"model-{logger.version}", "model")


def _table_cell(column: str, text: str) -> str | float | None:
    return text if column in ("image", "data") else float(text) if text else None


def _start_wandb(settings: RunSettings, folder: Path, config: dict[str, Any], tags: list[str]) -> Any:
    # wandb otherwise sends crash reports and usage data, even from an offline run.
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    try:
        return wandb.init(
            name=folder.name,
            dir=folder,
            project=settings.logger.project,
            entity=settings.logger.entity,
            mode=settings.logger.wandb,
            group=settings.logger.group,
            config=config,
            tags=tags,
            settings=wandb.Settings(silent=settings.logger.wandb == "offline", console="off"),
        )
    except wandb.Error as error:
        raise UserError(f"logger.wandb: {one_line(error)}") from error
