"""A Trainer for one device, several, or a Slurm job."""

import logging
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.plugins import TorchCheckpointIO
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment, TorchElasticEnvironment

from omnisal.errors import UserError, one_line
from omnisal.io.files import atomic
from omnisal.runs.ranks import is_first_rank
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
        "plugins": [_AtomicCheckpoints(), *_slurm_plugins()],
    }
    try:
        if unused_parameters and _in_several_processes(settings):
            defaults["strategy"] = "ddp_find_unused_parameters_true"
        trainer = Trainer(
            default_root_dir=folder,
            logger=False,
            callbacks=list(callbacks),
            **defaults | settings.trainer.model_dump() | options,
        )
    except (TypeError, ValueError, MisconfigurationException) as error:
        raise UserError(f"trainer: {one_line(error)}") from error
    if trainer.world_size == 1 and not is_first_rank():
        raise UserError("trainer.devices and trainer.num_nodes must match the number of processes that were started")
    return trainer


class _AtomicCheckpoints(TorchCheckpointIO):
    """Lightning writes in the system's temporary folder, and the move from there may be a copy that a kill cuts."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None) -> None:
        with atomic(Path(path)) as temporary:
            torch.save(checkpoint, temporary)


def _slurm_plugins() -> list[Any]:
    if not SLURMEnvironment.detect() or TorchElasticEnvironment.detect():
        return []
    if os.environ.get("SLURM_STEP_NUM_TASKS", "1") == "1":
        # Slurm started no other ranks, so Lightning must.
        return [LightningEnvironment()]
    # Lightning's own requeueing resumes from the middle of an epoch, and so to another result.
    return [SLURMEnvironment(auto_requeue=False)]


def _in_several_processes(settings: RunSettings) -> bool:
    chosen = settings.trainer
    probe = Trainer(accelerator=chosen.accelerator, devices=chosen.devices, num_nodes=chosen.num_nodes, barebones=True)
    return probe.num_devices * probe.num_nodes > 1
