"""Scoring a split, and the files that hold the result."""

import csv
import io
import math
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from lightning import Trainer

from omnisal.data.panoramas import PanoramaDataModule
from omnisal.io.files import write_json, write_text
from omnisal.metrics.classes import all_metrics
from omnisal.tasks.scoring import ScoringTask

PerImage = dict[str, dict[int, float]]
Summary = dict[str, float | None]


def score_split(trainer: Trainer, task: ScoringTask, data: PanoramaDataModule, split: str) -> Summary:
    """Score the task and the latitude prior on one split, and write its per-image rows. All ranks must call this."""
    data.scored_split = split
    task.scored_split = split
    trainer.test(task, datamodule=data, verbose=False)
    summary = _summarise(task.per_image, f"{split}/") | {f"{split}/pictures": len(data.splits[split])}
    if data.splits["train"]:
        summary |= _summarise(_score_prior(data, split), f"{split}/prior_")
    if trainer.is_global_zero:
        _write_rows(Path(trainer.default_root_dir) / f"{split}_images.csv", task.per_image, data)
    return summary


def _score_prior(data: PanoramaDataModule, split: str) -> PerImage:
    prior, metrics = data.latitude_prior(), all_metrics()
    for number in data.splits[split]:
        picture = data.picture(number)
        for metric in metrics.values():
            metric.update(prior[None], picture.density, picture.fixation_counts(), torch.tensor([number]))
    return {name: metric.per_image(sync=False) for name, metric in metrics.items()}


def _summarise(per_image: PerImage, prefix: str) -> Summary:
    summary: Summary = {}
    for name, scores in per_image.items():
        defined = [value for value in scores.values() if not math.isnan(value)]
        summary[prefix + name] = fmean(defined) if defined else None
        if len(defined) < len(scores):
            summary[f"{prefix}{name}_missing"] = len(scores) - len(defined)
    return summary


def _write_rows(path: Path, per_image: PerImage, data: PanoramaDataModule) -> None:
    text = io.StringIO()
    rows = csv.writer(text)
    rows.writerow(["image", "data", *per_image])
    for number in per_image["cc"]:
        scores = ("" if math.isnan(by_id[number]) else by_id[number] for by_id in per_image.values())
        rows.writerow([data.gaze_set.pictures[number].name, data.gaze_set.name, *scores])
    write_text(path, text.getvalue())


def report(trainer: Trainer, summary: Summary, provenance: dict[str, Any]) -> None:
    """Write `metrics.json` with `provenance.json` beside it, log the scores and print them."""
    if not trainer.is_global_zero:
        return
    folder = Path(trainer.default_root_dir)
    write_json(folder / "provenance.json", {"protocol": "sphere", **provenance})
    write_json(folder / "metrics.json", summary | {"synthetic": int(provenance["synthetic"])})
    for logger in trainer.loggers:
        logger.log_metrics({key: value for key, value in summary.items() if value is not None}, trainer.global_step)
    names = list(all_metrics())
    print(f"\n{provenance['data']} data, {provenance['scale']} scale, sphere protocol")
    print(" " * 28 + "".join(f"{name.replace('information_gain', 'bits'):>10}" for name in names))
    for split in (key.removesuffix("/pictures") for key in summary if key.endswith("/pictures")):
        rows = {
            f"{split} ({summary[f'{split}/pictures']} pictures)": f"{split}/",
            "  latitude prior": f"{split}/prior_",
        }
        for label, prefix in rows.items():
            values = (summary.get(prefix + name) for name in names)
            print(f"{label:28}" + "".join(f"{'-':>10}" if value is None else f"{value:10.3f}" for value in values))
    print(f"Results: {folder}")
