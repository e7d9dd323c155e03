"""Confidence intervals against SciPy's, and against how much results really vary."""

import numpy as np
import pytest
from scipy import stats

from recsys.evaluation.estimates import Case, Estimate, Results, with_margins
from recsys.evaluation.options import Options
from recsys.evaluation.scoring import evaluate_data
from tests.evaluation.datasets import random_data, settings

USERS = np.arange(30)
FIRST, SECOND = np.random.default_rng(0).random((2, 30))


def interval(estimate):
    return pytest.approx((estimate.value - estimate.margin, estimate.value + estimate.margin))


def test_one_split_gives_students_interval():
    expected = stats.ttest_1samp(FIRST, 0).confidence_interval()
    assert tuple(expected) == interval(Estimate.mean(USERS, FIRST))


def test_a_difference_is_paired():
    expected = stats.ttest_rel(FIRST, SECOND).confidence_interval()
    assert tuple(expected) == interval(Estimate.mean(USERS, FIRST) - Estimate.mean(USERS, SECOND))


def test_a_user_counts_once_however_many_splits_or_rows_they_have():
    expected = tuple(stats.ttest_1samp((FIRST + SECOND) / 2, 0).confidence_interval())
    splits = [Estimate.mean(USERS, FIRST), Estimate.mean(USERS, SECOND)]
    assert expected == interval(Estimate.average(splits))
    assert expected == interval(Estimate.mean(np.tile(USERS, 2), np.append(FIRST, SECOND)))


def test_what_cannot_be_measured_is_left_open():
    scores = {
        "recall": Estimate.mean(USERS[:1], np.array([0.5])),
        "intra_diversity": Estimate.mean(USERS[:1], np.array([np.nan])),
    }
    shown = with_margins(Results({Case("one"): scores}, False).table())
    assert shown.to_numpy().tolist() == [["one", "0.5000 ±?", "-", 1]]


@pytest.mark.parametrize(("kind", "model"), [("links", "srw"), ("lists", "nbi"), ("ratings", "nn")])
def test_margins_match_the_spread_between_samples_of_users(kind, model):
    data = random_data(users=900, artists=300, density=0.06, friends=12, clans=6)
    runs = [
        evaluate_data(data, settings(), kind, Options([model], seed=seed, sample=60)).scores
        for seed in range(25)
    ]
    (case,) = runs[0]
    for metric in runs[0][case]:
        estimates = [run[case][metric] for run in runs]
        spread = 2 * np.std([estimate.value for estimate in estimates], ddof=1)
        margin = np.mean([estimate.margin for estimate in estimates])
        assert 0.6 * spread <= margin <= 2.2 * spread, metric
