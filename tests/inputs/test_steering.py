"""What the pull and the checksums make of feedback, impressions, promotions and outside lists."""

from datetime import datetime, timedelta

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from recsys.data.inputs import fingerprints_of
from recsys.warehouse import impressions, steering_inputs
from recsys.warehouse.changed_users import pull_users, user_checksums
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.fingerprints import measure_inputs
from recsys.warehouse.history import now
from recsys.warehouse.snapshot import pull


def day(number):
    return datetime(1970, 1, 1) + timedelta(days=number)


@pytest.fixture
def small(project):
    project.insert("users", [("ann",), ("bob",), ("cy",)])
    project.insert("artists", [("a",), ("b",), ("c",)])
    project.insert("artist_aliases", [("a2", "a")])
    project.insert("user_groups", [("ann", "uk"), ("ann", "free"), ("bob", "free")])
    return project


def reading(project, function, *arguments):
    with open_warehouse(project.config, read_only=True) as db:
        return function(db, *arguments)


def entries(snapshot, matrix):
    cells = (snapshot.data.matrices[matrix] if isinstance(matrix, str) else matrix).tocoo()
    users, artists = snapshot.user_ids.to_pylist(), snapshot.artist_ids.to_pylist()
    return {
        f"{users[row]} {artists[column]}": value
        for row, column, value in zip(cells.row, cells.col, cells.data, strict=True)
    }


def columns(snapshot, name):
    return {column: list(values) for column, values in snapshot.data.tables[name].items()}


def test_tables_without_rows_add_nothing_to_the_pull(small):
    data = reading(small, pull).data
    assert not data.matrices
    assert not data.tables
    assert data.group_names == ("free", "uk")
    assert data.memberships.toarray().tolist() == [[1, 1], [1, 0], [0, 0]]


def test_the_latest_feedback_holds(small):
    rows = [
        *(("ann", "a", "dislike", day(9)), ("ann", "a2", "like", day(5))),
        *(("ann", "b", "dislike", day(9)), ("ann", "b", "follow", None)),
        *(("ann", "b", "like", day(8)), ("ann", "c", "like", None)),
        *(("ann", "c", "dislike", day(1)), ("bob", "a", "like", day(3))),
        *(("bob", "a", "clear", day(3)), ("bob", "a", "skip", None), ("bob", "a2", "skip", day(4))),
        ("new", "d", "like", day(2)),
    ]
    small.insert("feedback", rows)
    found = reading(small, pull)
    assert entries(found, "feedback.state") == {"ann a": -1, "ann b": 2, "ann c": -1, "new d": 1}
    assert entries(found, "feedback.day") == {"ann a": 9, "ann c": 1, "new d": 2}
    assert entries(found, "feedback.skips") == {"bob a": 2}
    assert entries(found, found.data.rules.blocked_pairs).keys() == {"ann a", "ann c"}

    ids = pa.array(["ann"]), found.user_ids, found.artist_ids
    narrowed = reading(small, pull_users, *ids, np.zeros(0))
    assert entries(narrowed, "feedback.state") == {"ann a": -1, "ann b": 2, "ann c": -1}


def test_impressions_are_aggregated_without_the_promoted_ones(small):
    small.insert("promotions", [("b", "mail", "uk", 1, None, day(10), day(20))])
    rows = [
        *(("ann", "a", day(1), None, 2), ("ann", "a2", day(3), "mail", 8)),
        *(("ann", "b", day(10), "mail", 1), ("bob", "b", day(10), "mail", None)),
        *(("bob", "c", day(2), "", 1), ("cy", "c", day(20), None, 3)),
    ]
    small.insert("impressions", rows)
    found = reading(small, pull)
    assert entries(found, "impressions.count") == {"ann a": 2, "bob b": 1, "bob c": 1, "cy c": 1}
    assert entries(found, "impressions.position") == {"ann a": 4, "bob b": 5, "bob c": 1, "cy c": 3}
    assert entries(found, "impressions.day") == {"ann a": 3, "bob b": 10, "bob c": 2, "cy c": 20}
    assert entries(found, "impressions.day:mail") == {"ann a": 3, "ann b": 10, "bob b": 10}
    matrices = found.data.matrices
    assert len(matrices) == 4
    assert np.shares_memory(*(matrices[f"impressions.{n}"].indices for n in ("count", "day")))
    expected = {
        "user_id": [0, 0, 1, 1, 2],
        "artist_id": [0, 0, 1, 2, 2],
        "shown_at": [86400 * number for number in (1, 3, 10, 2, 20)],
        "position": [2, 8, np.nan, 1, 3],
    }
    np.testing.assert_equal(columns(found, "impressions"), expected)

    small.insert("impressions", [("ann", "b", day(20), "mail"), ("ann", "b", day(15), None)])
    assert entries(reading(small, pull), "impressions.count")["ann b"] == 2


