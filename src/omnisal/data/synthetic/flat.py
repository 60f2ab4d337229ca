"""Flat pictures cut from synthetic scenes, for pretraining at smoke scale."""

from functools import partial
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from omnisal.data.layouts import read_gaze_set
from omnisal.data.pictures import GazeSet, ViewedPicture
from omnisal.data.synthetic.write import write_synthetic
from omnisal.io.pictures import read_panorama
from omnisal.sphere import Viewports

HEIGHT = 128
SIGMA_PIXELS = 3.0


def write_flat_synthetic(folder: Path, scenes: int) -> GazeSet:
    """Two level views of each scene, with the gaze that falls in them. Views of one scene share a split."""
    write_synthetic(folder, scenes, HEIGHT)
    source, views = read_gaze_set(folder), Viewports([(0, 0), (180, 0)], 90, (48, 64))
    pictures = []
    for scene in source.pictures:
        crops = views.extract(read_panorama(scene.file, (HEIGHT, 2 * HEIGHT)).pixels[None])[0]
        positions = views.project(torch.cat(scene.read_observers()))
        for number, (crop, points) in enumerate(zip(crops, positions, strict=True)):
            file = folder / f"{scene.name}-{number}.jpg"
            Image.fromarray(crop.permute(1, 2, 0).numpy()).save(file, quality=92, comment="synthetic")
            pictures.append(ViewedPicture(file.stem, file, partial(_shown, points), flat=True))
    splits = {
        split: [f"{name}-{number}" for name in names for number in range(len(views))]
        for split, names in (source.splits or {}).items()
    }
    return GazeSet("synthetic", pictures, splits, synthetic=True, sigma=SIGMA_PIXELS)


def _shown(points: Tensor) -> list[Tensor]:
    return [points[points.isfinite().all(-1)]]
