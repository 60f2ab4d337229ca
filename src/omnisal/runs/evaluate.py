"""Scoring a trained model on one split."""

from pathlib import Path
from typing import Any

from lightning import seed_everything

from omnisal.errors import UserError
from omnisal.pipeline.description import find_checkpoint, load_pipeline
from omnisal.runs.config import Parts, check_settings
from omnisal.runs.figures import draw_figures
from omnisal.runs.results import Summary, score_split
from omnisal.runs.run import Run
from omnisal.runs.schema import EvaluateSettings
from omnisal.runs.trainer import make_trainer
from omnisal.tasks.scoring import ScoringTask


def evaluate(config: dict[str, Any], folder: Path) -> Summary:
    """Score a checkpoint. Pictures that it was trained on are left out of a held-out split, and counted."""
    settings = check_settings(EvaluateSettings, config)
    seed_everything(settings.seed, verbose=False)
    pipeline, checkpoint = load_pipeline(settings.checkpoint)
    data = Parts(config).get("data", panorama_height=pipeline.panorama_size[0])
    split = settings.split
    if not data.splits[split]:
        raise UserError(f"split: the data has no {split} pictures")
    run = Run(config, settings, make_trainer(settings, folder), data, [find_checkpoint(settings.checkpoint)])
    trained = dict(checkpoint.provenance)
    seen = set(trained.pop("trained_on", []))
    left_out = 0 if settings.score_seen or split == "train" else data.leave_out(split, seen)
    if not data.splits[split]:
        raise UserError(f"checkpoint: it was trained on every {split} picture; score_seen=true scores them anyway")
    run.provenance |= {"protocol": settings.protocol, "checkpoint": settings.checkpoint, "model": trained}

    def work() -> Summary:
        data.load(split)
        summary = score_split(run.trainer, ScoringTask(pipeline, settings.protocol), data, split)
        if run.trainer.is_global_zero:
            draw_figures(folder, pipeline, data, split)
        return summary | {f"{split}/left_out": left_out}

    return run.carry_out(work)
