import math

import numpy as np
import pytest
import torch
from scipy.stats import entropy

from omnisal.metrics import CC, NSS, InformationGain, score
from omnisal.metrics.classes import all_metrics


def random_case(seed, height=12):
    random = np.random.default_rng(seed)
    shape = (height, 2 * height)
    # Few levels, so that there are ties; repeated fixations, so that counts matter.
    return random.integers(1, 9, shape) / 3, random.random(shape) ** 3, random.poisson(0.4, shape)


def by_the_definitions(pred, gt, fixations):
    height = len(gt)
    w = np.cos(np.radians(90 - (np.arange(height) + 0.5) / height * 180)).repeat(2 * height)
    w /= w.sum()
    p, g = pred.ravel() / (w @ pred.ravel()), gt.ravel() / (w @ gt.ravel())
    at = p.repeat(fixations.ravel())
    covariance = np.cov(p, g, aweights=w, ddof=0)
    return {
        "kld": entropy(w * g, w * p),
        "cc": covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]),
        "sim": 1 - w @ np.abs(p - g) / 2,
        "nss": (at.mean() - 1) / np.sqrt(covariance[0, 0]),
        "auc_judd": np.mean([w[p < value].sum() + w[p == value].sum() / 2 for value in at]),
        "information_gain": np.log2(at).mean(),
    }


@pytest.mark.parametrize("seed", range(8))
def test_scores_follow_their_definitions_at_any_scale(seed):
    pred, gt, fixations = random_case(seed)
    expected = by_the_definitions(pred, gt, fixations)
    del expected["information_gain"]
    assert score(pred * 10.0 ** (4 * seed - 16), torch.tensor(gt) * 255, fixations) == pytest.approx(expected, abs=1e-8)


def test_a_worked_example():
    # Four times chance on the cap above 30°, which is a quarter of the sphere, against an even truth.
    pred, fixations = np.zeros((6, 12)), np.zeros((6, 12))
    pred[:2], fixations[0, 0] = 1, 1
    scores = score(pred, np.ones((6, 12)), fixations)
    assert (scores["sim"], scores["nss"], scores["auc_judd"]) == pytest.approx((0.25, math.sqrt(3), 0.875))


def test_a_prediction_of_another_size_is_resized():
    def bump(height):
        return np.sin((np.arange(height)[:, None] + 0.5) / height * np.pi) ** 4 * np.ones(2 * height)

    assert score(bump(200), bump(64))["cc"] > 0.9999


def test_what_cannot_be_computed_is_missing():
    pred, gt, fixations = random_case(0)
    missing = [
        {name for name, value in score(*case).items() if math.isnan(value)}
        for case in ((pred, gt, None), (np.full((5, 10), 0.3), gt, fixations), (pred, 0 * gt, fixations))
    ]
    assert missing == [{"nss", "auc_judd"}, {"cc", "nss"}, {"kld", "cc", "sim"}]


@pytest.mark.parametrize("bad", [np.full((4, 8), -1), np.full((4, 8), np.nan), np.ones((4, 8, 3))])
def test_bad_maps_are_refused(bad):
    with pytest.raises(ValueError, match="pred"):
        score(bad, np.ones((4, 8)))


def test_classes_keep_each_pictures_score_and_count_repeats_once():
    cases = {7: random_case(1), 3: random_case(2), 5: random_case(3)}
    for name, metric in all_metrics().items():
        for ids in ([7, 3], [5, 7]):
            metric.update(
                *(torch.tensor(np.stack([cases[i][part] for i in ids])) for part in range(3)), torch.tensor(ids)
            )
        expected = {number: by_the_definitions(*case)[name] for number, case in cases.items()}
        assert metric.per_image() == pytest.approx(expected)
        assert metric.compute().item() == pytest.approx(np.mean(list(expected.values())))


def test_missing_scores_stay_out_of_the_mean():
    pred, gt, fixations = map(torch.tensor, random_case(0))
    metric = NSS()
    metric.update(pred, fixations=fixations)
    metric.update(pred, fixations=0 * fixations)
    assert math.isnan(metric.per_image()[1])
    assert metric.compute() == metric.per_image()[0] == pytest.approx(score(pred, gt, fixations)["nss"])


def test_calling_a_metric_scores_the_batch_and_accumulates():
    pred, gt, _ = map(torch.tensor, random_case(0))
    metric = CC()
    first, second = metric(pred, gt), metric(gt, gt)
    assert second == pytest.approx(1)
    assert metric.compute() == pytest.approx((first + 1) / 2)


def test_a_baseline_gains_nothing_over_itself():
    pred, _, fixations = map(torch.tensor, random_case(0))
    assert InformationGain(baseline=3 * pred)(pred, fixations=fixations) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    "spread",
    [lambda x: x, lambda x: 1 + 1e-13 * x, lambda x: 10 ** (-200 * x), lambda x: (x - 0.5).clip(0).round(2)],
    ids=["even", "within rounding", "many magnitudes", "ties and zeros"],
)
def test_the_auc_is_exact_however_the_values_are_spread(spread):
    random = np.random.default_rng(0)
    pred, fixations = spread(random.random((200, 400))), random.poisson(0.002, (200, 400))
    w = np.sin((np.arange(200)[:, None] + 0.5) / 200 * np.pi) * np.ones(400)
    areas = [np.average((np.sign(value - pred) + 1) / 2, weights=w) for value in pred.ravel().repeat(fixations.ravel())]
    assert score(pred, pred, fixations)["auc_judd"] == pytest.approx(np.mean(areas), abs=1e-12)


def test_a_map_of_several_blocks_follows_the_definitions():
    pred, gt, fixations = random_case(0, height=200)
    fixations[np.arange(200) % 67 != 60] = 0
    expected = by_the_definitions(pred, gt, fixations)
    del expected["information_gain"]
    assert score(pred, gt, fixations) == pytest.approx(expected)


def test_scoring_leaves_the_number_of_threads_as_it_was():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    score(*random_case(0, height=200))
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert after == 2


def test_rounding_below_zero_counts_as_zero_and_signed_maps_get_a_remedy():
    pred, gt, fixations = np.random.default_rng(0).integers(0, 4, (3, 8, 16)).astype(float)
    rounded = np.where(pred, pred, -1e-7)
    assert score(rounded, np.where(gt, gt, -1e-7), fixations) == score(pred, gt, fixations)
    assert rounded.min() == -1e-7
    with pytest.raises(ValueError, match=r"^pred .* -0.01 to 2.99; .*logits.*clip"):
        score(pred - 0.01, gt)
