"""Scoring a trained model on one split."""

from pathlib import Path
from typing import Any

from lightning import seed_everything

from omnisal.errors import UserError
from omnisal.pipeline.description import find_checkpoint, load_pipeline
from omnisal.runs.assemble import panorama_data
from omnisal.runs.config import check_settings
from omnisal.runs.evaluate_page import write_evaluation_page
from omnisal.runs.figures import draw_figures
from omnisal.runs.lineage import Lineage
from omnisal.runs.results import Summary, score_split
from omnisal.runs.run import Run
from omnisal.runs.schema import EvaluateSettings
from omnisal.runs.trainer import make_trainer
from omnisal.tasks.scoring import ScoringTask


def evaluate(config: dict[str, Any], folder: Path) -> Summary:
    """Score a checkpoint. Pictures that it has seen are left out of a held-out split, and counted."""
    settings = check_settings(EvaluateSettings, config)
    seed_everything(settings.seed, verbose=False)
    pipeline, checkpoint = load_pipeline(settings.checkpoint)
    data = panorama_data(config, pipeline)
    split = settings.split
    if not data.splits[split]:
        raise UserError(f"split: the data has no {split} pictures")
    run = Run(config, settings, make_trainer(settings, folder), data, [find_checkpoint(settings.checkpoint)])
    trained = {key: value for key, value in checkpoint.provenance.items() if key not in ("trained_on", "chosen_on")}
    left_out = Lineage.of([] if settings.score_seen else [checkpoint.provenance]).hold_out(data, split)
    if not data.splits[split]:
        raise UserError(f"checkpoint: it has seen every {split} picture; score_seen=true scores them anyway")
    run.provenance |= {"protocol": settings.protocol, "checkpoint": settings.checkpoint, "model": trained}

    def work() -> Summary:
        data.load(split)
        summary = score_split(run.trainer, ScoringTask(pipeline, settings.protocol), data, split)
        if run.trainer.is_global_zero:
            draw_figures(folder, pipeline, data, split)
        return summary | left_out

    summary = run.carry_out(work)
    # Outside the work, so that repeating the command gives a finished folder its page.
    if run.trainer.is_global_zero:
        print(write_evaluation_page(folder, data, split, summary))
    return summary
