"""Scoring a split, and the files that hold the result."""

import math
from collections.abc import Collection
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from lightning import Trainer
from torch import Tensor

from omnisal.data.base import GazeDataModule
from omnisal.data.panoramas import PanoramaDataModule
from omnisal.io.maps import write_npy
from omnisal.io.sheets import write_csv
from omnisal.measures import LABELS, MEASURES
from omnisal.metrics import fixation_counts, formulas, shuffled_auc
from omnisal.metrics.classes import all_metrics
from omnisal.runs.folder import read_provenance
from omnisal.sphere import area_weights, resize
from omnisal.sphere.directions import row_pitches
from omnisal.tasks.scoring import ScoringTask

PerImage = dict[str, dict[int, float]]
Summary = dict[str, Any]

ELEVATION_BANDS = 12


def map_file(folder: Path, split: str, data: GazeDataModule[Any], number: int) -> Path:
    return folder / f"{split}_maps" / f"{data.gaze_set.pictures[number].name}.npy"


def score_split(trainer: Trainer, task: ScoringTask, data: GazeDataModule[Any], split: str) -> Summary:
    """Score one split and write its rows; for panoramas also the maps and the latitude prior's scores.

    Every rank must call this. Only the first gets the whole summary.
    """
    folder = Path(trainer.default_root_dir)
    data.scored_split = task.scored_split = split
    if isinstance(data, PanoramaDataModule):
        task.on_map = partial(_keep_map, folder, split, data)
    trainer.test(task, datamodule=data, verbose=False)
    if not trainer.is_global_zero:
        return {}
    per_image, summary = dict(task.per_image), {}
    if isinstance(data, PanoramaDataModule):
        per_image["sauc"] = _score_kept_maps(folder, split, data)
        if data.splits["train"]:
            prior = data.latitude_prior()
            prior_scores = score_maps(dict.fromkeys(data.splits[split], prior), data, task.protocol)
            _write_rows(folder / f"{split}_prior.csv", prior_scores, data)
            summary = summarise(prior_scores, f"{split}/prior_")
    _write_rows(folder / f"{split}_images.csv", per_image, data)
    return summarise(per_image, f"{split}/") | {f"{split}/pictures": len(data.splits[split])} | summary


def _keep_map(folder: Path, split: str, data: GazeDataModule[Any], number: int, saliency: Tensor) -> None:
    write_npy(map_file(folder, split, data, number), saliency.float().cpu().numpy())


def score_maps(
    maps: dict[int, Tensor], data: PanoramaDataModule, protocol: str, names: Collection[str] = MEASURES
) -> PerImage:
    """Score finished maps, by picture number, in this process alone."""
    metrics = {name: metric for name, metric in all_metrics(protocol).items() if name in names}
    for number, saliency in maps.items():
        density, fixations = data.gaze(number)
        counts = fixation_counts(fixations, data.map_size, protocol)
        for metric in metrics.values():
            metric.update(saliency, density, counts, torch.tensor([number]))
    return {name: metric.per_image(sync=False) for name, metric in metrics.items()}


def _score_kept_maps(folder: Path, split: str, data: PanoramaDataModule) -> dict[int, float]:
    """Write each picture's NSS by elevation, and give its shuffled AUC, which needs the other pictures' gaze."""

    def counts_of(number: int) -> Tensor:
        return fixation_counts(data.gaze(number)[1], data.map_size, "sphere")

    everyone = sum(map(counts_of, data.splits[split]), torch.zeros(()))
    band_of_row = ((90 - row_pitches(data.map_size[0])) / 180 * ELEVATION_BANDS).long()[:, None]
    shuffled, rows = {}, []
    for number in data.splits[split]:
        saliency = resize(torch.from_numpy(np.load(map_file(folder, split, data, number))), data.map_size)
        counts, name = counts_of(number), data.gaze_set.pictures[number].name
        shuffled[number] = shuffled_auc(saliency, counts, everyone - counts)
        for band in range(ELEVATION_BANDS):
            in_band = counts * (band_of_row == band)
            nss = formulas.nss(saliency, in_band, area_weights(data.map_size)).item()
            rows.append([name, 90 - (band + 0.5) * 180 / ELEVATION_BANDS, int(in_band.sum()), nss])
    write_csv(folder / f"{split}_elevations.csv", ["image", "elevation", "fixations", "nss"], rows)
    return shuffled


def summarise(per_image: PerImage, prefix: str = "") -> Summary:
    summary: Summary = {}
    for name, scores in per_image.items():
        defined = [value for value in scores.values() if not math.isnan(value)]
        summary[prefix + name] = fmean(defined) if defined else None
        if len(defined) < len(scores):
            summary[f"{prefix}{name}_missing"] = len(scores) - len(defined)
    return summary


def _write_rows(path: Path, per_image: PerImage, data: GazeDataModule[Any]) -> None:
    rows = (
        [data.gaze_set.pictures[number].name, data.gaze_set.name, *(scores[number] for scores in per_image.values())]
        for number in per_image["cc"]
    )
    write_csv(path, ["image", "data", *per_image], rows)


def truth_of(provenance: dict[str, Any]) -> str:
    return "the data's own maps" if provenance["sigma"] is None else f"σ = {provenance['sigma']:g}"


def method(folder: Path) -> str:
    """What a run's scores depend on."""
    made = read_provenance(folder)
    scoring = f"{made['data']} data, {made['scale']} scale, {made['protocol']} protocol, {truth_of(made)}"
    trained_at = made.get("model", {}).get("scale")
    return scoring + ", at {}×{}".format(*made["map_size"]) + f"; trained at {trained_at} scale" * bool(trained_at)


def print_summary(summary: Summary, folder: Path) -> None:
    print(f"\n{method(folder)}")
    splits = [key.removesuffix("/pictures") for key in summary if key.endswith("/pictures")]
    if splits:
        print(" " * 24 + "".join(f"{LABELS[name]:>8}" for name in MEASURES))
    for split in splits:
        rows = {
            f"{split} ({summary[f'{split}/pictures']})": f"{split}/",
            "  latitude prior": f"{split}/prior_",
        }
        for label, prefix in rows.items():
            if f"{prefix}cc" in summary:
                values = (summary.get(prefix + name) for name in MEASURES)
                print(f"{label:24}" + "".join(f"{'-':>8}" if value is None else f"{value:8.3f}" for value in values))
    for key in (key for key, count in summary.items() if key.endswith("/left_out") and count):
        print(f"Left out of {key.partition('/')[0]}, because the model has seen them: {summary[key]}")
    print(f"Results: {folder}")
