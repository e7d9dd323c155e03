"""Inputs on which recommenders are known to go wrong."""

import random

import pandas as pd
import pytest

from recsys import RecsysError
from tests.project import Project


def test_a_user_who_heard_everything_gets_nothing_and_the_others_a_full_list(project):
    project.fill()
    project.warehouse("INSERT INTO listens SELECT 'all', artist_id, 1, NULL FROM artists")
    project.insert("listens", [("single", "1", 1), ("friendless", "2", 5), ("friendless", "3", 1)])
    project.insert("users", [("idle",)])
    api = project.api()
    api.run()
    lists = project.lists()
    assert "all" not in lists
    assert api.recommend("all").empty
    assert [len(lists[user]) for user in ("single", "friendless", "idle")] == [20, 20, 20]
    seen = set(
        project.warehouse(
            "SELECT user_id, artist_id FROM listens UNION SELECT user_id, artist_id FROM ratings"
        )
    )
    assert not seen & {(user, artist) for user, artists in lists.items() for artist in artists}


@pytest.mark.parametrize("similarity", ["cosine", "adjusted_cosine", "pearson", "baseline"])
def test_zero_is_a_rating_and_equal_ratings_do_no_harm(project, similarity):
    project.insert(
        "ratings",
        [(u, a, r) for u in "123" for a, r in [("zero", 0), ("same", 3), ("other", int(u))]],
    )
    project.insert("ratings", [("4", "other", 5)])
    api = project.api(cfbis__similarity=similarity)
    api.run()
    # Pearson gives artists whose ratings never vary no neighbours, so nothing supports a list.
    assert set(project.lists("predicted_ratings")) == (set() if similarity == "pearson" else {"4"})
    zero, same = api.predict(
        pd.DataFrame({"user_id": ["4", "4"], "artist_id": ["zero", "same"]})
    ).rating
    assert 0 <= zero < same <= 5


def test_plain_inserts_may_repeat_pairs_and_skip_the_id_tables(project, tmp_path):
    project.insert(
        "listens",
        [("1", "a", 2), ("1", "a", 3), ("1", "b", 4), ("2", "a", 1), ("2", "c", 1), ("3", "c", 0)],
    )
    project.insert("plays", [("1", "b"), ("2", "d")])
    project.insert(
        "ratings",
        [
            ("1", "a", 1, "2021-01-01"),
            ("1", "a", 5, "2020-01-01"),
            ("1", "a", 4, None),
            ("2", "a", 2, None),
            ("2", "a", 5, None),
        ],
    )
    project.insert("trust_edges", [("1", "1"), ("1", "2"), ("1", "2"), ("2", "1")])
    project.insert("artists", [("a", "Twice"), ("a", "Twice")])
    clean = Project(tmp_path / "clean")
    clean.insert(
        "listens",
        [("1", "a", 5), ("1", "b", 5), ("2", "a", 1), ("2", "c", 1), ("2", "d", 1), ("3", "c", 0)],
    )
    clean.insert("ratings", [("1", "a", 1), ("2", "a", 3.5)])
    clean.insert("trust_edges", [("1", "2"), ("2", "1")])
    pairs = pd.DataFrame({"user_id": ["1", "2"], "artist_id": ["a", "a"]})
    for each in project, clean:
        each.api(privacy__min_listeners=1).run()
    assert project.results() == clean.results()
    assert project.api().predict(pairs).equals(clean.api().predict(pairs))
    assert "c" not in project.lists()["3"]
    assert project.published("FROM artists") == [
        ("a", "Twice"),
        ("b", None),
        ("c", None),
        ("d", None),
    ]


def test_ids_stay_as_typed(project):
    users, artists = ["7", "007", str(2**64), "x'; --"], ["NA", "null", "1e3", "1000"]
    project.insert(
        "listens", [(user, artist, 1) for user, artist in zip(users, artists, strict=True)]
    )
    project.api(privacy__min_listeners=1).run()
    assert project.lists() == {
        u: sorted(set(artists) - {a}) for u, a in zip(users, artists, strict=True)
    }
    assert project.api().recommend("x'; --").artist_id.tolist() == ["1e3", "NA", "null"]


def test_pair_keys_do_not_overflow_in_a_large_catalogue(project):
    project.warehouse("""
        INSERT INTO listens SELECT (i // 2) || side, printf('%06d', i), 1, NULL
        FROM range(70000) r(i), (VALUES ('a'), ('b')) s(side)
    """)
    project.api().run(only="neighbors")
    sql = "SELECT count(*), bool_and(neighbor_id::INT = xor(artist_id::INT, 1)) FROM {}"
    for table in "artist_neighbors", "artist_reverse_neighbors":
        assert project.published(sql.format(table)) == [(70000, True)]


def test_results_depend_on_neither_row_order_nor_threads(project, tmp_path):
    project.fill(users=400, artists=500, listens_per_user=25)
    other = Project(tmp_path / "other")
    for table in "users", "artists", "listens", "ratings", "trust_edges":
        rows = project.warehouse(f"FROM {table}")
        random.Random(0).shuffle(rows)
        other.insert(table, rows)
    project.api(compute__threads=1).run()
    other.api(compute__threads=3).run()
    assert ("blend",) in project.published("SELECT DISTINCT source FROM recommendations")
    assert project.results() == other.results()


