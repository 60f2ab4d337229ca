"""Runs that build on each other."""

import numpy as np
import pytest
import torch

import omnisal
from omnisal.errors import UserError
from omnisal.io.checkpoints import read_checkpoint
from omnisal.io.sheets import read_csv
from omnisal.pipeline.branch import Branch
from omnisal.runs.assemble import assemble
from omnisal.runs.evaluate import evaluate
from omnisal.runs.fuse import rank_sums, weight_grid
from omnisal.runs.train import train
from tests.helpers import config_of


@pytest.fixture(scope="module")
def runs(scenes, tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("chain"), f"data.root={scenes}"
    train(config_of("experiment=chao2021/pretrain_adversarial", "bias=single"), folder / "flat")
    for fov in (90, 120, 360):
        overrides = ("experiment=chao2021/branch", f"views.fov={fov}", f"start_from={folder}/flat", data)
        train(config_of(*overrides, "test_views.step=90"), folder / str(fov))
    return folder


def fusion(runs, scenes, *overrides):
    branches = f"fusion.branches=[{runs}/90,{runs}/120,{runs}/360]"
    return config_of("experiment=chao2021/fusion", branches, f"data.root={scenes}", *overrides)


def test_a_branch_takes_the_pretrained_net_and_discriminator_but_not_the_centre_bias(runs):
    overrides = ("experiment=chao2021/branch", f"start_from={runs}/flat", "bias=single")
    source = read_checkpoint(runs / "flat/model.safetensors")
    assert source.weights["bias.gains"].ne(1).any()
    for fresh in (False, True):
        task, _ = assemble(config_of(*overrides, f"fresh_last_layers={fresh}"))
        weights = task.pipeline.state_dict()
        differing = [name for name, each in source.weights.items() if not torch.equal(each, weights[name])]
        assert len(differing) == (7 if fresh else 1)
        assert weights["bias.gains"].eq(1).all()
        torch.testing.assert_close(task.discriminator.state_dict(), source.discriminator)


def test_a_combinator_starts_each_net_from_its_own_branch(runs):
    task, _ = assemble(config_of("experiment=chao2021/combinator", f"start_from=[{runs}/360,{runs}/90,{runs}/120]"))
    for net, fov in zip(task.pipeline.nets, (90, 120, 360), strict=True):
        torch.testing.assert_close(net.state_dict(), omnisal.load(runs / str(fov), "cpu").pipeline.net.state_dict())


def test_an_integrator_takes_the_bias_of_a_single_angle_run(scenes, tmp_path):
    train(config_of("experiment=yamanaka2023/single", f"data.root={scenes}"), tmp_path / "single")
    learnt = read_checkpoint(tmp_path / "single/model.safetensors").weights["bias.gains"]
    config = config_of("experiment=yamanaka2023/multi", f"data.root={scenes}", f"start_from={tmp_path}/single")
    assert torch.equal(assemble(config)[0].pipeline.bias.gains, learnt)
    summary = train(config, tmp_path / "multi")
    assert {file.stem for file in (tmp_path / "multi/figures").iterdir()} == {"attention", "bias", "overlays"}
    bands = [row for row in read_csv(tmp_path / "multi/test_elevations.csv") if row["nss"]]
    by_picture = [[row for row in bands if row["image"] == name] for name in ("P9", "P10")]
    means = [
        np.average([float(r["nss"]) for r in rows], weights=[int(r["fixations"]) for r in rows]) for rows in by_picture
    ]
    assert np.mean(means) == pytest.approx(summary["test/nss"], abs=1e-4)


def test_the_constant_bias_is_the_mean_of_the_training_maps(scenes, tmp_path):
    config = config_of("bias=constant", f"data.root={scenes}", "trainer.max_epochs=0")
    train(config, tmp_path)
    data = assemble(config)[1]
    expected = torch.stack([data.gaze(number)[0] for number in data.splits["train"]]).mean(0)
    torch.testing.assert_close(omnisal.load(tmp_path, "cpu").pipeline.bias.mean_map, expected)


def test_rank_sums_are_those_of_table_3():
    published = [
        (0.369, 0.674, 0.872, 0.726),
        (0.408, 0.649, 0.916, 0.738),
        (0.458, 0.572, 0.980, 0.752),
        (0.385, 0.680, 0.917, 0.735),
        (0.381, 0.643, 0.988, 0.749),
        (0.402, 0.633, 0.993, 0.750),
        (0.363, 0.662, 0.978, 0.747),
    ]
    grid = [dict(zip(("kld", "cc", "nss", "auc_judd"), row, strict=True)) for row in published]
    assert rank_sums(grid).tolist() == [18, 21, 18, 16, 13, 14, 12]


@pytest.mark.parametrize(("branches", "count"), [(1, 1), (2, 11), (3, 66), (4, 286)])
def test_the_grid_holds_every_weighting_once(branches, count):
    grid = weight_grid(branches, 10)
    assert len(set(map(tuple, grid))) == count
    np.testing.assert_allclose(np.sum(grid, 1), 1)


def test_fusion_chooses_on_validation_from_one_pass_and_saves_one_checkpoint(runs, scenes, tmp_path, monkeypatch):
    passes, saliency = [], Branch.saliency
    monkeypatch.setattr(Branch, "saliency", lambda self, pictures: passes.append(1) or saliency(self, pictures))
    summary = train(fusion(runs, scenes), tmp_path / "fused")
    assert len(passes) <= 3 * (2 + 2)
    grid = read_csv(tmp_path / "fused/weights.csv")
    chosen = min(grid, key=lambda row: float(row["rank_sum"]))
    assert [summary[f"fusion/weight_{index}"] for index in range(3)] == [float(chosen[f"weight_{i}"]) for i in range(3)]
    alone = (f"checkpoint={tmp_path}/fused/checkpoints/last.ckpt", f"data.root={scenes}", "split=val")
    assert evaluate(config_of(*alone, app="evaluate"), tmp_path / "again")["val/cc"] == pytest.approx(
        float(chosen["cc"]), abs=1e-3
    )
    assert omnisal.load(tmp_path / "fused").predict(scenes / "Stimuli/P1_256x128.jpg", (8, 16)).std() > 0


def test_salgan360_runs_one_net_at_two_scales(runs, scenes, tmp_path):
    train(config_of("experiment=chao2021/salgan360", f"fusion.branches=[{runs}/90]", f"data.root={scenes}"), tmp_path)
    fused = omnisal.load(tmp_path, "cpu").pipeline
    assert fused.weights == [0.7, 0.3]
    assert [len(branch.view_sets[0]) for branch in fused.branches] == [6, 1]
    torch.testing.assert_close(*(branch.net.state_dict() for branch in fused.branches))


@pytest.mark.parametrize(
    ("overrides", "named"),
    [
        ("fusion.alpha=0.6 fusion.beta=0.5", r"fusion.alpha \+ fusion.beta must be at most 1"),
        ("fusion.alpha=-0.1 fusion.beta=0.5", "fusion.alpha"),
        ("fusion.alpha=0.5", "fusion.beta"),
        ("fusion.weights=[0.5,0.5]", "fusion.weights"),
        ("fusion.steps=1000", "fusion.steps"),
        ("data.validate=false", "fusion.alpha must be set"),
        ("data=flat", "data must be panoramas"),
    ],
)
def test_a_senseless_fusion_is_refused(runs, scenes, tmp_path, overrides, named):
    with pytest.raises(UserError, match=named):
        train(fusion(runs, scenes, *overrides.split()), tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("overrides", "named"),
    [
        ("experiment=chao2021/branch views.fov=180", "views.fov"),
        ("experiment=chao2021/branch views.fov=[90,120]", "views.fov must be one angle"),
        ("experiment=chao2021/branch views.fov=60 test_views.step=90", "test_views.step"),
        ("experiment=chao2021/branch net=densesal start_from={runs}/flat", "start_from holds another net"),
        ("experiment=chao2021/branch net.width=4 start_from={runs}/90", "start_from.*width is 2"),
        ("experiment=chao2021/combinator start_from=[{runs}/90,{runs}/120]", "start_from must hold"),
        ("experiment=chao2021/combinator start_from=[{runs}/90,{runs}/120,{runs}/90]", "no net for 360°"),
        ("experiment=yamanaka2023/multi +test_views.fov=[100,110]", "test_views.fov"),
        ("experiment=yamanaka2023/single model=combinator", "views.fov must be a list"),
        ("experiment=pretrain data=panoramas", "data must be flat"),
        ("experiment=fast +optim.options.lr=1.0", "optim.options"),
        ("experiment=yamanaka2023/multi views.fov=[100,110,100]", "views.fov.*each once"),
        ("experiment=yamanaka2023/multi views.fov=100", "views.fov must be a list"),
        ("experiment=yamanaka2023/multi views.fov=[100]", "views"),
        ("experiment=yamanaka2023/multi views.fov=[100,360]", "views"),
        ("experiment=yamanaka2023/multi pipeline.arch=5", "pipeline.arch"),
        ("experiment=yamanaka2023/single bias.elevations=9", "bias.elevations must be 4"),
        ("experiment=yamanaka2023/single bias=none model.freeze_net=true", "model.freeze_net"),
        ("experiment=pretrain bias=constant", "bias"),
        ("experiment=pretrain bias=elevation", "bias"),
    ],
)
def test_a_senseless_config_is_refused_before_any_work(runs, tmp_path, overrides, named):
    with pytest.raises(UserError, match=named):
        train(config_of(*overrides.format(runs=runs).split()), tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_flat_model_says_what_it_is_for(runs):
    with pytest.raises(UserError, match="start_from"):
        omnisal.load(runs / "flat")


def test_what_an_earlier_stage_trained_on_is_not_scored_as_held_out(runs, scenes, tmp_path):
    later = ("experiment=chao2021/branch", f"start_from={runs}/360", "views.fov=360", "trainer.max_epochs=0")
    summary = train(config_of(*later, f"data.root={scenes}", "data.folds=2"), tmp_path)
    # Of P10, P2, P4, P6 and P8, the first stage trained on three and chose its epoch on P8.
    assert (summary["test/pictures"], summary["test/left_out"]) == (1, 4)


@pytest.mark.parametrize("experiment", ["yamanaka2023/multi", "chao2021/combinator", "chao2021/branch"])
def test_a_model_that_is_only_scored_keeps_every_weight(scenes, tmp_path, experiment):
    given = (f"experiment={experiment}", f"data.root={scenes}")
    train(config_of(*given), tmp_path)
    task, _ = assemble(config_of(*given, f"start_from={tmp_path}", "trainer.max_epochs=0", "finish.blur=2", "seed=1"))
    torch.testing.assert_close(task.pipeline.state_dict(), read_checkpoint(tmp_path / "model.safetensors").weights)


def test_the_last_epoch_is_always_validated(tmp_path):
    train(config_of("experiment=pretrain", "trainer.max_epochs=3", "trainer.check_val_every_n_epoch=2"), tmp_path)
    assert {"1", "2"} <= {row["epoch"] for row in read_csv(tmp_path / "logs/version_0/metrics.csv") if row["val/cc"]}


def test_a_run_that_diverges_says_so(tmp_path):
    with pytest.raises(UserError, match="diverged"):
        train(
            config_of("experiment=pretrain", "optim.lr=1e12", "optim.backbone_lr=1e12", "trainer.max_epochs=3"),
            tmp_path,
        )
