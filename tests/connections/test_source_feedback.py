"""Sources of feedback, skips, impressions, promotions and outside lists."""

import pytest

from tests.connections.sourced import Sourced, day

PAIR = "id int, user_id text, artist_id text"


@pytest.mark.parametrize(
    "settings", [{}, {"since_column": "id"}, {"since_column": "id", "key": ["id"]}]
)
def test_short_plays_become_skips_once(sqlite, empty, settings):
    def skips():
        plays.fetch()
        return empty.warehouse("SELECT artist_id, count(*) FROM feedback GROUP BY 1 ORDER BY 1")

    plays = Sourced(
        sqlite, empty, "plays", f"{PAIR}, played_at datetime, ms_played int", **settings
    )
    plays.columns = "artist_id"
    plays.add((1, "u", "x", day(1), 900), (2, "u", "x", day(1), 900), (3, "u", "y", day(1), 90_000))
    assert skips() == skips() == [("x", 2)]
    plays.add((4, "u", "x", day(1), 900))
    assert skips() == [("x", 3)]
    assert plays.fetch(sources=["app"], restart=True) == ["y"]
    assert skips() == [("x", 3)]
    if "key" in settings:  # the app logs a play as it starts, and its length as it ends
        sqlite("UPDATE t SET ms_played = 90000 WHERE id = 4")
        assert skips() == [("x", 2)]
        assert plays.stored() == ["x", "y"]


@pytest.mark.parametrize("settings", [{}, {"since_column": "id"}, {"mode": "replace"}])
def test_a_fetched_dislike_applies_at_once_and_can_be_cleared(sqlite, service, settings):
    user, listed = next(iter(service.lists().items()))
    feedback = Sourced(sqlite, service, "feedback", f"{PAIR}, kind text", **settings)
    for number, kind in enumerate(["dislike", "clear", "dislike"]):
        feedback.add((number, user, listed[0], kind))
        feedback.fetch()
        assert service.lists()[user] == listed[kind == "dislike" :]
    stored = feedback.stored()
    assert feedback.fetch() == stored
    assert not feedback.summary.changed_rules


@pytest.mark.parametrize(
    ("table", "columns", "rows", "stays"),
    [
        (
            "impressions",
            f"{PAIR}, shown_at datetime, position int",
            [(1, "u", "x", day(1), 7), (2, "u", "x", day(2), 3)],
            True,
        ),
        ("promotions", "id int, artist_id text, pin_rank int", [(1, "x", 1), (2, "y", 2)], False),
        (
            "outside_lists",
            "id int, list_name text, user_id text, rank int, artist_id text",
            [(1, "old", "u", 1, "x"), (2, "old", "u", 2, "y")],
            False,
        ),
    ],
)
def test_events_stay_and_rules_follow_their_source(sqlite, empty, table, columns, rows, stays):
    source = Sourced(sqlite, empty, table, columns)
    source.add(*rows)
    both = source.in_app()
    assert source.fetch() == source.fetch() == both
    assert source.fetch("DELETE FROM t WHERE id = 2") == (both if stays else source.in_app())
