"""Pins and boosts, group charts, and audiences."""

import time

import pytest

from recsys import RecsysError

USER = "7"


def promote(project, artist, shelf=None, group=None, pin=None, boost=None, starts=None, ends=None):
    row = [artist, shelf, group, pin, boost, starts, ends]
    project.warehouse("INSERT INTO promotions VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def unheard(project):
    sql = """
        SELECT artist_id FROM artists ANTI JOIN listens USING (artist_id)
        ANTI JOIN group_blocks USING (artist_id)
        WHERE artist_id NOT IN (SELECT artist_id FROM artist_tags WHERE tag = 'explicit') ORDER BY 1
    """
    return [artist for (artist,) in project.warehouse(sql)]


def members(project, group):
    return {
        u
        for (u,) in project.warehouse(
            "SELECT user_id FROM user_groups WHERE group_name = ?", [group]
        )
    }


def test_pins_take_their_ranks_for_their_audience_unless_a_rule_outranks_them(live):
    before, (first, second, third, late, over, *_) = live.lists(), unheard(live)
    promote(live, first, pin=2, starts="2020-01-01")
    promote(live, second, pin=2, starts="2021-01-01")
    promote(live, third, shelf="top", group="jp", pin=1)
    promote(live, late, pin=1, starts="2099-01-01")
    promote(live, over, pin=1, ends="2021-01-01")
    live.insert("listens", [("1", second, 1)])
    live.insert("feedback", [("2", second, "dislike")])
    live.insert("blocked_artists", [(second, "3")])
    live.api().refresh()
    after = live.lists()
    assert after[USER] == [before[USER][0], second, first, *before[USER][1:18]]
    assert all(after[user][1] == first and second not in after[user] for user in "123")
    marked = "SELECT DISTINCT artist_id FROM recommendations WHERE source = 'promoted'"
    assert set(live.published(marked)) == {(first,), (second,)}
    on_shelves = live.published(
        "SELECT user_id, shelf, rank, artist_id FROM shelves WHERE source = 'promoted'"
    )
    assert set(on_shelves) == {(user, "top", 1, third) for user in members(live, "jp")}
    assert "promoted" in live.api().explanation(USER, second).summary


def test_an_artist_pinned_on_a_shelf_leaves_the_earlier_shelves(live):
    of_user = f"FROM shelves WHERE user_id = '{USER}'"
    [(artist,)] = live.published(f"SELECT artist_id {of_user} AND shelf = 'top' AND rank = 1")
    promote(live, artist, shelf="email", pin=2)
    live.api().refresh()
    places = live.published(f"SELECT shelf, rank {of_user} AND artist_id = ?", [artist])
    assert places == [("email", 2)]


def test_a_promotion_ends_with_the_first_refresh_after_its_time(live):
    before, artist = live.lists(), unheard(live)[0]
    promote(live, artist, pin=1)
    live.api().refresh()
    assert live.lists()[USER][0] == artist
    live.warehouse("UPDATE promotions SET ends_at = timezone('UTC', now()) + INTERVAL 1 SECOND")
    time.sleep(1)
    live.api().refresh()
    assert live.lists() == before


def test_a_boost_moves_an_artist_up_for_those_whom_it_suits(live):
    sql = "SELECT artist_id, count(*) FROM recommendations GROUP BY 1 ORDER BY 2 DESC, 1"
    (artist, listed), before = live.published(sql)[60], live.lists()
    promote(live, artist, boost=1)
    live.api().refresh()
    after = live.lists()
    assert listed < sum(artist in each for each in after.values()) < 0.8 * len(after)
    marked = {
        u
        for (u,) in live.published("SELECT user_id FROM recommendations WHERE source = 'promoted'")
    }
    assert marked == {user for user in after if after[user] != before[user]}
    for user in marked:
        assert after[user].index(artist) < [*before[user], artist].index(artist)


def test_a_promotion_that_can_have_no_effect_is_named(live):
    promote(live, "1", shelf="emial", pin=1)
    assert "no shelf 'emial'" in live.cli("run", "--only", "recommendations").stderr


def test_a_group_has_a_chart_from_which_its_newcomers_start(live):
    anthem, secret = unheard(live)[:2]
    fans = sorted(members(live, "br"))[:40]
    live.warehouse("INSERT INTO plays SELECT unnest(?), ?, '2025-12-30'", [fans, anthem])
    live.insert("user_groups", [("new", "br"), (USER, "pair"), ("8", "pair")])
    live.warehouse("INSERT INTO plays SELECT unnest(['7', '8']), ?, '2025-12-30'", [secret])
    live.api().run(only="recommendations")
    sql = "SELECT group_name, list(artist_id ORDER BY rank) FROM group_charts GROUP BY 1"
    charts = dict(live.published(sql))
    assert charts["br"][0] == anthem != charts["us"][0]
    assert live.lists()["new"] == charts["br"] == list(live.api().recommend(groups="br").artist_id)
    overall = [
        live.published(f"SELECT list(artist_id ORDER BY rank) FROM {name}_artists")[0][0]
        for name in ("popular", "trending")
    ]
    assert charts["pair"] in overall
    assert not live.published(
        "FROM group_charts JOIN group_blocked_artists USING (group_name, artist_id)"
    )


def test_a_groups_block_reaches_its_chart_at_once(live):
    sql = "SELECT artist_id FROM group_charts WHERE group_name = ? ORDER BY rank"
    before, other = live.published(sql, ["br"]), live.published(sql, ["us"])
    live.api().block(artist=before[0][0], group="br")
    assert (live.published(sql, ["br"]), live.published(sql, ["us"])) == (before[1:], other)
    live.api().refresh()
    assert live.published(sql, ["br"]) == before[1:]


def test_an_audience_is_those_who_like_such_music_and_may_be_shown_it(live):
    live.insert("artist_tags", [("coming", "metal", 100), ("coming", "doom metal", 100)])
    live.warehouse("INSERT INTO artist_debuts VALUES ('coming', '2099-01-01')")
    api = live.api()
    api.run(only="recommendations")
    found = api.audience("coming", 40)
    assert list(found["rank"]) == list(range(1, 41))
    assert found.score.is_monotonic_decreasing
    shares = dict(
        live.warehouse("""
        WITH metal AS (SELECT artist_id FROM artist_tags WHERE tag = 'metal')
        SELECT user_id, avg((artist_id IN (FROM metal))::INT) FROM listens GROUP BY 1
    """)
    )
    assert found.user_id.map(shares).mean() > 1.7 * sum(shares.values()) / len(shares)

    heard, blocked, disliking = found.user_id[:3]
    live.insert("listens", [(heard, "coming", 1)])
    live.insert("blocked_artists", [("coming", blocked)])
    live.insert("feedback", [(disliking, "coming", "dislike")])
    live.insert("group_blocks", [("de", "coming")])
    everyone = {row["user_id"] for row in live.json("audience", "coming", "--size", 1000)}
    assert everyone == set(shares) - {heard, blocked, disliking} - members(live, "de")
    assert set(api.audience("coming", 1000, "jp").user_id) == everyone & members(live, "jp")
    with pytest.raises(RecsysError, match="No user is in the group"):
        api.audience("coming", 5, "jq")
    api.block(artist="coming")
    assert api.audience("coming", 5).empty
