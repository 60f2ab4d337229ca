"""The experiments that train and fine-tune the shipped models."""

import json

import numpy as np
import pytest
import torch

from omnisal.data.likeness import as_numbers
from omnisal.errors import UserError
from omnisal.io.checkpoints import Checkpoint, read_checkpoint
from omnisal.pipeline.description import describe, rebuild
from omnisal.pipeline.transfer import start_from
from omnisal.runs.assemble import assemble
from omnisal.runs.train import train
from tests.helpers import QUIET, config_of, omnisal


@pytest.fixture(scope="module", params=["fast", "best"])
def trained(request, scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    train(config_of(f"experiment={request.param}", f"data.root={scenes}"), folder)
    return request.param, folder


def weights_of(folder):
    return read_checkpoint(folder / "model.safetensors").weights


def test_one_experiment_runs_both_stages(trained):
    first, second = (read_checkpoint(trained[1] / stage / "model.safetensors") for stage in ("pretraining", ""))
    assert (first.description["kind"], second.description["kind"]) == ("flat", "multiscale")
    assert set(first.provenance["trained_on"]) < set(second.provenance["trained_on"])
    name = "net.logit.weight"
    assert 0 < (first.weights[name] - second.weights[name]).abs().max() < 0.02


def test_fine_tuning_starts_from_the_whole_model(trained, scenes, tmp_path):
    name, folder = trained
    start = (f"experiment=finetune/{name}", f"start_from={folder}", f"data.root={scenes}")
    train(config_of(*start, "trainer.max_epochs=0"), tmp_path)
    torch.testing.assert_close(weights_of(tmp_path), weights_of(folder))
    assert not (tmp_path / "pretraining").exists()


def test_without_flat_pictures_it_trains_on_panoramas_alone_and_says_so(scenes, tmp_path, capsys):
    train(config_of("experiment=best", f"data.root={scenes}", "pretraining.data.synthetic_scenes=0"), tmp_path)
    assert "pretraining.data.root is not set" in capsys.readouterr().out
    assert weights_of(tmp_path)["net.axes"].any()


@pytest.mark.parametrize(
    ("override", "named"),
    [
        ("data.root=nowhere", "nowhere"),
        ("pretraining.optim.lr=-1.0", r"pretraining\.optim\.lr"),
        ("pretraining.data.root=nowhere", "nowhere"),
        ("bias=single", "bias and adversary do not apply"),
        ("data.mirror=true", "data.mirror must be false"),
        ("+feature_cache=kept", "feature_cache must be null"),
        ("model.steadiness=-1.0", r"model\.steadiness"),
        ("pretraining.model.steadiness=-1.0", r"pretraining\.model\.steadiness"),
        ("model.poses=2", "needs poses to be null"),
        ("net.frozen=[stem9]", "net.frozen"),
    ],
)
def test_a_mistake_in_either_stage_is_refused_before_any_training(override, named, tmp_path):
    with pytest.raises(UserError, match=named):
        train(config_of("experiment=fast", override), tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_slid_pictures_cannot_fill_the_feature_cache(tmp_path):
    overrides = ("experiment=best", "pretraining.model.steadiness=1.0", f"feature_cache={tmp_path / 'kept'}")
    with pytest.raises(UserError, match="feature_cache must be null"):
        train(config_of(*overrides), tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_kept_features_are_shared_by_seeds(scenes, tmp_path):
    counts = []
    for seed in (0, 1):
        shared = ("experiment=best", f"data.root={scenes}", f"feature_cache={tmp_path / 'kept'}")
        train(config_of(*shared, "trainer.max_epochs=3", f"seed={seed}"), tmp_path / str(seed))
        counts.append(len(list((tmp_path / "kept").iterdir())))
    assert counts[0] == counts[1] > 0


def test_posing_a_picture_leaves_its_evidence_where_the_gaze_is(scenes):
    """With a net that only passes brightness on, every pose must give the unposed picture's map."""
    task, data = assemble(config_of("experiment=fast", f"data.root={scenes}", "model.colour=0.0"))
    task.pipeline.net.features = lambda images: images[:, :1].expand(-1, 8, -1, -1)
    task.pipeline.net.head = lambda features: (8 * features[:, :1]).exp()
    batch = data.for_training(data.picture(0))
    with torch.no_grad():
        unposed = task.pipeline.saliency(batch.pictures).flatten()
        for _ in range(6):
            assert np.corrcoef(task.supervised(batch)[-1].maps.flatten(1), unposed)[-1].min() > 0.9995


def test_everything_can_be_trained_on(scenes, tmp_path):
    everything = ("data.validate=false", "data.test=false", "~pretraining")
    config = config_of("experiment=fast", f"data.root={scenes}", *everything)
    assert "test/cc" not in train(config, tmp_path)
    assert len(as_numbers(read_checkpoint(tmp_path / "model.safetensors").provenance["trained_on"])) == 10


def test_both_stages_run_on_two_processes(scenes, tmp_path):
    options = (f"data.root={scenes}", "trainer.devices=2", f"hydra.run.dir={tmp_path}")
    result = omnisal("train", "experiment=best", *QUIET, *options)
    assert result.returncode == 0, result.stderr
    assert json.loads((tmp_path / "metrics.json").read_text())["test/cc"] > 0.3


def test_a_net_stored_without_a_count_of_members_has_one(scenes):
    pipeline = assemble(config_of("experiment=best", "net.members=1", f"data.root={scenes}"))[0].pipeline
    stored = Checkpoint(describe(pipeline), {name: each + 1 for name, each in pipeline.state_dict().items()})
    del stored.description["net"]["members"]
    start_from(pipeline, [stored])
    torch.testing.assert_close(pipeline.state_dict(), stored.weights)
    assert rebuild(stored.description).net.members == 1


def test_a_finish_stored_without_a_stretch_comes_along(scenes):
    earlier, later = (
        assemble(config_of("experiment=fast", f"finish.stretch={stretch}", f"data.root={scenes}"))[0].pipeline
        for stretch in (False, True)
    )
    earlier.finish.offset.data.fill_(0.25)
    start_from(later, [Checkpoint(describe(earlier), earlier.state_dict())])
    assert (later.finish.offset.item(), later.finish.stretch.item()) == (0.25, 0)


def test_blank_steps_even_out_a_blank_pictures_longitudes(scenes):
    task, data = assemble(config_of("experiment=best", "model.blank=1.0", "net.dropout=0.0", f"data.root={scenes}"))
    task.fit_to(data)
    task.pipeline.net.logit.weight.data *= 30
    batch, optimiser = data.for_training(data.picture(0)), torch.optim.Adam(task.pipeline.net.parameters(), 1e-2)

    def unevenness():
        maps = task.pipeline.eval()(torch.full_like(batch.pictures, 0.5))
        return (maps.std(-1) / maps.mean(-1)).mean().item()

    before = unevenness()
    for _ in range(40):
        optimiser.zero_grad()
        blank = task.train().supervised(batch)[0]
        task.loss(blank.maps, blank.truth_at).backward()
        optimiser.step()
    assert unevenness() < before / 2
