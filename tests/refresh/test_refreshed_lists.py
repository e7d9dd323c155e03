"""What a refresh publishes."""

from dataclasses import asdict

import pandas as pd
import pytest

from recsys.data.synthetic import Shape
from tests.project import Project

USER, OTHER = "7", "8"
ARTIST_LISTS = "recommendations", "feltpn_recommendations", "predicted_ratings"


def play(project, user, artists):
    project.insert("listens", [(user, artist, 9) for artist in artists])


def suggested(project, user):
    sql = "SELECT friend_id FROM friend_suggestions WHERE user_id = ? ORDER BY rank"
    return [friend for (friend,) in project.published(sql, [user])]


def without(results, *users):
    return {name: [row for row in rows if row[0] not in users] for name, rows in results.items()}


def assert_explained(project, user):
    sql = "SELECT artist_id, score FROM recommendations WHERE user_id = ? AND rank IN (1, 7)"
    listed = project.published(sql, [user])
    assert len(listed) == 2
    for artist, score in listed:
        parts = project.api().explanation(user, artist).parts
        assert sum(part.contribution for part in parts) == pytest.approx(score, rel=1e-4, abs=1e-6)


def test_only_the_changed_user_gets_new_lists_and_they_are_full(service):
    before = service.results()
    heard = sorted({a for table in ARTIST_LISTS for a in service.lists(table)[USER][:2]})
    play(service, USER, [*heard, "an artist whom no model knows"])
    record = service.api().refresh()
    assert (record.status, record.kind, service.live()) == ("published", "refresh", 2)
    for table in ARTIST_LISTS:
        listed = service.lists(table)[USER]
        assert len(listed) == 20
        assert not set(listed) & set(heard)
    unchanged = [name for name in before if name != "shelves" and "artist" not in name]
    assert all(without(service.results(), USER)[n] == without(before, USER)[n] for n in unchanged)
    assert service.published("SELECT DISTINCT run_id FROM inferred_trust_edges") == [(1,)]
    assert service.api().refresh().status == "unchanged"


def test_a_newcomer_gets_every_list_and_answers_that_agree(service):
    theirs = service.warehouse("SELECT artist_id FROM listens WHERE user_id = ? LIMIT 8", [USER])
    play(service, "new", [artist for (artist,) in theirs])
    service.insert("trust_edges", [("new", USER)])
    service.api().refresh()
    assert all(len(service.lists(table)["new"]) == 20 for table in ARTIST_LISTS[::2])
    assert service.lists("feltpn_recommendations")["new"]
    assert len(suggested(service, "new")) == 10
    assert_explained(service, "new")
    sql = "SELECT artist_id, rating FROM predicted_ratings WHERE user_id = 'new' AND rank = 1"
    [(artist, rating)] = service.published(sql)
    predicted = service.api().predict(pd.DataFrame({"user_id": ["new"], "artist_id": [artist]}))
    assert predicted["rating"][0] == pytest.approx(rating, abs=1e-4)


def test_a_friend_who_is_now_declared_is_replaced_on_both_sides(service):
    [(user, friend)] = service.published(
        "SELECT user_id, friend_id FROM inferred_trust_edges LIMIT 1"
    )
    first = suggested(service, user)[0]
    service.insert("trust_edges", [(friend, user), (first, user)])
    service.api().refresh()
    assert len(suggested(service, user)) == 10
    assert not {friend, first} & set(suggested(service, user))
    assert user not in suggested(service, first)
    assert (user, friend) not in service.published(
        "SELECT user_id, friend_id FROM inferred_trust_edges"
    )
    assert service.edges_agree()


def test_lists_that_a_block_shortened_are_filled(service):
    artist = service.lists()[USER][-1]
    service.api().block(artist=artist)
    assert len(service.lists()[USER]) == 19
    service.api().refresh()
    assert {len(listed) for listed in service.lists().values()} == {20}
    assert artist not in service.lists()[USER]


