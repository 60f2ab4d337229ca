import math

import numpy as np
import pytest
import torch

from omnisal.data.batch import PanoramaBatch
from omnisal.losses.terms import Truth, band_weights
from omnisal.losses.weighted import WeightedLoss
from omnisal.sphere import Viewports
from omnisal.tasks.optim import Optim
from tests.helpers import view_rays


def truth_of(density, fixations, **geometry):
    density = torch.as_tensor(density)
    weights = torch.full_like(density, 1 / density[0].numel())
    return Truth(density, torch.as_tensor(fixations), weights, density.amax((1, 2), keepdim=True), **geometry)


def test_equations_3_5_and_7_on_two_pixels():
    preds, truth = torch.tensor([[[0.25, 0.75]]]), truth_of([[[0.0, 2.0]]], [[[1.0, 3.0]]])
    loss, surprise = WeightedLoss(kld=10, cc=2, nss=1, bce=3), -math.log(0.75)
    terms = {name: value.item() for name, value in loss.terms(preds, truth).items()}
    assert terms == pytest.approx({"kld": surprise, "cc": 1, "nss": 0.5, "bce": surprise})
    assert loss(preds, lambda size: truth).item() == pytest.approx(13 * surprise - 2.5)


def test_equations_1_and_2_match_counting_spiral_points():
    pitches = np.degrees(np.arcsin(np.linspace(1, -1, 50_265)))
    counts = np.histogram(pitches, 8, (-90, 90))[0]
    weights = band_weights(torch.linspace(78.75, -78.75, 8), 8)
    np.testing.assert_allclose(weights, counts / counts.max(), atol=1e-3)
    np.testing.assert_allclose(weights[:4], [0.199, 0.566, 0.848, 1], atol=1e-3)


def test_equations_4_and_6_weight_kld_and_cc_but_not_nss():
    # With three bands, those at the poles have half the area of the middle one.
    pitches, w = torch.tensor([[[60.0], [0.0], [-60.0]]]), np.array([0.5, 1, 0.5])
    p, q = np.array([0.2, 0.3, 0.9]), np.array([1.0, 4.0, 2.0])
    truth = truth_of(torch.tensor(q).float().view(1, 3, 1), [[[0.0], [1.0], [0.0]]], pitches=lambda: pitches)
    terms = WeightedLoss(1, 1, 1, stretch="bands", bands=3).terms(torch.tensor(p).float().view(1, 3, 1), truth)
    wp, wq = w * p / (w * p).sum(), w * q / (w * q).sum()
    expected = {"kld": wq @ np.log(wq / wp), "cc": np.corrcoef(w * p, w * q)[0, 1], "nss": (p[1] - p.mean()) / p.std()}
    assert {name: value.item() for name, value in terms.items()} == pytest.approx(expected, abs=1e-5)


def test_the_geometry_of_a_view_reaches_the_loss():
    batch = PanoramaBatch(torch.zeros(1), torch.zeros(1, 3, 8, 16), torch.rand(1, 8, 16), torch.zeros(1, 1, 2))
    truth, rays = (
        batch.truth_in_views(Viewports([(30, 40, 10)], 100, 64), (64, 64)),
        view_rays((30, 40, 10), (100, 100), (64, 64)),
    )
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    areas = np.linalg.norm(np.cross(*np.gradient(rays, axis=(0, 1), edge_order=2)), axis=-1)
    np.testing.assert_allclose(truth.areas, areas / areas.sum(), rtol=0.01)
    np.testing.assert_allclose(truth.pitches()[0], np.degrees(np.arcsin(rays[..., 2])), atol=0.01)
    preds = torch.rand(1, 64, 64)
    covariance = np.cov(preds.flatten(), truth.density.flatten(), aweights=areas.flatten())
    expected = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
    assert WeightedLoss(cc=1, stretch="area").terms(preds, truth)["cc"].item() == pytest.approx(expected, abs=1e-3)


def test_equation_8_uses_the_sigmas_of_the_previous_epoch():
    loss = WeightedLoss(1, 1, 1, adaptive=True)
    preds, truth = torch.rand(6, 4, 4), truth_of(torch.rand(6, 4, 4), torch.eye(4).expand(6, 4, 4))
    kld, cc, nss = (values.numpy() for values in loss.terms(preds, truth).values())
    for _ in range(2):
        assert loss(preds, lambda size: truth).item() == pytest.approx((kld - cc - nss).mean(), abs=1e-6)
    logged = loss.end_epoch()
    assert (logged["cc"], logged["cc_sigma"], logged["cc_weight"]) == pytest.approx((cc.mean(), cc.std(), 1))
    restored = WeightedLoss(1, 1, 1, adaptive=True)
    restored.load_state_dict(loss.state_dict())
    expected = (kld / kld.std() - cc / cc.std() - nss / nss.std()).mean()
    assert restored(preds, lambda size: truth).item() == pytest.approx(expected, abs=1e-5)


def test_a_vanishing_sigma_is_floored_and_an_undefined_one_is_kept():
    loss, same = WeightedLoss(kld=1, nss=1, adaptive=True), torch.rand(1, 4, 4).expand(3, 4, 4)
    loss(same, lambda size: truth_of(same, torch.zeros(3, 4, 4)))
    assert "nss" not in loss.end_epoch()
    assert loss.current_weights().tolist() == [100, 1]


def test_pooling_and_symmetry():
    preds = torch.tensor([[0.1, 0.3, 0.5, 0.7], [0.3, 0.1, 0.7, 0.5]]).repeat(2, 1)[None]
    truths = {(2, 2): truth_of(torch.ones(1, 2, 2), torch.zeros(1, 2, 2))}
    value = WeightedLoss(kld=1, pool=2, symmetric_kld=True)(preds, truths.get)
    assert value.item() == pytest.approx((0.25 * math.log(2) + 0.25 * math.log(1.5)) / 2)


def test_the_polynomial_rate_does_not_compound():
    built = Optim("sgd", lr=2.0, schedule="polynomial").build([("weight", torch.nn.Parameter(torch.ones(1)))], 4)
    for epoch in range(4):
        assert built["optimizer"].param_groups[0]["lr"] == pytest.approx(2 * (1 - epoch / 4) ** 0.9)
        built["optimizer"].step()
        built["lr_scheduler"].step()


@pytest.mark.parametrize("stretch", [None, "bands"])
@pytest.mark.parametrize("preds", [torch.zeros(4, 4), torch.ones(4, 4), torch.eye(4), torch.eye(4) * 1e-30])
@pytest.mark.parametrize("density", [torch.zeros(4, 4), torch.ones(4, 4), torch.eye(4).flip(0)])
def test_degenerate_maps_give_finite_losses_and_gradients(preds, density, stretch):
    preds = preds[None].clone().requires_grad_()
    truth = truth_of(density[None], torch.zeros(1, 4, 4), pitches=lambda: torch.linspace(-90, 90, 16).view(1, 4, 4))
    loss = WeightedLoss(1, 1, 1, 1, adaptive=True, stretch=stretch)(preds, lambda size: truth)
    loss.backward()
    assert loss.isfinite()
    assert preds.grad.isfinite().all()


def test_the_loss_is_float32_under_mixed_precision():
    preds, truth = torch.rand(1, 512, 512).half(), truth_of(torch.rand(1, 512, 512), torch.ones(1, 512, 512))
    loss = WeightedLoss(1, 1, 1, 1)
    with torch.autocast("cpu", torch.bfloat16):
        lowered = loss(preds, lambda size: truth)
    assert lowered == loss(preds.float(), lambda size: truth)
