"""The statistics alone, on simulated users whose true lift is known."""

import numpy as np
import pytest
from scipy import stats

from recsys.experiments.statistics import (
    Sample,
    boundary,
    compare_means,
    compare_preferences,
    days_to_verdict,
    is_uneven,
)

SIMULATIONS, DAYS, USERS = 1000, 28, 400
WIDTHS = boundary(np.arange(1, DAYS + 1))


def sample_of(values, in_variant, before=None, phases=None, users=None):
    count = len(values)
    return Sample(
        np.asarray(values, float),
        in_variant,
        np.zeros((count, 1)) if before is None else before[:, None].astype(float),
        np.zeros(count, int) if phases is None else phases,
        np.arange(count) if users is None else users,
    )


def looks(seed, lift, days=slice(None)):
    """Each user has a rate of their own, with a heavy tail, and good and bad days."""
    random = np.random.default_rng(seed)
    rates = 0.2 * (random.pareto(1.5, USERS) if seed % 2 else random.lognormal(0, 1.5, USERS))
    in_variant = random.random(USERS) < (0.5 if seed % 4 < 2 else 0.15)
    before = random.poisson(14 * rates * random.lognormal(0, 0.5, USERS))
    moods = random.gamma(0.5, 2, (DAYS, USERS))
    totals = random.poisson(rates * moods * (1 + lift * in_variant)).cumsum(axis=0)
    for values, width in zip(totals[days], WIDTHS[days], strict=True):
        yield compare_means(sample_of(values, in_variant, before), width)


def test_daily_looks_seldom_name_a_winner_where_there_is_none():
    named = [any(e.direction for e in looks(seed, 0)) for seed in range(SIMULATIONS)]
    assert np.mean(named) <= 0.05


def test_the_intervals_hold_a_planted_lift_throughout_and_most_find_it():
    runs = [list(looks(seed, 1, [0, 6, 13, 27])) for seed in range(SIMULATIONS)]
    assert np.mean([all(e.low <= 1 <= e.high for e in run) for run in runs]) >= 0.95
    assert np.mean([run[-1].direction == 1 for run in runs]) > 0.5


def test_daily_looks_at_a_preference_seldom_name_a_winner():
    random, named = np.random.default_rng(0), 0
    for _ in range(SIMULATIONS):
        taken = random.poisson(0.05 * random.pareto(1.5, USERS), (DAYS, USERS))
        leads = (2 * random.binomial(taken, 0.5) - taken).cumsum(axis=0)
        wins, losses = (leads > 0).sum(axis=1), (leads < 0).sum(axis=1)
        # The day that comes nearest to a verdict decides, which spares working out the others.
        day = np.argmax(abs(wins - losses) / np.sqrt(np.maximum(wins + losses, 1)) / WIDTHS)
        named += abs(compare_preferences(int(wins[day]), int(losses[day]), WIDTHS[day]).direction)
    assert named <= 0.05 * SIMULATIONS


def test_without_covariates_z_is_that_of_the_t_test():
    random = np.random.default_rng(1)
    values, in_variant = random.normal(10, 1, 1000), np.arange(1000) % 2 == 0
    expected = stats.ttest_ind(values[in_variant], values[~in_variant]).statistic
    found = compare_means(sample_of(values, in_variant), 2)
    assert found.z == pytest.approx(expected)
    assert found.lift == pytest.approx(values[in_variant].mean() / values[~in_variant].mean() - 1)


def test_the_time_before_narrows_the_interval():
    random = np.random.default_rng(2)
    rates, in_variant = random.lognormal(3, 1, 2000), random.random(2000) < 0.5
    plain = sample_of(random.poisson(rates), in_variant)
    informed = sample_of(plain.values, in_variant, random.poisson(rates))
    wide, narrow = (compare_means(each, 3) for each in (plain, informed))
    assert narrow.high - narrow.low < (wide.high - wide.low) / 3


def test_one_robot_does_not_hide_a_lift():
    random, in_variant = np.random.default_rng(3), np.arange(2000) % 2 == 0
    values = random.poisson(5 + 2 * in_variant)
    values[1] = 10**9
    assert compare_means(sample_of(values, in_variant), 3).direction == 1


def test_a_share_that_grows_in_a_busy_week_is_not_taken_for_a_lift():
    random, users = np.random.default_rng(4), np.tile(np.arange(3000), 2)
    phases = np.repeat([0, 1], 3000)
    in_variant = users < np.where(phases, 1500, 150)
    values = random.poisson(np.where(phases, 20, 2))
    found = compare_means(sample_of(values, in_variant, phases=phases, users=users), 3)
    assert -0.05 < found.low < 0 < found.high < 0.05


@pytest.mark.parametrize(
    ("variant", "control", "lift", "direction"),
    [(0, 0, 0, 0), (2, 2, 0, 0), (2, 1, 1, 1), (0, 1, -1, -1), (1, 0, np.inf, 1)],
)
def test_users_who_all_do_the_same(variant, control, lift, direction):
    in_variant = np.arange(100) < 50
    found = compare_means(sample_of(np.where(in_variant, variant, control), in_variant), 3)
    assert (found.lift, found.direction) == (pytest.approx(lift), direction)
    assert np.isfinite(found.low)
    assert found.low <= found.lift <= found.high


def test_a_handful_of_users_decide_nothing():
    in_variant = np.arange(100) < 5
    assert compare_means(sample_of(1 + 9 * in_variant, in_variant), 3).direction == 0


def test_the_wait_is_longer_for_a_smaller_difference():
    assert days_to_verdict(3, 7, 1) == 1
    assert 15 < days_to_verdict(1.5, 7, 1) < 30
    assert days_to_verdict(0.1, 7, 1) is None


def test_an_uneven_split():
    halves = np.array([1, 1])
    assert not is_uneven(np.array([520, 480]), halves)
    assert is_uneven(np.array([580, 420]), halves)
    assert not is_uneven(np.array([0, 0]), halves)
