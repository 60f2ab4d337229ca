"""A job of a sweep, and how to tell without starting it that it is finished."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from omnisal.errors import UserError
from omnisal.io.files import write_text
from omnisal.runs.config import resolve
from omnisal.runs.folder import SCORES
from omnisal.runs.job import Status, read_status, run_in_process
from omnisal.runs.ranks import is_first_rank

STAMP = ".inputs"
INPUTS = ("data.root", "pretraining.data.root", "start_from", "checkpoint", "fusion.branches")


@dataclass(frozen=True)
class SweepJob:
    """`overrides` are its point of the grid, and `arguments` its whole command line."""

    number: int
    command: str
    overrides: list[str]
    arguments: list[str]
    folder: Path
    stamp: str | None

    def is_finished(self) -> bool:
        """False when in doubt: the job's own process then compares contents, and trains only if it must."""
        stored, status = self.folder / STAMP, read_status(self.folder)
        unchanged = stored.is_file() and stored.read_text() == self.stamp
        return unchanged and status is not None and status.ok and (self.folder / SCORES).is_file()

    def run(self, environment: Mapping[str, str]) -> Status:
        print(f"Job {self.number}: {' '.join(self.overrides)}", flush=True)
        status = run_in_process(self.command, self.arguments, self.folder, environment)
        if status.ok and is_first_rank({**os.environ, **environment}):
            write_text(self.folder / STAMP, self.stamp or "")
        return status


def input_stamps() -> Callable[[DictConfig], str | None]:
    """A digest of a job's config and of its input files' sizes and times; None where its inputs are not known."""
    files_digest = cache(_files_digest)

    def stamp_of(config: DictConfig) -> str | None:
        task = OmegaConf.masked_copy(config, [str(key) for key in config if key not in ("hydra", "logger")])
        try:
            plain = resolve(task)
            named: list[Any] = [OmegaConf.select(task, key) for key in INPUTS]
        except UserError:
            return None
        names = [name for each in named if each for name in (each if OmegaConf.is_list(each) else [each])]
        paths = [Path(str(name)).expanduser() for name in names]
        own_reader = not str(OmegaConf.select(task, "data._target_")).startswith("omnisal.")
        if own_reader or not all(path.exists() for path in paths):
            return None
        return hashlib.sha256(json.dumps([plain, [files_digest(path) for path in paths]]).encode()).hexdigest()

    return stamp_of


def _files_digest(root: Path) -> str:
    inside = (Path(folder, name) for folder, _, names in os.walk(root, followlinks=True) for name in names)
    stats = {str(path): path.stat() for path in (root, *inside) if path.is_file()}
    marks = sorted((name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats.items())
    return hashlib.sha256(json.dumps(marks).encode()).hexdigest()
