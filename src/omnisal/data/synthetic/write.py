"""Synthetic scenes as a data set in the Salient360! 2018 layout."""

from pathlib import Path
from random import Random

from omnisal.data.synthetic.gaze import simulate_scanpath
from omnisal.data.synthetic.render import render
from omnisal.data.synthetic.scene import make_scene
from omnisal.errors import UserError
from omnisal.io.files import atomic, write_json, write_text

MARKER = "SYNTHETIC.txt"
NOTICE = "These pictures are generated and their gaze is simulated. Scores on them say nothing about real viewers.\n"
HEADER = "Idx, longitude, latitude, start timestamp\n"
OBSERVERS = 20


def write_synthetic(root: Path, scenes: int = 10, height: int = 512, seed: int = 0) -> None:
    """Fill a new folder, or one that this wrote earlier. A scene and its gaze depend only on its id and `seed`."""
    for name, value, least, most in (("scenes", scenes, 1, 10_000), ("height", height, 16, 4096)):
        if not isinstance(value, int) or not least <= value <= most:
            raise UserError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    if root.exists() and not (root / MARKER).is_file() and (not root.is_dir() or any(root.iterdir())):
        raise UserError(f"{root}: already in use, and has no {MARKER}; name a new or empty folder")
    write_text(root / MARKER, NOTICE)
    pictures, scanpaths = root / "Stimuli", root / "HE/Scanpaths/L"
    for stale in [*pictures.glob("P[0-9]*_*x*.jpg"), *scanpaths.glob("HEscanpath_*.txt")]:
        stale.unlink()

    ids = list(range(1, scenes + 1))
    for number in ids:
        scene = make_scene(number, seed)
        with atomic(pictures / f"P{number}_{2 * height}x{height}.jpg") as temporary:
            render(scene, height).save(temporary, quality=92, subsampling=0, comment="synthetic")
        targets, rng = scene.targets(), Random(f"gaze {seed} {number}")
        rows = (
            f"{index},{x:.6f},{y:.6f},{start:.1f}\n"
            for _ in range(OBSERVERS)
            for index, (x, y, start) in enumerate(simulate_scanpath(targets, rng))
        )
        write_text(scanpaths / f"HEscanpath_{number}.txt", HEADER + "".join(rows))

    held_out = round(scenes / 5)
    val, test = scenes - 2 * held_out, scenes - held_out
    write_json(root / "splits.json", {"train": ids[:val], "val": ids[val:test], "test": ids[test:]})
