"""`omnisal train` and `omnisal evaluate` as Hydra apps."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import hydra
from hydra._internal.utils import get_args_parser
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from omnisal.errors import UserError
from omnisal.runs.config import hydra_errors_in_one_line, resolve
from omnisal.runs.ranks import is_first_rank
from omnisal.runs.sweep import CONFIGS, Sweep


def run_app(command: str, arguments: Sequence[str]) -> None:
    """Run `train` or `evaluate` with Hydra's command-line arguments."""
    command_line = sys.argv

    problems: list[Exception] = []

    def job(config: DictConfig) -> None:
        # Lightning starts the other ranks by replaying the command line.
        sys.argv = command_line
        # Hydra would add lines of its own to an error that passed through it.
        try:
            _run_job(command, config)
        except UserError as error:
            problems.append(error)

    sys.argv = [f"omnisal {command}", *arguments]
    # Without this, Hydra prints errors itself, at length.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    try:
        with hydra_errors_in_one_line():
            single_run = hydra.main(CONFIGS, command, version_base="1.3")(job)
            if sweep := _sweep_of(command):
                sweep.run()
            else:
                single_run()
    finally:
        sys.argv = command_line
    if problems:
        raise problems[0]


def _run_job(command: str, config: DictConfig) -> None:
    job = HydraConfig.get()
    if job.mode == RunMode.MULTIRUN:
        # Ranks that replayed a sweep's command line would each start at its first job, and mix configs.
        raise UserError("hydra.mode: start a sweep with -m")
    folder = Path(job.runtime.output_dir)
    if command == "evaluate":
        from omnisal.runs.evaluate import evaluate

        evaluate(resolve(config), folder)
    # A fusion is one process's work, however many were started.
    elif "fusion" not in config or is_first_rank():
        from omnisal.runs.train import train

        train(resolve(config), folder)


def _sweep_of(command: str) -> Sweep | None:
    options = get_args_parser().parse_args()
    if sum(map(bool, (options.run, options.multirun, options.cfg, options.info, options.shell_completion))) > 1:
        raise UserError("give only one of -m, --run, --cfg, --info and --shell-completion")
    if options.help or options.hydra_help or options.cfg or options.info or options.shell_completion:
        return None
    sweep = Sweep(command, options)
    return sweep if options.multirun or sweep.is_set_in_config() else None
