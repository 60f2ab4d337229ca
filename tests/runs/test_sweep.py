import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hydra._internal.utils import get_args_parser
from omegaconf import OmegaConf

from omnisal.errors import UserError
from omnisal.io.sheets import read_csv
from omnisal.runs import sweep_job
from omnisal.runs.assemble import assemble
from omnisal.runs.gpus import GpuPool
from omnisal.runs.job import Status, read_status, run_here
from omnisal.runs.sweep import Sweep
from tests.helpers import QUIET, config_of, omnisal
from tests.runs.processes import run


def planned(*arguments):
    sweep = Sweep("train", get_args_parser().parse_args([*QUIET, *arguments]))
    return sweep, *sweep.plan()


def scores(folder):
    return json.loads((folder / "metrics.json").read_text())


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


@pytest.fixture
def started(monkeypatch, tmp_path):
    """The folders of the jobs that were started. They are forked, which saves their imports."""
    folders = []

    def forked(command, arguments, folder, environment):
        def work():
            if run(command, *arguments, "hydra.mode=RUN", f"hydra.run.dir={folder}"):
                raise UserError("<b>refused</b>")

        folders.append(folder)
        return run_here(work, folder)

    monkeypatch.setattr(sweep_job, "run_in_process", forked)
    monkeypatch.chdir(tmp_path)
    return folders


def test_work_that_fails_leaves_its_traceback_until_it_succeeds(tmp_path):
    assert run_here(lambda: 1 / 0, tmp_path) == Status("failed", "ZeroDivisionError: division by zero")
    assert not read_status(tmp_path).ok
    assert "lambda: 1 / 0" in (tmp_path / "traceback.txt").read_text()
    assert run_here(lambda: None, tmp_path).ok
    assert not (tmp_path / "traceback.txt").exists()


def test_a_job_that_is_running_is_not_started_again(tmp_path):
    second = []
    assert run_here(lambda: second.append(run_here(pytest.fail, tmp_path)), tmp_path).ok
    assert "another process" in second[0].error


def test_the_summary_is_over_folds_and_seeds_and_shows_failures(command, started, scenes):
    grid = ("net.width=big,4", "seed=0,1", "data.folds=4", "data.fold=0,1", "trainer.max_epochs=1")
    code, out, error = command("train", "-m", *QUIET, f"data.root={scenes}", *grid)
    assert (code, error.count("\n"), len(started)) == (1, 1, 8)
    assert "4 of 8 jobs failed" in error
    folder, values = started[0].parent, [scores(job)["test/cc"] for job in started[4:]]
    failed, finished = read_csv(folder / "summary.csv")
    assert (failed["net.width"], failed["failed"], failed["test/cc"]) == ("big", "4", "")
    assert float(finished["test/cc"]) == pytest.approx(np.mean(values))
    assert float(finished["test/cc_sd"]) == pytest.approx(np.std(values, ddof=1))
    assert [row["state"] for row in read_csv(folder / "jobs.csv")] == ["failed"] * 4 + ["ok"] * 4
    markdown = (folder / "summary.md").read_text()
    for text in (out, markdown):
        assert f"{np.mean(values):.3f} ± {np.std(values, ddof=1):.3f}" in text
        assert "Job 3 failed (net.width=big seed=1 data.fold=1)" in text
    assert "<b>" not in markdown


def test_a_repeated_sweep_starts_only_what_is_unfinished_or_changed(command, started, smoke_run, own_scenes):
    def repeat():
        started.clear()
        code = command("evaluate", "-m", *QUIET, f"checkpoint={smoke_run}", f"data.root={own_scenes}", "split=val,test")
        return code[0], [folder.name for folder in started]

    assert repeat() == (0, ["0", "1"])
    folder = started[0].parent
    assert repeat() == (0, [])
    shutil.rmtree(folder / "1")
    assert repeat() == (0, ["1"])
    (own_scenes / "splits.json").write_text('{"train": [1, 2], "val": [9], "test": [10]}')
    assert repeat() == (1, ["0", "1"])
    assert "test/cc" not in read_csv(folder / "summary.csv")[0]


