"""The page of `omnisal evaluate`, made from the files in its folder."""

from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from omnisal.data.panoramas import PanoramaDataModule
from omnisal.io.sheets import as_cell, read_csv
from omnisal.report.comparison import Comparisons
from omnisal.report.pages import INDEX, written_by
from omnisal.report.scores import number_text, write_scores_page
from omnisal.report.wording import printable
from omnisal.runs.folder import SCORES, read_provenance
from omnisal.runs.results import Summary, map_file, method

GENERATOR = "omnisal evaluate"


def write_evaluation_page(folder: Path, data: PanoramaDataModule, split: str, summary: Summary) -> str:
    """Gives a line for the user. The scores stand without the page, so nothing in its way is an error."""
    index = folder / INDEX
    try:
        if index.exists() and not written_by(index, GENERATOR):
            return printable(f"No report: {index} was not written by {GENERATOR}, and is kept.")
        _write(folder, data, split, summary)
    except OSError as error:
        return printable(f"No new report: {error.filename}: {error.strerror}")
    return printable(f"Report: {index.absolute()}")


def _write(folder: Path, data: PanoramaDataModule, split: str, summary: Summary) -> None:
    table, numbers = folder / f"{split}_images.csv", data.splits[split]
    rows = {row["image"]: row for row in read_csv(table)}
    metrics = [name for name in next(iter(rows.values())) if name not in ("image", "data")]
    comparisons, scores = Comparisons(folder), {}
    for number in tqdm(numbers, "Drawing", unit="picture", disable=None, leave=False):
        picture = data.gaze_set.pictures[number]
        saliency = torch.from_numpy(np.load(map_file(folder, split, data, number)))
        comparisons.add(picture.name, picture.file, {"Prediction": saliency}, *data.gaze(number))
        row = rows.get(as_cell(picture.name), {})
        scores[picture.name] = {name: float(row[name]) if row.get(name) else None for name in metrics}
    means = [
        [label, *(number_text(summary.get(prefix + name)) for name in metrics)]
        for label, prefix in {f"mean ({len(numbers)})": f"{split}/", "latitude prior": f"{split}/prior_"}.items()
        if f"{prefix}cc" in summary
    ]
    left_out = summary.get(f"{split}/left_out")
    write_scores_page(
        comparisons,
        GENERATOR,
        read_provenance(folder)["checkpoint"],
        f"{method(folder)}, {split} split",
        [["", *metrics], *means],
        scores,
        links={"CSV": table.name, "JSON": SCORES},
        remarks=[f"Left out, because the model has seen them: {left_out}"] if left_out else [],
    )
