"""Two ids that are one artist."""

from datetime import datetime

import duckdb
import pandas as pd
import pytest

from recsys import RecsysError
from recsys.releases.audits import count_reference_faults
from recsys.releases.reference_tables import REFERENCE_TABLES
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.snapshot import pull
from tests.catalogue.shown import blocked_for, chart, column, shown

EARLY, LATE = datetime(2020, 1, 1), datetime(2021, 1, 1)


def pulled(project):
    with open_warehouse(project.config) as db:
        return pull(db)


def test_the_pull_merges_everything_along_a_chain(project):
    project.insert("artists", [("a", "Only name"), ("z", "Other")])
    project.insert("artist_aliases", [("a", "b"), ("a", "b"), ("b", "c")])
    project.insert("listens", [("u", "a", 2, EARLY), ("u", "c", 3, LATE), ("v", "b", 1, None)])
    ratings = [("u", "a", 1, LATE), ("u", "c", 5, EARLY), ("v", "a", 2, None), ("v", "b", 4, None)]
    project.insert("ratings", ratings)
    project.insert("artist_tags", [("a", "Dub"), ("c", "dub"), ("b", "ska")])
    project.insert("artist_debuts", [("a", EARLY), ("c", LATE)])
    project.insert("blocked_artists", [("a", None), ("a", "v"), ("b", "v")])
    project.insert("group_blocks", [("by id", "b", None), ("by tag", None, "SKA")])
    snapshot = pulled(project)
    data = snapshot.data
    assert snapshot.artist_ids.to_pylist() == ["c", "z"]
    assert snapshot.artist_names.to_pylist() == ["Only name", "Other"]
    assert data.listens.toarray().tolist() == [[5, 0], [1, 0]]
    assert data.ratings.toarray().tolist() == [[1, 0], [3, 0]]
    assert data.listen_times.totals(data.listens).tolist() == [5, 0]
    assert data.tags.toarray().tolist() == [[2, 1], [0, 0]]
    assert data.debuts[0] == pd.Timestamp(EARLY).timestamp()
    assert data.rules.blocked_artists.tolist() == [True, False]
    assert data.rules.blocked_pairs.toarray().tolist() == [[0, 0], [1, 0]]
    assert data.rules.group_blocks.tolist() == [[1], [1]]


def test_merge_and_unmerge(demo):
    api, before, (artist, alias, *_) = demo.api(), demo.results(), chart(demo)
    [name] = column(demo, "SELECT name FROM artists WHERE artist_id = ?", [alias])
    tags = "SELECT tag FROM artist_tags WHERE artist_id = ?"
    both = column(demo, tags, [alias]) | column(demo, tags, [artist])
    listens = demo.warehouse("FROM listens ORDER BY ALL")

    def check_merged():
        assert alias not in shown(demo) | column(demo, "SELECT artist_id FROM artists")
        assert demo.published("FROM artist_aliases") == [(alias, artist)]
        assert (column(demo, tags, [artist]), column(demo, tags, [alias])) == (both, set())
        for given in alias, name:
            assert api.similar(given).equals(api.similar(artist))
            assert api.predict_one("1", given).equals(api.predict_one("1", artist))
            assert api.recommend(artists=[given]).equals(api.recommend(artists=[artist]))
        pairs = pd.DataFrame({"user_id": "1", "artist_id": [alias, artist]})
        assert api.predict(pairs).rating.nunique() == 1

    demo.cli("merge", name, artist)
    assert not api.merge(alias, artist)
    check_merged()
    plan = api.plan()
    assert plan.stage[plan.action != "compute"].tolist() == ["friends"]
    assert api.run().status == "published"
    check_merged()
    lists = demo.lists()
    assert not any(artist in lists[user] for user, heard, *_ in listens if heard == alias)
    assert demo.warehouse("FROM listens ORDER BY ALL") == listens
    api.rollback()
    assert alias not in shown(demo)
    demo.cli("unmerge", name)
    assert not api.unmerge(alias)
    assert demo.results() == before


