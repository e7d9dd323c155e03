"""Lists reach niches and unheard artists, show every taste, and give convincing reasons."""

from dataclasses import replace

import numpy as np
import pytest

from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    column_counts,
    empty,
    from_counts,
    from_pairs,
    row_counts,
    row_of_entries,
)
from recsys.kernels.factors import unit_quantised
from recsys.kernels.tastes import fair_order
from recsys.models.histories import Histories
from recsys.models.similar_artists import SimilarArtists
from recsys.serving.home_page import HomePageModel
from recsys.serving.pages import Pages, Placed
from recsys.serving.selection import select_lists
from recsys.serving.steps import ServedRanker, give_reasons
from tests.evaluation.datasets import anonymous, fitter_for
from tests.ranking.planted import of_genre, served, service

USERS, PLAYS, GENRES, SIZE = 600, 25, 6, 120
UNHEARD = GENRES * SIZE + np.arange(10 * GENRES)


def genre_of(artists):
    return np.where(artists < GENRES * SIZE, artists // SIZE, artists % GENRES)


@pytest.fixture(scope="module")
def selection():
    """Genre 0 has most of the listeners. Every artist has its genre's tag and two at random."""
    random = np.random.default_rng(0)
    genres = random.choice(GENRES, (USERS, 1), p=[0.5, 0.1, 0.1, 0.1, 0.1, 0.1])
    artists = of_genre(random, np.repeat(genres, PLAYS, axis=1), SIZE).ravel()
    data = service(np.repeat(np.arange(USERS), PLAYS), artists, shape=(USERS, UNHEARD[-1] + 1))
    every = np.arange(data.artists)
    tags = np.r_[genre_of(every), random.integers(GENRES, 40, 2 * data.artists)]
    matrix = from_pairs(np.tile(every, 3), tags, (data.artists, 40))
    names = tuple(f"tag {number}" for number in range(40))
    return select_lists(fitter_for(replace(data, tags=matrix, tag_names=names)))


def for_picks(selection, picks, k=20, allowed=None):
    histories, artists = selection.fitter.fit(Histories), selection.fitter.data.artists
    matrix = from_pairs(np.zeros(len(picks)), np.array(picks), (1, artists))
    excluded = Exclusions(matrix) if allowed is None else Exclusions(matrix).within(allowed)
    ranker = ServedRanker(selection.lists, anonymous(matrix, histories))
    return ranker.top(np.arange(1), excluded, k).columns


def test_a_niche_far_outside_the_most_liked_artists_is_found():
    random, fans, niche = np.random.default_rng(0), 3000 + np.arange(12), 8000 + np.arange(12)
    mainstream = np.repeat(random.integers(40, size=(3000, 1)), 40, axis=1) * 200
    mainstream += random.integers(200, size=mainstream.shape)
    theirs = [np.roll(niche, shift)[:6] for shift in range(len(fans))]
    data = service(
        np.r_[np.repeat(np.arange(3000), 40), np.repeat(fans, 6)],
        np.r_[mainstream.ravel(), np.ravel(theirs)],
    )
    listeners = column_counts(data.listens)
    assert (listeners > listeners[niche].max()).sum() > 2 * 3500
    lists = served(
        select_lists(fitter_for(data, 2, lists__signals=["svd", "rp3beta", "popular"])), fans, 6
    )
    assert np.isin(lists, niche).mean() > 0.9


@pytest.mark.parametrize("picks", [[0, 130, 260], [5, 365, 490], [1, 2, 700]])
def test_each_taste_among_the_picks_gets_a_part_of_the_list(selection, picks):
    listed, genres = genre_of(for_picks(selection, picks)), genre_of(np.array(picks))
    assert all((listed == genre).sum() >= 2 for genre in genres)
    assert np.isin(listed, genres).sum() >= 18


def test_a_neglected_taste_is_moved_up_and_the_rest_keep_their_order():
    vectors = unit_quantised(np.eye(2)[[0] * 30 + [1] * 10])
    likes = from_pairs(np.zeros(3), np.array([0, 1, 39]), (1, 40))
    ranked = from_counts(
        np.array([36]), np.arange(2, 38, dtype=np.int32), np.ones(36, np.float32), 40
    )
    listed = ranked.indices[fair_order(vectors, likes, ranked, 20, 0.25, 0.4, 0.7)].tolist()
    assert listed == [*range(2, 15), 30, *range(15, 18), 31, *range(18, 20)]


def test_unheard_artists_are_ranked_by_their_tags(selection):
    allowed = np.isin(np.arange(selection.fitter.data.artists), UNHEARD)
    for genre in range(GENRES):
        listed = for_picks(selection, genre * SIZE + np.arange(8), 8, allowed)
        assert (genre_of(listed) == genre).sum() >= 7


def test_every_artist_has_a_full_list_of_its_own_genre(selection):
    table = selection.fitter.fit(SimilarArtists).table
    assert (row_counts(table) == 20).all()
    owners = row_of_entries(table)
    assert (owners != table.indices).all()
    assert (genre_of(owners) == genre_of(table.indices)).mean() > 0.97
    assert np.isin(table.indices, UNHEARD).any()


def test_a_reason_is_one_of_the_users_own_artists_of_the_same_genre(selection):
    artists, picks = selection.fitter.data.artists, np.array([0, 130, 260])
    matrix = from_pairs(np.zeros(3), picks, (1, artists))
    person = anonymous(matrix, selection.fitter.fit(Histories))
    listed = RankedLists.of_matrix(
        from_pairs(np.zeros(4), np.array([9, 139, 269, 609]), matrix.shape)
    )
    model = HomePageModel(selection.lists, person.listening, 4, because=True)
    nothing = Exclusions(empty(1, artists))
    pages = Pages(model.lists, person, nothing, nothing, main=Placed(listed, np.zeros(4, int)))
    give_reasons(model, pages)
    assert pages.because.tolist() == [0, 130, 260, -1]
