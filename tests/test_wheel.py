"""omnisal as users install it, from a wheel and from a git URL, and extended by the example's package."""

import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import distributions

import numpy as np
import pytest

from omnisal.data.layouts import read_gaze_set
from omnisal.io.checkpoints import read_checkpoint
from tests.helpers import QUIET, REPOSITORY

IGNORED = shutil.ignore_patterns(".*_cache", ".git", ".venv", "__pycache__", "*.egg-info", "build", "outputs")


def run(*arguments, **options):
    result = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def pip(action, *arguments):
    run(sys.executable, "-m", "pip", action, "--no-deps", "--no-index", "--no-build-isolation", *arguments)


def install(source, site):
    pip("install", "--no-compile", "--target", site, source)
    return site


def command_of(site, folder, *other_sites):
    """The installed script, run in `folder`. Only the dependencies come from this environment."""
    options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (site, *other_sites)))}}
    assert run(sys.executable, "-c", "import omnisal.conf as c; print(c.__file__)", **options).startswith(str(site))
    return lambda *arguments: run(site / "bin/omnisal", *arguments, **options)


def contents(folder, pattern="**/*"):
    files = (file for file in folder.glob(pattern) if file.is_file() and file.suffix != ".pyc")
    return {file.relative_to(folder): file.read_bytes() for file in files}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return shutil.copytree(REPOSITORY, tmp_path_factory.mktemp("checkout") / "source", ignore=IGNORED)


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--wheel-dir", folder, source)
    (file,) = folder.glob("*.whl")
    return file


@pytest.fixture(scope="module")
def from_wheel(wheel):
    return install(wheel, wheel.parent / "site")


@pytest.fixture(scope="module")
def from_git(source, tmp_path_factory):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    for step in (["init"], ["add", "."], ["commit", "--message", "All"]):
        run(*git, *step, cwd=source)
    return install(f"git+{source.as_uri()}", tmp_path_factory.mktemp("git"))


def test_the_wheel_holds_every_file_of_the_package_and_its_terms(source, wheel, from_wheel):
    package = contents(from_wheel / "omnisal")
    assert contents(source / "src/omnisal").items() <= package.items()
    assert contents(source / "conf") == contents(from_wheel / "omnisal/conf")
    assert contents(source / "experiments", "*/*.yaml") == contents(from_wheel / "omnisal/experiments", "**/*.yaml")
    assert (from_wheel / "omnisal/py.typed").is_file()
    assert (from_wheel / "omnisal/weights/fast.safetensors").stat().st_size <= 10_000_000
    assert wheel.stat().st_size < 30_000_000
    (installed,) = distributions(path=[str(from_wheel)])
    assert installed.metadata["License-Expression"] == "MIT"
    assert "the omnisal authors" in installed.read_text("licenses/LICENSE")
    assert "Salient360!" in installed.read_text("licenses/WEIGHTS.md")


def test_a_git_url_installs_the_same_files_as_the_wheel(from_git, from_wheel):
    """So what the next tests show for either holds for both."""
    assert contents(from_git / "omnisal") == contents(from_wheel / "omnisal")
    assert contents(from_git / "bin") == contents(from_wheel / "bin")


def test_an_install_predicts_trains_and_reproduces(from_git, scenes, tmp_path):
    omnisal = command_of(from_git, tmp_path)
    omnisal("predict", scenes / "Stimuli/P1_256x128.jpg", "--out", "maps")
    assert np.load(tmp_path / "maps/P1_256x128.npy").shape == (512, 1024)
    omnisal("train", "experiment=fast", *QUIET, "hydra.run.dir=run")
    assert (tmp_path / "run/checkpoints/last.ckpt").is_file()
    omnisal("reproduce", "chao2021/fig7", "--out", "tables", *QUIET)
    assert list(tmp_path.glob("tables/**/metrics.json"))
    assert (tmp_path / "tables/chao2021/fig7/table.csv").is_file()


def test_a_package_adds_its_own_net_loss_and_data_set(source, from_wheel, scenes, tmp_path):
    study = tmp_path / "study"
    study.mkdir()
    for picture in read_gaze_set(scenes).pictures:
        shutil.copy(picture.file, study / f"{picture.name}.jpg")
        gaze = {number: fixations.tolist() for number, fixations in enumerate(picture.read_observers())}
        (study / f"{picture.name}.json").write_text(json.dumps(gaze))
    omnisal = command_of(from_wheel, tmp_path, install(source / "examples/extension", tmp_path / "site"))

    omnisal("train", "experiment=my_lab", "data.root=study", *QUIET, "trainer.max_epochs=3", "hydra.run.dir=run")
    checkpoint = read_checkpoint(tmp_path / "run/model.safetensors")
    assert checkpoint.description["net"] == {"kind": "my_lab.net:TinyNet", "width": 16}
    assert checkpoint.provenance["data"] == "my lab"
    history = np.genfromtxt(tmp_path / "run/history.csv", delimiter=",", names=True, deletechars="")
    assert history["train/hellinger"][-1] < history["train/hellinger"][0]

    omnisal("predict", study / f"{picture.name}.jpg", "--model", "run", "--out", "maps")
    assert np.load(tmp_path / f"maps/{picture.name}.npy").std() > 0
