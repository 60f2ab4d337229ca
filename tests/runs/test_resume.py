import signal
from functools import partial

import pytest
import torch

from tests.helpers import QUIET
from tests.runs.processes import kill_at_file, run, run_ranks, signal_in_epoch

THREE_EPOCHS = ("train", *QUIET, "trainer.max_epochs=3")
ADAPTIVE = ("loss=adaptive", "net.dropout=0.2", "data.mirror=true", "data.random_yaw=true")
ADVERSARIAL = ("experiment=chao2021/branch", "data.visits=3", "trainer.accumulate_grad_batches=2")


def assert_same_result(folder, unbroken):
    for name in ("metrics.json", "history.csv", "test_images.csv"):
        assert (folder / name).read_text() == (unbroken / name).read_text()
    for name in ("best.ckpt", "last.ckpt"):
        ours, theirs = (torch.load(each / "checkpoints" / name, weights_only=True) for each in (folder, unbroken))
        assert "loss.sigmas" in ours["state_dict"]
        torch.testing.assert_close(ours["state_dict"], theirs["state_dict"], rtol=0, atol=0)


@pytest.mark.parametrize("experiment", [ADAPTIVE, ADVERSARIAL], ids=["adaptive", "adversarial"])
def test_a_run_that_is_killed_again_and_again_ends_like_an_unbroken_one(scenes, tmp_path, experiment):
    command = (*THREE_EPOCHS, f"data.root={scenes}", *experiment)
    assert run(*command, f"hydra.run.dir={tmp_path}/unbroken") == 0
    command = (*command, f"hydra.run.dir={tmp_path}/killed")
    for moment in (
        partial(kill_at_file, "best.ckpt", written=True),
        partial(kill_at_file, "last.ckpt", written=True),
        partial(signal_in_epoch, 1),
        partial(kill_at_file, "last.ckpt", written=False),
        partial(kill_at_file, "last.ckpt", written=True),
        partial(kill_at_file, "last.ckpt", written=True),
        partial(kill_at_file, "model.safetensors", written=False),
        partial(kill_at_file, "metrics.json", written=False),
    ):
        assert run(*command, prepare=moment) == -signal.SIGKILL
    assert run(*command) == 0
    assert_same_result(tmp_path / "killed", tmp_path / "unbroken")
    assert not list((tmp_path / "killed").rglob(".*"))


def test_two_ranks_resume_to_the_unbroken_result(scenes, tmp_path):
    command = (*THREE_EPOCHS, f"data.root={scenes}", *ADVERSARIAL)
    assert run_ranks(2, *command, f"hydra.run.dir={tmp_path}/unbroken") == [0, 0]
    command = (*command, f"hydra.run.dir={tmp_path}/killed")
    assert -signal.SIGKILL in run_ranks(2, *command, prepare=partial(signal_in_epoch, 1))
    assert run_ranks(2, *command) == [0, 0]
    assert_same_result(tmp_path / "killed", tmp_path / "unbroken")


def test_a_terminated_run_is_no_success_and_keeps_its_best_epoch_when_moved(scenes, tmp_path):
    # At this rate the net stops improving at once, so an early epoch is the best.
    command = (*THREE_EPOCHS, f"data.root={scenes}", "select=kld", "loss.kld=0", "loss.nss=1", "optim.lr=0.05")
    assert run(*command, f"hydra.run.dir={tmp_path}/unbroken") == 0
    assert torch.load(tmp_path / "unbroken/checkpoints/best.ckpt", weights_only=True)["epoch"] < 2
    stop = partial(signal_in_epoch, 2, signal.SIGTERM)
    assert run(*command, f"hydra.run.dir={tmp_path}/stopped", prepare=stop) == 128 + signal.SIGTERM
    moved = (tmp_path / "stopped").rename(tmp_path / "moved")
    assert run(*command, f"hydra.run.dir={moved}") == 0
    assert_same_result(moved, tmp_path / "unbroken")