def test_a_user_who_left_has_no_list_and_is_offered_to_nobody(service):
    gone = "SELECT friend_id FROM friend_suggestions GROUP BY 1 ORDER BY count(*), 1 LIMIT 1"
    [(user,)] = service.published(gone)
    for table in "users", "listens", "ratings", "trust_edges":
        service.warehouse(f"DELETE FROM {table} WHERE user_id = ?", [user])
    service.warehouse("DELETE FROM trust_edges WHERE friend_id = ?", [user])
    service.api().refresh()
    assert user not in service.lists()
    assert not service.published("FROM friend_suggestions WHERE friend_id = ?", [user])


def test_a_new_name_is_published_though_no_user_has_changed(service):
    before = service.results()
    service.warehouse("UPDATE artists SET name = 'Renamed' WHERE artist_id = '1'")
    service.api().refresh()
    assert service.published("SELECT name FROM artists WHERE artist_id = '1'") == [("Renamed",)]
    assert service.results() == before


def test_ids_that_no_table_lists_are_refreshed_too(project):
    project.fill().warehouse("TRUNCATE users; TRUNCATE artists")
    project.api().run()
    heard = project.lists()[USER][:3]
    play(project, USER, [*heard, "unknown"])
    assert project.api().refresh().stages[1].note == "1 of 60 users"
    assert len(set(project.lists()[USER]) - set(heard)) == 20


def test_a_refresh_fills_the_lists_that_a_run_of_one_stage_cut_short(service):
    play(service, USER, [*service.lists()[USER][:3], "unknown to the list models"])
    service.api().run(only=["neighbors", "predictions"])
    assert len(service.lists()[USER]) == 17
    service.api().refresh()
    assert len(service.lists()[USER]) == len(service.lists("predicted_ratings")[USER]) == 20


@pytest.fixture(scope="module")
def lifelike_once(tmp_path_factory):
    shape = Shape(users=300, artists=400, listens_per_user=25).lifelike()
    project = Project(tmp_path_factory.mktemp("lifelike")).fill(**asdict(shape))
    with project.config.path.open("a") as file:
        file.write('\n[shelves.top]\nkind = "for_you"\n[shelves.because]\nkind = "because"\n')
    project.api().run()
    return project


@pytest.fixture
def lifelike(lifelike_once, tmp_path):
    return lifelike_once.copy_to(tmp_path)


def test_explanations_add_up_after_refreshes_under_other_rules(lifelike):
    assert lifelike.published("SELECT mode(source) FROM recommendations") == [("blend",)]
    play(lifelike, USER, lifelike.lists()[USER][:3])
    play(lifelike, "new", lifelike.lists()[OTHER][:5])
    lifelike.api().refresh()
    listed = lifelike.lists()
    rare = "SELECT artist_id FROM recommendations GROUP BY 1 ORDER BY count(*), 1"
    unlisted = [a for (a,) in lifelike.published(rare) if a not in listed[USER] + listed["new"]]
    lifelike.insert("blocked_artists", [(artist,) for artist in unlisted[:10]])
    play(lifelike, OTHER, listed[OTHER][:1])
    lifelike.api().refresh()
    assert lifelike.lists()[USER] == listed[USER]
    for user in USER, OTHER, "new", "9":
        assert_explained(lifelike, user)


def test_joining_a_group_applies_its_rules_to_lists_and_shelves(lifelike):
    blocked = lifelike.lists()[USER][:3]
    lifelike.insert("group_blocks", [("strict", artist) for artist in blocked])
    lifelike.insert("user_groups", [(USER, "strict")])
    lifelike.api().refresh()
    assert len(set(lifelike.lists()[USER]) - set(blocked)) == 20
    assert not set(lifelike.lists("shelves")[USER]) & set(blocked)
    assert len(lifelike.published("FROM group_blocked_artists WHERE group_name = 'strict'")) == 3


def test_dask_gives_the_same_tables(lifelike, tmp_path_factory):
    pytest.importorskip("distributed")
    play(lifelike, USER, lifelike.lists()[USER][:3])
    other = lifelike.copy_to(tmp_path_factory.mktemp("dask"))
    lifelike.api().refresh()
    other.api(compute__engine="dask").refresh()
    assert other.live() == 2
    assert other.results() == lifelike.results()
