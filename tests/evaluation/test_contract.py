"""What every link index, list model and rating model promises."""

import pickle
from functools import cache

import numpy as np
import pytest

from recsys import registry
from recsys.config import override
from recsys.evaluation.links import LINK_MODELS
from recsys.evaluation.ratings import RATING_MODELS
from recsys.models.cfbis import Predictor
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.model import ModelRanker
from recsys.models.ranker import rank_all
from recsys.ranking.blend import fit_or_stand_in
from tests.evaluation.datasets import (
    blocked_by_group,
    dataset,
    everyone,
    fitter_for,
    lists_of,
    random_data,
    supported,
    with_responses,
    with_rules,
    with_tags,
    with_times,
)

# Enough users for several blocks.
DATA = with_tags(with_times(with_rules(random_data(users=300, artists=120, clans=4))), clans=4)
DATA = with_responses(DATA)
DEEP = 25


def predictions(variant):
    def ranker(fitter):
        fitter = Fitter(fitter.data, override(fitter.settings, variant), fitter.engine)
        return supported(fitter.fit(Predictor))

    return ranker


def lists(name):
    return lambda fitter: ModelRanker(fit_or_stand_in(fitter, name), fitter.fit(Histories))


MODELS = {
    **{f"links/{name}": model for name, model in LINK_MODELS.items()},
    **{f"lists/{name}": lists(name) for name in registry.MODELS},
    **{f"ratings/{n}": predictions(v) for n, v in RATING_MODELS.items() if v is not None},
}
pytestmark = pytest.mark.parametrize("name", MODELS)


def fit(name, data, threads=1):
    """The ranker, and a function that lists with it."""
    fitter = fitter_for(data, threads)
    ranker = MODELS[name](fitter)
    mask = fitter.data.friend_exclusions() if name.startswith("links") else fitter.data.exclusions()

    def rank(k=DEEP, rows=None, ranker=ranker):
        return rank_all(ranker, everyone(data) if rows is None else rows, mask, k, fitter.engine)

    return ranker, rank


@cache
def fitted(name):
    ranker, rank = fit(name, DATA)
    return ranker, rank, rank()


def assert_same(top, other):
    for mine, theirs in zip(top, other, strict=True):
        np.testing.assert_array_equal(mine, theirs)


def test_lists_nothing_known_or_blocked_and_nothing_twice(name):
    top, rules = fitted(name)[2], DATA.rules
    if name.startswith("links"):
        known = (DATA.trust + DATA.trust.T + rules.dismissed).toarray() + np.eye(DATA.users)
        forbidden = (known > 0) | rules.opted_out
    else:
        known = (DATA.listens + DATA.ratings + rules.blocked_pairs).toarray()
        forbidden = (known > 0) | rules.blocked_artists | blocked_by_group(rules)
    assert not forbidden[top.owners(), top.columns].any()
    assert all(len(set(each)) == len(each) for each in lists_of(top))
    assert top.rows.tolist() == list(range(DATA.users))
    assert top.counts.max() == DEEP


def test_ranks_by_score_then_by_position(name):
    top = fitted(name)[2]
    follows = top.ranks()[1:] > 1
    assert np.isfinite(top.scores).all()
    assert (np.diff(top.scores)[follows] <= 0).all()
    tied = follows & (np.diff(top.scores) == 0)
    if name.startswith("ratings"):  # ranked before they are clipped to the scale
        tied &= (top.scores[1:] > 1) & (top.scores[1:] < 5)
    assert (np.diff(top.columns)[tied] > 0).all()


def test_a_short_list_starts_a_longer_one(name):
    _, rank, top = fitted(name)
    for k in 0, 1, 7:
        assert_same(rank(k), top.first(k))
    assert_same(rank(10_000).first(DEEP), top)


def test_a_list_does_not_depend_on_who_else_is_asked(name):
    _, rank, top = fitted(name)
    rows = np.array([3, 150, 299], np.int32)
    assert lists_of(rank(rows=rows)) == [lists_of(top)[row] for row in rows]


def test_threads_change_nothing(name):
    assert_same(fit(name, DATA, threads=3)[1](), fitted(name)[2])


def test_survives_pickling(name):
    ranker, rank, top = fitted(name)
    assert_same(rank(ranker=pickle.loads(pickle.dumps(ranker))), top)


@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (0, 3), (4, 5)])
def test_copes_with_empty_data(name, shape):
    top = fit(name, dataset(np.zeros(shape)))[1]()
    assert len(top.rows) == len(top.counts) == shape[0]
    assert top.counts.sum() == len(top.columns) == len(top.scores)
    assert np.isfinite(top.scores).all()
