"""The wandb workspace that shows what runs log."""

import json
from typing import Any

import wandb
import wandb_workspaces.reports.v2 as panels
import wandb_workspaces.workspaces as workspaces

from omnisal.errors import UserError, one_line
from omnisal.losses.weighted import SIGNS
from omnisal.measures import MEASURES

FIGURES = {
    "overlays": "Predicted beside true",
    "bias": "Learnt bias",
    "attention": "Attention to each angle",
    "weights": "Validation scores over (α, β)",
}
TABLES = ("test_images", "val_images", "weights")
SWEPT = ("seed", "optim.lr", "loss.kld", "loss.cc", "loss.nss", "loss.adaptive")


def build_workspace(entity: str, project: str) -> Any:
    def by_epoch(title: str, *keys: str) -> Any:
        return panels.LinePlot(title=title, x="epoch", y=list(keys))

    charts = {"mean": "", "σ": "_sigma", "weight": "_weight"}
    columns = [*map(panels.Config, SWEPT), panels.SummaryMetric("val/cc")]
    sections = {
        "Test scores": [
            panels.BarPlot(title=name, metrics=[f"test/{name}", f"test/prior_{name}"]) for name in MEASURES
        ],
        "Validation": [by_epoch(name, f"val/{name}") for name in MEASURES],
        "Training": [
            by_epoch("Loss", "train/loss"),
            by_epoch("Learning rate", "train/lr"),
            by_epoch("Adversarial losses", "train/generator", "train/discriminator"),
        ],
        "Loss terms": [
            by_epoch(f"{term}: {chart}", f"train/{term}{suffix}") for term in SIGNS for chart, suffix in charts.items()
        ],
        "Maps": [panels.MediaBrowser(title=title, media_keys=[f"figures/{name}"]) for name, title in FIGURES.items()],
        "Tables": [panels.WeavePanelSummaryTable(table_name=f"tables/{name}") for name in TABLES],
        "Sweep": [panels.ParallelCoordinatesPlot(columns=[panels.ParallelCoordinatesPlotColumn(c) for c in columns])],
    }
    return workspaces.Workspace(
        entity=entity,
        project=project,
        name="omnisal",
        sections=[workspaces.Section(name=name, panels=each, is_open=True) for name, each in sections.items()],
    )


def specification(workspace: Any) -> Any:
    """The JSON that saving sends."""
    return json.loads(workspace._to_model().spec.model_dump_json(by_alias=True, exclude_none=True))


def save(workspace: Any) -> None:
    try:
        workspace.save()
    except wandb.Error as error:
        raise UserError(f"--entity {workspace.entity}: {one_line(error)}") from error
