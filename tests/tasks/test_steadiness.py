import pytest
import torch
import torch.nn.functional as F

from omnisal.errors import UserError
from omnisal.metrics import score
from omnisal.runs.assemble import assemble
from omnisal.tasks.steadiness import change_on_sliding, disagreement, with_same_dropout
from tests.helpers import config_of, sphere_rays


@pytest.mark.parametrize("width", [16, 33, 288])
def test_sliding_changes_a_strided_net_and_not_one_that_moves_with_the_picture(width):
    torch.manual_seed(0)
    pictures = torch.rand(2, 3, 16, width)
    for _ in range(8):
        assert change_on_sliding(lambda images: images[:, :1].exp(), pictures) < 1e-10
    assert max(change_on_sliding(lambda images: images[:, :1, :, ::7].exp(), pictures) for _ in range(8)) > 1e-3


def test_disagreement_is_one_minus_the_correlation_on_the_sphere():
    x, y, _ = torch.tensor(sphere_rays(64), dtype=torch.float32)[None].unbind(-1)
    assert disagreement(x + 2, 3 * x + 5) == pytest.approx(0, abs=1e-5)
    assert disagreement(x + 2, x + y + 2) == pytest.approx(1 - 0.5**0.5, abs=1e-3)


def test_both_passes_drop_the_same_values_and_later_ones_do_not():
    ones = torch.ones(200)
    first, second = with_same_dropout(F.dropout, ones, 3 * ones, ones.device)
    assert torch.equal(3 * first, second)
    assert not torch.equal(first, F.dropout(ones))


def test_a_step_pays_for_the_difference_between_its_two_turns(scenes):
    def step(steadiness):
        torch.manual_seed(0)
        overrides = (f"model.steadiness={steadiness}", "model.blank=0.0", f"data.root={scenes}")
        task, data = assemble(config_of("experiment=fast", *overrides))
        task.log = lambda *_, **__: None
        task.pipeline.net.features = lambda images: images[:, :1, ::8, ::8]
        task.pipeline.net.head = lambda features: (8 * features).exp()
        batch = data.for_training(data.picture(0))
        with torch.random.fork_rng([]):
            maps = task.supervised(batch)[-1].maps.detach()
        return task.training_step(batch, 0), score(*maps)["cc"]

    (light, cc), (heavy, _) = step(1.0), step(11.0)
    assert cc < 0.999
    assert (heavy - light).item() == pytest.approx(10 * (1 - cc), rel=0.01)


def test_each_picture_is_compared_with_its_own_turn_and_gaze_under_the_same_dropout(scenes):
    task, data = assemble(config_of("experiment=fast", "model.colour=0.0", "model.blank=0.0", f"data.root={scenes}"))
    task.pipeline.net.features = lambda images: F.dropout2d(images.repeat(1, 4, 1, 1), 0.7).mean(1, keepdim=True)
    task.pipeline.net.head = lambda features: (8 * features).exp()
    batch = data.for_training(data.batch_kind.collate([data.picture(0), data.picture(1)]))
    torch.manual_seed(0)
    seen = task.supervised(batch)[-1]
    truth, likeness = seen.truth_at((8, 16)).density, seen.maps.flatten(1).corrcoef()
    assert min(likeness[0, 2], likeness[1, 3]) > 0.999 > likeness[0, 1]
    torch.testing.assert_close(truth, batch.truth((8, 16)).density.repeat(2, 1, 1))


@pytest.mark.parametrize("experiment", ["fast", "pretrain"])
def test_the_penalty_has_its_weight_and_reaches_the_net(experiment):
    def penalty_at(weight):
        torch.manual_seed(0)
        overrides = (f"experiment={experiment}", f"++model.steadiness={weight}", "data.synthetic_scenes=3")
        task, data = assemble(config_of(*overrides))
        task.fit_to(data)
        penalty = task.supervised(data.for_training(data.picture(0)))[-1].penalty
        penalty.backward()
        assert any(each.grad is not None and each.grad.any() for each in task.pipeline.net.parameters())
        return penalty.item()

    assert penalty_at(3.0) / penalty_at(1.0) == pytest.approx(3)


def test_pictures_too_narrow_to_slide_are_refused():
    with pytest.raises(UserError, match="at least 16 pixels wide"):
        change_on_sliding(torch.exp, torch.rand(1, 3, 8, 8))
