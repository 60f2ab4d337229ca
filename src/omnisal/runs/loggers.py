"""A run's CSV log and its wandb run."""

import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.pytorch.loggers import CSVLogger, WandbLogger
from lightning.pytorch.loggers.logger import Logger

from omnisal.errors import UserError, one_line
from omnisal.io.files import write_text
from omnisal.io.sheets import read_csv
from omnisal.runs.folder import MODEL
from omnisal.runs.schema import RunSettings


@contextmanager
def logging_to(trainer: Trainer, settings: RunSettings, config: dict[str, Any], tags: list[str]) -> Iterator[None]:
    """Log to CSV and wandb within the block."""
    folder = Path(trainer.default_root_dir)
    loggers: list[Logger] = [CSVLogger(folder, name="logs")]
    with ExitStack() as stack:
        if settings.logger.wandb != "disabled" and trainer.is_global_zero:
            loggers.append(WandbLogger(experiment=stack.enter_context(_wandb_run(settings, folder, config, tags))))
        stack.callback(loggers[0].save)
        trainer.loggers = loggers
        yield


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
            if settings.logger.artifacts and (folder / MODEL).exists():
                logger.experiment.log_artifact(folder / MODEL, f"model-{logger.version}", "model")


def _table_cell(column: str, text: str) -> str | float | None:
    return text if column in ("image", "data") else float(text) if text else None


@contextmanager
def _wandb_run(settings: RunSettings, folder: Path, config: dict[str, Any], tags: list[str]) -> Iterator[Any]:
    """The run ends with the block, and records whether it failed."""
    chosen = settings.logger
    with _wandb_variables(offline=chosen.wandb == "offline"):
        import wandb

        try:
            run = wandb.init(
                id=_run_id(folder),
                resume="allow" if chosen.wandb == "online" else None,
                name=f"{chosen.group}/{folder.name}" if chosen.group else folder.name,
                dir=folder,
                project=chosen.project,
                entity=chosen.entity,
                mode=chosen.wandb,
                group=chosen.group,
                config=config,
                tags=tags,
                settings=wandb.Settings(silent=chosen.wandb == "offline", console="off"),
            )
        except wandb.Error as error:
            raise UserError(f"logger.wandb: {one_line(error)}") from error
        exit_code = 1
        try:
            yield run
            exit_code = 0
        finally:
            run.finish(exit_code=exit_code)


def _run_id(folder: Path) -> str:
    """Kept in the folder, so that a resumed job is still one run."""
    file = folder / "wandb" / "id.txt"
    if not file.is_file():
        write_text(file, secrets.token_hex(6))
    return file.read_text()


@contextmanager
def _wandb_variables(offline: bool) -> Iterator[None]:
    """An offline run heeds only the variables that name local folders."""
    before = {name: value for name, value in os.environ.items() if name.startswith("WANDB_")}
    hidden = [name for name in before if offline and not name.endswith("_DIR") and name != "WANDB_SERVICE"]
    # wandb otherwise sends crash reports and usage data, even from an offline run.
    forced = {"WANDB_ERROR_REPORTING": "false"} | ({"WANDB_MODE": "offline"} if offline else {})
    for name in hidden:
        del os.environ[name]
    os.environ.update(forced)
    try:
        yield
    finally:
        for name in forced:
            os.environ.pop(name, None)
        os.environ.update(before)
