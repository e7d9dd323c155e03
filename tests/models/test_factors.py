"""The truncated SVD, and the kernels under it."""

import numpy as np
import pytest

from recsys.data.exclusions import Exclusions
from recsys.data.hashing import mixed
from recsys.data.sparse import Matrix, from_pairs, row_of_entries
from recsys.kernels.engine import Engine
from recsys.kernels.factors import exact_dots, multiply, partial_dots, sparse_dots
from recsys.kernels.subspace import singular_vectors
from recsys.models.histories import Histories
from recsys.models.svd import Svd
from tests.evaluation.datasets import dataset, fitter_for

COMMUNITIES, USERS, ARTISTS, STRAYS = 3, 900, 900, 20


def fitted(likes, rank=64):
    fitter = Svd.fitter_with(fitter_for(dataset(likes.toarray())), {"factors": rank})
    return fitter.fit(Svd), fitter.fit(Histories)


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
    model, histories = fitted(likes, COMMUNITIES)
    rows = np.arange(USERS)
    found = model.score(histories[rows]).top(Exclusions(likes[rows]), 5).block(likes.shape[1])
    assert np.sum(row_of_entries(found) % COMMUNITIES == found.indices % COMMUNITIES) > 4.9 * USERS


@pytest.mark.parametrize("count", [0, 3])
def test_nothing_is_proposed_when_no_two_users_share_an_artist(count):
    likes = from_pairs(np.arange(count), np.arange(count), (3, 3))
    model, histories = fitted(likes)
    top = model.score(histories).top(Exclusions(likes), 2)
    assert not (top.scores > 0.01).any()


@pytest.mark.parametrize("rank", [3, 33, 128])
def test_a_users_scores_are_the_same_bits_in_a_block_of_any_size(rank):
    likes = from_pairs(*np.random.default_rng(0).integers(300, size=(2, 6000)), (300, 300))
    model, histories = fitted(likes, rank)
    everything = Matrix(np.ones((300, 300), np.float32))
    whole = np.array(model.score(histories).at(everything))
    for size in 1, 3, 50:
        part = model.score(histories[np.arange(size)]).at(everything[:size])
        np.testing.assert_array_equal(part, whole[:, : 300 * size])
    vectors = model.vectors.astype(np.float64)
    exact = likes @ (vectors * model.into[:, None]) @ (vectors * model.out_of[:, None]).T
    np.testing.assert_allclose(whole[0], exact.ravel(), atol=0.01 * exact.max())


@pytest.mark.parametrize("sampled_entries", [10**9, 8000])
def test_singular_vectors_match_a_dense_svd(monkeypatch, sampled_entries):
    monkeypatch.setattr("recsys.kernels.subspace.SAMPLED_ENTRIES", sampled_entries)
    monkeypatch.setattr("recsys.kernels.subspace.ENTRIES_PER_TASK", 3000)
    random = np.random.default_rng(0)
    chances = np.where(np.arange(600)[:, None] % 4 == np.arange(200) % 4, 0.5, 0.02)
    dense = (random.random(chances.shape) < chances).astype(np.float32)
    vectors, values = singular_vectors(Matrix(dense), 4, mixed(np.arange(600)), Engine(2))
    _, true_values, true_vectors = np.linalg.svd(dense, full_matrices=False)
    np.testing.assert_allclose(values, true_values[:4] / true_values[0], atol=0.01)
    assert np.linalg.svd(true_vectors[:4] @ vectors, compute_uv=False).min() > 0.99


def test_the_dense_kernels_match_numpy():
    random = np.random.default_rng(0)
    left, right = (random.integers(-127, 128, (size, 70)).astype(np.int8) for size in (9, 40))
    wanted = from_pairs(random.integers(9, size=90), random.integers(40, size=90), (9, 40))
    rows = row_of_entries(wanted)
    scales = random.choice([0, 1, 2], 9), random.choice([0.5, 1], 40)
    for end, found in zip([3, 64], partial_dots(left, right, wanted, [3, 64], scales), strict=True):
        expected = left[:, :end].astype(int) @ right[:, :end].astype(int).T * np.outer(*scales)
        np.testing.assert_array_equal(found, expected[rows, wanted.indices])
    np.testing.assert_array_equal(multiply(wanted, right), wanted.toarray() @ right)
    found = sparse_dots(left, Matrix(right.astype(np.float32)), wanted)
    np.testing.assert_array_equal(found, exact_dots(left, right)[rows, wanted.indices])