def test_many_parts_of_impressions_agree_with_sql(small, monkeypatch):
    monkeypatch.setattr(impressions, "PART_ROWS", 100)
    monkeypatch.setattr(impressions, "BATCH_ROWS", 700)
    small.warehouse("""
        INSERT INTO impressions
        SELECT 'u' || hash(i, 1) % 40, 'x' || hash(i, 2) % 30,
            TIMESTAMP '1970-01-01' + to_days((hash(i, 3) % 50)::INTEGER),
            [NULL, '', 'mail'][1 + i % 3], nullif(hash(i, 4) % 9, 0)
        FROM range(3000) AS rows(i);
        INSERT INTO user_groups SELECT 'u' || i, 'uk' FROM range(20) AS rows(i)""")
    promotions = [
        *(("x1", None, None, 1, None, None, day(30)), ("x1", "mail", "uk", 1, None, day(9), None)),
        *(("x2", "", "nobody", 1, None, None, None), ("x3", "other", None, 1, None, None, None)),
        ("x4", None, None, 1, None, None, None),
    ]
    small.insert("promotions", promotions)
    unpromoted = """NOT EXISTS (
        FROM promotions p WHERE p.artist_id = i.artist_id
            AND coalesce(shelf, '') = coalesce(surface, '')
            AND coalesce(shown_at >= starts_at, true) AND coalesce(shown_at < ends_at, true)
            AND (group_name IS NULL OR (i.user_id, group_name) IN (
                SELECT (user_id, g.group_name) FROM user_groups g)))"""
    found, last = reading(small, pull), "epoch(max(shown_at)) / 86400"
    for name, value, where in [
        ("count", "count(*)", unpromoted),
        ("position", "geomean(coalesce(position, 5))", unpromoted),
        ("day", last, unpromoted),
        ("day:mail", last, "surface = 'mail'"),
    ]:
        sql = f"SELECT user_id || ' ' || artist_id, {value} FROM impressions i WHERE {where}"
        expected = dict(small.warehouse(f"{sql} GROUP BY 1"))
        assert entries(found, f"impressions.{name}") == pytest.approx(expected)
        assert found.data.matrices[f"impressions.{name}"].has_canonical_format


def test_the_surfaces_and_the_sample_are_bounded(small, monkeypatch):
    monkeypatch.setattr(steering_inputs, "MOST_NAMES", 1)
    monkeypatch.setattr(impressions, "SAMPLE_ROWS", 5)
    surfaces = ("usual", "usual", "other", "it's rare")
    small.insert("impressions", [(u, "a", day(1), s) for u in ("ann", "bob") for s in surfaces])
    found = reading(small, pull, None, ["it's rare"])
    named = {name.partition(":")[2] for name in found.data.matrices}
    assert named == {"", "usual", "it's rare"}
    assert columns(found, "impressions")["user_id"] in ([0] * 4, [1] * 4)


