"""`-m`: Hydra's grid of jobs, of which only the unfinished are launched, and their summary.

Hydra's own loop launches every job and gives up at the first failure, so its parts are driven from here.
"""

import hashlib
import json
from argparse import Namespace
from itertools import islice
from pathlib import Path
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_automatic_config_search_path
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict

from omnisal.errors import UserError
from omnisal.report.wording import counted
from omnisal.runs.config import resolve
from omnisal.runs.folder import holds_other_config
from omnisal.runs.job import Status, quoted
from omnisal.runs.launchers import launch
from omnisal.runs.ranks import is_one_of_several
from omnisal.runs.sweep_job import SweepJob, input_stamps
from omnisal.runs.sweep_summary import write_summary

CONFIGS = "pkg://omnisal.conf"
MOST_JOBS = 10_000


class Sweep:
    """`options` are Hydra's parsed command line."""

    def __init__(self, command: str, options: Namespace) -> None:
        self.command, self.overrides = command, list(options.overrides)
        self.config_name = options.config_name or command
        given = {name: getattr(options, f"config_{name}") for name in ("path", "name", "dir")}
        self.flags = [f"--config-{name}={value}" for name, value in given.items() if value]
        self.loader = _config_loader(options)
        self.hydra = Hydra(command, self.loader)

    def is_set_in_config(self) -> bool:
        return bool(self.hydra.get_mode(self.config_name, self.overrides) == RunMode.MULTIRUN)

    def run(self) -> None:
        if is_one_of_several():
            raise UserError("-m must be started once, not by srun or torchrun; use hydra/launcher=slurm")
        config, jobs = self.plan()
        folder = Path(config.hydra.sweep.dir).absolute()
        pending = [job for job in jobs if not job.is_finished()]
        print(f"{counted(len(jobs), 'job')} in {folder}, {len(jobs) - len(pending)} already finished", flush=True)
        launched = launch(pending, config, self.loader) if pending else {}
        statuses = [launched.get(job.number, Status("ok")) for job in jobs]
        print(write_summary(folder, jobs, statuses))
        if failed := sum(not status.ok for status in statuses):
            raise UserError(f"{failed} of {len(jobs)} jobs failed; see {folder / 'summary.md'}")

    def plan(self) -> tuple[DictConfig, list[SweepJob]]:
        """The sweep's own config, and its jobs. A job that does not compose stops the sweep before it starts."""
        if any(override.lstrip("+").startswith("hydra.run.dir=") for override in self.overrides):
            raise UserError("hydra.run.dir is for a single run; a sweep's folder is hydra.sweep.dir")
        try:
            grid = self._grid(self._compose())
        except UserError:
            raise
        except ValueError as error:
            raise UserError(f"the sweep's values cannot be listed: {error}") from error
        name = hashlib.sha256(json.dumps([self.flags, grid]).encode()).hexdigest()[:10]
        config = self._compose(f"hydra.job.name={self.command}-{name}")
        if OmegaConf.select(config, "hydra.launcher.n_jobs") == 0:
            raise UserError("hydra.launcher.n_jobs must not be 0")
        folder = Path(config.hydra.sweep.dir).absolute()
        stamp_of, jobs = input_stamps(), []
        for number, overrides in enumerate(grid):
            own = self.loader.load_sweep_config(config, overrides)
            with open_dict(own):
                own.hydra.job.num = own.hydra.job.id = number
            group = [] if OmegaConf.select(own, "logger.group") else [f"logger.group={quoted(folder.name)}"]
            arguments = [*self.flags, *_raw(config.hydra.overrides)["hydra"], *overrides, *group]
            own_folder = folder / str(own.hydra.sweep.subdir)
            _check_folder(own_folder, own)
            jobs.append(SweepJob(number, self.command, overrides, arguments, own_folder, stamp_of(own)))
        if len({job.folder for job in jobs}) < len(jobs):
            raise UserError("hydra.sweep.subdir must differ from job to job")
        return config, jobs

    def _compose(self, *defaults: str) -> DictConfig:
        return self.loader.load_configuration(self.config_name, [*defaults, *self.overrides], RunMode.MULTIRUN)

    def _grid(self, config: DictConfig) -> list[list[str]]:
        sweeper = config.hydra.sweeper
        if not sweeper._target_.endswith(".BasicSweeper"):
            raise UserError("hydra/sweeper must be basic: a sweep is a grid")
        written = [f"{key}={value}" for key, value in _raw(sweeper).get("params", {}).items()]
        overrides = OverridesParser.create(self.loader).parse_overrides(
            [*written, *_raw(config.hydra.overrides)["task"]]
        )
        count = 1
        for override in {each.get_key_element(): each for each in overrides}.values():
            if override.is_discrete_sweep():
                count *= sum(1 for _ in islice(override.sweep_string_iterator(), MOST_JOBS + 1))
        if not 0 < count <= MOST_JOBS:
            raise UserError(f"a sweep must have from 1 to {MOST_JOBS} jobs")
        return BasicSweeper.split_arguments(overrides, None)[0]


def _check_folder(folder: Path, config: DictConfig) -> None:
    """Before anything is written, so that a mistaken command leaves an earlier sweep's records as they are."""
    try:
        plain = resolve(OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"]))
    except UserError:
        return  # The job reports this itself.
    if holds_other_config(folder, plain):
        raise UserError(f"hydra.sweep.dir: {folder} holds a run with another config; choose a new folder")


def _raw(node: DictConfig) -> dict[str, Any]:
    """Interpolations in an override are the job's to resolve."""
    plain: Any = OmegaConf.to_container(node)
    return {key: value for key, value in plain.items() if value is not None}


def _config_loader(options: Namespace) -> ConfigLoader:
    search_path = create_automatic_config_search_path(None, __name__, options.config_path or CONFIGS)
    if options.config_dir:
        if not Path(options.config_dir).is_dir():
            raise UserError(f"--config-dir: {options.config_dir} is not a folder")
        search_path.prepend("command-line", f"file://{Path(options.config_dir).absolute()}", SearchPathQuery("schema"))
    return ConfigLoaderImpl(search_path)
