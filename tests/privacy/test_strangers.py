"""Nobody can read a stranger's listening from what they are shown."""

import numpy as np
import pytest

from recsys.registry import MODELS
from tests.project import Project

SHELVES = {
    "shelves__like__kind": "because",
    "shelves__mine__kind": "for_you",
    "shelves__up__kind": "trending",
    "shelves__new__kind": "new",
    "lists__because": True,
}
SERVED = "recommendations", "shelves", "similar_artists", "popular_artists", "trending_artists"
READERS = "declarer", "idle neighbour", "neighbour", "listener", "puppet"


def plant_stranger(project, seed, listeners):
    """Adds a user with 20 artists that have so many other listeners, and ways to read them."""
    random = np.random.default_rng(seed)
    counts = "SELECT artist_id, count(*) AS n FROM listens GROUP BY 1 ORDER BY n DESC, 1"
    counts = project.warehouse(counts)
    little_known = [artist for artist, n in counts if n in listeners]
    secret = random.choice(little_known, 20, replace=False).tolist()
    hit = counts[random.integers(10)][0]
    project.insert("listens", [("stranger", artist, 50) for artist in [*secret, "unique"]])
    project.insert("users", [(reader,) for reader in READERS])
    project.insert("trust_edges", [("declarer", "stranger")])
    # Two readers each share a friend with the stranger, and so have them inferred as a friend.
    for reader in "idle neighbour", "neighbour":
        for pair in (reader, f"friend of {reader}"), (f"friend of {reader}", "stranger"):
            project.insert("trust_edges", [pair, pair[::-1]])
    project.insert("listens", [("neighbour", hit, 3)])
    project.insert("listens", [("listener", "unique", 1), ("puppet", "unique", 1)])
    return set(secret)


def assert_nothing_leaks(project, api, secret):
    shown = {
        reader: {*api.recommend(reader).artist_id}
        | {
            a
            for (a,) in project.published(
                "SELECT artist_id FROM shelves WHERE user_id = ?", [reader]
            )
        }
        for reader in READERS
    }
    shown["pick"] = {*api.recommend(artists=["unique"]).artist_id}
    shown["similar"] = {*api.similar("unique").neighbor_id}
    for chart in "popular_artists", "trending_artists":
        shown[chart] = {a for (a,) in project.published(f"SELECT artist_id FROM {chart}")}
    assert {way: found & secret for way, found in shown.items() if len(found & secret) > 2} == {}
    for reader in READERS:
        parts = api.explain(reader, min(secret))
        assert "stranger" not in set(parts.through_id)
    inferred = "FROM inferred_trust_edges WHERE user_id = 'neighbour' AND friend_id = 'stranger'"
    assert project.published(inferred)


@pytest.mark.parametrize(
    ("seed", "listeners", "days"), [(0, (1,), 0), (1, (1, 2), 200), (2, (3, 4, 5), 0)]
)
def test_no_way_brings_a_reader_over_two_of_a_strangers_artists(project, seed, listeners, days):
    project.fill(users=300, artists=1500, listens_per_user=30, seed=seed, days=days)
    secret = plant_stranger(project, seed, listeners)
    api = project.api(**SHELVES)
    api.run(only=["friends", "recommendations"])
    assert api.recommend("1").source[0] == "blend"
    assert_nothing_leaks(project, api, secret)


def test_nor_on_lastfm_where_every_list_is_full(project, real_data):
    folder = real_data / "hetrec2011-lastfm-2k"
    project.api().import_files("listens", folder / "user_artists.dat")
    project.api().import_files("trust", folder / "user_friends.dat")
    secret = plant_stranger(project, 3, (1, 2, 3, 4))
    project.api(**SHELVES).run(only=["friends", "recommendations"])
    assert_nothing_leaks(project, project.api(**SHELVES), secret)
    lengths = [len(artists) for artists in project.lists().values()]
    assert (len(lengths), set(lengths)) == (1892 + len(READERS) + 3, {20})


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("planted")).fill(artists=400, listens_per_user=25)
    return project, plant_stranger(project, 4, (1, 2))


@pytest.mark.parametrize("model", sorted(set(MODELS) - {"tags", "trending", "transitions"}))
def test_nor_under_any_leading_model(planted, tmp_path, model):
    project, secret = planted[0].copy_to(tmp_path), planted[1]
    api = project.api(lists__model=model, gate__beat_popular=False)
    api.run(only=["friends", "recommendations"])
    assert_nothing_leaks(project, api, secret)


def test_edges_that_are_not_returned_change_the_papers_tables_and_no_served_one(project):
    project.fill(users=200, artists=300, listens_per_user=25, friends_per_user=3)
    project.api(**SHELVES).run()
    before = project.results()
    project.warehouse("""
        INSERT INTO trust_edges SELECT i::VARCHAR, (201 - i)::VARCHAR FROM range(1, 101) r(i)
        EXCEPT FROM trust_edges
    """)
    project.api(**SHELVES).run(force=True)
    after = project.results()
    assert all(after[table] == before[table] for table in SERVED)
    assert after["feltpn_recommendations"] != before["feltpn_recommendations"]


def test_friendships_that_are_stored_once_count_when_the_setting_says_so(project):
    project.fill()
    project.warehouse("DELETE FROM trust_edges WHERE user_id > friend_id")
    assert "friends.stored_once" in project.cli("run").stderr
    assert not project.published("FROM recommendations WHERE source = 'feltpn'")
    done = project.cli("run", "--set", "friends.stored_once=true")
    assert "friends.stored_once = true" not in done.stderr
    assert project.published("FROM recommendations WHERE source = 'feltpn'")


def test_a_small_service_is_told_why_its_lists_are_short(project):
    project.insert("listens", [("a", "x", 1), ("a", "y", 1), ("b", "x", 1), ("b", "z", 1)])
    for command in ["run"], ["recommend", "a"], ["similar", "x"], ["recommend", "--artist", "x"]:
        assert "privacy.min_listeners" in project.cli(*command).stderr
    assert project.lists() == {}
    project.api(privacy__min_listeners=1).run()
    assert project.lists() == {"a": ["z"], "b": ["y"]}
    project.api().run()  # the gate must not keep what stricter privacy removes
    assert project.lists() == {}


def test_an_artist_with_few_listeners_is_linked_by_its_tags_alone(project):
    project.fill(tagged_share=1)
    jazz = {a for (a,) in project.warehouse("SELECT artist_id FROM artist_tags WHERE tag = 'jazz'")}
    metal = project.warehouse("SELECT artist_id FROM artist_tags WHERE tag = 'metal' LIMIT 12")
    project.insert("listens", [("fan", artist, 9) for (artist,) in [*metal, ("unique",)]])
    project.insert("artist_tags", [("unique", "jazz")])
    project.api().run(only="recommendations")
    assert set(project.api().similar("unique").neighbor_id[:10]) <= jazz
