"""One training run."""

from pathlib import Path
from typing import Any

from lightning import Trainer, seed_everything
from lightning.pytorch.callbacks import ModelCheckpoint

from omnisal.data.panoramas import PanoramaDataModule
from omnisal.errors import UserError
from omnisal.io.checkpoints import read_checkpoint, write_safetensors
from omnisal.metrics.protocols import MEASURES
from omnisal.runs.config import Parts, check_settings
from omnisal.runs.folder import check_free, write_config
from omnisal.runs.results import Summary, report, score_split
from omnisal.runs.schema import TrainSettings
from omnisal.runs.trainer import logging_to, make_trainer
from omnisal.tasks.training import TrainingTask


def train(config: dict[str, Any], folder: Path) -> Summary:
    """Train, choose a checkpoint on validation data, and score it. A run that `folder` already holds goes on."""
    settings = check_settings(TrainSettings, config)
    check_free(folder, config)
    seed_everything(settings.seed, verbose=False)
    task, data = assemble(config)
    if not data.splits["train"]:
        raise UserError(f"data.root: {data.root} has no pictures to train on")
    last, best = _checkpointers(folder, settings.select if data.splits["val"] else "last")
    options = {} if data.splits["val"] else {"limit_val_batches": 0}
    trainer = make_trainer(settings, folder, [saver for saver in (best, last) if saver], **options)
    data.load("train", "val", "test")
    provenance = {"scale": settings.scale.name, "seed": settings.seed, **data.provenance}
    task.provenance = provenance | {"trained_on": data.fingerprints("train")}
    if trainer.is_global_zero:
        write_config(folder, config)
    with logging_to(trainer, settings, config, [settings.scale.name, data.gaze_set.name]):
        latest = folder / "checkpoints" / "last.ckpt"
        trainer.fit(task, datamodule=data, ckpt_path=latest if latest.exists() else None, weights_only=True)
        _keep(trainer, task, best, settings.halve_weights)
        summary: Summary = {}
        for split in ("val", "test"):
            if data.splits[split]:
                summary |= score_split(trainer, task, data, split)
        report(trainer, summary, provenance)
    return summary


def assemble(config: dict[str, Any]) -> tuple[TrainingTask, PanoramaDataModule]:
    """The task and its data. What is cheap to check comes before the net, which may need a download."""
    parts = Parts(config)
    views = parts.get("views")
    test_views = parts.build("test_views", config["views"] | config["test_views"]) if config["test_views"] else views
    parts.get("loss")
    parts.get("optim")
    data = parts.get("data", panorama_height=config["pipeline"]["panorama_height"])
    if config["model"].get("supervise") == "sphere" and data.views_per_batch:
        raise UserError("data.views_per_batch must be null with model.supervise=sphere, which merges all views")
    _ = data.splits
    parts.get("pipeline", views=test_views)
    return parts.get("model"), data


def _checkpointers(folder: Path, select: str) -> tuple[ModelCheckpoint, ModelCheckpoint | None]:
    shared: dict[str, Any] = {"dirpath": folder / "checkpoints", "enable_version_counter": False}
    last = ModelCheckpoint(filename="last", save_on_train_epoch_end=True, **shared)
    if select == "last":
        return last, None
    mode = "max" if MEASURES[select].higher_is_better else "min"
    return last, ModelCheckpoint(filename="best", monitor=f"val/{select}", mode=mode, **shared)


def _keep(trainer: Trainer, task: TrainingTask, best: ModelCheckpoint | None, halve: bool) -> None:
    """Write the chosen weights as the run's model, and load that file back, so that the scores are its scores."""
    folder = Path(trainer.default_root_dir)
    last, model = folder / "checkpoints" / "last.ckpt", folder / "model.safetensors"
    trainer.save_checkpoint(last, weights_only=False)
    if trainer.is_global_zero:
        chosen = last.with_name("best.ckpt") if best and best.best_model_path else last
        write_safetensors(model, read_checkpoint(chosen), halve)
    trainer.strategy.barrier()
    task.pipeline.load_state_dict(read_checkpoint(model).weights)
