"""`omnisal train` and `omnisal evaluate` as Hydra apps."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from omnisal.errors import UserError, one_line
from omnisal.runs.config import resolve


def run_app(command: str, arguments: Sequence[str]) -> None:
    """Run `train` or `evaluate` with Hydra's command-line arguments."""
    command_line = sys.argv

    problems: list[str] = []

    def job(config: DictConfig) -> None:
        # Lightning starts the other ranks by replaying the command line.
        sys.argv = command_line
        # Hydra would add lines of its own to an error that passed through it.
        try:
            _run_job(command, config)
        except UserError as error:
            problems.append(str(error))
        except OmegaConfBaseException as error:
            problems.append(f"{error.full_key}: {str(error).splitlines()[0]}")

    sys.argv = [f"omnisal {command}", *arguments]
    # Without this, Hydra prints errors itself, at length.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    try:
        hydra.main("pkg://omnisal.conf", command, version_base="1.3")(job)()
    except MissingConfigException as error:
        choices = f"; choose from {', '.join(error.options)}" if error.options else ""
        raise UserError(f"no config named {error.missing_cfg_file}{choices}") from error
    except HydraException as error:
        raise UserError(one_line(error).split(" See https://")[0]) from error
    except OmegaConfBaseException as error:
        raise UserError(one_line(error)) from error
    finally:
        sys.argv = command_line
    if problems:
        raise UserError("; ".join(problems))


def _run_job(command: str, config: DictConfig) -> None:
    job = HydraConfig.get()
    folder = Path(job.runtime.output_dir)
    if job.mode == RunMode.MULTIRUN:
        _run_in_own_process(command, folder)
    elif command == "train":
        from omnisal.runs.train import train

        train(resolve(config), folder)
    else:
        from omnisal.runs.evaluate import evaluate

        evaluate(resolve(config), folder)


def _run_in_own_process(command: str, folder: Path) -> None:
    """Ranks that replayed a sweep's command line would each start at its first job, and mix configs."""
    job = HydraConfig.get()
    folders = [
        f"--config-dir={source.path}" for source in job.runtime.config_sources if source.provider == "command-line"
    ]
    print(f"Job {job.job.num}: {' '.join(job.overrides.task)}", flush=True)
    quoted = str(folder).replace("'", "\\'")
    overrides = [*job.overrides.task, f"hydra.run.dir='{quoted}'"]
    if subprocess.run([sys.executable, "-m", "omnisal", command, *folders, *overrides], check=False).returncode:
        raise UserError(f"job {job.job.num} failed: {' '.join(job.overrides.task)}")
