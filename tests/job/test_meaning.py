"""Results mean what they say: ratings, debuts, placeholders, seeds and explanations."""

import time

import numpy as np
import pandas as pd
import pytest

from recsys import Recommender
from recsys.models.listening import Listening
from recsys.queries.explanations import Part, reasons_in_words
from tests.evaluation.datasets import dataset, fitter_for
from tests.project import Project

SERVED = {
    "recommendations": "artist_id",
    "shelves": "artist_id",
    "similar_artists": "neighbor_id",
    "popular_artists": "artist_id",
    "trending_artists": "artist_id",
}


def tables_showing(project, artist):
    sql = "FROM {} WHERE {} = ? LIMIT 1"
    return {name for name in SERVED if project.published(sql.format(name, SERVED[name]), [artist])}


def best_known(project, place=0):
    sql = "SELECT artist_id FROM listens GROUP BY 1 ORDER BY count(*) DESC, 1"
    return project.warehouse(sql)[place][0]


@pytest.mark.parametrize(
    ("given", "liked"),
    [
        ([4, 4, 4, 5], [4, 5]),
        ([3, 4, 5, 5], [3, 4, 5]),
        ([1, 1, 1, 2], [1, 2]),
        ([7, 8, 9, 10], [7, 8, 9, 10]),
        ([0.8, 0.8, 0.9, 1], [0.8, 0.9, 1]),
        ([2, 2, 3, 400], [2, 3, 400]),
        ([1, 1, 3, 5], [3, 5]),
        ([-1, -1, -1, 1], [1]),
    ],
)
def test_an_inferred_scale_does_not_turn_positive_ratings_into_dislikes(given, liked):
    likes = fitter_for(dataset(np.zeros((1, 4)), [given])).fit(Listening).likes
    assert sorted({given[column] for column in likes.indices}) == liked


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("meaning") / "demo"
    Recommender.demo(folder, 300)
    project = Project(folder)
    first, second = best_known(project), best_known(project, 1)
    project.warehouse(f"""
        UPDATE artist_debuts SET debuted_at = '2099-01-01' WHERE artist_id = '{first}';
        UPDATE artists SET name = 'Various Artists' WHERE artist_id = '{second}';
        INSERT INTO artist_debuts VALUES ('reissue', '1975-01-01'), ('bare', '2025-12-30');
        INSERT INTO plays SELECT i, 'reissue', '2025-12-28' FROM range(1, 40) r(i);
    """)
    project.api(shelves__new__length=500).run()
    return project


def test_a_known_debut_decides_what_is_new(demo):
    new = {
        artist for (artist,) in demo.published("SELECT artist_id FROM shelves WHERE shelf = 'new'")
    }
    assert "bare" in new  # which has no listener and no tag
    assert "reissue" not in new


@pytest.mark.parametrize("place", [0, 1])
def test_future_debuts_and_placeholders_are_in_the_papers_tables_alone(demo, place):
    artist, api = best_known(demo, place), demo.api(shelves__new__length=500)
    assert tables_showing(demo, artist) == set()
    assert demo.published("FROM artist_neighbors WHERE neighbor_id = ?", [artist])
    assert demo.published("FROM globally_blocked_artists WHERE artist_id = ?", [artist])
    assert artist not in set(api.recommend(artists=[best_known(demo, 2)]).artist_id)


def test_an_artist_appears_once_the_wall_clock_reaches_its_debut(service):
    artist = best_known(service)
    debuts = pd.DataFrame({"artist_id": [artist], "debuted_at": ["2099-01-01"]})
    service.api().import_frame("artists", debuts)
    assert tables_showing(service, artist) == set()
    service.warehouse(
        "UPDATE artist_debuts SET debuted_at = timezone('UTC', now()) + INTERVAL 4 SECOND"
    )
    debut = time.time() + 4
    service.api().run()
    time.sleep(max(debut - time.time(), 0))
    service.api().run()
    assert "popular_artists" in tables_showing(service, artist)


