"""Shelves, charts and picks as they are looked up, and the manual's queries."""

import json
import sqlite3
from contextlib import closing

import duckdb
import pytest

from recsys import RecsysError
from recsys.bundled_files import named_sql
from tests.catalogue.manual import QUERIES, a_child, parameters_for_a_child
from tests.catalogue.shown import blocked_for, chart, column


@pytest.mark.parametrize("sql", [*QUERIES, named_sql("examples/from_picks")], ids=lambda q: q[3:30])
def test_the_manuals_queries_find_rows_that_the_group_may_see(small_demo, sql):
    found = small_demo.api().sql(sql, parameters_for_a_child(small_demo, sql))
    if "user_id" in found:
        found = found[found.user_id == a_child(small_demo)]
    assert len(found) >= 5
    assert not set(found.artist_id) & blocked_for(small_demo, "children")


def test_one_shelf(small_demo, caplog):
    sql = "SELECT artist_id FROM shelves WHERE user_id = '1' AND shelf = 'because' ORDER BY rank"
    found = small_demo.json("recommend", "1", "--shelf", "because")
    assert [(row["artist_id"],) for row in found] == small_demo.published(sql)
    assert found[0]["seed_name"]
    assert small_demo.api().recommend("nobody", shelf="new").empty
    assert "nothing on the shelf 'new'" in caplog.text
    with pytest.raises(RecsysError, match=r"no shelf 'nwe'\. Choose from for_you, because, new"):
        small_demo.api().recommend("1", shelf="nwe")


def test_similar_reads_the_table_for_home_pages(small_demo):
    artist = chart(small_demo)[0]
    sql = "SELECT neighbor_id FROM similar_artists WHERE artist_id = ? ORDER BY rank"
    expected = [neighbor for (neighbor,) in small_demo.published(sql, [artist])]
    assert small_demo.api().similar(artist).neighbor_id.tolist() == expected != []


@pytest.mark.parametrize("kind", ["trending", "popular"])
def test_an_unknown_user_gets_the_chart_that_the_run_chose(demo, kind):
    path = demo.config.releases / "1" / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"accuracy": {"chart": kind}}))
    found = demo.api().recommend("nobody")
    expected = demo.published(f"SELECT artist_id, '{kind}' FROM {kind}_artists ORDER BY rank")
    assert list(zip(found.artist_id, found.source, strict=True)) == expected


def test_picks_follow_the_blocks_as_they_are_now_without_the_warehouse(demo):
    api, picks = demo.api(), chart(demo)[:2]
    [name] = column(demo, "SELECT name FROM artists WHERE artist_id = ?", [picks[0]])

    def listed(**options):
        return api.recommend(artists=[name.upper(), int(picks[1])], **options).artist_id.tolist()

    first, second, *_ = before = listed()
    assert len(before) == 20
    assert not set(picks) & set(before)
    assert before != api.recommend(artists=chart(demo)[2:4]).artist_id.tolist()
    api.block(artist=first)
    api.block(artist=second, group="free")
    with duckdb.connect(demo.config.warehouse):
        assert first not in listed()
        assert second in listed()
        allowed = listed(groups=["free", "children"])
        options = "--artist", name, "--artist", picks[1], "--group", "free", "--group", "children"
        assert [row["artist_id"] for row in demo.json("recommend", *options)] == allowed
    assert len(allowed) == 20
    assert not set(allowed) & {first, second, *blocked_for(demo, "children")}
    api.unblock(artist=first)
    assert listed() == before


def test_picks_say_what_they_do_not_know(small_demo, caplog):
    api = small_demo.api()
    with pytest.raises(RecsysError, match="no artist with the id or name 'Nobody'"):
        api.recommend(artists=["Nobody"])
    with pytest.raises(RecsysError, match="Give a user"):
        api.recommend("1", artists=["1"])
    assert len(api.recommend(groups="chidlren")) == 20
    assert "the group 'chidlren'" in caplog.text


def test_the_rules_reach_the_exports_and_the_database(demo):
    database, (artist, alias, *_) = demo.folder / "app.db", chart(demo)
    api = demo.api(publish__url=f"sqlite:///{database}")
    files = {path.stem: path for path in api.export()}
    api.block(group="free", artist=alias)
    api.merge(alias, artist)
    assert blocked_for(demo, "free") == {artist}
    with closing(sqlite3.connect(database)) as db:
        for table in "artist_tags", "artist_aliases", "group_blocked_artists":
            expected = demo.published(f"FROM {table} ORDER BY 1, 2")
            assert db.execute(f"SELECT * FROM {table} ORDER BY 1, 2").fetchall() == expected != []
            assert demo.published(f"FROM '{files[table]}' ORDER BY 1, 2") == expected


def test_similar_falls_back_on_the_neighbours_of_cfbis(project):
    api = project.fill().api()
    api.run(only="neighbors")
    nearest = "SELECT artist_id, neighbor_id FROM artist_neighbors WHERE rank = 1"
    artist, neighbor = project.published(nearest)[0]
    assert api.similar(artist).neighbor_id[0] == neighbor
