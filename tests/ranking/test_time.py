"""Lists follow changes of taste and trends, and implausible times do no harm."""

from dataclasses import replace

import numpy as np
import pytest

from recsys.data.sparse import with_values
from recsys.data.splitters import split_at_time
from recsys.evaluation.options import Options
from recsys.evaluation.scoring import evaluate_data
from recsys.models.trending import Trending
from recsys.serving.selection import select_lists
from tests.evaluation.datasets import fitter_for, settings
from tests.ranking.planted import DAY, START, of_genre, served, service

USERS, PLAYS, GENRES, SIZE = 500, 40, 4, 100
POP, METAL = 0, 1
TO_METAL, TO_POP = USERS, USERS + 1
WAVES = GENRES * SIZE + np.arange(6)
"""Each of these artists is taken up by many users for two months, one after another."""


def rows():
    """Each user moves from one genre to another at some time in a year."""
    random = np.random.default_rng(0)
    days = random.uniform(0, 360, (USERS, PLAYS))
    before, after = random.integers(GENRES, size=(2, USERS, 1))
    artists = of_genre(
        random, np.where(days < random.uniform(0, 360, (USERS, 1)), before, after), SIZE
    )
    artists = np.where(random.random(days.shape) < 0.04, WAVES[(days / 65).astype(int)], artists)
    same = np.r_[POP * SIZE + np.arange(0, 30, 2), METAL * SIZE + np.arange(0, 30, 2)]
    when = np.linspace(200, 358, len(same))
    users = np.r_[np.repeat(np.arange(USERS), PLAYS), [TO_METAL] * len(same), [TO_POP] * len(same)]
    return users, np.r_[artists.ravel(), same, same], np.r_[days.ravel(), when, when[::-1]]


@pytest.fixture(scope="module")
def selection():
    return select_lists(fitter_for(service(*rows())))


def test_two_users_with_the_same_artists_get_the_genre_that_each_moved_to(selection):
    to_metal, to_pop = served(selection, [TO_METAL, TO_POP], 10) // SIZE
    assert (to_metal == METAL).sum() >= 8
    assert (to_pop == POP).sum() >= 8


def test_the_trend_of_the_last_weeks_leads_the_chart_and_reaches_the_lists(selection):
    assert selection.fitter.fit(Trending).chart.order[0] == WAVES[-1]
    lists = served(selection, np.arange(USERS), 10)
    unheard = selection.fitter.data.listens[:USERS, [WAVES[-1]]].toarray().ravel() == 0
    assert np.isin(lists[unheard], WAVES[-1]).any(axis=1).mean() > 0.7
    assert np.isin(lists, WAVES[:-2]).any(axis=1).mean() < 0.1


def test_the_run_measures_the_future_beside_a_recent_chart(selection):
    accuracy = selection.accuracy
    assert (accuracy.protocol, accuracy.chart) == ("future", "trending")
    assert accuracy.ndcg > accuracy.trending_ndcg > accuracy.popular_ndcg
    assert "what came next" in selection.note
    assert [each.model.name for each in selection.lists.sources[-2:]] == ["trending", "popular"]


def test_evaluate_takes_the_future_by_default_and_adds_the_recent_chart():
    data, chosen = service(*rows()), settings(lists__model="popular")
    table = evaluate_data(data, chosen, "lists", Options(repeats=2)).table().set_index("model")
    assert table.ndcg["trending"] > 1.25 * table.ndcg["popular"]
    at_random = evaluate_data(data, chosen, "lists", Options(split="random")).table()
    assert "trending" not in set(at_random.model)


def test_a_cut_keeps_only_what_had_happened():
    data = service([0, 0, 0, 0, 1, 1], [0, 0, 1, 2, 1, 2], [1, 6, 7, 20, 8, 9])
    split = split_at_time(data, data.seen, START + 5 * DAY, START + 8 * DAY)
    assert split.train.listens.toarray().tolist() == [[1, 0, 0], [0, 0, 0]]
    assert split.held.toarray().tolist() == [[0, 1, 0], [0, 1, 0]]
    assert split.users.tolist() == [0]
    assert split.train.events.times.tolist() == [START + DAY]


def test_a_pair_with_an_untimed_play_is_never_taken_for_new():
    data = service([0, 0], [0, 1], [1, 9])
    data = replace(data, listens=with_values(data.listens, np.array([1, 3])))
    split = split_at_time(data, data.seen, START + 5 * DAY, START + 10 * DAY)
    assert (split.held.nnz, split.train.listens.toarray().tolist()) == (0, [[1, 2]])


@pytest.mark.parametrize(
    "odd_days",
    [
        np.full(30, -START / DAY + 0.01),  # 1970
        np.full(30, 28_600.0),  # 2099
        np.random.default_rng(0).uniform(28_000, 29_000, 30),
        np.full(9000, 365.0),  # a bulk load
        np.full(200_000, -5.0),
        365 + np.random.default_rng(0).uniform(0, 0.002, 9000),  # one that took three minutes
    ],
)
def test_strays_and_bulk_loads_count_as_rows_with_no_time(odd_days):
    users, artists, days = rows()
    more = np.random.default_rng(1).integers(USERS, size=len(odd_days))
    data = service(np.r_[users, more], np.r_[artists, more % 400], np.r_[days, odd_days])
    np.testing.assert_array_equal(data.events.times, service(users, artists, days).events.times)


@pytest.mark.parametrize("step", [1 / 86_400, 1, 30])
def test_times_that_are_only_coarse_or_uneven_are_kept(step):
    users, artists, days = rows()
    growing = np.floor(np.sqrt(days * 360) / step) * step
    assert len(service(users, artists, growing).events.times) == len(days)


def test_data_loaded_at_one_time_has_no_timeline():
    users, artists, days = rows()
    assert not service(users, artists, np.zeros(len(days))).timed
