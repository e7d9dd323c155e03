"""The blend's factorisation."""

import numpy as np
import pytest

from recsys.data.exclusions import Exclusions
from recsys.data.sparse import from_pairs, row_of_entries
from recsys.models.svd import Factors, FactorScores

COMMUNITIES, USERS, ARTISTS, STRAYS = 3, 900, 900, 20


def scores_of(likes, rows, rank=128):
    factors = Factors.fit(likes, seed=0).first(rank)
    return FactorScores(likes[rows][:, factors.head], factors.head, [factors.into], [factors])


def test_the_first_factors_of_sparse_data_are_communities_and_not_stray_pairs():
    users, random = np.repeat(np.arange(USERS), 6), np.random.default_rng(0)
    communities = (users + (random.random(len(users)) < 0.05)) % COMMUNITIES
    artists = random.integers(ARTISTS // COMMUNITIES, size=len(users)) * COMMUNITIES + communities
    strays = np.arange(2 * STRAYS)
    likes = from_pairs(
        np.concatenate([users, USERS + strays, USERS + strays]),
        np.concatenate([artists, ARTISTS + strays, ARTISTS + (strays ^ 1)]),
        (USERS + len(strays), ARTISTS + len(strays)),
    )
    rows = np.arange(USERS)
    lists = scores_of(likes, rows, COMMUNITIES).top(Exclusions(likes[rows]), 5)
    found = lists.block(likes.shape[1])
    assert np.sum(row_of_entries(found) % COMMUNITIES == found.indices % COMMUNITIES) > 4.9 * USERS


@pytest.mark.parametrize("count", [0, 3])
def test_nothing_is_proposed_when_no_two_users_share_an_artist(count):
    likes = from_pairs(np.arange(count), np.arange(count), (3, 3))
    assert not len(scores_of(likes, np.arange(3)).top(Exclusions(likes), 2).columns)


@pytest.mark.parametrize("rank", [3, 33, 128])
def test_a_users_scores_are_the_same_bits_in_a_block_of_any_size(rank):
    likes = from_pairs(*np.random.default_rng(0).integers(300, size=(2, 6000)), (300, 300))
    scores = scores_of(likes, np.arange(300), rank)
    [whole], [factors] = scores.dense, scores.factors
    for size in 1, 3, 50:
        np.testing.assert_array_equal(
            scores_of(likes, np.arange(size), rank).dense[0], whole[:size]
        )
    exact = scores.left @ factors.into.astype(np.float64) @ factors.out_of.T
    np.testing.assert_allclose(whole, exact, atol=0.002 * exact.max())
