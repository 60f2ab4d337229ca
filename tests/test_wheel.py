"""The built wheel, installed outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers import QUIET, REPOSITORY


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "outputs", "multirun")
    shutil.copytree(REPOSITORY, folder / "source", ignore=ignored)
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", folder / "site", folder / "source"], check=True, capture_output=True)
    shutil.rmtree(folder / "source")
    return folder / "site"


def test_the_wheel_holds_every_file_of_the_package(installed):
    for source, target in (("src/omnisal", "omnisal"), ("conf", "omnisal/conf")):
        files = [file for file in (REPOSITORY / source).rglob("*") if file.is_file() and file.suffix != ".pyc"]
        assert [
            file for file in files if not (installed / target / file.relative_to(REPOSITORY / source)).exists()
        ] == []
    assert (installed / "omnisal/weights/fast.safetensors").stat().st_size <= 10_000_000


def test_the_wheel_predicts_and_trains(installed, scenes, tmp_path):
    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(installed)}
        return subprocess.run(
            arguments, cwd=tmp_path, env=environment, check=True, capture_output=True, text=True
        ).stdout

    assert run(sys.executable, "-c", "import omnisal.conf; print(omnisal.conf.__file__)").startswith(str(installed))
    run(installed / "bin/omnisal", "predict", scenes / "Stimuli", "--out", "maps")
    run(installed / "bin/omnisal", "train", "experiment=fast", *QUIET, "hydra.run.dir=run")
    assert len(list(tmp_path.glob("maps/*.npy"))) == 10
    assert (tmp_path / "run/checkpoints/last.ckpt").is_file()