def test_promotions_in_force_and_outside_lists_are_pulled(small):
    soon = now() + timedelta(hours=1)
    promotions = [
        *(("a2", "", "", 2, None, None, soon), ("b", "mail", "uk", None, 3, day(1), None)),
        *(("c", None, None, 1, None, soon, None), ("c", None, None, 1, None, None, day(9))),
    ]
    small.insert("promotions", promotions)
    own = [("old", "ann", 1, "a2"), ("old", "ann", 3, "a"), ("old", "ann", 2, "unknown")]
    small.insert("outside_lists", [*own, ("old", None, 2, "b"), ("top", "", 1, "c")])
    found = reading(small, pull)
    expected = {
        **{"artist_id": [0, 1], "shelf": [None, "mail"], "group_name": [None, "uk"]},
        **{"pin_rank": [2, np.nan], "boost": [np.nan, 3], "starts_at": [np.nan, 86400]},
    }
    np.testing.assert_equal(columns(found, "promotions"), expected)
    assert entries(found, "outside_lists.rank:old") == {"ann a": 1}
    for_everyone = {"list_name": ["old", "top"], "rank": [2, 1], "artist_id": [1, 2]}
    assert columns(found, "outside_lists") == for_everyone
    ids = pa.array(["bob"]), found.user_ids, found.artist_ids
    narrowed = reading(small, pull_users, *ids, np.zeros(0))
    assert columns(narrowed, "outside_lists") == for_everyone
    assert not entries(narrowed, "outside_lists.rank:old")


def test_each_change_reaches_just_its_users_and_stages(small):
    def measure():
        sums = reading(small, user_checksums).to_pylist()
        assert not any(each["activity"] for each in sums)
        inputs = reading(small, measure_inputs).fingerprints
        parts = ("blocked_artists", "feedback", "impressions", "promotions")
        return {each["user_id"]: each["checksum"] for each in sums} | {
            part: [inputs[name] for name in fingerprints_of(part)] for part in parts
        }

    def changes(sql):
        before = measure()
        small.warehouse(sql)
        return {key for key, value in measure().items() if before[key] != value}

    feedback = "INSERT INTO feedback VALUES ('ann', 'a', '{}', NULL)".format
    assert changes(feedback("skip")) == changes(feedback("like")) == {"ann", "feedback"}
    assert changes(feedback("dislike")) == {"ann", "feedback", "blocked_artists"}
    reordered = f"DELETE FROM feedback WHERE kind = 'like'; {feedback('like')}"
    assert changes(reordered) == {"ann", "feedback", "blocked_artists"}
    assert not changes(
        "INSERT INTO promotions VALUES ('a', '', 'free', 1, NULL, '2199-01-01', NULL)"
    )
    assert changes("UPDATE promotions SET starts_at = NULL") == {"ann", "bob", "promotions"}
    assert changes("UPDATE promotions SET group_name = ''") == {"ann", "bob", "cy", "promotions"}
    assert changes("UPDATE promotions SET ends_at = '2020-01-01'") >= {"cy", "promotions"}
    shown = "INSERT INTO impressions VALUES ('cy', 'a', '2019-01-01', NULL, 1)"
    assert changes(shown) == {"cy", "impressions"}
    assert changes("DELETE FROM promotions") == {"impressions"}


def test_the_warehouse_refuses_rows_that_mean_nothing(small):
    for table, row in [
        ("feedback", ("ann", "a", "love")),
        ("impressions", ("ann", "a", None)),
        ("impressions", ("ann", "a", day(1), None, 0)),
        ("promotions", ("a", None, None, None, None)),
        ("promotions", ("a", None, None, 1, 2.0)),
        ("promotions", ("a", None, None, None, 0.0)),
        ("outside_lists", ("old", None, 0, "a")),
    ]:
        with pytest.raises(duckdb.ConstraintException):
            small.insert(table, [row])


def test_everyone_may_get_impressions_and_lose_them_and_one_may_be_forgotten(service):
    api = service.api()
    service.warehouse("""
        INSERT INTO impressions
        SELECT user_id, artist_id, '2024-05-01', 'mail', 1 FROM users, artists;
        INSERT INTO feedback SELECT user_id, '1', 'skip', NULL FROM users;
        INSERT INTO outside_lists SELECT 'old', user_id, 1, '1' FROM users""")
    assert api.refresh(fetch=False).status == api.run().status == "published"
    api.forget("2")
    for table in "impressions", "feedback", "outside_lists":
        assert service.warehouse(f"SELECT count(DISTINCT user_id) FROM {table}") == [(59,)]
    service.warehouse("DELETE FROM impressions; DELETE FROM feedback")
    assert api.run().status == "published"
