"""The shelves of the demo, checked against the warehouse in SQL."""

import pandas as pd
import pytest

from recsys import Recommender, RecsysError
from recsys.data.synthetic.shape import Shape

MORE = {
    "shelves.metal.tags": ["Metal"],
    "shelves.metal.length": 15,
    "shelves.also.kind": "because",
    "shelves.all_new.kind": "new",
    "shelves.all_new.days": 60,
    "shelves.all_new.length": 1000,
}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    api = Recommender.demo(tmp_path_factory.mktemp("shelves") / "demo", 300, MORE)
    api.run(only="recommendations")
    return api


@pytest.fixture(scope="module")
def shelves(api):
    rows = api.sql("FROM shelves ORDER BY user_id, shelf, rank")
    return dict(list(rows.groupby("shelf")))


@pytest.fixture(scope="module")
def heard(api):
    """Each pair, with the days before the newest time at which it was first and last heard."""
    return api.sql(
        """
        WITH events AS (
            SELECT user_id, artist_id, last_played_at AS at FROM listens
            UNION ALL FROM plays UNION ALL SELECT user_id, artist_id, rated_at FROM ratings
        )
        SELECT user_id, artist_id, now,
            epoch(now - min(events.at)) / 86400 AS first,
            epoch(now - max(events.at)) / 86400 AS last
        FROM events, (SELECT max(events.at) AS now FROM events) GROUP BY user_id, artist_id, now
        """,
        warehouse=True,
    )


def pairs(rows):
    return set(zip(rows.user_id, rows.artist_id, strict=True))


def test_for_you_is_the_start_of_the_users_list(api, shelves):
    assert pairs(shelves["for_you"]) == pairs(api.sql("FROM recommendations WHERE rank <= 10"))


def test_shelves_are_full_and_repeat_no_artist_while_others_qualify(api, shelves):
    users = len(api.sql("SELECT DISTINCT user_id FROM recommendations"))
    for name in "for_you", "new", "trending":
        assert len(shelves[name]) == 10 * users
    roomy = pd.concat([rows for name, rows in shelves.items() if name not in ("all_new", "metal")])
    repeats = roomy[roomy.duplicated(["user_id", "artist_id"], keep=False)]
    # A seed has few related artists, so only such a shelf can run out of others.
    assert repeats.groupby(["user_id", "artist_id"]).seed_artist_id.count().all()
    assert len(repeats) < 0.001 * len(roomy)
    assert pairs(shelves["all_new"]) >= pairs(shelves["new"])


def test_only_rediscover_holds_heard_artists_and_none_of_them_was_played_lately(shelves, heard):
    assert not any(
        pairs(rows) & pairs(heard) for name, rows in shelves.items() if name != "rediscover"
    )
    assert len(shelves["rediscover"]) > 1000
    assert pairs(shelves["rediscover"]) <= pairs(heard[~(heard["last"] <= 120)])


def test_because_names_another_of_the_users_artists_on_each_shelf(api, shelves, heard):
    seeds = [
        shelves[name].assign(artist_id=shelves[name].seed_artist_id) for name in ("because", "also")
    ]
    assert all(pairs(each) <= pairs(heard) for each in seeds)
    assert not pairs(seeds[0]) & pairs(seeds[1])
    assert shelves["new"].seed_artist_id.isna().all()
    similar = set(api.sql("SELECT artist_id, neighbor_id FROM similar_artists").itertuples(False))
    first = shelves["because"].query("rank == 1")
    assert (
        pd.Series(zip(first.seed_artist_id, first.artist_id, strict=True)).isin(similar).mean()
        > 0.95
    )


def test_new_holds_exactly_the_artists_that_qualify(api, shelves, heard):
    since = heard.now[0] - pd.Timedelta(days=60)
    debuts = api.sql("FROM artist_debuts", warehouse=True)
    tagged = set(api.sql("FROM artist_tags", warehouse=True).artist_id)
    new = set(debuts[debuts.debuted_at >= since].artist_id)
    assert tagged | set(heard.artist_id) <= set(debuts.artist_id)  # so the debuts decide
    assert set(shelves["all_new"].artist_id) == new


def test_tags_narrow_a_shelf_in_any_letter_case(api, shelves):
    metal = api.sql("FROM artist_tags WHERE tag = 'metal'", warehouse=True)
    assert set(shelves["metal"].artist_id) <= set(metal.artist_id)
    assert shelves["metal"].groupby("user_id").size().median() == 15


def test_tags_appear_in_explain_and_the_parts_still_sum(api):
    listed = api.recommend("1").iloc[0]
    parts = api.explain("1", listed.artist_id)
    own = api.sql("FROM artist_tags WHERE artist_id = ?", [listed.artist_id], warehouse=True)
    assert set() < set(parts[parts.through == "tag"].name) <= set(own.tag)
    assert parts.contribution.sum() == pytest.approx(listed.score, abs=1e-4)


def test_changed_times_are_changed_input_for_the_lists_alone(project):
    project.fill(**vars(Shape(users=60, artists=150, listens_per_user=15).lifelike())).api().run()
    assert len(project.published("FROM trending_artists")) == 20
    project.warehouse("UPDATE listens SET last_played_at = last_played_at - INTERVAL 1 DAY")
    assert list(project.api().plan().query("action == 'compute'").stage) == ["recommendations"]


def test_without_times_nothing_is_trending_or_forgotten(project):
    project.fill().api(shelves__up__kind="trending", shelves__old__kind="rediscover").run(
        only="recommendations"
    )
    assert project.published("FROM trending_artists") == project.published("FROM shelves") == []


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"shelves.x.kind": "newest"}, "shelves.x.kind cannot be 'newest'"),
        ({"shelves.x.length": 0}, "shelves.x.length cannot be 0"),
        ({"shelves.x.dayz": 3}, "no setting shelves.x.dayz"),
        ({"shelves.x.tags": ["metl"]}, "no artist has that tag. Did you mean 'metal'"),
        ({"signals.svd.factors": -1}, "signals.svd.factors cannot be -1"),
        ({"signals.svd.rank": 5}, "no setting signals.svd.rank"),
        ({"signals.sdv.factors": 5}, "choose from .*svd"),
        ({"lists.signals": ["blend"]}, "cannot be one of its own"),
    ],
)
def test_a_bad_shelf_or_signal_is_named(api, setting, message):
    with pytest.raises(RecsysError, match=message):
        Recommender(api.config.path, setting).run(only="recommendations")
