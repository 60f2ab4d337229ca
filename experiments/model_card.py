"""The figures of docs/models.md.

python experiments/model_card.py scores DATA SWEEP [OTHER...]   # each OTHER is compared with SWEEP, by picture
python experiments/model_card.py stability MODEL PICTURE...
"""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy.stats import bootstrap

import omnisal
from omnisal.data.layouts import read_gaze_set
from omnisal.io.sheets import read_csv
from omnisal.metrics import all_metrics, fixation_counts, score
from omnisal.sphere import sum_of_gaussians, to_density

METRICS = ("nss", "auc_judd", "cc", "kld", "sim", "information_gain")
BY_FIXATION = ("nss", "auc_judd", "information_gain")
SIZE = (128, 256)
# Without a floor, one fixation far from all others would cost the ceiling tens of bits.
CEILING_SIGMA, CEILING_FLOOR = 5.0, 0.1
TURNS = (7, 30, 101, 180)

Scores = dict[str, np.ndarray]


def held_out(sweep: Path, sheet: str = "test_images.csv") -> Scores:
    """Each metric on every fold's test pictures, in the order of their names."""
    rows = sorted((row for file in sweep.glob(f"*/{sheet}") for row in read_csv(file)), key=lambda row: row["image"])
    return {name: np.array([float(row[name]) for row in rows]) for name in METRICS}


def ceiling(data: Path) -> dict[str, float]:
    """Each observer's fixations, predicted from all other observers'."""
    means = []
    for picture in read_gaze_set(data).pictures:
        observers, metrics = picture.read_observers(), all_metrics("sphere")
        maps = torch.stack([sum_of_gaussians(fixations, SIZE, CEILING_SIGMA) for fixations in observers])
        others = CEILING_FLOOR + (1 - CEILING_FLOOR) * to_density((maps.sum(0) - maps).clamp_min(0))
        counts = torch.stack([fixation_counts(fixations, SIZE) for fixations in observers])
        for name in BY_FIXATION:
            metrics[name].update(others, maps, counts, torch.arange(len(maps)))
        each = [list(metrics[name].per_image(sync=False).values()) for name in BY_FIXATION]
        means.append(np.average(each, 1, counts.sum((1, 2)).numpy()))
    return dict(zip(BY_FIXATION, np.mean(means, 0), strict=True))


def with_interval(values: np.ndarray, sign: str = "") -> str:
    low, high = bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    return f"{values.mean():{sign}.3f} [{low:{sign}.3f}, {high:{sign}.3f}]"


def print_row(label: str, cells: list[str]) -> None:
    print(f"| {label} | {' | '.join(cells)} |")


def print_scores(data: Path, sweep: Path, *others: Path) -> None:
    model, prior, top = held_out(sweep), held_out(sweep, "test_prior.csv"), ceiling(data)
    closed = {name: (model[name].mean() - prior[name].mean()) / (top[name] - prior[name].mean()) for name in top}
    print_row(f"{len(model['cc'])} pictures", list(METRICS))
    print_row(sweep.name, [with_interval(model[name]) for name in METRICS])
    print_row("latitude prior", [f"{prior[name].mean():.3f}" for name in METRICS])
    print_row("other observers", [f"{top[name]:.3f}" if name in top else "" for name in METRICS])
    print_row("gap closed", [f"{closed[name]:.0%}" if name in top else "" for name in METRICS])
    for other in others:
        scores = held_out(other)
        print_row(other.name, [with_interval(scores[name] - model[name], "+") for name in METRICS])


def print_stability(model: str, *files: Path) -> None:
    """CC between a picture's map and that of the picture turned, or shrunk to 1024×512."""
    predictor, found = omnisal.load(model), {"turned": [], "at 1K": []}
    for number, file in enumerate(files):
        picture = Image.open(file).convert("RGB")
        own, share = predictor.predict(np.asarray(picture), (180, 360)), TURNS[number % len(TURNS)] / 360
        turned = predictor.predict(np.roll(picture, round(share * picture.width), 1), (180, 360))
        found["turned"].append(score(np.roll(turned, -round(share * 360), 1), own)["cc"])
        small = picture.resize((1024, 512), Image.Resampling.LANCZOS)
        found["at 1K"].append(score(predictor.predict(small, (180, 360)), own)["cc"])
    for label, values in found.items():
        print_row(label, [f"mean {np.mean(values):.3f}", f"lowest {min(values):.3f}", str(np.round(values, 3))])


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["scores", *folders] if len(folders) > 1:
            print_scores(*map(Path, folders))
        case ["stability", name, *pictures] if pictures:
            print_stability(name, *map(Path, pictures))
        case _:
            sys.exit(__doc__)
