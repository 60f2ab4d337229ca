import math

import numpy as np
import pytest
from scipy import stats

from omnisal.metrics import auc_borji, shuffled_auc
from omnisal.metrics.statistics import estimate, paired_p_value


def test_borji_draws_its_negatives_by_area():
    # The cap above 30° is a third of the rows, but a quarter of the sphere.
    pred, fixations = np.zeros((6, 12)), np.zeros((6, 12))
    pred[:2], fixations[0] = 1, 30
    assert auc_borji(pred, fixations) == pytest.approx(0.875, abs=0.005)


@pytest.mark.parametrize("step", [0, 0.1])
def test_shuffled_auc_is_the_area_under_a_curve_against_other_fixations(step):
    random = np.random.default_rng(0)
    pred = random.random((8, 16)) ** 4
    fixations, others = random.poisson(30 * pred), random.poisson(3 * pred**0.3)
    ranged = (pred - pred.min()) / np.ptp(pred)
    thresholds = np.r_[2, (np.arange(0, 1.01, step) if step else np.unique(ranged))[::-1]]
    true, false = ([counts[ranged >= t].sum() / counts.sum() for t in thresholds] for counts in (fixations, others))
    assert shuffled_auc(pred, fixations, others, step=step) == pytest.approx(np.trapezoid(true, false), abs=0.003)
    assert shuffled_auc(pred, fixations, fixations, step=step) == pytest.approx(0.5, abs=0.003)


def test_the_seed_decides_the_draws():
    pred, fixations = np.random.default_rng(0).random((8, 16)), np.eye(8, 16)
    assert auc_borji(pred, fixations, 1) == auc_borji(pred, fixations, 1) != auc_borji(pred, fixations, 2)
    first, again, other = (shuffled_auc(pred, fixations, 1 - fixations, seed) for seed in (1, 1, 2))
    assert first == again != other


def test_what_cannot_be_computed_is_missing():
    some, none = np.eye(8, 16), np.zeros((8, 16))
    assert all(map(math.isnan, [auc_borji(some, none), auc_borji(none + 1, some), shuffled_auc(some, some, none)]))


def test_intervals_agree_with_the_standard_error():
    values = np.random.default_rng(0).normal(3, 2, 400)
    found = estimate([*values, math.nan])
    assert (found.mean, found.count) == (pytest.approx(values.mean()), 400)
    assert found.interval == pytest.approx(stats.norm.interval(0.95, values.mean(), stats.sem(values)), abs=0.01)
    assert estimate([1.0]).interval is estimate([math.nan]).mean is None


def test_p_values_agree_with_the_exact_test():
    differences = np.random.default_rng(0).normal(0.4, 1, 10)
    exact = stats.permutation_test([differences], np.mean, permutation_type="samples").pvalue
    assert paired_p_value(differences) == pytest.approx(exact, abs=0.02)
    assert paired_p_value([0.0, 0.0]) == 1
