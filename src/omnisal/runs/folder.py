"""A run's folder."""

from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from omnisal.errors import UserError
from omnisal.io.files import write_text

CONFIG = "config.yaml"
RESULTS = ("checkpoints", "model.safetensors", "metrics.json")


def check_free(folder: Path, config: dict[str, Any]) -> None:
    """Refuse a folder that holds the results of another config."""
    if not any((folder / name).exists() for name in RESULTS):
        return
    stored = folder / CONFIG
    if not stored.is_file() or stored.read_text(encoding="utf-8") != OmegaConf.to_yaml(config):
        raise UserError(f"hydra.run.dir: {folder} holds a run with another config; choose a new folder")


def write_config(folder: Path, config: dict[str, Any]) -> None:
    write_text(folder / CONFIG, OmegaConf.to_yaml(config))
