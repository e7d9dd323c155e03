"""Outcomes: how many listed artists were then played, each counted once."""

import json

import duckdb
import pytest

from recsys.errors import HeldError
from recsys.evaluation.report.outcomes import outcomes_section
from recsys.pipeline import outcomes
from recsys.releases.artifacts import Artifact
from tests.project import Project

USER, OTHER = "1", "2"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("outcomes")).fill(rated_share=0)
    project.api().run()
    return project


@pytest.fixture
def served(template, tmp_path):
    return template.copy_to(tmp_path)


def play(project, user, artists):
    project.insert("plays", [(user, artist) for artist in artists])


def played(project):
    return dict(project.warehouse("SELECT run_id, sum(played) FROM outcomes GROUP BY run_id"))


def chart_for(project, user):
    heard = project.warehouse("SELECT artist_id FROM listens WHERE user_id = ?", [user])
    chart = project.published("SELECT artist_id FROM popular_artists ORDER BY rank")
    return [artist for (artist,) in chart if (artist,) not in heard]


def test_counts_match_a_slow_reference(served):
    served.api().block(artist=served.lists()[USER][0], user=USER)
    served.api().block(artist=chart_for(served, OTHER)[0])
    listed = served.published("SELECT user_id, rank, artist_id, source FROM recommendations")
    heard = set(served.warehouse("SELECT user_id, artist_id FROM listens"))
    blocked = set(served.warehouse("SELECT user_id, artist_id FROM blocked_artists"))
    chart = served.published("SELECT artist_id FROM popular_artists ORDER BY rank")
    chart += served.warehouse(
        "SELECT artist_id FROM listens GROUP BY ALL ORDER BY count(*) DESC, artist_id"
    )
    chart = [artist for (artist,) in dict.fromkeys(chart) if (None, artist) not in blocked]
    plays = {(str(user), str(artist)) for user in range(1, 21) for artist in range(user, 151, 9)}
    plays |= {(user, artist) for user, artist in blocked if user}
    served.insert("plays", [*plays, ("0 new user", "1"), (USER, "0 new artist")])
    served.insert("plays", [pair for pair in heard if pair[0] == "30"])
    served.api().run(accept=True)

    new, expected = plays - heard, {}
    for user, rank, artist, source in listed:
        if user in {user for user, _ in new}:
            theirs = [each for each in chart if (user, each) not in heard | blocked]
            row = user, (user, artist) in new, (user, theirs[rank - 1]) in new
            expected.setdefault(source, []).append(row)
    rows = []
    for source, found in sorted(expected.items()):
        users, hits, chart_hits = zip(*found, strict=True)
        rows.append((1, source, len(set(users)), len(users), sum(hits), sum(chart_hits)))
    assert served.warehouse("FROM outcomes ORDER BY source") == rows
    assert min(sum(row[4] for row in rows), sum(row[5] for row in rows)) > 10


def test_held_repeated_and_partial_runs_count_a_play_once(served):
    listed = served.lists()[USER]
    play(served, USER, listed[:2])
    served.warehouse("CREATE TABLE spare AS FROM trust_edges; DELETE FROM trust_edges")
    for _ in range(2):
        with pytest.raises(HeldError):
            served.api().run()
        assert played(served) == {1: 2}
    served.warehouse("INSERT INTO trust_edges FROM spare")
    partial = served.api().run(only=["friends"], force=True).run_id
    assert served.lists()[USER] == listed[2:]
    play(served, USER, listed[:3])
    served.api().run()
    served.api().run()
    served.api().run(force=True)
    assert played(served) == {1: 2, partial: 1}


def test_after_a_rollback_the_restored_release_gets_only_later_plays(served):
    first = served.lists()
    play(served, USER, first[USER][:1])
    served.api().run()
    shared = [artist for artist in served.lists()[OTHER] if artist in first[OTHER]]
    play(served, OTHER, shared[:2])
    served.api().run()
    served.api().rollback(1)
    play(served, USER, first[USER][1:5])
    with pytest.raises(HeldError):
        served.api().run()
    served.api().run(accept=True)
    assert played(served) == {1: 5, 2: 2}


def test_the_chart_is_the_trending_one_where_that_has_rows(served):
    heard = served.warehouse("SELECT artist_id FROM listens WHERE user_id = ?", [USER])
    served.insert("artists", [("rising",)])
    served.config.published.chmod(0o600)
    with duckdb.connect(served.config.published) as db:
        db.execute(
            "CREATE OR REPLACE TABLE trending_artists AS "
            "FROM (VALUES (1, ?, 2.0), (2, 'rising', 1.0)) AS chart(rank, artist_id, score)",
            heard[0],
        )
    play(served, USER, ["rising"])
    served.api().run()
    assert served.warehouse("SELECT sum(played), sum(chart_played) FROM outcomes") == [(0, 1)]


