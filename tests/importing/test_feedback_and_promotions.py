"""Importing feedback, skips, impressions, promotions and outside lists."""

from datetime import datetime

import pytest

from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.in_force import define_in_force
from tests.importing.test_histories import extended_spotify, short_spotify

MAY = datetime(2024, 5, 1)


def holding(importer):
    with open_warehouse(importer.config) as db:
        define_in_force(db)
        return dict(db.sql("SELECT artist_id, kind FROM latest_feedback").fetchall())


def test_feedback_without_times_keeps_its_order_and_its_number_of_skips(importer):
    rows = "a,Like\na,dislike\nb,dislike\nb,like\nb,dislike\nb,clear\nc,skip\nc,skip\n"
    for added in 7, 0:
        summary = importer.load("feedback", "artist_id,kind\n" + rows, user="ann")
        assert (summary.added, summary.merged, summary.changed_rules) == (added, 1, bool(added))
        assert holding(importer) == {"a": "dislike", "b": "clear"}
    assert importer.load("feedback", "ann,a,like\n").changed == 1
    assert holding(importer) == {"a": "like", "b": "clear"}
    assert len(importer.rows("feedback")) == 7

    summary = importer.load("feedback", "ann,a,like\nann,d,follow\n", mode="replace")
    assert (summary.added, summary.unchanged, summary.removed) == (1, 1, 6)
    assert holding(importer) == {"a": "like", "d": "follow"}


def test_late_feedback_does_not_undo_newer_feedback(importer):
    importer.load("feedback", "user,artist_id,action,date\nann,a,dislike,2024-06-01\n")
    importer.load("feedback", "user,artist_id,action,date\nann,a,clear,2024-05-01\n")
    assert holding(importer) == {"a": "dislike"}


def test_a_skip_is_stored_once_however_many_exports_hold_it(importer):
    short = short_spotify(
        *(("2024-05-01 00:00", "Low", ms) for ms in (2000, 2000, 9000)),
        *(("2024-05-02 00:00", "Talk", ms) for ms in (3_000_000, 5000)),
    )
    extended = extended_spotify(
        ("2024-05-01T00:00:10Z", "Low", 2000, False),
        ("2024-05-01T00:00:20Z", "Low", 9000, False),
        ("2024-05-03T00:00:00Z", "Secret", 2000, True),
    )
    for files in [short], [short], [extended], [short, extended]:
        assert not importer.load("plays", *files, user="me").changed_rules
        assert importer.named("feedback", "kind, given_at") == [("me", "Low", "skip", MAY)] * 2
    assert not importer.rows("plays")


def test_skips_leave_other_feedback_and_forgotten_users_alone(importer):
    importer.load("feedback", "ann,a,dislike\ngone,a,like\n")
    importer.api().forget("gone")
    rows = "ann,a,2024-05-01,200000\nann,b,2024-05-01,900\ngone,b,2024-05-01,900\n"
    summary = importer.load("plays", "user,artist_id,date,ms_played\n" + rows, mode="replace")
    assert (summary.read, summary.added, summary.left_out.total()) == (3, 1, 2)
    assert importer.rows("feedback") == [("ann", "a", "dislike", None), ("ann", "b", "skip", MAY)]


def test_the_other_tables_load_once_and_take_corrections(importer):
    files = {
        "impressions": "ann,a,2024-05-01,,3\nann,a,2024-05-01,mail,\nann,a,2024-05-01,,4\n",
        "promotions": "artist_id,group,pin,boost,ends\nb,uk,2,,2024-05-01\nc,,,1.5,\n",
        "outside_lists": "old,ann,1,b\nold,,1,c\n",
    }
    for table, content in files.items():
        assert [importer.load(table, content).added for _ in range(2)] == [2, 0]
    assert importer.rows("impressions") == [
        ("ann", "a", MAY, "mail", None),
        ("ann", "a", MAY, None, 3),
    ]
    assert importer.rows("artists") == [("a", None)]
    assert importer.load("promotions", "artist_id,group,boost\nb,uk,3\n").changed == 1
    assert importer.rows("promotions")[0] == ("b", None, "uk", None, 3, None, None)
    assert importer.load("outside_lists", "old,ann,1,c\n").changed == 1
    assert importer.rows("outside_lists") == [("old", "ann", 1, "c"), ("old", None, 1, "c")]


@pytest.mark.parametrize(
    ("table", "content", "cause"),
    [
        ("feedback", "user_id,artist_id,kind\nann,a,love\n", "not one of follow, like, skip"),
        ("impressions", "user_id,artist_id,shown_at\nann,a,\n", "shown_at is missing"),
        ("impressions", "user,artist_id,date,position\nann,a,2024-05-01,0\n", "is below 1"),
        ("promotions", "artist_id,pin_rank,boost\na,1,2\n", "a pin_rank or a boost, and not both"),
        ("promotions", "artist_id,shelf\na,new\n", "a pin_rank or a boost"),
        ("promotions", "artist_id,boost\na,0\n", "boost must be above 0"),
        ("promotions", "artist_id,pin,start,end\na,1,2024-05-02,2024-05-01\n", "before starts_at"),
        ("outside_lists", "list_name,rank,artist_id\nold,1.5,a\n", "not a whole number"),
        ("outside_lists", "list_name,who,rank,artist_id\nold,ann,1,a\n", "no user_id column"),
    ],
)
def test_a_row_that_means_nothing_is_refused(importer, table, content, cause):
    assert cause in importer.refusal(table, content)
