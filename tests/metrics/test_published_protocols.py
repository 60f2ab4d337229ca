import json
import math
from pathlib import Path

import numpy as np
import pytest
import torch

from omnisal.metrics import PROTOCOLS, SIM, all_metrics, fixation_counts, score
from tests.helpers import DEVICES
from tests.metrics import plain

ORACLE = Path(__file__).with_name("oracle")
EXPECTED = json.loads((ORACLE / "expected.json").read_text())

pytestmark = pytest.mark.filterwarnings("ignore:odisal has no samples")


def random_case(seed):
    """Among the seeds: odd sizes, several blocks, ties, zeros, faint patterns, and fixations in the polar rows."""
    random = np.random.default_rng(seed)
    shape = [(9, 18), (33, 66), (200, 400)][seed % 3]
    pred = [
        random.random(shape) * 1e-6,
        random.integers(0, 6, shape).astype(np.uint8),
        (random.random(shape) ** 8 * (random.random(shape) < 0.3)).astype(np.float32),
        1 + 1e-7 * random.random(shape),
    ][seed % 4]
    return pred, (random.random(shape) - 0.4).clip(0) * 255, random.poisson(60 / pred.size, shape)


def missing(scores):
    return {name for name, value in scores.items() if math.isnan(value)}


@pytest.mark.parametrize("protocol", plain.SCORERS)
@pytest.mark.parametrize("case", EXPECTED)
def test_scores_match_the_original_scorers(case, protocol):
    with np.load(ORACLE / "cases.npz") as cases:
        scores = score(*(cases[f"{case}/{part}"] for part in ("pred", "gt", "fix")), protocol)
    expected = EXPECTED[case][protocol]
    assert list(scores) == ["kld", "cc", "sim", "nss", "auc_judd"]
    for name, value in scores.items():
        tolerance = expected.get(f"{name}_tolerance", 1e-6)
        assert value == pytest.approx(expected.get(name, math.nan), abs=tolerance, nan_ok=True), name


@pytest.mark.parametrize("protocol", plain.SCORERS)
@pytest.mark.parametrize("seed", range(12))
def test_scores_match_a_plain_implementation_and_leave_their_inputs_alone(seed, protocol):
    case = random_case(seed)
    assert score(*case, protocol) == pytest.approx(plain.score(*case, protocol), abs=1e-7, nan_ok=True)
    assert all(map(np.array_equal, case, random_case(seed)))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_any_kind_of_array_gives_the_same_scores(protocol):
    pred, gt, fixations = random_case(1)
    expected = pytest.approx(score(pred, gt, fixations, protocol), nan_ok=True)
    backwards = gt[::-1].copy()[::-1]
    backwards.flags.writeable = False
    assert score(np.asfortranarray(pred, ">f8"), backwards, fixations.tolist(), protocol) == expected
    assert score(torch.tensor(pred).bfloat16(), torch.tensor(gt, requires_grad=True), fixations, protocol) == expected


@pytest.mark.parametrize(
    ("protocol", "for_flat"),
    [
        ("salient360-2017", {"cc", "sim", "nss", "auc_judd"}),
        ("salient360-2018", set()),
        ("toolbox", {"cc", "nss", "auc_judd"}),
        ("odisal", {"cc", "sim", "nss", "auc_judd"}),
    ],
)
def test_what_cannot_be_computed_is_missing(protocol, for_flat):
    pred, gt, fixations = random_case(1)
    for shape in (gt.shape, (7, 13)):
        assert missing(score(np.full(shape, 0.3), gt, fixations, protocol)) == for_flat
    assert missing(score(pred, gt, None, protocol)) - {"sim"} == {"nss", "auc_judd"}
    assert missing(score(pred, 0 * gt, fixations, protocol)) == {"kld", "cc", "sim"}


@pytest.mark.parametrize("protocol", ["salient360-2017", "salient360-2018"])
def test_the_challenges_give_an_empty_prediction_a_divergence(protocol):
    _, gt, fixations = random_case(0)
    expected = plain.score(0 * gt, gt, fixations, protocol)["kld"]
    assert score(0 * gt, gt, fixations, protocol)["kld"] == pytest.approx(expected)


def test_odisal_warns_of_the_fixations_that_it_ignores():
    pred, gt, fixations = random_case(1)
    fixations[0, 3] = 1
    with pytest.warns(UserWarning, match="first and last rows"):
        score(pred, gt, fixations, "odisal")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("protocol", plain.SCORERS)
def test_classes_follow_their_protocol(protocol, device):
    cases = [random_case(1), random_case(4)]
    metrics, expected = all_metrics(protocol), [plain.score(*case, protocol) for case in cases]
    assert metrics.keys() == expected[0].keys() - missing(expected[0])
    for name, metric in metrics.items():
        metric.to(device).update(*(torch.tensor(np.stack(part), device=device) for part in zip(*cases, strict=True)))
        assert metric.per_image() == pytest.approx({0: expected[0][name], 1: expected[1][name]})


def test_unknown_protocols_and_undefined_metrics_are_refused():
    with pytest.raises(ValueError, match=r"^protocol must be one of sphere, "):
        score(*random_case(0), "2018")
    with pytest.raises(ValueError, match=r"^protocol salient360-2017 does not define sim"):
        SIM(protocol="salient360-2017")


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_each_protocol_finds_its_own_pixels(protocol):
    positions = np.vstack([np.random.default_rng(0).random((200, 2)), [[0, 0], [0.01, 0.01], [0.25, 0.5], [0.5, 1]]])
    expected = np.zeros((16, 32))
    for x, y in positions:
        if protocol in ("sphere", "salient360-2017"):
            expected[min(int(y * 16), 15), int(x * 32)] += 1
        else:
            expected[int(y * 16 - 1), int(x * 32 - 1)] += 1
    directions = torch.tensor(np.vstack([positions * [360, -180] + [-180, 90], [[np.nan, np.nan]]])).float()
    counts = fixation_counts(torch.stack([directions, directions * np.nan]), (16, 32), protocol)
    assert np.array_equal(counts, [expected, 0 * expected])