def test_merging_artists_makes_no_play(served):
    [(alias,)] = served.warehouse("SELECT min(artist_id) FROM listens WHERE user_id = ?", [USER])
    artist = served.lists()[USER][0]
    served.insert("artist_aliases", [(alias, artist)])
    served.warehouse("UPDATE listens SET artist_id = ? WHERE artist_id = ?", [artist, alias])
    served.api().run()
    assert played(served) == {}


def test_a_release_of_format_0_is_judged_from_its_list_model(served):
    folder = served.config.releases / "1"
    seen = Artifact.load(folder / "users-1.arrow")
    pairs = seen.arrays[".listens"]
    for path in folder.glob("*.arrow"):
        path.unlink()
    arrays = {"user_listens": pairs, "user_ratings": pairs}
    Artifact(seen.user_ids, seen.artist_ids, arrays, {}).save(folder / "lists.arrow")
    Artifact(seen.user_ids, seen.artist_ids, {}, {}).save(folder / "predictor.arrow")
    manifest = json.loads((folder / "manifest.json").read_text())
    for key in "format_version", "tables", "artifacts", "models":
        del manifest[key]
    (folder / "manifest.json").unlink()
    (folder / "manifest.json").write_text(json.dumps(manifest))
    play(served, USER, served.lists()[USER][:3])
    served.api().run()
    assert played(served) == {1: 3}


def test_forgetting_a_user_erases_their_pairs_and_spares_the_rest(served):
    served.api().run(only=["friends"], force=True)
    play(served, USER, served.lists()[USER][:2])
    served.api().forget(OTHER)
    seen = Artifact.load(served.config.releases / "2" / "users-2.arrow")
    assert OTHER not in seen.user_ids.to_pylist()
    assert seen.arrays[".listens"].nnz == served.warehouse("SELECT count(*) FROM listens")[0][0]
    served.api().run()
    assert played(served) == {2: 2}


def test_a_failure_to_count_does_not_fail_the_run(served, monkeypatch, caplog):
    monkeypatch.setattr(outcomes, "_chart", lambda *_: 1 / 0)
    play(served, USER, served.lists()[USER][:1])
    assert served.api().run().status == "published"
    assert "Could not record outcomes" in caplog.text


def test_shelves_are_counted_and_so_is_what_was_shown(served):
    api = served.api(shelves={"mail": {"length": 5}})
    run_id = api.run().run_id
    listed = served.lists()[USER]
    sql = "SELECT artist_id FROM shelves WHERE user_id = ? ORDER BY rank"
    mailed = [artist for (artist,) in served.published(sql, [USER])]
    first, second, unseen, *_ = (artist for artist in listed if artist not in mailed)
    shown = [(first, None), (first, ""), (second, None), (unseen, "mail"), (mailed[0], "mail")]
    served.insert("impressions", [(USER, artist, "2024-05-01", on) for artist, on in shown])
    served.insert("impressions", [(OTHER, unseen, "2024-05-01")])
    play(served, USER, [first, unseen, mailed[0], mailed[1]])
    api.run()
    found = api.outcomes().fillna({"shelf": "main"})
    counts = found.groupby("shelf")[["listed", "played", "shown", "shown_played"]].sum()
    on_both = len({*mailed[:2]} & {*listed})
    assert counts.to_numpy().tolist() == [[5, 2, 1, 1], [20, 2 + on_both, 2, 1]]
    assert played(served) == {run_id: 2 + on_both}
    table = outcomes_section(found.replace({"shelf": {"main": None}}), "").table
    assert set(table["where"]) == {"main list", "shelf mail"}
    assert table["shown"].astype(int).sum() == 3


def test_the_command_gives_a_reason_and_then_the_counts(served):
    assert "Import newer listens" in served.cli("outcomes").stderr
    play(served, USER, chart_for(served, USER)[:2])
    served.api().run()
    assert "cannot show that the lists caused" in served.cli("outcomes").stderr
    rows = served.json("outcomes")
    assert {(row["shelf"], row["shown"], row["shown_played"]) for row in rows} == {(None,) * 3}
    assert sum(row["chart_played"] for row in rows) == 2
    assert served.api().outcomes()["listed"].sum() == sum(row["listed"] for row in rows) == 20


def test_a_preview_takes_no_plays_from_the_live_release(served):
    play(served, USER, served.lists()[USER][:2])
    served.api().run(only="friends", preview=True)
    assert played(served) == {}
    served.api().run()
    assert played(served) == {1: 2}


def test_a_late_promotion_keeps_the_outcomes_of_the_release_that_it_replaced(served):
    api = served.api()
    api.run(only="friends", preview=True)
    api.run(only="friends", force=True)
    play(served, USER, served.lists()[USER][:1])
    api.run()
    api.promote(2, accept=True)
    api.run()
    assert played(served)[3] == 1
