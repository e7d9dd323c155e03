"""What was shown and not taken sinks, and comes back."""

from dataclasses import replace

import numpy as np
import pytest

from recsys.data.events import DAY
from recsys.models.impression_discount import ImpressionDiscount
from tests.evaluation.datasets import fitter_for
from tests.ranking.planted import START, service

USER, OTHER = "7", "8"


def show(project, user, artists, days_ago, surface=""):
    for position, artist in enumerate(artists, 1):
        project.warehouse(
            f"INSERT INTO impressions SELECT ?, ?, TIMESTAMP '2025-12-31' - INTERVAL (d) DAY, ?, ? "
            f"FROM unnest({list(days_ago)}) t(d)",
            [user, artist, surface, position],
        )


def shelf(project, user, name):
    sql = "SELECT artist_id FROM shelves WHERE user_id = ? AND shelf = ? ORDER BY rank"
    return [artist for (artist,) in project.published(sql, [user, name])]


def test_shown_artists_sink_for_that_user_alone_and_come_back_with_time(live):
    before = live.lists()
    show(live, USER, before[USER][:3], days_ago=range(12))
    show(live, OTHER, before[OTHER][:3], days_ago=range(300, 312))
    live.api().refresh()
    after = live.lists()
    assert not set(before[USER][:3]) & set(after[USER][:3])
    assert after[OTHER][:3] == before[OTHER][:3]
    assert {**after, USER: 0, OTHER: 0} == {**before, USER: 0, OTHER: 0}
    parts = live.api().explain(USER, before[USER][0]).set_index("signal").contribution
    assert parts["shown before"] < -1
    live.api().run(only="recommendations")
    assert live.lists() == after


def test_a_high_position_and_repeats_count_for_more(live):
    rates = fitter_for(service([0], [0])).fit(ImpressionDiscount)
    once, low, twice, old = rates.discounts(*np.array([[1, 1, 2, 1], [1, 9, 1, 1], [0, 0, 0, 60]]))
    assert twice > once > max(low, old) > 0


def test_a_shelf_can_feed_an_email_that_does_not_repeat(live):
    first = shelf(live, USER, "email")
    show(live, USER, first[:3], days_ago=[7], surface="email")
    show(live, USER, first[3:], days_ago=[200], surface="email")
    live.api().refresh()
    second = shelf(live, USER, "email")
    assert len(second) == 5
    assert set(second) & set(first) <= set(first[3:])
    assert set(first[3:]) & {*second, *shelf(live, USER, "top")}
    assert "within 28 days" in live.api().explanation(USER, first[0], "email").summary


@pytest.mark.parametrize(("take", "falloff"), [(0.7, 0.3), (0.15, 0.9)])
def test_the_rates_are_learned_from_the_services_own_impressions(take, falloff):
    """A simulation: each artist is shown on ten days at random positions, until it is taken."""
    random, pairs = np.random.default_rng(0), 20_000
    positions = random.integers(1, 11, (pairs, 10))
    taken = (random.random((pairs, 1)) < 0.3) & (
        random.random((pairs, 10)) < take * positions**-falloff
    )
    pair, day = np.nonzero(np.cumsum(taken, axis=1) - taken == 0)
    users, artists = (pair // 20).astype(np.int32), (pair % 20).astype(np.int32)
    data = service(users[taken[pair, day]], artists[taken[pair, day]], shape=(pairs // 20, 20))
    rows = {"user_id": users, "artist_id": artists, "shown_at": START + day * float(DAY)}
    rows["position"] = positions[pair, day].astype(float)
    rates = fitter_for(replace(data, tables={"impressions": rows})).fit(ImpressionDiscount)
    assert rates.learned
    assert (rates.take, rates.falloff) == pytest.approx((take, falloff), abs=0.15)
