import logging
import os
import shutil
import sys

import pytest
import torch

os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """Ten synthetic scenes; do not change them."""
    from omnisal.data.synthetic import write_synthetic

    root = tmp_path_factory.mktemp("scenes")
    write_synthetic(root, scenes=10, height=128)
    return root


@pytest.fixture
def own_scenes(scenes, tmp_path):
    return shutil.copytree(scenes, tmp_path / "scenes")


@pytest.fixture(scope="session")
def smoke_run(scenes, tmp_path_factory):
    """The folder of a finished run; do not change it."""
    from omnisal.runs.train import train
    from tests.helpers import config_of

    folder = tmp_path_factory.mktemp("run")
    train(config_of(f"data.root={scenes}", "trainer.max_epochs=2"), folder)
    return folder


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `omnisal ...` in this process, giving (exit code, stdout, stderr)."""
    from omnisal.cli.main import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["omnisal", *map(str, arguments)])
        capsys.readouterr()
        code, level, handlers = 0, logging.root.level, list(logging.root.handlers)
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
        finally:
            # Hydra points the root logger at this test's stdout, which later tests would find closed.
            logging.root.setLevel(level)
            logging.root.handlers[:] = handlers
        out, err = capsys.readouterr()
        return (1, out, f"{err}{code}\n") if isinstance(code, str) else (code, out, err)

    return run
