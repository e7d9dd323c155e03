"""A source changes and removes its own rows, and no others."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from recsys.errors import HeldError
from recsys.sources import ranges
from tests.connections.servers import Database
from tests.connections.sourced import Sourced, day
from tests.connections.test_query_sources import configure
from tests.inputs.toys import declare_toys

KEYED = {"key": ["id"], "since_column": "id"}


def import_rows(project, table, text):
    (project.folder / "rows.csv").write_text(text)
    project.api().import_files(table, project.folder / "rows.csv")


def test_replace_leaves_the_blocks_of_admins_and_imports(pg, empty):
    blocks = Sourced(pg, empty, "blocked_artists", mode="replace")
    empty.api().block(artist="before")
    blocks.add(*enumerate(["before", "imported", "inserted", "own"]))
    assert blocks.fetch() == ["before", "imported", "inserted", "own"]
    empty.api().block(artist="apart")
    empty.insert("blocked_artists", [("inserted",)])
    import_rows(empty, "blocked_artists", "artist_id\nimported\n")
    assert blocks.fetch("DELETE FROM t") == ["apart", "before", "imported", "inserted"]


def test_a_block_that_the_admin_repeats_outlasts_the_sources(sqlite, empty):
    blocks = Sourced(sqlite, empty, "blocked_artists")
    blocks.add((1, "x"), (2, "y"))
    blocks.fetch()
    empty.api().block(artist="x")
    assert blocks.fetch("DELETE FROM t") == ["x"]


@pytest.mark.parametrize("is_in_backup", [False, True])
def test_a_source_can_lift_a_block_that_a_restore_kept(sqlite, empty, tmp_path, is_in_backup):
    blocks = Sourced(sqlite, empty, "blocked_artists", key=["id"])
    if is_in_backup:
        blocks.fetch()
    empty.cli("backup", tmp_path / "backup")
    blocks.add((1, "x"))
    blocks.fetch()
    empty.api().restore(tmp_path / "backup")
    assert blocks.stored() == ["x"]
    assert blocks.fetch("DELETE FROM t") == []


def test_a_block_that_the_admin_lifted_goes_with_the_sources(sqlite, empty):
    blocks = Sourced(sqlite, empty, "blocked_artists")
    empty.api().block(artist="x")
    blocks.add((1, "x"))
    blocks.fetch()
    empty.api().unblock(artist="x")
    assert blocks.fetch() == ["x"]
    assert blocks.fetch("DELETE FROM t") == []


@pytest.mark.parametrize(("table", "value"), [("plays", day(1)), ("listens", 3)])
def test_a_row_of_two_sources_stays_until_both_drop_it(sqlite, empty, table, value):
    rows = Sourced(sqlite, empty, table, mode="replace")
    other = rows.source | {"query": "SELECT * FROM t WHERE id = 2"}
    rows.use(mode="replace", query="SELECT * FROM t WHERE id = 1", others={"other": other})
    rows.add((1, "u", "x", value), (2, "u", "x", value))
    assert rows.fetch() == rows.fetch("DELETE FROM t WHERE id = 1") == [f"u x {value}"]
    assert rows.fetch("DELETE FROM t") == []


def test_an_imported_total_returns_when_the_source_drops_its_own(sqlite, empty):
    import_rows(empty, "listens", "user_id,artist_id,play_count\nu,x,5\n")
    totals = Sourced(sqlite, empty, "listens", mode="replace")
    totals.add((1, "u", "x", 7))
    assert totals.fetch() == ["u x 7"]
    assert totals.fetch("DELETE FROM t") == ["u x 5"]


def test_an_imported_play_follows_a_correction_but_not_a_deletion(sqlite, empty):
    import_rows(empty, "plays", f"user_id,artist_id,played_at\nu,x,{day(1)}\nv,x,{day(1)}\n")
    plays = Sourced(sqlite, empty, "plays", mode="replace", **KEYED)
    plays.add((1, "u", "x", day(1)), (2, "v", "x", day(1)))
    assert plays.fetch() == plays.in_app()
    changes = f"UPDATE t SET played_at = '{day(2)}'", "DELETE FROM t WHERE id = 2"
    assert plays.fetch(*changes) == [f"u x {day(2)}", f"v x {day(1)}"]


@pytest.mark.parametrize("since_column", ["", "id", "played_at"])
def test_with_a_key_an_edited_play_replaces_its_former_self(pg, empty, since_column):
    plays = Sourced(pg, empty, "plays", key=["id"], since_column=since_column)
    plays.add((1, "u", "x", day(1)), (2, "u", "x", day(1)), (300, "v", "y", day(9)))
    plays.fetch()
    edit = f"UPDATE t SET user_id = 'w', artist_id = 'z', played_at = '{day(3)}' WHERE id = 1"
    assert plays.fetch(edit) == plays.in_app()
    assert (plays.summary.added, plays.summary.changed, plays.summary.removed) == (0, 1, 0)


def test_an_edited_increment_is_taken_off_its_total(pg, empty):
    empty.insert("listens", [("u", "x", 100)])
    counts = Sourced(pg, empty, "listens", mode="add", **KEYED)
    counts.add((1, "u", "x", 5), (2, "u", "x", 1), (3, "v", "x", 2))
    assert counts.fetch() == ["u x 106", "v x 2"]
    edits = "UPDATE t SET play_count = 3 WHERE id = 1", "UPDATE t SET artist_id = 'y' WHERE id = 3"
    assert counts.fetch(*edits, "DELETE FROM t WHERE id = 2") == ["u x 104", "v y 2"]


def test_a_row_edited_into_one_that_is_left_out_goes(sqlite, empty):
    columns = "id integer, user_id text, friend_id text, weight integer"
    friends = Sourced(sqlite, empty, "trust_edges", columns, **KEYED)
    friends.columns = "user_id, friend_id"
    friends.add((1, "a", "b", 1), (2, "a", "c", 1))
    friends.fetch()
    assert friends.fetch("UPDATE t SET weight = -1 WHERE id = 1") == ["a c"]


@pytest.mark.parametrize("since_column", ["", "id", "played_at"])
def test_a_change_of_type_doubles_no_play(pg, empty, since_column):
    plays = Sourced(pg, empty, "plays", since_column=since_column)
    plays.add((1, "7", "8", f"{day(1)}.25"), (2, "7", "8", day(2)), (3, "7", "8", day(2)))
    plays.fetch()
    for change in "played_at TYPE timestamptz", "id TYPE text", "played_at TYPE timestamptz(0)":
        assert len(plays.fetch(f"ALTER TABLE t ALTER {change}")) == 3
    assert plays.stored() == [f"7 8 {day(n)}" for n in (1, 2, 2)]


@pytest.mark.parametrize("settings", [{"since_column": "id"}, KEYED])
@pytest.mark.parametrize(("table", "value"), [("plays", day(1)), ("listens", 3)])
def test_a_new_name_and_query_double_nothing(pg, empty, table, value, settings):
    settings = settings | {"mode": "add"}
    rows = Sourced(pg, empty, table, **settings)
    rows.add((1, "u", "x", value), (2, "v", "x", value))
    rows.fetch()
    rows.add((3, "w", "x", value))
    rows.use("renamed", query="SELECT * FROM t WHERE id > 0", **settings)
    assert rows.fetch("ALTER TABLE t ALTER id TYPE numeric(9, 1)") == rows.in_app()


def test_a_new_source_does_not_remove_the_rows_of_a_retired_one(sqlite, empty):
    blocks = Sourced(sqlite, empty, "blocked_artists", query="SELECT * FROM t WHERE id = 1")
    blocks.add((1, "x"), (2, "y"))
    blocks.fetch()
    blocks.use("another", query="SELECT * FROM t WHERE id = 2")
    assert blocks.fetch() == ["x", "y"]


def test_a_source_split_in_two_adds_no_count_twice(sqlite, empty):
    settings = {"mode": "add", "since_column": "id"}
    counts = Sourced(sqlite, empty, "listens", **settings)
    counts.add((1, "u", "x", 1), (2, "u", "x", 1), (3, "u", "x", 1))
    counts.fetch()
    late = counts.source | {"query": "SELECT * FROM t WHERE id > 2"}
    counts.use("early", query="SELECT * FROM t WHERE id <= 2", others={"late": late}, **settings)
    assert counts.fetch() == ["u x 3"]


def test_a_key_can_be_added_later(sqlite, empty):
    plays = Sourced(sqlite, empty, "plays", since_column="played_at")
    plays.add((1, "u", "x", day(1)), (2, "u", "y", day(2)), (3, "u", "z", day(3)))
    plays.fetch()
    plays.use(key=["id"], since_column="played_at", mode="replace")
    assert plays.fetch("DELETE FROM t WHERE id = 1") == plays.in_app()
    assert plays.fetch(f"UPDATE t SET played_at = '{day(9)}' WHERE id = 2") == plays.in_app()


@pytest.mark.parametrize("fetches_between", [False, True])
def test_ids_that_are_used_again_arrive(pg, empty, fetches_between):
    plays = Sourced(pg, empty, "plays", since_column="id")
    plays.add(*((n, "u", "x", day(n)) for n in (1, 2, 3)))
    plays.fetch()
    pg("DELETE FROM t WHERE id > 1")
    if fetches_between:
        plays.fetch()
    plays.add((2, "u", "x", day(4)), (3, "u", "x", day(5)))
    assert plays.fetch() == [f"u x {day(n)}" for n in range(1, 6)]


@pytest.mark.parametrize(("mode", "left"), [("replace", 1999), ("", 2000), ("upsert", 2000)])
def test_only_replace_removes_a_deleted_play_and_it_reads_one_range(pg, empty, mode, left):
    plays = Sourced(pg, empty, "plays", mode=mode, key=["id"], since_column="played_at")
    pg(f"INSERT INTO t SELECT n, n, 'x', '{day(1)}' FROM generate_series(1, 2000) n")
    plays.fetch()
    assert len(plays.fetch("DELETE FROM t WHERE id = 700")) == left
    assert (plays.summary.read, plays.summary.removed) == (15, 2000 - left)


def test_updated_totals_do_not_make_a_fetch_read_the_old_ranges(pg, empty, monkeypatch):
    monkeypatch.setattr(ranges, "SHRUNKEN_ROWS", 0)
    totals = Sourced(pg, empty, "listens", mode="upsert", since_column="id")
    totals.add(*((n, f"u{n}", "x", 1) for n in range(64)))
    totals.fetch()
    update = "UPDATE t SET id = id + 100, play_count = 2 WHERE id IN (1, 17, 33)"
    assert totals.fetch(update) == totals.in_app()
    assert (totals.summary.read, totals.summary.changed) == (3, 3)
    assert empty.warehouse("SELECT count(*) FROM delivered_listens") == [(64,)]


def test_an_old_rating_that_is_read_again_does_not_win(sqlite, empty):
    ratings = Sourced(sqlite, empty, "ratings", since_column="id")
    ratings.add((1, "u", "x", 1), (100, "u", "x", 5))
    ratings.fetch()
    ratings.add((2, "late", "x", 3))
    assert ratings.fetch() == ["late x 3", "u x 5"]


@pytest.mark.parametrize("table", ["blocked_artists", "trust_edges", "user_groups"])
def test_a_rule_goes_when_a_whole_query_loses_it(pg, empty, table):
    rules = Sourced(pg, empty, table)
    assert rules.fetch() == []
    rules.add(*((n, f"a{n}", "b")[: len(rules.columns.split()) + 1] for n in range(50)))
    rules.fetch()
    assert len(rules.fetch("DELETE FROM t WHERE id < 25")) == 25  # half is not most
    pg("UPDATE t SET id = 0 WHERE id > 45")
    pg("DELETE FROM t WHERE id > 0")
    rules.add((1, "new", "b")[: len(rules.columns.split()) + 1])
    for _ in range(2):
        with pytest.raises(HeldError, match=r"app has lost 21 of its 2[56] rows"):
            rules.fetch()
        assert len(rules.stored()) == 26
    assert rules.fetch(accept=True) == rules.in_app()
    assert rules.fetch("DELETE FROM t") == []


def test_a_query_that_stops_repeating_its_rules_has_lost_none(sqlite, empty):
    groups = Sourced(sqlite, empty, "user_groups")
    groups.add(*((n, f"u{n % 10}", "kids") for n in range(100)))
    assert groups.fetch() == groups.fetch("DELETE FROM t WHERE id >= 10") == groups.in_app()


def test_a_held_fetch_exits_with_3_until_it_is_accepted(sqlite, empty):
    plays = Sourced(sqlite, empty, "plays", mode="replace", **KEYED)
    plays.add(*((n, "u", "x", day(n)) for n in range(1, 23)))
    plays.fetch()
    sqlite("DELETE FROM t")
    for _ in range(2):
        assert "--accept" in empty.cli("fetch", expect=3).stderr
    assert empty.json("fetch", "--accept")[0]["removed"] == 22


def test_an_empty_set_of_rules_can_replace(pg, empty):
    assert Sourced(pg, empty, "blocked_artists", mode="replace").fetch() == []


def test_the_id_of_a_block_is_not_taken_for_its_user(pg, empty):
    blocks = Sourced(pg, empty, "blocked_artists", key=["id"])
    empty.api().block(artist="x")
    blocks.add((1, "x"), (2, "y"))
    blocks.fetch()
    blocks.fetch("UPDATE t SET artist_id = 'z'")
    assert sorted(empty.warehouse("FROM blocked_artists")) == [("x", None), ("z", None)]


def test_tags_follow_their_artist(pg, empty):
    artists = Sourced(pg, empty, "artists", "artist_id text, name text, tags text[]")
    artists.use(key=["artist_id"], mode="replace")
    artists.columns = "name"
    empty.insert("artist_tags", [("x", "by-hand")])
    artists.add(("x", "X", "{rock,jazz}"), ("y", "Y", "{pop}"))
    artists.fetch()
    edit = "UPDATE t SET tags = '{rock,folk}', name = 'Ex'"
    assert artists.fetch("DELETE FROM t WHERE artist_id = 'y'", edit) == ["Ex"]
    tags = empty.warehouse("SELECT tag FROM artist_tags ORDER BY 1")
    assert tags == [("by-hand",), ("folk",), ("rock",)]


def test_a_play_is_still_found_after_its_artist_gets_an_id(sqlite, empty):
    columns = "id integer, user_id text, artist_name text, played_at text"
    plays = Sourced(sqlite, empty, "plays", columns, mode="replace", **KEYED)
    plays.columns = "artist_id"
    plays.add((1, "u", "Velvet Orchard", day(1)), (2, "u", "Velvet Orchard", day(2)))
    plays.fetch()
    import_rows(empty, "artists", "artist_id,name\n42,Velvet Orchard\n")
    assert plays.fetch("DELETE FROM t WHERE id = 1") == ["42"]


def test_ownership_survives_a_backup(sqlite, empty, tmp_path):
    plays = Sourced(sqlite, empty, "plays", mode="replace", **KEYED)
    plays.add((1, "u", "x", day(1)), (2, "u", "x", day(2)))
    plays.fetch()
    empty.cli("backup", tmp_path / "backup")
    plays.add((3, "u", "x", day(3)))
    plays.fetch("DELETE FROM t WHERE id = 1")
    empty.api().restore(tmp_path / "backup")
    assert plays.fetch() == plays.in_app()


def test_a_source_that_moves_to_another_table_leaves_its_rows(sqlite, empty):
    blocks = Sourced(sqlite, empty, "blocked_artists")
    blocks.add((1, "x"))
    blocks.fetch()
    query = "SELECT 'a' AS user_id, 'b' AS friend_id"
    configure(empty, app={"table": "trust", "url": sqlite.url, "query": query})
    assert blocks.fetch() == ["x"]


def follow_toy_inputs(project, url):
    """Runs in a process with the toy inputs. Returns their rows after an edit and a deletion."""
    app = Database(url)
    app("CREATE TABLE t (id int, user_id text, artist_id text, saved_at text, folder text)")
    app(f"INSERT INTO t VALUES (1, 'u', 'x', '{day(1)}', 'old'), (2, 'v', 'y', '{day(2)}', NULL)")
    events = {"table": "bookmarks", "query": "SELECT * FROM t", "key": ["id"], "mode": "replace"}
    rules = {"table": "spotlights", "query": "SELECT artist_id, user_id, folder AS note FROM t"}
    configure(project, events=events | {"url": url}, rules=rules | {"url": url})
    both = "SELECT user_id, folder FROM bookmarks UNION ALL SELECT artist_id, note FROM spotlights"
    for change in "SELECT 1", "UPDATE t SET folder = 'new'", "DELETE FROM t WHERE id = 1":
        app(change)
        project.api().fetch()
    return sorted(project.warehouse(both))


def test_an_input_that_is_only_declared_is_followed_too(sqlite, empty):
    with ProcessPoolExecutor(1, get_context("spawn"), initializer=declare_toys) as process:
        found = process.submit(follow_toy_inputs, empty, sqlite.url).result()
    assert found == [("v", "new"), ("y", "new")]