def test_blocks_carry_over_at_once_and_are_lifted_by_either_id(demo):
    api, (artist, alias, *_) = demo.api(), chart(demo)
    api.block(artist=alias)
    api.block(artist=alias, group="free")
    api.merge(alias, artist)
    assert artist not in shown(demo)
    assert blocked_for(demo, "free") == {artist}
    assert api.unblock(artist=artist)
    assert artist in shown(demo)


def test_an_artist_with_a_new_id_keeps_its_place_until_the_next_run(demo):
    api, lists, pick = demo.api(), demo.lists(), chart(demo)[0]
    old = api.recommend(artists=pick).artist_id[0]

    def answers(artist):
        return (
            api.predict_one("1", artist).rating[0],
            api.explanation("1", artist).score,
            api.similar(artist).neighbor_id.tolist(),
            api.recommend(artists=artist).artist_id.tolist(),
        )

    before = answers(old)
    api.import_frame("aliases", pd.DataFrame({"alias_id": [old], "artist_id": ["new"]}))
    assert demo.lists() == {u: ["new" if a == old else a for a in lists[u]] for u in lists} != lists
    assert old not in shown(demo)
    assert answers("new") == answers(old) == before
    assert api.recommend(artists=pick).artist_id[0] == "new"
    api.block(artist=old)
    assert "new" not in shown(demo) | set(api.recommend(artists=pick).artist_id)


def test_faulty_aliases_are_refused(project):
    api = project.api()
    project.insert("artists", [(each,) for each in "abcd"])
    api.merge("a", "b")
    api.merge("b", "c")
    for pair, cause in {
        "ca": "cycle",
        "dd": "itself",
        "ad": "Unmerge it",
        "ex": "no artist",
    }.items():
        with pytest.raises(RecsysError, match=cause):
            api.merge(*pair)
    assert project.warehouse("FROM artist_aliases ORDER BY 1") == [("a", "b"), ("b", "c")]

    for row, cause in [
        (("c", "b"), "cycle: 'b' leads to 'c'"),
        (("a", "d"), "'a' has two artists"),
    ]:
        project.insert("artist_aliases", [row])
        with pytest.raises(RecsysError, match=cause):
            pulled(project)
        assert api.unmerge(row[0])
    assert pulled(project).artist_ids.to_pylist() == ["a", "c", "d"]


def test_suggestions_go_by_name_and_audience(project):
    audiences = {
        "Ana Reed": "uvw",
        "Ana Reed & The Otters": "uv",
        "Ana Reed Trio": "x",  # a namesake, with an audience of its own
        "The Héron": "xy",
        "Heron, The": "",
        "Herons": "xy",
    }
    project.insert("artists", [(name, name) for name in audiences])
    project.insert("listens", [(u, name, 1) for name, users in audiences.items() for u in users])
    found = project.json("merge", "--suggest")
    assert [(row["alias"], row["artist"], row["shared_listeners"]) for row in found] == [
        ("Ana Reed & The Otters", "Ana Reed", 2),
        ("Heron, The", "The Héron", 0),
    ]
    project.api().merge("Heron, The", "The Héron")
    assert len(project.api().suggest_merges()) == 1


@pytest.mark.parametrize(
    ("table", "rows", "audit"),
    [
        ("artist_tags", "('b', 'Rock', 1)", "well_formed_tags"),
        ("artist_tags", "('b', 'rock', 1), ('b', 'rock', 2)", "no_repeats"),
        ("artist_aliases", "('x', 'a')", "no_alias"),
        ("artist_aliases", "('a', 'c')", "no_repeats"),
        ("group_blocked_artists", "('g', 'a')", "no_alias"),
        ("group_blocked_artists", "('g', 'b'), ('g', 'b')", "no_repeats"),
    ],
)
def test_the_audits_of_the_reference_tables(table, rows, audit):
    with duckdb.connect() as db:
        for name, each in REFERENCE_TABLES.items():
            db.execute(f"CREATE TABLE {name} ({each.definition})")
        db.execute(
            "INSERT INTO artists VALUES ('b', 'B'); INSERT INTO artist_aliases VALUES ('a', 'b')"
        )
        db.execute(f"INSERT INTO {table} VALUES {rows}")
        assert [name for name, n in count_reference_faults(db, table).items() if n] == [audit]
