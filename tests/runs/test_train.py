import csv
import hashlib
import json
import shutil
import struct
from unittest.mock import Mock

import pytest

from omnisal.data.panoramas import PanoramaDataModule
from omnisal.errors import UserError
from omnisal.runs.evaluate import evaluate
from omnisal.runs.folder import data_digest
from omnisal.runs.train import train
from tests.data.folders import study
from tests.helpers import config_of

METRICS = ("kld", "cc", "sim", "nss", "auc_judd", "information_gain")


def scores(folder):
    return json.loads((folder / "metrics.json").read_text())


def test_a_run_leaves_its_config_scores_and_rows(smoke_run):
    rows = list(csv.DictReader((smoke_run / "test_images.csv").read_text().splitlines()))
    for name in METRICS:
        assert scores(smoke_run)[f"test/{name}"] == pytest.approx(sum(float(row[name]) for row in rows) / len(rows))
    assert {row["data"] for row in rows} == {"synthetic"}
    assert scores(smoke_run)["synthetic"] == 1
    assert json.loads((smoke_run / "provenance.json").read_text())["scale"] == "smoke"
    assert "backbone: test_resnet" in (smoke_run / "config.yaml").read_text()
    assert "train/kld" in (smoke_run / "logs/version_0/metrics.csv").read_text()


def test_the_kept_epoch_is_the_best_on_validation(smoke_run):
    log = csv.DictReader((smoke_run / "logs/version_0/metrics.csv").read_text().splitlines())
    assert scores(smoke_run)["val/cc"] == pytest.approx(max(float(row["val/cc"]) for row in log if row["val/cc"]))


def test_evaluating_a_run_gives_its_scores(smoke_run, scenes, tmp_path):
    summary = evaluate(config_of(f"checkpoint={smoke_run}", f"data.root={scenes}", app="evaluate"), tmp_path)
    assert [summary[f"test/{name}"] for name in METRICS] == [scores(smoke_run)[f"test/{name}"] for name in METRICS]


def test_pictures_that_were_trained_on_are_not_scored_as_held_out(smoke_run, scenes, tmp_path):
    config = config_of(f"checkpoint={smoke_run}", f"data.root={scenes}", "data.folds=2", app="evaluate")
    summary = evaluate(config, tmp_path)
    splits = json.loads((scenes / "splits.json").read_text())
    trained = {f"P{number}" for number in splits["train"] + splits["val"]}
    scored = {row["image"] for row in csv.DictReader((tmp_path / "test_images.csv").read_text().splitlines())}
    assert scored == {"P10", "P2", "P4", "P6", "P8"} - trained
    assert summary["test/left_out"] == 5 - len(scored) > 0


def test_the_seed_decides_the_result(scenes, tmp_path):
    results = [
        train(config_of("experiment=fast", f"data.root={scenes}", f"seed={seed}"), tmp_path / str(index))
        for index, seed in enumerate((0, 0, 1))
    ]
    assert results[0] == results[1] != results[2]


def test_a_folder_is_continued_by_its_own_config_and_refused_to_another(smoke_run, scenes, tmp_path):
    folder = shutil.copytree(smoke_run, tmp_path / "run")
    with pytest.raises(UserError, match="another config"):
        train(config_of(f"data.root={scenes}", "seed=1"), folder)
    assert scores(folder) == scores(smoke_run)


def test_a_finished_run_can_be_run_again(scenes, tmp_path):
    config = config_of(f"data.root={scenes}", "trainer.max_epochs=2")
    assert train(config, tmp_path) == train(config, tmp_path)


@pytest.mark.parametrize(
    "overrides",
    [
        ("views=grid", "data.views_per_batch=4", "data.batch_size=2", "+test_views.step=45"),
        ("views=panorama", "net.frozen=true", "data.validate=false"),
        ("model.supervise=sphere", "finish.latitude_bands=4", "finish.blur=5", "trainer.precision=bf16-mixed"),
    ],
)
def test_options_combine(scenes, tmp_path, overrides):
    assert -1 < train(config_of(f"data.root={scenes}", *overrides), tmp_path)["test/cc"] < 1


def test_the_data_digest_is_that_of_release_0_1_and_gaze_is_parsed_once(tmp_path):
    data = PanoramaDataModule(study(tmp_path, "image,observer,yaw,pitch\nroom,a,10,20\nroom,b,-30,5\n"), map_height=8)
    picture = data.gaze_set.pictures[0]
    picture.read_observers = Mock(wraps=picture.read_observers)
    heading = f"train room {hashlib.sha256(picture.file.read_bytes()).hexdigest()[:16]}"
    assert data_digest(data) == hashlib.sha256(heading.encode() + struct.pack("4f", 10, 20, -30, 5)).hexdigest()
    assert data.gaze(0)[1].tolist() == [[10, 20], [-30, 5]]
    assert picture.read_observers.call_count == 1
