"""Compares a variant with the control, by intervals that stay valid when one looks every day."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from recsys.data.sparse import Array

ERROR_RATE = 0.05
"""The chance that any interval of an experiment ever misses its true value."""
TIGHTEST_DAY = 14
FEWEST_USERS = 10
"""With fewer on either side, nothing is concluded."""
CAP_QUANTILE, CAP_FACTOR = 0.99, 10
"""No user counts for more than this many times that quantile of the active users."""
UNEVEN_BELOW = 0.001
"""The p-value below which a split is called uneven."""
LONGEST_WAIT = 365


class LiftEstimate(NamedTuple):
    lift: float
    """0 if nothing differs."""
    low: float
    high: float
    z: float
    """The difference, in standard errors."""

    @property
    def direction(self) -> int:
        """1 or −1 if the interval is wholly above or below 0; else 0."""
        return (self.low > 0) - (self.high < 0)


class Sample(NamedTuple):
    """A row for each user in each phase. Shares are the same throughout a phase."""

    values: Array
    in_variant: Array
    """False for the control."""
    covariates: Array
    """Columns that were known before the experiment, and may predict the values."""
    phases: Array
    users: Array


def boundary(days: float | Array, comparisons: int = 1) -> Array:
    """How many standard errors an interval spans on each side, after so many days of data.

    It is Robbins's normal mixture, the boundary of the asymptotic confidence sequences of
    Waudby-Smith et al. (2021), with days as its time and α divided among the comparisons:

        z(t) = √((1 + 1 / ρt) · ln((1 + ρt) / α²))
    """
    alpha = ERROR_RATE / comparisons
    tightest = -special.lambertw(-(alpha**2) / math.e, -1).real - 1  # the ρt at which z is least
    time = tightest * np.maximum(days, 1) / TIGHTEST_DAY
    return np.asarray(np.sqrt((1 + 1 / time) * np.log((1 + time) / alpha**2)))


def days_to_verdict(z: float, days: int, comparisons: int) -> int | None:
    """How many more days it takes if z grows with their square root; None if over a year."""
    later = days + np.arange(1, LONGEST_WAIT + 1)
    reached = abs(z) * np.sqrt(later / days) >= boundary(later, comparisons)
    return int(reached.argmax()) + 1 if reached.any() else None


def compare_means(sample: Sample, width: float) -> LiftEstimate:
    """The variant's mean over the control's, less 1, within `width` standard errors.

    Users are compared only with those of the same phase, and the phases are weighted as Mantel and
    Haenszel weight strata. A user who is in several phases is still one user.
    """
    sizes = [np.count_nonzero(np.bincount(sample.users[side])) for side in _sides(sample)]
    phases = [
        Sample(*(column[sample.phases == phase] for column in sample))
        for phase in np.unique(sample.phases)
    ]
    parts = [_Means.of(each) for each in phases if min(map(np.sum, _sides(each))) > 1]
    if not parts:
        return LiftEstimate(0, -1, math.inf, 0)
    variant, control = np.maximum(sum(part.means for part in parts), 0)
    users = np.concatenate([part.users for part in parts])
    errors = np.hstack([part.errors for part in parts])
    by_user = np.array([np.bincount(users, row) for row in errors])
    covariance = by_user @ by_user.T
    # A small variant that happens to lack the heavy users must not look certain for that.
    own = np.square(errors[0] - errors[1]).sum()
    covariance *= max(1, sum(part.pooled_variance for part in parts) / own) if own else 1
    # Nor must a side on which nothing varies: it has at least the variance of one event.
    least = np.max([np.square(part.steps) for part in parts], axis=0)
    np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), least))

    lift = variant / control - 1 if control else math.inf if variant else 0
    z = (variant - control) / math.sqrt(max(covariance.trace() - 2 * covariance[0, 1], least.min()))
    if min(sizes) < FEWEST_USERS:
        return LiftEstimate(float(lift), -1, math.inf, 0)
    width = -special.stdtrit(min(sizes) - 1, special.ndtr(-width))  # Student's t, for few users
    low, high = _fieller(variant, control, width**2 * covariance)
    return LiftEstimate(float(lift), low - 1, high - 1, float(z))


def compare_preferences(wins: int, losses: int, width: float) -> LiftEstimate:
    """(wins − losses) / (wins + losses), with Clopper and Pearson's interval at that width."""
    decided = wins + losses
    if not decided:
        return LiftEstimate(0, -1, 1, 0)
    low, high = stats.binomtest(wins, decided).proportion_ci(1 - 2 * special.ndtr(-width))
    lead = wins - losses
    return LiftEstimate(
        lead / decided, 2 * float(low) - 1, 2 * float(high) - 1, lead / decided**0.5
    )


def is_uneven(counts: Array, shares: Array, tests: int = 1) -> bool:
    """Whether chance cannot explain how far these numbers of users are from their shares."""
    counts, shares = counts[shares > 0], shares[shares > 0] / shares.sum()
    if len(counts) < 2 or not counts.sum():
        return False
    least = min(
        stats.binomtest(int(count), int(counts.sum()), share).pvalue
        for count, share in zip(counts, shares, strict=True)
    )
    return bool(least * (len(counts) - 1) * tests < UNEVEN_BELOW)


def capped(values: Array) -> Array:
    """So that one robot, or one wrong row, cannot hide what everyone else did."""
    active = values[values > 0]
    if not len(active):
        return values
    place = int(CAP_QUANTILE * (len(active) - 1))
    return np.asarray(np.minimum(values, CAP_FACTOR * np.partition(active, place)[place]))


class _Means(NamedTuple):
    """Of one phase, times its weight. Each pair is the variant's and then the control's."""

    means: Array
    errors: Array
    """What each row adds to the error of each mean."""
    users: Array
    pooled_variance: float
    """Of the difference, if both sides vary alike."""
    steps: Array
    """What one more event would add to each mean."""

    @staticmethod
    def of(sample: Sample) -> "_Means":
        sides = np.array(_sides(sample))
        sizes, values = sides.sum(axis=1), capped(sample.values)
        weight, side_of = sizes.prod() / sizes.sum(), (~sample.in_variant).astype(np.intp)

        def centered(columns: Array) -> Array:
            return np.asarray(columns - ((sides / sizes[:, None]) @ columns)[side_of])

        # CUPED (Deng et al., 2013): take out what the time before the experiment predicts.
        covariates = np.column_stack([capped(column) for column in sample.covariates.T])
        slopes = np.linalg.lstsq(centered(covariates), centered(values))[0]
        predicted = (covariates - covariates.mean(axis=0)) @ slopes
        residuals = centered(values - predicted)
        errors = sides * residuals / np.sqrt(sizes * (sizes - 1))[:, None] + predicted / len(values)
        return _Means(
            weight * sides @ (values - predicted) / sizes,
            weight * errors,
            sample.users,
            float(weight * np.square(residuals).sum() / (len(values) - 2)),
            weight / sizes,
        )


def _sides(sample: Sample) -> tuple[Array, Array]:
    return sample.in_variant, ~sample.in_variant


def _fieller(top: float, bottom: float, margins: Array) -> tuple[float, float]:
    """Fieller's interval: the ratios r ≥ 0 for which top − r · bottom is within its margin.

    `margins` is the covariance of the two, times the square of the interval's width.
    """
    a, b, c = bottom**2 - margins[1, 1], top * bottom - margins[0, 1], top**2 - margins[0, 0]
    total = b + math.sqrt(max(b * b - a * c, 0))
    low = c / total if c > 0 and total > 0 else 0
    return float(low), float(total / a) if a > 0 else math.inf
