import json
from functools import partial

import numpy as np
import pytest
import torch

from omnisal.io.sheets import read_csv
from tests.helpers import QUIET
from tests.runs.processes import exit_codes, meeting_point, record_training, run, run_ranks, start, trace_only

MODULES = {
    "pretrain": ("experiment=pretrain", "data.batch_size=1"),
    "branch": ("bias=elevation", "views=grid", "data.views_per_batch=1", "trainer.precision=bf16-mixed"),
    "adversarial": ("experiment=chao2021/branch",),
    "integrator": ("experiment=yamanaka2023/multi",),
    "combinator": ("experiment=chao2021/combinator",),
}


def scores(folder):
    return json.loads((folder / "metrics.json").read_text())


def assert_trained_together(folder):
    first, second = (torch.load(folder / f"rank{rank}.pt", weights_only=True) for rank in (0, 1))
    torch.testing.assert_close(first["state"], second["state"], rtol=0, atol=0)
    rows = read_csv(folder / "history.csv")
    for row, *ranks in zip(rows, first["epochs"], second["epochs"], strict=True):
        for term in ("kld", "cc", "nss"):
            own = [torch.cat([step[term] for step in steps]).double().numpy() for steps in ranks]
            assert not np.array_equal(*own, equal_nan=True)
            assert float(row[f"train/{term}"]) == pytest.approx(np.nanmean(np.concatenate(own)))
            assert float(row[f"train/{term}_sigma"]) == pytest.approx(np.nanstd(np.concatenate(own)))
    assert float(rows[1]["train/nss_weight"]) == pytest.approx(1 / max(0.01, float(rows[0]["train/nss_sigma"])))


@pytest.mark.parametrize("module", MODULES)
def test_every_module_trains_on_two_ranks_with_shared_statistics(scenes, tmp_path, module):
    data = () if module == "pretrain" else (f"data.root={scenes}",)
    command = ("train", *QUIET, *MODULES[module], *data, "loss=adaptive", "trainer.max_epochs=2")
    assert run_ranks(2, *command, f"hydra.run.dir={tmp_path}", prepare=partial(record_training, tmp_path)) == [0, 0]
    assert_trained_together(tmp_path)
    assert np.isfinite(scores(tmp_path)["val/cc"])


@pytest.mark.parametrize(("data", "pictures"), [((), 2), (("data.folds=2", "score_seen=true"), 5)])
def test_scores_are_the_same_for_one_two_and_three_processes(smoke_run, scenes, tmp_path, data, pictures):
    command = ("evaluate", *QUIET, f"checkpoint={smoke_run}", f"data.root={scenes}", *data)
    for count in (1, 2, 3):
        assert run_ranks(count, *command, f"hydra.run.dir={tmp_path}/{count}") == [0] * count
        assert scores(tmp_path / str(count)) == pytest.approx(scores(tmp_path / "1"), rel=1e-12)
        assert read_csv(tmp_path / f"{count}/test_images.csv") == read_csv(tmp_path / "1/test_images.csv")
    assert len(read_csv(tmp_path / "3/test_images.csv")) == scores(tmp_path / "3")["test/pictures"] == pictures


def on_two_nodes(command, second_only=(), prepare=None):
    where, command = meeting_point(), ("train", *QUIET, "trainer.num_nodes=2", *command)
    first = start(*command, variables=where | {"NODE_RANK": "0"}, prepare=prepare)
    return exit_codes(first, start(*command, *second_only, variables=where | {"NODE_RANK": "1"}, prepare=prepare))


def test_two_nodes_meet_on_loopback(scenes, tmp_path):
    command = (f"data.root={scenes}", "loss=adaptive", "trainer.max_epochs=2", f"hydra.run.dir={tmp_path}")
    assert on_two_nodes(command, prepare=partial(record_training, tmp_path)) == [0, 0]
    assert_trained_together(tmp_path)


@pytest.mark.parametrize("other", ["optim.lr=0.1", "hydra.run.dir={}/other"])
def test_nodes_that_disagree_do_not_train(scenes, tmp_path, other):
    assert on_two_nodes((f"data.root={scenes}", f"hydra.run.dir={tmp_path}"), [other.format(tmp_path)]) == [1, 1]
    assert not list(tmp_path.rglob("*.ckpt"))


def test_a_process_that_the_trainer_has_no_place_for_is_refused(command, monkeypatch, tmp_path):
    monkeypatch.setenv("RANK", "1")
    code, _, error = command("train", *QUIET, f"hydra.run.dir={tmp_path}")
    assert code == 1
    assert "trainer.devices" in error


def test_a_fusion_on_several_devices_is_done_once(smoke_run, scenes, tmp_path):
    fusion = ("experiment=chao2021/fusion", f"fusion.branches=[{smoke_run},{smoke_run}]", "fusion.steps=2")
    command = ("train", *QUIET, *fusion, f"data.root={scenes}", "trainer.devices=2", f"hydra.run.dir={tmp_path}")
    slurm = {"SLURM_NTASKS": "2", "SLURM_NTASKS_PER_NODE": "2", "SLURM_STEP_NUM_TASKS": "2"}
    assert run(*command, variables=slurm | {"SLURM_PROCID": "1"}) == 0
    assert not list(tmp_path.iterdir())
    assert run(*command, variables=slurm | {"SLURM_PROCID": "0"}) == 0
    assert scores(tmp_path)["test/cc"] == pytest.approx(scores(smoke_run)["test/cc"], abs=1e-5)


def test_compile_goes_through_dynamo_and_keeps_the_result(smoke_run, scenes, tmp_path):
    """With a backend that runs the traced graph as it is: the real one needs a C++ compiler and minutes."""
    command = ("train", *QUIET, f"data.root={scenes}", "trainer.max_epochs=2", "compile=true")
    assert run(*command, f"hydra.run.dir={tmp_path}", prepare=partial(trace_only, tmp_path / "traced")) == 0
    assert (tmp_path / "traced").exists()
    assert scores(tmp_path) == pytest.approx(scores(smoke_run), abs=1e-3)
