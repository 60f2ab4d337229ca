"""The figures of docs/models.md.

python experiments/model_card.py scores DATA SWEEP [OTHER...]   # each OTHER is compared with SWEEP, by picture
python experiments/model_card.py stability MODEL PICTURE...
"""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import omnisal
from omnisal.data.layouts import read_gaze_set
from omnisal.data.pictures import GazeSet
from omnisal.io.sheets import read_csv
from omnisal.metrics import fixation_counts, score
from omnisal.metrics.statistics import estimate
from omnisal.runs.score_truth import Scorer
from omnisal.sphere import sum_of_gaussians, to_density

METRICS = ("nss", "auc_judd", "cc", "kld", "sim", "information_gain")
SIZE = (128, 256)
# Without a floor, one fixation far from all others would cost the ceiling tens of bits.
CEILING_SIGMA, CEILING_FLOOR = 5.0, 0.1
TURNS = (7, 30, 101, 180)

Scores = dict[str, np.ndarray]


def held_out(sweep: Path, pictures: list[str], sheet: str = "test_images.csv") -> Scores:
    """Each metric on each picture, from the folds that tested on it, as the mean over seeds."""
    rows = [row for file in sweep.glob(f"*/{sheet}") for row in read_csv(file)]
    own = [[row for row in rows if row["image"] == picture] for picture in pictures]
    if not all(own):
        sys.exit(f"{sweep}: its folds do not test on every picture")
    return {name: np.array([np.mean([float(row[name]) for row in each]) for each in own]) for name in METRICS}


def ceiling(gaze_set: GazeSet) -> dict[str, float]:
    """That of `omnisal score`, and the information gain, which that lacks."""
    scorer = Scorer(gaze_set)
    truths = map(scorer.truth, gaze_set.pictures)
    each = [scorer.ceiling(truth) | {"information_gain": bits_from_others(truth.observers)} for truth in truths]
    return {name: float(np.mean([scores[name] for scores in each])) for name in each[0]}


def bits_from_others(observers: list[torch.Tensor]) -> float:
    maps = torch.stack([sum_of_gaussians(fixations, SIZE, CEILING_SIGMA) for fixations in observers])
    others = CEILING_FLOOR + (1 - CEILING_FLOOR) * to_density((maps.sum(0) - maps).clamp_min(0))
    counts = torch.stack([fixation_counts(fixations, SIZE) for fixations in observers])
    return float((counts * others.log2()).sum() / counts.sum())


def with_interval(values: np.ndarray, sign: str = "") -> str:
    low, high = estimate(values).interval
    return f"{values.mean():{sign}.3f} [{low:{sign}.3f}, {high:{sign}.3f}]"


def print_row(label: str, cells: list[str]) -> None:
    print(f"| {label} | {' | '.join(cells)} |")


def print_scores(data: Path, sweep: Path, *others: Path) -> None:
    gaze_set = read_gaze_set(data)
    names = [picture.name for picture in gaze_set.pictures]
    model, prior, top = held_out(sweep, names), held_out(sweep, names, "test_prior.csv"), ceiling(gaze_set)
    closed = {name: (model[name].mean() - prior[name].mean()) / (top[name] - prior[name].mean()) for name in top}
    print_row(f"{len(model['cc'])} pictures", list(METRICS))
    print_row(sweep.name, [with_interval(model[name]) for name in METRICS])
    print_row("latitude prior", [f"{prior[name].mean():.3f}" for name in METRICS])
    print_row("other observers", [f"{top[name]:.3f}" if name in top else "" for name in METRICS])
    print_row("gap closed", [f"{closed[name]:.0%}" if name in top else "" for name in METRICS])
    for other in others:
        scores = held_out(other, names)
        print_row(other.name, [with_interval(scores[name] - model[name], "+") for name in METRICS])


def print_stability(model: str, *files: Path) -> None:
    """CC between a picture's map and that of the picture after each of `TURNS`, or shrunk to 1024×512."""
    predictor, found = omnisal.load(model), {"turned": [], "at 1K": []}
    for file in files:
        picture = Image.open(file).convert("RGB")
        own = predictor.predict(np.asarray(picture), (180, 360))
        for turn in TURNS:
            turned = predictor.predict(np.roll(picture, round(turn / 360 * picture.width), 1), (180, 360))
            found["turned"].append(score(np.roll(turned, -turn, 1), own)["cc"])
        small = picture.resize((1024, 512), Image.Resampling.LANCZOS)
        found["at 1K"].append(score(predictor.predict(small, (180, 360)), own)["cc"])
    for label, values in found.items():
        print_row(label, [f"mean {np.mean(values):.3f}", f"lowest {min(values):.3f}"])


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["scores", *folders] if len(folders) > 1:
            print_scores(*map(Path, folders))
        case ["stability", name, *pictures] if pictures:
            print_stability(name, *map(Path, pictures))
        case _:
            sys.exit(__doc__)
