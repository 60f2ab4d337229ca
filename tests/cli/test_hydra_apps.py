import logging

import pytest

from tests.helpers import QUIET, omnisal


@pytest.mark.parametrize(
    ("overrides", "named"),
    [
        ("views.fov=180", "views.fov"),
        ("views.size=big", "views.size"),
        ("+views.colour=1", "views.colour"),
        ("views.fvo=90", "views.fvo"),
        ("+test_views.step=0", "test_views.step"),
        ("optim.lr=-1", "optim.lr"),
        ("optim.name=adan", "optim.name"),
        ("loss.kld=0", "loss.kld"),
        ("net.backbone=resnet_18", "net.backbone"),
        ("net.levels=[9]", "net"),
        ("net._target_=no.Such", "net._target_"),
        ("data.folds=4 data.fold=4", "data.fold"),
        ("data.folds=99", "data.folds"),
        ("data.root=/no/such/folder", "/no/such/folder"),
        ("data.mirror=maybe", "data.mirror"),
        ("scale=cpu", "data.root"),
        ("trainer.max_epochs=-1", "trainer.max_epochs"),
        ("trainer.accelerator=abacus", "trainer"),
        ("+trainer.max_epoch=1", "max_epoch"),
        ("seed=one", "seed"),
        ("+sede=1", "sede"),
        ("experiment=slow", "experiment/slow"),
        ("finish.latitude_bands=4", "model.supervise"),
        ("model.supervise=sphere data.views_per_batch=2", "data.views_per_batch"),
        ("seed=1,2", "seed=1,2"),
        ("seed=${nothing}", "seed"),
    ],
)
def test_a_bad_config_gets_one_line_that_names_the_key(command, tmp_path, overrides, named):
    code, _, error = command("train", *QUIET, f"hydra.run.dir={tmp_path}", *overrides.split())
    assert code == 1
    assert named in error
    assert error.count("\n") == 1
    assert list(tmp_path.iterdir()) == []


def test_evaluate_needs_a_checkpoint(command, tmp_path):
    code, _, error = command("evaluate", *QUIET, f"hydra.run.dir={tmp_path}")
    assert (code, error.count("\n")) == (1, 1)
    assert "checkpoint" in error


def test_defaults_log_to_an_offline_wandb_run(tmp_path):
    result = omnisal("train", "experiment=fast", "scale=smoke", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "synthetic data, smoke scale" in result.stdout
    (log,) = tmp_path.glob("outputs/*/*/wandb/offline-run-*/*.wandb")
    assert b"test/cc" in log.read_bytes()
    assert b"test_resnet" in log.read_bytes()


@pytest.mark.parametrize("flag", ["--hydra-help", "--info=searchpath"])
def test_a_command_leaves_later_tests_the_logging_that_it_found(command, flag):
    before = logging.root.level, list(logging.root.handlers)
    assert command("train", flag)[0] == 0
    assert (logging.root.level, logging.root.handlers) == before
