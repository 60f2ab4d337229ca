"""The pictures in a run's `figures` folder, which wandb shows too."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from omnisal.data.base import GazeDataModule
from omnisal.data.panoramas import PanoramaDataModule
from omnisal.io.sheets import read_csv
from omnisal.nets.bias import LearntBias
from omnisal.pipeline.integrator import Integrator
from omnisal.report.overlay import draw_overlay
from omnisal.report.plots import plot_lines, plot_pictures, plot_weightings
from omnisal.runs.results import map_file
from omnisal.sphere import resize

OVERLAYS = 4
OVERLAY_SIZE = (192, 384)


@torch.no_grad()
def draw_figures(
    folder: Path, pipeline: Any, data: GazeDataModule[Any], split: str | None, history: Sequence[dict[str, float]] = ()
) -> None:
    figures, source = folder / "figures", f"{data.gaze_set.name} data"
    if len(history) > 1:
        plot_lines(figures / "loss.png", f"Loss terms, {source}", _loss_charts(history), "epoch")
    if isinstance(bias := getattr(pipeline, "bias", None), LearntBias):
        labels = ["all views"] if len(bias.pitches) == 1 else [f"{pitch:+g}°" for pitch in bias.pitches]
        gains = dict(zip(labels, bias.gains.detach().relu().cpu().numpy(), strict=True))
        plot_pictures(figures / "bias.png", f"Learnt bias, {source}", gains, 5)
    if (folder / "weights.csv").exists() and len(pipeline.weights) in (2, 3):
        title = f"Validation scores by weighting, {source}"
        plot_weightings(figures / "weights.png", title, read_csv(folder / "weights.csv"))
    if split and isinstance(data, PanoramaDataModule):
        plot_pictures(figures / "overlays.png", f"{split} pictures, {source}", _overlays(folder, data, split), 2)
        if isinstance(pipeline, Integrator):
            panorama = data.picture(data.splits[split][0]).pictures.to(next(pipeline.parameters()).device) / 255
            weights = pipeline.eval().attention_maps(panorama)[0].cpu().numpy()
            angles = (f"{views.settings['fov'][1]:g}°" for views in pipeline.view_sets)
            title = f"Attention to each angle, first {split} picture, {source}"
            plot_pictures(figures / "attention.png", title, dict(zip(angles, weights, strict=True)), 3)


def _loss_charts(history: Sequence[dict[str, float]]) -> dict[str, Any]:
    terms = [key.removesuffix("_weight") for key in history[0] if key.endswith("_weight")]
    epochs = [row["epoch"] for row in history]
    return {
        chart: {
            term.removeprefix("train/"): (epochs, [row.get(term + suffix, np.nan) for row in history]) for term in terms
        }
        for chart, suffix in {"mean": "", "σ": "_sigma", "weight": "_weight"}.items()
    }


def _overlays(folder: Path, data: PanoramaDataModule, split: str) -> dict[str, Any]:
    overlays = {}
    for number in data.splits[split][:OVERLAYS]:
        picture, name = data.picture(number), data.gaze_set.pictures[number].name
        predicted = torch.from_numpy(np.load(map_file(folder, split, data, number)))
        for label, saliency in (("predicted", predicted), ("true", picture.density[0])):
            overlays[f"{name}: {label}"] = draw_overlay(picture.pictures[0], resize(saliency, OVERLAY_SIZE).numpy())
    return overlays