def test_ties_go_by_id_as_text(project):
    project.insert("listens", [("fan", artist, 1) for artist in ("9", "10", "b", "B")])
    project.insert("users", [("new",)])
    project.api(privacy__min_listeners=1).run()
    assert project.lists()["new"] == ["10", "9", "B", "b"]


@pytest.mark.parametrize("users", [60, 300])
def test_a_shorter_list_is_the_start_of_a_longer_one(project, users):
    project.fill(users=users, artists=400, listens_per_user=25)
    tables, found = ("recommendations", "feltpn_recommendations", "predicted_ratings"), {}
    for length in 3, 5, 200:
        project.api(lists__length=length, privacy__min_listeners=1).run()
        found[length] = [project.lists(table) for table in tables]
    assert {len(artists) for artists in found[200][0].values()} == {200}
    for length in 3, 5:
        assert found[length] == [
            {user: a[:length] for user, a in lists.items()} for lists in found[200]
        ]


def test_identical_artists_are_each_others_neighbour(project):
    project.insert("ratings", [(u, a, r) for u, r in [("1", 5), ("2", 1), ("3", 4)] for a in "ab"])
    project.api(cfbis__k=1, cfbis__similarity="cosine").run()
    assert project.published("SELECT artist_id, neighbor_id FROM artist_neighbors") == [
        ("a", "b"),
        ("b", "a"),
    ]


def test_one_common_rater_is_no_match(project):
    project.insert("ratings", [("1", "a", 5), ("1", "b", 5), ("2", "c", 1)])
    project.api().run()
    assert project.published("FROM artist_neighbors") == []


def test_only_negative_similarities_give_the_baseline(project):
    project.insert(
        "ratings", [("1", "a", 5), ("1", "b", 1), ("2", "a", 1), ("2", "b", 5), ("3", "a", 5)]
    )
    api = project.api()
    api.run()
    found = api.predict(
        pd.DataFrame({"user_id": ["3", "nobody", "3"], "artist_id": ["b", "b", "nothing"]})
    )
    assert found.source.tolist() == ["baseline"] * 3
    assert found.rating.between(1, 5).all()
    assert found.rating[0] > found.rating[1]


def test_no_data_is_said_plainly(project):
    with pytest.raises(RecsysError, match="no data"):
        project.api().run()
    assert project.statuses() == ["failed"]
    assert not project.config.published.exists()


@pytest.mark.parametrize("users", [60, 300])
@pytest.mark.parametrize("only_table", ["listens", "ratings", "trust_edges"])
def test_any_one_kind_of_input_is_enough(project, only_table, users):
    project.fill(users=users, listens_per_user=40, artists=300)
    for table in {"listens", "ratings", "trust_edges"} - {only_table}:
        project.warehouse(f"DELETE FROM {table}")
    # With friendships alone, no artist has a listener.
    project.api(privacy__min_listeners=1 if only_table == "trust_edges" else 3).run()
    assert [len(artists) for artists in project.lists().values()] == [20] * users
    results = project.results()
    assert bool(results["inferred_trust_edges"]) == (only_table == "trust_edges")
    assert bool(results["artist_neighbors"]) == (only_table != "trust_edges")
    assert results["friend_suggestions"]


def test_friendships_alone_and_users_who_share_nothing(project):
    project.insert("trust_edges", [("1", "2"), ("2", "3")])
    project.api().run()
    assert project.published("SELECT user_id, friend_id FROM inferred_trust_edges") == [
        ("1", "3"),
        ("3", "1"),
    ]
    project.insert("listens", [("1", "a", 1), ("2", "b", 1)])
    project.api(friends__stored_once=True, privacy__min_listeners=1).run(accept=True)
    assert project.lists() == {"1": ["b"], "2": ["a"], "3": ["b", "a"]}


def test_hubs_take_bounded_memory(project):
    project.warehouse("""
        INSERT INTO listens SELECT i, 'everyone', 1, NULL FROM range(50000) r(i);
        INSERT INTO listens SELECT 'hub', i, 1 + i % 7, NULL FROM range(50000) r(i);
        INSERT INTO trust_edges SELECT 'hub', i FROM range(50000) r(i);
    """)
    project.cli("run", "--only", "friends", "--only", "neighbors", "--only", "feltpn")
    assert project.published("SELECT count(*) FROM inferred_trust_edges") == [(50000,)]
    assert project.warehouse("SELECT peak_memory_mb FROM runs")[0][0] < 1000


def test_nobody_is_offered_themselves_or_a_friend(project):
    project.insert("trust_edges", [("1", "2"), ("2", "3"), ("3", "1"), ("4", "3")])
    project.insert("listens", [(user, "a", 1) for user in "1234"])
    project.api(friends__add=5).run()
    for table in "inferred_trust_edges", "friend_suggestions":
        found = project.published(f"SELECT user_id, friend_id FROM {table} ORDER BY ALL")
        assert found == [("1", "4"), ("2", "4"), ("4", "1"), ("4", "2")]


def test_mutual_only_ignores_one_sided_edges(project):
    project.insert("trust_edges", [("1", "2"), ("2", "1"), ("2", "3"), ("3", "2"), ("4", "2")])
    project.api(friends__mutual_only=True).run()
    assert project.published("SELECT user_id, friend_id FROM inferred_trust_edges") == [
        ("1", "3"),
        ("3", "1"),
    ]
