"""One training run."""

from pathlib import Path
from typing import Any

from lightning import Callback, seed_everything
from lightning.pytorch.callbacks import ModelCheckpoint

from omnisal.errors import UserError
from omnisal.io.checkpoints import Checkpoint, read_checkpoint, write_lightning, write_safetensors
from omnisal.io.sheets import write_csv
from omnisal.measures import sign_of
from omnisal.pipeline.description import describe
from omnisal.runs.assemble import assemble, source_files
from omnisal.runs.config import check_settings
from omnisal.runs.figures import draw_figures
from omnisal.runs.folder import MODEL, holds_other_config, taken
from omnisal.runs.fuse import fuse
from omnisal.runs.lineage import Lineage
from omnisal.runs.results import Summary, score_split
from omnisal.runs.run import Run
from omnisal.runs.schema import TrainSettings
from omnisal.runs.trainer import make_trainer
from omnisal.tasks.training import TrainingTask

PRETRAINING = "pretraining"
PANORAMIC = (PRETRAINING, "views", "test_views", "finish")


def train(config: dict[str, Any], folder: Path) -> Summary:
    """Train, choose a checkpoint on validation data, and score it. A run that `folder` already holds goes on."""
    if "fusion" in config:
        return fuse(config, folder)
    config = _pretrained(config, folder)
    settings = check_settings(TrainSettings, config)
    seed_everything(settings.seed, verbose=False)
    task, data = assemble(config)
    if settings.select not in (*task.metrics, "last"):
        raise UserError(f"select must be one of {', '.join(task.metrics)} or last here, not {settings.select}")
    sources = source_files(settings.start_from)
    lineage = Lineage.of(task.inherited)
    left_out = lineage.hold_out(data, "val", "test")
    savers = _checkpointers(folder, settings.select if data.splits["val"] else "last")
    options = _trainer_options(task, settings)
    if not data.splits["val"]:
        options["limit_val_batches"] = 0
    run = Run(config, settings, make_trainer(settings, folder, savers, **options), data, sources)
    run.provenance["protocol"] = task.protocol
    task.provenance = run.provenance | lineage.extended(data, trained=True, chosen=settings.select != "last")

    def work() -> Summary:
        data.load("train", "val", "test")
        _fit(run, task, settings)
        summary = {key: count for key, count in left_out.items() if count}
        scored = [split for split in ("val", "test") if data.splits[split]]
        for split in scored:
            summary |= score_split(run.trainer, task, data, split)
        if run.trainer.is_global_zero:
            draw_figures(folder, task.pipeline, data, scored[-1] if scored else None, task.history)
        return summary

    return run.carry_out(work)


def _pretrained(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Run the stage on flat pictures, if the config has one and no other start, and start from its result."""
    settings = check_settings(TrainSettings, config)
    if not settings.pretraining or settings.start_from:
        return config
    stage = {key: value for key, value in config.items() if key not in PANORAMIC} | settings.pretraining
    if not (stage["data"].get("root") or stage["data"].get("synthetic_scenes")):
        print("Training without the stage on flat pictures, since pretraining.data.root is not set.")
        return config
    if config.get("feature_cache") and stage["model"].get("steadiness"):
        raise UserError("feature_cache must be null where pretraining.model.steadiness slides pictures at random")
    # What is wrong with the second stage should not wait for the first.
    assemble(config)
    if holds_other_config(folder, config):
        raise taken(folder)
    stage["trainer"] = config["trainer"] | stage["trainer"]
    try:
        train(stage, folder / PRETRAINING)
    except UserError as error:
        names_a_key = str(error).partition(".")[0] in settings.pretraining
        raise UserError(f"{PRETRAINING}{'.' if names_a_key else ': '}{error}") from error
    return config | {"start_from": str(folder / PRETRAINING)}


def _trainer_options(task: TrainingTask, settings: TrainSettings) -> dict[str, Any]:
    """Lightning refuses to accumulate and clip for two optimisers, so the task takes both over."""
    if task.automatic_optimization:
        return {}
    task.accumulate, task.clip_norm = settings.trainer.accumulate_grad_batches, settings.trainer.gradient_clip_val
    return {"accumulate_grad_batches": 1, "gradient_clip_val": None, "unused_parameters": True}


class _MovableCheckpoint(ModelCheckpoint):
    """Lightning forgets the best score when the folder has moved, and would keep a worse epoch."""

    @property
    def state_key(self) -> str:
        """Lightning's own key, so that checkpoint files do not depend on this class."""
        return super().state_key.replace(type(self).__name__, ModelCheckpoint.__name__)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        def here(path: str) -> str:
            return path and str(Path(self.dirpath or "", Path(path).name))

        moved: dict[str, Any] = {key: here(value) for key, value in state_dict.items() if key.endswith("_model_path")}
        moved["best_k_models"] = {here(path): score for path, score in state_dict["best_k_models"].items()}
        super().load_state_dict(state_dict | moved | {"dirpath": self.dirpath})


def _checkpointers(folder: Path, select: str) -> list[Callback]:
    shared: dict[str, Any] = {"dirpath": folder / "checkpoints", "enable_version_counter": False}
    last = _MovableCheckpoint(filename="last", save_on_train_epoch_end=True, **shared)
    if select == "last":
        return [last]
    mode = "max" if sign_of(select) > 0 else "min"
    return [_MovableCheckpoint(filename="best", monitor=f"val/{select}", mode=mode, **shared), last]


def _fit(run: Run, task: TrainingTask, settings: TrainSettings) -> None:
    """Train, write the chosen weights as the run's model, and load that file back, so that the scores are its own."""
    trainer, data = run.trainer, run.data
    last, best = (run.folder / "checkpoints" / name for name in ("last.ckpt", "best.ckpt"))
    task.fit_to(data)
    if settings.compile:
        task.compile_nets()
    if settings.trainer.max_epochs:
        trainer.fit(task, datamodule=data, ckpt_path=last if last.exists() else None, weights_only=True)
        trainer.save_checkpoint(last, weights_only=False)
    if trainer.is_global_zero:
        if not settings.trainer.max_epochs:
            write_lightning(last, Checkpoint(describe(task.pipeline), task.pipeline.state_dict(), task.provenance))
        chosen = read_checkpoint(best if best.exists() else last)
        write_safetensors(run.folder / MODEL, chosen, settings.halve_weights)
        columns = list(dict.fromkeys(key for row in task.history for key in row))
        write_csv(run.folder / "history.csv", columns, ([row.get(key) for key in columns] for row in task.history))
    if settings.trainer.max_epochs:
        trainer.strategy.barrier()
        task.pipeline.load_state_dict(read_checkpoint(run.folder / MODEL).weights)
