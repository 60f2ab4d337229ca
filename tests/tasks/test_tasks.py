import itertools

import pytest
import torch
from lightning import Trainer
from lightning.pytorch.plugins import MixedPrecision

from omnisal.runs.assemble import assemble
from omnisal.runs.config import Parts
from tests.helpers import REPOSITORY, config_of


def options(group):
    return sorted(file.stem for file in (REPOSITORY / "conf" / group).glob("*.yaml"))


def one_batch(data):
    return data.for_training(data.batch_kind.collate([data.picture(data.splits["train"][0])]))


def loss_of(task, batch):
    return sum(task.loss(output.maps, output.truth_at) + output.penalty for output in task.supervised(batch))


def fit(task, data, **settings):
    trainer = Trainer(accelerator="cpu", barebones=True, limit_val_batches=0, **{"max_epochs": 1} | settings)
    trainer.fit(task, datamodule=data)
    return trainer


@pytest.mark.parametrize(("net", "bias"), list(itertools.product(options("net"), options("bias"))))
def test_every_net_steps_with_every_bias_and_loss(scenes, net, bias):
    for loss in options("loss"):
        overrides = (f"net={net}", f"bias={bias}", f"loss={loss}", f"data.root={scenes}", "data.views_per_batch=6")
        task, data = assemble(config_of("experiment=yamanaka2023/single", *overrides))
        trained = {name: each for name, each in task.pipeline.named_parameters() if each.requires_grad}
        before = {name: each.clone() for name, each in trained.items()}
        value = loss_of(task, one_batch(data))
        value.backward()
        built = task.optim.build(trained.items(), 1)
        built["optimizer"].step()
        assert all(each.grad is not None and each.isfinite().all() for each in trained.values())
        changed = {name.split(".")[0] for name, each in trained.items() if not torch.equal(each, before[name])}
        assert changed == ({"net", "bias"} if bias in ("single", "elevation") else {"net"})


@pytest.mark.parametrize("net", options("net"))
@pytest.mark.parametrize("experiment", ["pretrain", "chao2021/combinator", "yamanaka2023/multi"])
def test_every_net_reaches_all_of_its_trained_weights_in_every_module(experiment, net):
    task, data = assemble(config_of(f"experiment={experiment}", f"net={net}", "data.synthetic_scenes=3"))
    loss_of(task, one_batch(data)).backward()
    assert [name for name, each in task.named_parameters() if each.requires_grad and each.grad is None] == []


@pytest.mark.parametrize(
    "overrides",
    [
        "experiment=pretrain net.width=8",
        "experiment=yamanaka2023/pretrain data.size=64",
        "experiment=chao2021/branch net.width=8 data.views_per_batch=null",
        "experiment=chao2021/combinator net.width=8 pipeline.width=16",
        "experiment=yamanaka2023/single views.size=64 data.views_per_batch=null views.step=90",
        "experiment=yamanaka2023/multi views.size=64 views.step=90 views.fov=[100,120]",
        "experiment=fast net.width=32 net.dropout=0 net.levels=[0,1,2] "
        "model.poses=1 model.colour=0.0 model.steadiness=0.0",
    ],
)
def test_each_module_overfits_one_batch(overrides):
    task, data = assemble(config_of(*overrides.split(), "data.synthetic_scenes=3"))
    batch = one_batch(data)
    optimizer = torch.optim.Adam([each for each in task.pipeline.parameters() if each.requires_grad], 3e-3)
    for _ in range(80):
        optimizer.zero_grad()
        loss_of(task, batch).backward()
        optimizer.step()
    output = task.supervised(batch)[-1]
    maps = torch.nn.functional.avg_pool2d(output.maps.detach(), task.loss.pool)
    truth = output.truth_at(maps.shape[-2:])
    looked_at = truth.fixations.sum((1, 2)) >= 10
    pairs = zip(maps[looked_at], truth.density[looked_at], strict=True)
    assert torch.stack([torch.corrcoef(torch.stack(pair).flatten(1))[0, 1] for pair in pairs]).mean() > 0.8


def test_the_integrator_has_a_term_for_each_angle_and_one_for_their_integration(scenes):
    task, data = assemble(config_of("experiment=yamanaka2023/multi", f"data.root={scenes}"))
    batch = one_batch(data)
    truths = [output.truth_at((8, 8)).density for output in task.supervised(batch)]
    assert len(truths) == 4
    assert torch.equal(truths[3], truths[0])
    assert not torch.equal(truths[1], truths[0])


