"""Scoring folders of maps from any model against a data set."""

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor
from tqdm import tqdm

from omnisal.data.pictures import SPLITS, GazeSet, ViewedPicture
from omnisal.errors import UserError
from omnisal.io.maps import read_map
from omnisal.measures import sign_of
from omnisal.metrics.statistics import CONFIDENCE, estimate, paired_p_value
from omnisal.report.comparison import Comparisons
from omnisal.runs.score_pairs import Pairs, pair_maps
from omnisal.runs.score_truth import Scorer, Scores, Truth
from omnisal.sphere.area import size_of

Result = dict[str, Any]
Rows = dict[str, Scores]

PANES = ("Prediction", "Against")
NO_SPLIT = "in no split"
MIXED = "The mean mixes splits, which flatters a model trained on this data; --split picks one. Not test pictures"


@dataclass
class Model:
    """One folder of maps, and what became of them."""

    folder: Path
    pairs: Pairs
    rows: Rows = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    failed: list[str] = field(default_factory=list)

    def add(self, scorer: Scorer, truth: Truth, label: str) -> Tensor | None:
        """Gives the map that was scored. A damaged one stops no other."""
        if not (file := self.pairs.files.get(truth.picture.name)):
            return None
        try:
            saliency = _read_panorama_map(file, truth)
        except UserError as error:
            self.failed.append(str(error))
        except OSError as error:
            self.failed.append(f"{file}: {error.strerror}")
        else:
            self.rows[label], self.files[label] = scorer.score(saliency, truth), file.name
            return saliency
        return None


def score_folder(
    folder: Path,
    scorer: Scorer,
    split: str | None = None,
    against: Path | None = None,
    baselines: bool = True,
    comparisons: Comparisons | None = None,
) -> Result:
    """Score every picture that has a map, or those of one split. The result is plain JSON, with None for missing."""
    gaze_set = scorer.gaze_set
    if gaze_set.flat:
        raise UserError(f"--data: {gaze_set.name} has flat pictures, and these protocols score only panoramas")
    pictures, labels = _in_split(gaze_set, split), _labels(gaze_set.pictures)
    models = [Model(path, pair_maps(path, gaze_set.pictures)) for path in (folder, against) if path]
    scored = [picture for picture in pictures if picture.name in models[0].pairs.files]
    for model in models:
        if not any(picture.name in model.pairs.files for picture in scored):
            wanted = f"the {split} split" if model is models[0] else f"those scored in {folder}"
            raise UserError(f"{model.folder}: has no map for any picture of {wanted}")

    prior: Rows = {}
    ceiling: Rows = {}
    sizes, own_maps = set(), 0
    notes: dict[str, list[str]] = {}
    for picture in tqdm(scored, "Scoring", unit="picture", disable=None, leave=False):
        truth, label = scorer.truth(picture), labels[picture.name]
        sizes.add(size_of(truth.saliency))
        own_maps += truth.own_size is not None
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
            maps = [model.add(scorer, truth, label) for model in models]
        if comparisons and label in models[0].rows:
            shown = {pane: saliency for pane, saliency in zip(PANES, maps, strict=False) if saliency is not None}
            comparisons.add(label, picture.file, shown, truth.saliency, truth.directions)
        for message in {str(warning.message) for warning in caught or ()}:
            notes.setdefault(message, []).append(label)
        if baselines and label in models[0].rows:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                prior[label], ceiling[label] = scorer.prior(truth), scorer.ceiling(truth)

    split_of = {labels[name]: part for part, names in (gaze_set.splits or {}).items() for name in names}
    for model in models:
        if doubtful := [labels[name] for name in model.pairs.doubtful if labels[name] in model.rows]:
            notes[f"Maps in {model.folder} that were predicted from another file than the data set's"] = doubtful
    if len({split_of.get(label) for label in models[0].rows}) > 1:
        notes[MIXED] = [label for label in models[0].rows if split_of.get(label) != "test"]

    def describe(model: Model) -> Result:
        lacking = [labels[picture.name] for picture in pictures if picture.name not in model.pairs.files]
        return _summary(model.rows, scorer) | {
            "splits": _by_split(model.rows, split_of, scorer),
            "predictions": str(model.folder),
            "files": model.files,
            "unpaired": {"maps": model.pairs.strays, "pictures": lacking},
            "failed": model.failed,
        }

    fitted_on = "all other pictures" if scorer.prior_pictures == gaze_set.pictures else "the other training pictures"
    return {
        "protocol": scorer.protocol,
        "data": gaze_set.name,
        "synthetic": gaze_set.synthetic,
        "split": split or "all",
        "sigma": scorer.degrees if own_maps < len(scored) else None,
        "maps_from_files": own_maps,
        "map_size": list(sizes.pop()) if len(sizes) == 1 else None,
        "seed": scorer.seed,
        "confidence": CONFIDENCE,
        **describe(models[0]),
        "prior": _summary(prior, scorer) | {"fitted_on": fitted_on} if baselines else None,
        "ceiling": _summary(ceiling, scorer) | {"sigma": scorer.degrees} if baselines else None,
        "against": describe(models[1]) if against else None,
        "difference": _difference(models[0].rows, models[1].rows, scorer) if against else None,
        "notes": notes,
    }


