"""A run's folder, and what makes two runs the same."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from omegaconf import OmegaConf

from omnisal.errors import UserError
from omnisal.io.files import file_digest, write_text

if TYPE_CHECKING:
    from omnisal.data.base import GazeDataModule

CONFIG = "config.yaml"
IDENTITY = "identity.txt"
MODEL = "model.safetensors"
PROVENANCE = "provenance.json"
SCORES = "metrics.json"
RESULTS = ("checkpoints", MODEL, SCORES)
# The temporary names of omnisal.io.files.atomic.
HALF_WRITTEN = f".{'[0-9a-f]' * 32}.*"
# Files count by their content, wherever they lie; the rest changes no result.
IGNORED = {
    *("start_from", "checkpoint", "data.root", "fusion.branches", "pretraining"),
    *("logger", "feature_cache", "trainer.enable_progress_bar"),
}


def identity(config: dict[str, Any], data: str, sources: Sequence[Path]) -> str:
    """A digest of all that a result depends on: the config, the data's digest, and upstream checkpoints."""
    kept = {
        key: {name: value for name, value in node.items() if f"{key}.{name}" not in IGNORED}
        if isinstance(node, dict)
        else node
        for key, node in config.items()
        if key not in IGNORED
    }
    digests = [data, *map(file_digest, sources)]
    return hashlib.sha256(json.dumps([kept, digests], sort_keys=True).encode()).hexdigest()


def data_digest(data: "GazeDataModule[Any]") -> str:
    """Of the pictures, gaze and maps in each split."""
    digest = hashlib.sha256()
    for split, numbers in data.splits.items():
        for number in numbers:
            picture = data.gaze_set.pictures[number]
            digest.update(f"{split} {picture.name} {picture.fingerprint}".encode(errors="backslashreplace"))
            for values in [*data.observers(number), *([picture.read_map()] if picture.read_map else [])]:
                digest.update(values.numpy().tobytes())
    return digest.hexdigest()


def check_free(folder: Path, run: str) -> None:
    """Refuse a folder that holds the results of another run."""
    stored = folder / IDENTITY
    if any((folder / name).exists() for name in RESULTS) and not (stored.is_file() and stored.read_text() == run):
        raise taken(folder)


def taken(folder: Path) -> UserError:
    return UserError(f"hydra.run.dir: {folder} holds a run with another config, data or start; choose a new folder")


def holds_other_config(folder: Path, config: dict[str, Any]) -> bool:
    """The part of `check_free` that needs no data."""
    if not ((folder / CONFIG).is_file() and any((folder / name).exists() for name in RESULTS)):
        return False
    stored: Any = OmegaConf.to_container(OmegaConf.load(folder / CONFIG))
    return identity(stored, "", []) != identity(config, "", [])


def claim(folder: Path, run: str, config: dict[str, Any]) -> None:
    for place in ("", "checkpoints/", "figures/", "*_maps/"):
        for left_by_a_kill in folder.glob(place + HALF_WRITTEN):
            left_by_a_kill.unlink()
    write_text(folder / IDENTITY, run)
    write_text(folder / CONFIG, OmegaConf.to_yaml(config))


def read_provenance(folder: Path) -> dict[str, Any]:
    return json.loads((folder / PROVENANCE).read_bytes())


def finished_scores(folder: Path) -> dict[str, Any] | None:
    """`metrics.json` is written last, so it marks a finished run."""
    return json.loads((folder / SCORES).read_bytes()) if (folder / SCORES).is_file() else None
