"""CFBIS against its definition, written out with dense arrays."""

import numpy as np
import pytest

from recsys.config.settings import Settings
from recsys.data.dataset import Dataset
from recsys.data.ranked import RankedLists
from recsys.data.rules import Rules
from recsys.kernels.engine import Engine
from recsys.models.cfbis import Predictor
from recsys.models.component import Fitter
from recsys.models.neighbors import Neighbors
from recsys.models.ranker import rank_all
from recsys.models.ratings import Ratings
from tests.evaluation.datasets import supported
from tests.models.dense import assert_ranks_like, random_entries, sparse

USERS, ARTISTS = 40, 30


def fitter_on(ratings=None, listens=None, **cfbis):
    shape = (listens if ratings is None else ratings).shape
    matrices = [sparse(np.full(shape, np.nan) if m is None else m) for m in (listens, ratings)]
    trust = sparse(np.full((shape[0], shape[0]), np.nan))
    return Fitter(Dataset(*matrices, trust, Rules.none(*shape)), Settings(cfbis=cfbis), Engine(2))


def some_ratings(seed):
    random = np.random.default_rng(seed)
    return random_entries(
        random, (USERS, ARTISTS), np.float32([0, *random.uniform(-2, 5, 50)]).astype(float)
    )


def baseline_of(ratings):
    rated, mean, users = ~np.isnan(ratings), np.nanmean(ratings), np.zeros(USERS)
    for _ in range(10):
        artists = np.nansum(ratings - mean - users[:, None], axis=0) / (rated.sum(axis=0) + 5)
        users = np.nansum(ratings - mean - artists, axis=1) / (rated.sum(axis=1) + 3)
    return mean + users[:, None] + artists


def means_of(ratings, axis):
    return np.nansum(ratings, axis, keepdims=True) / np.maximum(
        (~np.isnan(ratings)).sum(axis, keepdims=True), 1
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("similarity", ["cosine", "adjusted_cosine", "pearson", "baseline"])
def test_neighbor_tables(seed, similarity):
    ratings = some_ratings(seed)
    centers = {
        "cosine": 0,
        "adjusted_cosine": means_of(ratings, 1),
        "pearson": means_of(ratings, 0),
        "baseline": baseline_of(ratings),
    }
    values, rated = np.nan_to_num(ratings - centers[similarity]), (~np.isnan(ratings)).astype(float)
    squares = (values**2).T @ (rated if similarity == "pearson" else np.ones_like(rated))
    common = rated.T @ rated
    with np.errstate(invalid="ignore"):
        scores = values.T @ values / np.sqrt(squares * squares.T) * common / (common + 30)
    eligible = (scores > 1e-9) & (common >= 2) & ~np.eye(ARTISTS, dtype=bool)

    neighbors = fitter_on(ratings, similarity=similarity, k=3, reverse_k=6).fit(Neighbors)
    assert_ranks_like(RankedLists.of_matrix(neighbors.nearest), scores, eligible, 3, 1e-4)
    six_nearest = fitter_on(ratings, similarity=similarity, k=6).fit(Neighbors).nearest.toarray()
    assert_ranks_like(
        RankedLists.of_matrix(neighbors.reverse(Engine())), scores, six_nearest.T > 0, ARTISTS, 1e-4
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("center", ["baseline", "item_mean"])
@pytest.mark.parametrize(
    ("formula", "alpha"), [(1, 0.5), (2, 0.5), (3, 0.3), (3, 1), (4, 0.3), (4, 0)]
)
def test_predictions(seed, center, formula, alpha):
    ratings = some_ratings(seed)
    fitter = fitter_on(ratings, formula=formula, alpha=alpha, center=center, k=3, reverse_k=4)
    found = fitter.fit(Neighbors)
    nn, rnn = (each.toarray().astype(float) for each in (found.nearest, found.reverse(Engine())))
    baseline, rated = baseline_of(ratings), ~np.isnan(ratings)
    m = (baseline if center == "baseline" else means_of(ratings, 0)) if formula in (2, 4) else 0
    damping = 0.2 if formula in (2, 4) else 0
    means = weights = 0
    for weight, members in [(1, nn + rnn)] if formula < 3 else [(alpha, nn), (1 - alpha, rnn)]:
        totals, sums = np.nan_to_num(ratings - m) @ members.T, rated @ members.T
        means = means + weight * totals / np.maximum(sums + damping, 1e-300)
        weights = weights + weight * (sums > 0)
    unclipped = np.where(weights > 0, m + means / np.maximum(weights, 1e-300), baseline)

    users, artists = np.random.default_rng(seed).permutation(np.argwhere(np.ones(ratings.shape))).T
    found = fitter.fit(Predictor).predict(users, artists, fitter.engine)
    expected = unclipped.clip(np.nanmin(ratings), np.nanmax(ratings))
    np.testing.assert_allclose(found.ratings, expected[users, artists], atol=1e-5)
    np.testing.assert_array_equal(found.from_neighbors, weights[users, artists] > 0)

    allowed = np.arange(ARTISTS) != 4
    best = rank_all(
        supported(fitter.fit(Predictor)),
        np.arange(USERS),
        fitter.data.exclusions().within(allowed),
        5,
        fitter.engine,
    )
    np.testing.assert_allclose(best.scores, expected[best.owners(), best.columns], atol=1e-5)
    best = best._replace(scores=unclipped[best.owners(), best.columns])
    assert_ranks_like(best, unclipped, ~rated & allowed & (rated @ rnn.T > 0), 5)


def test_play_counts_become_stars_by_rank():
    gap = np.nan
    fitter = fitter_on(
        listens=np.array([[900, 1, 30, gap, gap], [7, 7, 2, 9, 8], [gap, 4, gap, gap, gap]])
    )
    assert fitter.fit(Ratings).from_listens
    assert fitter.fit(Ratings).matrix.toarray().tolist() == [
        [5, 1, 3, 0, 0],
        [2.5, 2.5, 1, 5, 4],
        [0, 3, 0, 0, 0],
    ]


@pytest.mark.parametrize("formula", [1, 2, 4])
def test_lists_and_single_pairs_agree_with_predicting_everything(formula):
    random = np.random.default_rng(formula)
    ratings = np.clip(
        np.round(random.normal(3, 1, 1500) + random.normal(0, 0.7, (150, 1500))), -20, 20
    )
    ratings[random.random(ratings.shape) > 3 / np.arange(3, 1503) ** 0.6] = np.nan
    fitter = fitter_on(ratings, formula=formula, scale=[-99, 99])
    users, artists = np.argwhere(np.ones(ratings.shape)).T
    everything = (
        fitter.fit(Predictor).predict(users, artists, fitter.engine).ratings.reshape(ratings.shape)
    )

    ranker = supported(fitter.fit(Predictor))
    best = rank_all(ranker, np.arange(150), fitter.data.exclusions(), 10, fitter.engine)
    reverse, rated = (
        fitter.fit(Neighbors).reverse(fitter.engine).toarray().astype(float),
        ~np.isnan(ratings),
    )
    exposure = np.maximum(reverse @ rated.sum(axis=0), 1e-30)
    support = np.nan_to_num(1 + 4 * (ratings + 99) / 198) @ reverse.T / exposure**0.4 * ~rated
    best_supported = support >= np.sort(support)[:, [-25]]
    assert_ranks_like(best, everything, best_supported & (support > 0), 10)
    users, artists = np.r_[:150, [0] * 1500], np.r_[random.integers(0, 1500, 150), :1500]
    np.testing.assert_array_equal(
        fitter.fit(Predictor).predict(users, artists, fitter.engine).ratings,
        everything[users, artists],
    )
