"""Handing a sweep's jobs to one of Hydra's launchers: in turn, side by side with joblib, or through submitit."""

import os
import socket
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.core.config_loader import ConfigLoader
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn, JobStatus
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext
from omegaconf import DictConfig

from omnisal.errors import UserError
from omnisal.runs.gpus import GpuPool, visible_gpus
from omnisal.runs.job import Status, quoted, record_failure
from omnisal.runs.sweep_job import SweepJob


def launch(jobs: Sequence[SweepJob], config: DictConfig, loader: ConfigLoader) -> dict[int, Status]:
    """Run the jobs and wait for all. Gives their statuses by number."""
    context = HydraContext(loader, Callbacks(config))
    kind = config.hydra.launcher._target_
    if "submitit" in kind:
        statuses = _submit(jobs, config, context)
    else:
        gpus = visible_gpus() if "joblib" in kind else []
        if gpus and config.hydra.launcher.n_jobs == -1:
            config.hydra.launcher.n_jobs = len(gpus)
        with tempfile.TemporaryDirectory(prefix="omnisal-gpus-") as locks:
            task = partial(_run_next, jobs, GpuPool(gpus, Path(locks)) if gpus else None)
            returned = _launcher(config, context, task).launch([_placed(job) for job in jobs], 0)
        statuses = [_status(job, each) for job, each in zip(jobs, returned, strict=True)]
    return {job.number: status for job, status in zip(jobs, statuses, strict=True)}


def _launcher(config: DictConfig, context: HydraContext, task: Callable[[DictConfig], Status]) -> Launcher:
    return Plugins.instance().instantiate_launcher(context, task, config)


def _placed(job: SweepJob) -> list[str]:
    """Launchers number the jobs that they are given, among which the finished ones are missing."""
    return [*job.overrides, f"hydra.sweep.subdir={quoted(job.folder)}"]


def _status(job: SweepJob, returned: JobReturn) -> Status:
    if returned.status == JobStatus.COMPLETED:
        return returned.return_value
    return record_failure(returned._return_value, job.folder)


def _run_next(jobs: Sequence[SweepJob], pool: GpuPool | None, config: DictConfig) -> Status:
    job = jobs[HydraConfig.get().job.num]
    if pool is None:
        return job.run({})
    with pool.take(config.trainer.devices) as gpus:
        return job.run({"CUDA_VISIBLE_DEVICES": ",".join(gpus)})


def _submit(jobs: Sequence[SweepJob], config: DictConfig, context: HydraContext) -> list[Status]:
    """One submission for each job, not an array: each asks for its own devices, and is waited for though others die."""
    launchers = []
    for job in jobs:
        own = context.config_loader.load_sweep_config(config, job.overrides)
        _check_tasks(own)
        launchers.append(_launcher(own, context, partial(_run_as_task, job, _free_port())))

    def wait_for(job: SweepJob, launcher: Launcher) -> Status:
        try:
            return _status(job, launcher.launch([_placed(job)], job.number)[0])
        except Exception as error:
            return record_failure(error, job.folder)

    # Its threads are daemons, so Ctrl-C does not wait for the queue.
    with ThreadPool(min(len(jobs), config.hydra.launcher.get("array_parallelism", len(jobs)))) as pool:
        return pool.starmap(wait_for, zip(jobs, launchers, strict=True), chunksize=1)


def _check_tasks(config: DictConfig) -> None:
    devices, nodes = config.trainer.devices, config.trainer.num_nodes
    if not isinstance(devices, int) or devices < 1:
        raise UserError(f"trainer.devices must be a count for submitit, not {devices}")
    if (config.hydra.launcher.tasks_per_node, config.hydra.launcher.nodes) != (devices, nodes):
        raise UserError(
            "hydra.launcher.tasks_per_node and nodes must equal trainer.devices and num_nodes;"
            " hydra/launcher=slurm sets them"
        )


def _run_as_task(job: SweepJob, port: int, _: DictConfig) -> Status:
    """Lightning reads its rank from Slurm's variables, but does not know those of submitit's local executor."""
    rank = os.environ.get("SUBMITIT_LOCAL_LOCALID")
    return job.run({} if rank is None else {"LOCAL_RANK": rank, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)})


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
