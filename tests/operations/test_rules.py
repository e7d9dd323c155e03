"""Blocks, erasure and exports."""

import duckdb
import pandas as pd
import pytest

from recsys import RecsysError
from recsys.releases.artifacts import Artifact
from recsys.releases.reference_tables import REFERENCE_TABLES
from tests.operations.traces import SECRET, files_with_the_secret, stored_values
from tests.project import RESULT_TABLES


def mentions(project, kind, given):
    """The result tables in which an id appears."""
    return {
        table.name
        for table in RESULT_TABLES.values()
        for column in table.columns_of(kind)
        if project.published(f"FROM {table.name} WHERE {column} = ?", [given])
    }


def ranks_are_whole(project):
    gaps = (
        "SELECT 1 FROM {table} GROUP BY {owner}::VARCHAR HAVING list_sort(list(rank)) <> "
        "range(1, count(*) + 1)"
    )
    return not any(
        project.published(gaps.format(**t.names)) for t in RESULT_TABLES.values() if t.ranked
    )


def test_a_blocked_artist_goes_at_once_and_stays_gone(service):
    [(artist,)] = service.published("SELECT artist_id FROM popular_artists WHERE rank = 1")
    before = service.results()
    assert len(mentions(service, "artist", artist)) == 7
    service.cli("block", "--artist", artist)
    assert not mentions(service, "artist", artist)
    assert ranks_are_whole(service)

    service.api().run()
    assert {len(artists) for artists in service.lists().values()} == {20}
    assert not mentions(service, "artist", artist)
    service.api().rollback()
    assert not mentions(service, "artist", artist)

    service.cli("unblock", "--artist", artist)
    assert service.results() == before


def test_a_block_for_one_user(service):
    api, before = service.api(), service.lists()
    assert api.block(artist=before["1"][0], user="1")
    assert not api.block(artist=before["1"][0], user="1")
    assert service.lists() == before | {"1": before["1"][1:]}
    api.run()
    assert service.lists()["1"][:19] == before["1"][1:]
    assert len(service.lists()["1"]) == 20


def test_a_block_holds_in_the_fallback_for_a_user_with_no_list(service):
    api = service.api()
    popular = api.recommend("stranger").artist_id.tolist()
    api.block(artist=popular[0], user="stranger")
    assert api.recommend("stranger").artist_id.tolist() == popular[1:]


def test_a_blocked_artist_is_not_given_as_a_reason(project):
    api = project.fill().api(lists__because=True)
    api.run()
    [(artist,)] = project.published("SELECT mode(because_artist_id) FROM recommendations")
    api.block(artist=artist)
    assert not project.published("FROM recommendations WHERE because_artist_id = ?", [artist])
    api.run()
    assert not project.published("FROM recommendations WHERE because_artist_id = ?", [artist])


def test_opting_out_works_in_both_directions(service):
    [(user,)] = service.published("SELECT mode(friend_id) FROM inferred_trust_edges")
    service.cli("block", "--user", user, "--all-friends")
    for _ in range(2):
        assert mentions(service, "user", user) <= {
            "recommendations",
            "feltpn_recommendations",
            "predicted_ratings",
        }
        assert service.edges_agree()
        assert ranks_are_whole(service)
        service.api().run()


def test_a_dismissed_pair_is_never_introduced(service):
    user, friend = service.published("SELECT user_id, friend_id FROM inferred_trust_edges")[0]
    api = service.api()
    api.block(user=friend, friend=user)
    for _ in range(2):
        assert friend not in api.friends(user).friend_id.tolist()
        assert user not in api.friends(friend).friend_id.tolist()
        api.run()
    assert api.unblock(user=user, friend=friend)


@pytest.mark.parametrize(
    "options", [[], ["--user", "1"], ["--friend", "2"], ["--artist", "1", "--all-friends"]]
)
def test_a_block_that_makes_no_sense_is_refused(project, options):
    assert "Give --artist" in project.cli("block", *options, expect=1).stderr