def test_the_bias_has_its_own_rate_and_the_net_can_be_frozen(scenes):
    config = config_of(
        "experiment=yamanaka2023/single", f"data.root={scenes}", "model.freeze_net=true", "optim.bias_lr=0.25"
    )
    task, data = assemble(config)
    before = {name: each.clone() for name, each in task.pipeline.state_dict().items()}
    trainer = fit(task, data)
    assert [name for name, each in task.pipeline.state_dict().items() if not torch.equal(each, before[name])] == [
        "bias.gains"
    ]
    assert [group["initial_lr"] for group in trainer.optimizers[0].param_groups] == [0.25]


def adversarial(*overrides):
    """Plain SGD at rate 1 on six fixed pictures, so that an update is minus the gradient."""
    torch.manual_seed(0)
    plain = ("optim.name=sgd", "optim.lr=1", "optim.backbone_lr=1", "data.mirror=false", "adversary.width=4")
    return assemble(config_of("experiment=chao2021/pretrain_adversarial", *plain, *overrides))


def updates(task, data, **settings):
    """What training changes in the discriminator and in the net."""

    def flat(part):
        return torch.cat([each.detach().flatten() for each in part.parameters()])

    before = flat(task.discriminator), flat(task.pipeline)
    fit(task, data, **settings)
    return flat(task.discriminator) - before[0], flat(task.pipeline) - before[1]


def test_the_discriminator_goes_first_and_the_net_gets_its_turn_across_epochs():
    assert [change.any() for change in updates(*adversarial("data.batch_size=6"))] == [True, False]
    assert [change.any() for change in updates(*adversarial("data.batch_size=6"), max_epochs=2)] == [True, True]


def test_accumulated_batches_equal_one_large_batch_also_in_a_short_last_window():
    task, data = adversarial("data.batch_size=1")
    task.accumulate = 4
    torch.testing.assert_close(updates(task, data), updates(*adversarial("data.batch_size=4")), atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("scaled", [False, True])
def test_clipping_acts_on_true_gradients_under_a_gradient_scaler(scaled):
    task, data = adversarial("data.batch_size=3")
    task.clip_norm = 1e-3
    precision = MixedPrecision("16-mixed", "cpu", torch.amp.GradScaler("cpu", init_scale=256.0))
    for change in updates(task, data, plugins=[precision] if scaled else []):
        assert change.norm().item() == pytest.approx(1e-3, rel=0.02)


def test_the_adversarial_losses_on_a_worked_example():
    adversary = Parts(config_of("adversary=salgan")).get("adversary")
    # A judge that says 3:1 for any map with a peak of 1, and 1:3 for an empty one.
    adversary.discriminator = lambda pictures, maps: (2 * maps.amax((1, 2, 3)) - 1) * torch.tensor(3.0).log()
    empty, full = torch.zeros(1, 2, 2), torch.ones(1, 2, 2)
    assert adversary.discriminator_loss(None, empty, full) == pytest.approx(0.28768, abs=1e-5)
    assert adversary.generator_loss(None, empty, torch.tensor(2.0)) == pytest.approx(1.38629 + 0.1, abs=1e-5)


@pytest.mark.parametrize(
    ("overrides", "weights"),
    [
        ("experiment=chao2021/branch data.views_per_batch=1 test_views.step=90", 31_787_009),
        ("experiment=yamanaka2023/multi", 26_476_417),
        ("experiment=yamanaka2023/single net=dpnsal", 76_570_881),
    ],
)
def test_the_paper_scale_networks_take_a_training_step(scenes, overrides, weights):
    """On small views; `experiments/measure.py` steps them at full size."""
    small = ("views.size=64", "pipeline.panorama_height=64", "data.map_height=32", "data.batch_size=1")
    config = config_of(*overrides.split(), "scale=paper", "net.pretrained=false", f"data.root={scenes}", *small)
    task, data = assemble(config)
    net = task.pipeline.net
    assert sum(each.numel() for each in net.parameters()) == weights
    last = list(net.parameters())[-2]
    before = last.clone()
    fit(task, data, limit_train_batches=2 if task.adversary else 1)
    assert last.isfinite().all()
    assert not torch.equal(last, before)


def test_pretraining_enlarges_its_maps_by_their_logarithms():
    task, data = assemble(config_of("experiment=pretrain", "+model.enlarge=2", "data.synthetic_scenes=3"))
    task.pipeline.forward = lambda pictures: torch.tensor([[[1.0, 16.0]]])
    assert task.supervised(one_batch(data))[0].maps[0].tolist() == [pytest.approx([1, 2, 8, 16])] * 2
