"""Hearts, stray ratings and huge accounts must not spoil what the models learn from the rest."""

import numpy as np
import pytest

from recsys.config.models import Cfbis, Friends
from recsys.data.exclusions import Exclusions
from recsys.data.sparse import from_pairs, row_counts, symmetric
from recsys.models.listening import Listening
from recsys.models.neighbors import Neighbors
from recsys.models.network import HUB_SAMPLE, Network
from recsys.models.outliers import rating_scale
from recsys.models.ratings import Ratings, reads_listens
from recsys.registry import link_index
from tests.models.dense import assert_ranks_like, sparse
from tests.models.test_cfbis import fitter_on

STARS = [1, 2, 3, 4, 5]


def service(rated_share, users=300, artists=400):
    """Play counts, and stars for a share of them."""
    random = np.random.default_rng(0)
    heard = random.random((users, artists)) < 2 / np.arange(3, artists + 3) ** 0.8
    listens = np.where(heard, random.integers(1, 99, heard.shape), np.nan)
    rated = heard & (random.random(heard.shape) < rated_share)
    return np.where(rated, random.choice(STARS, heard.shape), np.nan), listens


@pytest.mark.parametrize("values", [[1], STARS])
@pytest.mark.parametrize("raters", [40, 300])
def test_a_few_hearts_or_stars_cost_no_neighbours(values, raters):
    ratings, listens = service(0)
    before = fitter_on(ratings, listens).fit(Neighbors).nearest
    ratings[:raters, :3] = np.random.default_rng(0).choice(values, (raters, 3))
    after = fitter_on(ratings, listens).fit(Neighbors).nearest
    assert before.nnz > 1000
    assert (before != after).nnz == 0


def test_ratings_are_read_where_they_support_about_as_much_as_listens():
    def reads(rated_share, so_far=None):
        data = fitter_on(*service(rated_share)).data
        return "listens" if reads_listens(data, Cfbis(), so_far) else "ratings"

    assert [reads(share) for share in (0, 0.2, 0.7, 0.97, 1)] == ["listens"] * 3 + ["ratings"] * 2
    assert [reads(share, "ratings") for share in (0.2, 0.7)] == ["listens", "ratings"]
    ratings, listens = service(1)
    listens[10:] = np.nan
    assert not fitter_on(ratings, listens).fit(Ratings).from_listens
    assert not fitter_on(ratings).fit(Ratings).from_listens


def test_hearts_alone_give_neighbours():
    assert fitter_on(service(1)[0] * 0 + 1).fit(Neighbors).nearest.nnz > 1000


@pytest.mark.parametrize(
    ("common", "rare", "scale"),
    [
        (STARS, [55], (1, 5)),
        (STARS, [6, 10, 55, 1e9, -1, -999], (1, 5)),
        ([1], [55], (1, 1)),
        (range(1, 11), [100], (1, 10)),
        (range(101), [999], (0, 100)),
        ([4, 5], [1], (1, 5)),
        ([2, 3, 4], [0.5, 4.5, 5], (0.5, 5)),
        (range(4, 9), [1, 9, 10], (1, 10)),
        (range(50, 91), [0, 100], (0, 100)),
        ([20, 40, 60, 80], [100], (20, 100)),
        ([1, 2, 5], [], (1, 5)),
        ([0, 50], [100], (0, 100)),
        ([1, 3], [5], (1, 5)),
        ([1], [-1], (-1, 1)),
        (range(-8, 9), [-10, -9, 9, 10, -99], (-10, 10)),
    ],
)
def test_the_scale_ignores_strays_and_keeps_rare_values_that_belong(common, rare, scale):
    values = np.array([[*np.resize(list(common), 3000), *rare]], float)
    assert rating_scale(sparse(values), Cfbis()) == scale


def test_a_stray_rating_changes_no_like_and_no_rating():
    ratings, listens = service(1)
    clean, stray = fitter_on(ratings, listens), ratings.copy()
    stray[0, np.flatnonzero(np.isnan(ratings[0]))[0]] = 55
    spoilt = fitter_on(stray, listens)
    assert (clean.fit(Listening).likes != spoilt.fit(Listening).likes).nnz == 0
    assert (clean.fit(Ratings).matrix != spoilt.fit(Ratings).matrix).nnz == 0
    assert spoilt.fit(Ratings).highest == 5


def test_a_huge_account_keeps_its_most_played_artists():
    ratings, listens = service(0)
    listens[0] = np.arange(1, 401)
    fitter = fitter_on(ratings, listens, max_artists=100)
    taste = fitter.fit(Listening)
    for matrix in taste.likes, taste.shares, taste[np.array([0])].likes, fitter.fit(Ratings).matrix:
        assert matrix[[0]].indices.tolist() == list(range(300, 400))
    assert row_counts(taste.listens)[0] == 400
    rater = fitter_on(listens % 5 + 1, max_artists=100)
    assert row_counts(rater.fit(Ratings).matrix)[0] == 100


@pytest.mark.parametrize("max_friends", [299, 298])
@pytest.mark.parametrize("index", ["srw", "cn"])
def test_paths_through_a_hub_are_exact_up_to_the_cap_and_sampled_above_it(index, max_friends):
    ends = np.random.default_rng(0).integers(1, 400, (2, 900))
    ends = np.c_[ends[:, ends[0] != ends[1]], [[0] * 299, range(1, 300)]]
    network = Network(symmetric(from_pairs(*ends, (400, 400))), max_friends)
    graph, onward = network.graph.toarray(), network.onward.toarray()
    assert onward[0].sum() == (299 if max_friends == 299 else HUB_SAMPLE)
    assert (onward[1:] == graph[1:]).all()
    step = onward / np.maximum(network.degrees, 1)[:, None]
    walks = (step + step @ step + step @ step @ step) * network.degrees[:, None]
    scores = walks / network.friendships if index == "srw" else graph @ onward
    known = graph + np.eye(400)
    ranker = link_index(index)(network, Friends(), np.ones(400, bool))
    top = ranker.top(
        np.arange(400, dtype=np.int32), Exclusions(sparse(np.where(known, 1, np.nan))), 3
    )
    assert_ranks_like(top, scores, (known == 0) & (scores > 0), 3)
