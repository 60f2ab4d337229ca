"""Scoring a trained model on one split."""

from pathlib import Path
from typing import Any

from lightning import seed_everything

from omnisal.errors import UserError
from omnisal.pipeline.description import load_pipeline
from omnisal.runs.config import Parts, check_settings
from omnisal.runs.folder import check_free, write_config
from omnisal.runs.results import Summary, report, score_split
from omnisal.runs.schema import EvaluateSettings
from omnisal.runs.trainer import logging_to, make_trainer
from omnisal.tasks.scoring import ScoringTask


def evaluate(config: dict[str, Any], folder: Path) -> Summary:
    """Score a checkpoint. Pictures that it was trained on are left out of a held-out split, and counted."""
    settings = check_settings(EvaluateSettings, config)
    check_free(folder, config)
    seed_everything(settings.seed, verbose=False)
    pipeline, checkpoint = load_pipeline(settings.checkpoint)
    data = Parts(config).get("data", panorama_height=pipeline.panorama_size[0])
    split = settings.split
    if not data.splits[split]:
        raise UserError(f"split: the data has no {split} pictures")
    seen = set() if settings.score_seen or split == "train" else set(checkpoint.provenance.get("trained_on", []))
    left_out = data.leave_out(split, seen)
    if not data.splits[split]:
        raise UserError(f"checkpoint: it was trained on every {split} picture; score_seen=true scores them anyway")
    trainer = make_trainer(settings, folder)
    data.load(split)
    trained = {key: value for key, value in checkpoint.provenance.items() if key != "trained_on"}
    provenance = {"scale": settings.scale.name, **data.provenance, "checkpoint": settings.checkpoint, "model": trained}
    if trainer.is_global_zero:
        write_config(folder, config)
        if left_out:
            print(f"Left out {left_out} {split} pictures that the model was trained on.")
    with logging_to(trainer, settings, config, [settings.scale.name, data.gaze_set.name]):
        summary = score_split(trainer, ScoringTask(pipeline), data, split) | {f"{split}/left_out": left_out}
        report(trainer, summary, provenance)
    return summary
