"""The generator plants what its shape says."""

import math
from dataclasses import replace

import duckdb
import pyarrow as pa
import pytest

from recsys.data.synthetic import Shape, generate

LIFELIKE = Shape(users=600, artists=800).lifelike()


def generated(shape):
    parts = {}
    for name, rows in generate(shape):
        parts.setdefault(name, []).append(rows)
    db = duckdb.connect()
    for name, tables in parts.items():
        db.register(name, pa.concat_tables(tables, promote_options="default"))
    return lambda query: db.execute(query).fetchone()


@pytest.fixture(scope="module")
def ask():
    return generated(LIFELIKE)


def test_a_plain_shape_has_no_times_tags_or_groups():
    tables = dict(generate(Shape(users=60, artists=80)))
    assert set(tables) == {"artists", "users", "listens", "ratings", "trust_edges"}
    assert tables["listens"].column_names == ["user_id", "artist_id", "play_count"]


def test_users_and_artists_arrive_through_the_year(ask):
    assert ask(
        "SELECT date_diff('day', min(last_played_at), max(last_played_at)) FROM listens"
    ) == (364,)
    early = "FROM listens JOIN artist_debuts USING (artist_id) WHERE last_played_at < debuted_at"
    assert ask(f"SELECT count(*) {early}") == (0,)
    unheard = (
        "FROM artist_debuts ANTI JOIN listens USING (artist_id) WHERE debuted_at > '2025-12-15'"
    )
    assert ask(f"SELECT count(*) {unheard}")[0] >= 10
    late = "SELECT user_id FROM listens GROUP BY ALL HAVING min(last_played_at) > '2025-07-01'"
    assert 50 < ask(f"SELECT count(*) FROM ({late})")[0] < 110


def test_tags_follow_tastes_and_tastes_drift(ask):
    same_genre = """
        WITH halves AS (
            SELECT user_id, mode(tag) FILTER (month(last_played_at) <= 4) AS first,
                   mode(tag) FILTER (month(last_played_at) > 8) AS last
            FROM listens JOIN artist_tags USING (artist_id) WHERE weight = 70 GROUP BY ALL)
        SELECT avg((first = last)::INT) FROM halves"""
    steady = generated(replace(LIFELIKE, drift_share=0))(same_genre)[0]
    assert steady > 0.6
    assert ask(same_genre)[0] < steady - 0.05


def test_some_artists_have_a_burst_of_listens(ask):
    bursts = """
        SELECT count(*) FROM (
            SELECT artist_id FROM listens JOIN artist_debuts USING (artist_id)
            WHERE debuted_at < '2025-01-01' GROUP BY ALL
            HAVING count(*) >= 30 AND mad(last_played_at) < INTERVAL 20 DAY)"""
    assert ask(bursts)[0] > 10
    assert generated(replace(LIFELIKE, trend_share=0))(bursts) == (0,)


def test_blocked_groups_have_members_and_their_tags_exist(ask):
    assert ask(
        "SELECT count(DISTINCT group_name) FROM group_blocks JOIN user_groups USING (group_name)"
    ) == (2,)
    assert ask("SELECT count(*) FROM group_blocks JOIN artist_tags USING (tag)")[0] > 20


def test_an_infinite_hub_tail_gives_no_hubs():
    most_friends = "SELECT max(n) FROM (SELECT count(*) AS n FROM trust_edges GROUP BY user_id)"
    shape = Shape(users=2000, artists=50, listens_per_user=1)
    assert generated(replace(shape, hub_tail=math.inf))(most_friends)[0] < 35
    assert generated(shape)(most_friends)[0] > 100
