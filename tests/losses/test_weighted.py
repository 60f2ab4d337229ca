import math

import pytest
import torch

from omnisal.losses.terms import Truth
from omnisal.losses.weighted import WeightedLoss


def truth_of(density, fixations):
    density = torch.as_tensor(density)
    weights = torch.full_like(density, 1 / density[0].numel())
    return Truth(density, torch.as_tensor(fixations), weights, density.amax((1, 2), keepdim=True))


def test_a_worked_example():
    preds, truth = torch.tensor([[[0.25, 0.75]]]), truth_of([[[0.0, 2.0]]], [[[1.0, 3.0]]])
    loss, terms = WeightedLoss(kld=10, cc=2, nss=1, bce=3)(preds, truth)
    surprise = -math.log(0.75)
    assert {name: value.item() for name, value in terms.items()} == pytest.approx(
        {"kld": surprise, "cc": 1, "nss": 0.5, "bce": surprise}
    )
    assert loss.item() == pytest.approx(13 * surprise - 2.5)


@pytest.mark.parametrize(
    "preds", [torch.zeros(1, 4, 4), torch.ones(1, 4, 4), torch.eye(4)[None], torch.eye(4)[None] * 1e-30]
)
@pytest.mark.parametrize("density", [torch.zeros(1, 4, 4), torch.ones(1, 4, 4), torch.eye(4).flip(0)[None]])
def test_degenerate_maps_give_finite_losses_and_gradients(preds, density):
    preds = preds.clone().requires_grad_()
    loss, _ = WeightedLoss(1, 1, 1, 1)(preds, truth_of(density, torch.zeros(1, 4, 4)))
    loss.backward()
    assert loss.isfinite()
    assert preds.grad.isfinite().all()


def test_the_loss_is_float32_under_mixed_precision():
    preds, truth = torch.rand(1, 512, 512).half(), truth_of(torch.rand(1, 512, 512), torch.ones(1, 512, 512))
    loss = WeightedLoss(1, 1, 1, 1)
    with torch.autocast("cpu", torch.bfloat16):
        lowered = loss(preds, truth)[0]
    assert lowered == loss(preds.float(), truth)[0]