def _in_split(gaze_set: GazeSet, split: str | None) -> list[ViewedPicture]:
    if split is None:
        return gaze_set.pictures
    if not (names := set((gaze_set.splits or {}).get(split, ()))):
        raise UserError(f"--split: {gaze_set.name} has no {split} pictures; list them in splits.json, or leave it out")
    return [picture for picture in gaze_set.pictures if picture.name in names]


def _labels(pictures: Sequence[ViewedPicture]) -> dict[str, str]:
    """Each picture's file stem, or its name where two share a stem."""
    stems = Counter(picture.file.stem for picture in pictures)
    return {picture.name: picture.file.stem if stems[picture.file.stem] == 1 else picture.name for picture in pictures}


def _read_panorama_map(file: Path, truth: Truth) -> Tensor:
    saliency = read_map(file, truth.own_size or size_of(truth.saliency))
    height, width = size_of(saliency)
    if height > width:
        raise UserError(f"{file}: {width}×{height} is higher than it is wide; are its rows and columns swapped?")
    return saliency


def _summary(rows: Rows, scorer: Scorer) -> Result:
    table = {label: {name: row.get(name, math.nan) for name in scorer.measures} for label, row in rows.items()}
    estimates = {name: estimate((row[name] for row in table.values()), scorer.seed) for name in scorer.measures}
    return {
        "pictures": len(rows),
        "mean": {name: found.mean for name, found in estimates.items()},
        "intervals": {name: found.interval for name, found in estimates.items()},
        "missing": {name: len(rows) - found.count for name, found in estimates.items()},
        "images": {
            label: {name: None if math.isnan(value) else value for name, value in row.items()}
            for label, row in table.items()
        },
    }


def _by_split(rows: Rows, split_of: dict[str, str], scorer: Scorer) -> Result | None:
    """A summary for each split, where the rows span several."""
    parts: dict[str, Rows] = {split: {} for split in (*SPLITS, NO_SPLIT)}
    for label, row in rows.items():
        parts[split_of.get(label, NO_SPLIT)][label] = row
    summaries = {split: _summary(part, scorer) | {"images": list(part)} for split, part in parts.items() if part}
    return summaries if len(summaries) > 1 else None


def _difference(first: Rows, second: Rows, scorer: Scorer) -> Result:
    """First minus second, on the pictures that both have."""
    names = scorer.measures
    rows = {key: {name: row[name] - second[key][name] for name in names} for key, row in first.items() if key in second}
    gains = {name: [sign_of(name) * row[name] for row in rows.values()] for name in names}
    return _summary(rows, scorer) | {
        "p_value": {name: paired_p_value(values, scorer.seed) for name, values in gains.items()},
        "better": {name: sum(value > 0 for value in values) for name, values in gains.items()},
        "worse": {name: sum(value < 0 for value in values) for name, values in gains.items()},
    }
