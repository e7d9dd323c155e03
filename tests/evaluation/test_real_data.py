"""The figures that independent dense code gave on Last.fm and MovieLens, within split noise."""

import numpy as np
import pytest

from benchmarks.reproduce import LASTFM, MOVIELENS, PAPER_CFBIS, load
from recsys.config import override
from recsys.config.settings import Settings
from recsys.data.sparse import row_counts, row_of_entries
from recsys.evaluation.options import Options
from recsys.evaluation.scoring import evaluate_data, new_fitter
from recsys.evaluation.splits import repeated, split_ratings
from recsys.models.cfbis import Predictor

LINKS = {  # AUC, recall
    "cn": (0.800, 0.175),
    "jaccard": (0.795, 0.139),
    "lhn": (0.782, 0.068),
    "hpi": (0.789, 0.104),
    "pa": (0.741, 0.037),
    "aa": (0.802, 0.191),
    "ra": (0.801, 0.182),
    "lp": (0.863, 0.188),
    "lrw": (0.857, 0.200),
    "srw": (0.870, 0.206),
    "katz": (0.866, 0.187),
    "mfi": (0.865, 0.120),
    "rwr": (0.874, 0.186),
}
LISTS = {  # recall, NDCG, popularity
    "popular": (0.074, 0.067, 392),
    "ltpn": (0.129, 0.126, 125),
    "feltpn": (0.131, 0.129, 127),
    "cf": (0.139, 0.136, 296),
    "nbi": (0.173, 0.168, 261),
}


@pytest.fixture(scope="module")
def lastfm(real_data):
    return load(real_data, LASTFM)


@pytest.fixture(scope="module")
def movielens(real_data):
    return load(real_data, MOVIELENS)


def scored(data, kind, models, changes=None, repeats=3):
    options = Options(list(models), repeats)
    results = evaluate_data(data, override(Settings(), changes or {}), kind, options)
    return results.table().set_index("model")


def test_lastfm_links(lastfm):
    # From split to split AUC and recall have a standard deviation of up to 0.01, and both sides
    # are means of three splits.
    table = scored(lastfm, "links", LINKS)
    for model, expected in LINKS.items():
        assert tuple(table.loc[model, ["auc", "recall"]]) == pytest.approx(expected, abs=0.02)
    assert table["recall"].idxmax() == "srw"


def test_lastfm_lists(lastfm):
    table = scored(lastfm, "lists", LISTS)
    for model, (recall, ndcg, popularity) in LISTS.items():
        assert tuple(table.loc[model, ["recall", "ndcg"]]) == pytest.approx(
            (recall, ndcg), abs=0.006
        )
        assert table.loc[model, "popularity"] == pytest.approx(popularity, rel=0.02)


def test_movielens_with_the_defaults(movielens):
    table = scored(movielens, "ratings", ["cfbis"])
    assert tuple(table.loc["cfbis", ["mae", "rmse"]]) == pytest.approx((0.708, 0.906), abs=0.008)


@pytest.mark.parametrize(
    ("similarity", "expected"),
    [
        ("cosine", {"nn": 0.758, "cfbis1": 0.747, "cfbis3": 0.742}),
        ("adjusted_cosine", {"nn": 0.745}),
    ],
)
def test_movielens_as_in_the_paper(movielens, similarity, expected):
    table = scored(movielens, "ratings", expected, PAPER_CFBIS | {"cfbis.similarity": similarity})
    assert table["mae"].to_dict() == pytest.approx(expected, abs=0.008)


def test_movielens_pearson_without_shrinkage(movielens):
    # Neighbours predict only two thirds of these, so the figure depends on what answers the rest.
    # A plain mean in place of our baseline gives the expected one.
    changes = {"cfbis.similarity": "pearson", "cfbis.min_common": 2, "cfbis.formula": 1}
    whole = new_fitter(movielens, override(Settings(), PAPER_CFBIS | changes))
    errors = []
    for split in repeated(split_ratings, whole, Options(repeats=3)):
        fitter, truth = new_fitter(split.train, whole.settings), split.held.data
        users, artists = row_of_entries(split.held), split.held.indices
        ratings, covered = fitter.fit(Predictor).predict(users, artists, fitter.engine)
        means = split.train.ratings.sum(axis=1) / row_counts(split.train.ratings)
        errors.append(abs(np.where(covered, ratings, means[users]) - truth).mean())
    assert np.mean(errors) == pytest.approx(0.98, abs=0.012)