def test_forget(project):
    project.configure(export__after_run=True, export__format="csv")
    project.fill().warehouse(f"""
        UPDATE listens SET user_id = '{SECRET}' WHERE user_id = '1';
        UPDATE ratings SET user_id = '{SECRET}' WHERE user_id IN ('1', '2', '3');
        INSERT INTO trust_edges VALUES ('{SECRET}', '2'), ('3', '{SECRET}');
        INSERT INTO trust_edges SELECT '{SECRET}', user_id FROM users WHERE user_id LIKE '5_';
        INSERT INTO blocked_friends VALUES ('4', '{SECRET}');
        INSERT INTO users VALUES ('{SECRET}', 'A name');
        COPY listens TO '{project.folder}/listens.csv';
    """)
    api = project.api()
    api.run()
    api.run(force=True)
    api.export(format="parquet")
    others = {user: artists for user, artists in project.lists().items() if user != SECRET}
    assert len(files_with_the_secret(project)) > 5
    assert project.published("FROM friend_suggestions WHERE friend_id = ?", [SECRET])

    assert "Nothing was erased" in project.cli("forget", SECRET, input="n\n", expect=1).stderr
    assert SECRET in project.lists()
    assert "backups" in project.cli("forget", SECRET, input="y\n").stdout

    def check_gone():
        assert not files_with_the_secret(project)
        assert all(
            SECRET not in stored_values(path) for path in project.config.data_dir.rglob("*.duckdb")
        )
        assert (
            SECRET
            not in pd.read_parquet(
                project.config.exports / "recommendations.parquet"
            ).user_id.tolist()
        )
        assert ranks_are_whole(project)

    check_gone()
    assert project.lists() == others
    kept = Artifact.load(project.config.releases / "1/users-1.arrow")
    gone = kept.user_ids.to_pylist().index(None)
    assert len(kept.user_axes) >= 2
    for name, axes in kept.user_axes.items():
        values = kept.arrays[name]
        dense = values.toarray() if hasattr(values, "toarray") else values
        assert not any(dense.take(gone, axis).any() for axis in axes)
    assert len(api.explain("2", others["2"][0]))

    api.import_files("listens", project.folder / "listens.csv")
    check_gone()
    project.insert("listens", [(SECRET, "1", 1)])
    api.run()
    check_gone()
    api.rollback(1)
    check_gone()
    with pytest.raises(RecsysError, match="forgotten"):
        api.block(user=SECRET, all_friends=True)


def test_an_erasure_is_not_drift(project):
    project.insert(
        "listens",
        [
            (user, artist, 1)
            for user, artists in [("1", "ab"), ("2", "bc"), ("3", "abcdefg")]
            for artist in artists
        ],
    )
    api = project.api(gate__max_coverage_drop=1, privacy__min_listeners=1)
    api.run(only="recommendations")
    api.forget("3")
    assert api.run(only="recommendations").status == "published"


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_export(service, format):
    service.cli("export", "--format", format, "--to", "out")
    assert sorted(path.name for path in (service.folder / "out").iterdir()) == sorted(
        f"{name}.{format}" for name in [*RESULT_TABLES, *REFERENCE_TABLES, "release"]
    )
    found = duckdb.execute(
        "SELECT user_id::VARCHAR, rank, artist_id::VARCHAR FROM "
        f"'{service.folder}/out/recommendations.{format}'"
    )
    assert found.fetchall() == service.published(
        "SELECT user_id, rank, artist_id FROM recommendations"
    )


def test_an_export_that_stops_leaves_the_earlier_files(service):
    api = service.api()
    paths = api.export(format="csv")
    before = [path.read_bytes() for path in paths]
    service.insert("trust_edges", [("=cmd()", "1")])
    api.run()
    with pytest.raises(RecsysError, match="formula"):
        api.export(format="csv")
    assert [
        path.read_bytes() for path in sorted(service.config.exports.iterdir(), key=paths.index)
    ] == before


def test_a_failed_export_leaves_no_id_in_the_history(service):
    service.insert("listens", [(f"={SECRET}", "1", 1)])
    api = service.api(export__after_run=True, export__format="csv")
    with pytest.raises(RecsysError, match="formula"):
        api.run()
    assert service.live() == 2
    assert "Behind: the exports, with release 1" in api.status().problem
    api.forget(f"={SECRET}")
    assert not files_with_the_secret(service)