def test_an_admin_can_unblock_a_placeholder_and_block_it_again(project):
    artist = best_known(project.fill())
    project.warehouse("UPDATE artists SET name = '[unknown]' WHERE artist_id = ?", [artist])
    api = project.api()
    api.run()
    assert tables_showing(project, artist) == set()
    assert api.unblock(artist="[unknown]")
    assert not api.unblock(artist="[unknown]")
    api.run()
    assert "recommendations" in tables_showing(project, artist)
    api.block(artist=artist)
    assert tables_showing(project, artist) == set()


def test_a_because_shelf_holds_only_artists_like_its_seed(demo):
    [(rows, similar, sharing_a_tag)] = demo.published("""
        SELECT count(*), count(n.rank), count(*) FILTER (EXISTS (
            FROM artist_tags a JOIN artist_tags b USING (tag)
            WHERE a.artist_id = s.artist_id AND b.artist_id = seed_artist_id))
        FROM shelves s
        LEFT JOIN similar_artists n ON n.artist_id = seed_artist_id AND neighbor_id = s.artist_id
        WHERE shelf = 'because'
    """)
    assert rows == similar > 2500
    assert sharing_a_tag > 0.8 * rows


@pytest.mark.parametrize(
    ("shelf", "words"),
    [
        ("for_you", "because"),
        ("because", "and it is similar"),
        ("new", "it is new"),
        ("trending", "it is rising"),
        ("rediscover", "have not played it for 120 days"),
    ],
)
def test_explain_says_why_an_artist_is_on_a_shelf(demo, shelf, words):
    api = demo.api(shelves__new__length=500)
    rows = api.sql("FROM shelves WHERE shelf = ? AND rank IN (2, 9) LIMIT 4", [shelf])
    for row in rows.itertuples():
        found = api.explanation(row.user_id, row.artist_id, shelf)
        assert f"number {row.rank} on the shelf '{shelf}'" in found.summary
        assert words in found.summary
        assert sum(part.contribution for part in found.parts) == pytest.approx(row.score, abs=1e-4)
    assert len(rows) == 4


def test_explain_says_why_an_artist_is_not_on_a_shelf(demo):
    assert "as it is not new" in demo.cli("explain", "100", "reissue", "--shelf", "new").stdout
    assert "Choose from" in demo.cli("explain", "1", "bare", "--shelf", "nw", expect=1).stderr


def test_only_what_raises_a_score_is_given_as_its_reason(demo):
    api = demo.api(shelves__new__length=500)
    rows = api.sql("FROM shelves WHERE score < 0 AND source = 'blend' ORDER BY ALL LIMIT 8")
    for row in rows.itertuples():
        parts = api.explanation(row.user_id, row.artist_id, row.shelf).parts
        assert all(part.amount > 0 for part in parts if part.through_id and part.contribution > 0)
    assert len(rows) == 8
    small = Part("svd", "artist", "a", "A", None, 1, 0.1)
    larger = Part("popular", "none", None, None, None, 9, 2)
    assert reasons_in_words([small, larger]) == "partly because they like A"
    assert reasons_in_words([small._replace(contribution=-1)]) == ""


@pytest.mark.parametrize("users", [1, 2, 5])
def test_with_few_listeners_tags_give_a_sensible_list(project, users):
    genres = {f"{genre} {n}": genre for genre in ("ambient", "metal", "pop") for n in range(8)}
    project.insert("artist_tags", list(genres.items()))
    project.insert("listens", [("0", "metal 0", 9), ("0", "metal 1", 4)])
    for user in range(1, users):
        project.insert("listens", [(str(user), f"ambient {user}", 3)])
    project.api().run()
    assert project.lists()["0"] == [f"metal {n}" for n in range(2, 8)]
    assert "tagged metal" in project.api().explanation("0", "metal 2").summary