@pytest.mark.parametrize(
    ("name", "count"), [("losses", 4), ("seeds", 5), ("folds", 4), ("fovs", 3), ("angles", 3), ("fusion", 9)]
)
def test_the_ready_sweeps_compose(name, count):
    needed = ["fusion.branches=[a,b,c]"] if name == "fusion" else []
    sweep, _, jobs = planned(f"+sweep={name}", *needed, *([] if name == "seeds" else ["seed=0"]))
    assert sweep.is_set_in_config()
    configs = [config_of(*job.overrides) for job in jobs]
    assert len({json.dumps(config) for config in configs}) == count
    for config in configs:
        if name == "fusion":
            assert config["fusion"]["alpha"] + config["fusion"]["beta"] <= 1
        elif name != "seeds":
            assemble(config)


@pytest.mark.parametrize(
    ("overrides", "named"),
    [
        ("loss=kld,nothing", "loss/nothing"),
        ("seed=0,1 hydra.sweep.subdir=same", "hydra.sweep.subdir"),
        ("seed=range(1000000000)", "10000 jobs"),
        ("seed=interval(0,1)", "sweep"),
        ("trainer.devices=2 hydra/launcher=submitit_local", "tasks_per_node"),
        ("trainer.devices=auto hydra/launcher=slurm", "trainer.devices"),
        ("--config-dir=nowhere", "nowhere"),
        ("hydra.run.dir=mine", "hydra.sweep.dir"),
        ("seed=range(0,3,0)", "values"),
        ("hydra/launcher=gpus hydra.launcher.n_jobs=0", "n_jobs"),
        ("--cfg hydra", "--cfg"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_job(command, started, overrides, named):
    code, _, error = command("train", "-m", *QUIET, *overrides.split())
    assert (code, error.count("\n"), started) == (1, 1, [])
    assert named in error


@pytest.mark.parametrize("variable", ["WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "NODE_RANK"])
@pytest.mark.parametrize("sweep", ["-m", "hydra.mode=MULTIRUN"])
def test_a_sweep_is_not_run_once_for_each_rank(command, started, monkeypatch, variable, sweep):
    monkeypatch.setenv(variable, "2")
    code, _, error = command("train", sweep, *QUIET, "seed=0,1")
    assert (code, started) == (1, [])
    assert "started once" in error


def test_slurm_is_asked_for_a_task_and_a_gpu_for_each_device():
    sweep, config, jobs = planned("hydra/launcher=slurm", "trainer.accelerator=gpu", "trainer.devices=1,4")
    asked = [sweep.loader.load_sweep_config(config, job.overrides).hydra.launcher for job in jobs]
    assert [(each.tasks_per_node, each.gpus_per_node, each.nodes) for each in asked] == [(1, 1, 1), (4, 4, 1)]


def test_no_gpu_is_held_twice(tmp_path):
    pool, held, guard = GpuPool(["a", "b", "c"], tmp_path), [], threading.Lock()

    def job(count):
        with pool.take(count) as gpus:
            with guard:
                held.extend(gpus)
                assert len(set(held)) == len(held)
            time.sleep(0.02)
            with guard:
                held[:] = set(held) - set(gpus)
        return len(gpus)

    counts = np.random.default_rng(0).integers(1, 4, 12).tolist()
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(job, counts)) == counts
    with pytest.raises(UserError, match=r"trainer\.devices"):
        job(4)


def test_a_killed_sweep_goes_on_and_each_job_trains_its_own_config_on_two_ranks(command, scenes, tmp_path, monkeypatch):
    """Real processes throughout. The second start skips a job, which is where replayed ranks would mix configs."""
    monkeypatch.chdir(tmp_path)
    root = shutil.copytree(scenes, tmp_path / "it's a, b=c")
    Path("my configs/loss").mkdir(parents=True)
    Path("my configs/loss/mine.yaml").write_text("defaults: [kld, _self_]\ncc: 0.25\n")
    grid = ("trainer.devices=1,2", "views.size=[32,48]", "loss=mine", f'data.root="{root}"', "logger.wandb=offline")
    sweep = ("train", "-m", "--config-dir", "my configs", *QUIET, *grid, "hydra.sweep.dir='my sweep'")
    folder = tmp_path / "my sweep"
    with subprocess.Popen([sys.executable, "-m", "omnisal", *sweep], stdout=subprocess.PIPE) as first:
        wait_until(lambda: read_status(folder / "1") or first.poll() is not None)
        time.sleep(0.5)
        first.kill()
        # The pipe closes only when the job has died with its sweep.
        first.stdout.read()
    assert (read_status(folder / "0").state, read_status(folder / "1").state) == ("ok", "running")
    assert not (folder / "1/metrics.json").exists()

    code, out, _ = command(*sweep)
    assert code == 0, out
    assert "1 already finished" in out
    config = OmegaConf.load(folder / "1/config.yaml")
    assert (config.trainer.devices, config.views.size, config.loss.cc) == (2, [32, 48], 0.25)
    assert (config.data.root, config.logger.group) == (str(root), "my sweep")
    assert len(list(folder.glob("1/wandb/offline-run-*"))) == 1


def test_joblib_gives_each_job_a_free_gpu_and_outlives_failures(tmp_path):
    """Each job's loss reports its GPU, waits for the other job, and fails: once by raising, once by dying."""
    (tmp_path / "probe.py").write_text(
        "import os, pathlib, time\n"
        "def meet():\n"
        "    pathlib.Path('gpu' + os.environ['CUDA_VISIBLE_DEVICES']).touch()\n"
        "    for _ in range(2000):\n"
        "        time.sleep(0.05 * (len(list(pathlib.Path().glob('gpu*'))) < 2))\n"
        "def raises(): meet(); raise RuntimeError('no\\nluck')\n"
        "def dies(): meet(); os.kill(os.getpid(), 9)\n"
    )
    (tmp_path / "loss").mkdir()
    for name in ("raises", "dies"):
        (tmp_path / f"loss/{name}.yaml").write_text(f"_target_: probe.{name}\n")
    grid = ("--config-dir=.", *QUIET, "loss=raises,dies", "hydra/launcher=gpus", "hydra.sweep.dir=s")
    result = omnisal("train", "-m", *grid, cwd=tmp_path, env=os.environ | {"CUDA_VISIBLE_DEVICES": "5,7"})
    assert result.returncode == 1
    assert sorted(path.name for path in tmp_path.glob("gpu*")) == ["gpu5", "gpu7"]
    errors = [row["error"] for row in read_csv(tmp_path / "s/jobs.csv")]
    assert errors == ["RuntimeError: no luck", f"killed by signal {signal.SIGKILL:d}"]
    assert "probe.py" in (tmp_path / "s/0/traceback.txt").read_text()


def test_submitit_starts_a_task_for_each_rank(command, scenes, tmp_path):
    grid = ("hydra/launcher=slurm_rehearsal", "trainer.devices=2", f"hydra.sweep.dir={tmp_path}")
    code, out, _ = command("train", "-m", *QUIET, f"data.root={scenes}", *grid)
    assert code == 0, out
    assert read_status(tmp_path / "0").ok
    printed = ["Results:" in log.read_text() for log in sorted(tmp_path.glob(".submitit/*/*_log.out"))]
    assert printed == [True, False]


def test_a_sweep_into_anothers_folder_changes_nothing(command, started, scenes, tmp_path):
    sweep = ("train", "-m", *QUIET, f"data.root={scenes}", f"hydra.sweep.dir={tmp_path}/s")
    assert command(*sweep, "optim.lr=0.001")[0] == 0
    before = {file: file.read_bytes() for file in (tmp_path / "s").rglob("*") if file.is_file()}
    assert "hydra.sweep.dir" in command(*sweep, "optim.lr=0.002")[2]
    assert before == {file: file.read_bytes() for file in (tmp_path / "s").rglob("*") if file.is_file()}
