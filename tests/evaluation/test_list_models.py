"""The list models against their dense formulas."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import normalize

from recsys.evaluation.lists import make_lists
from recsys.models.neighbors import Neighbors
from recsys.models.user_regression import UserRegression
from tests.evaluation.datasets import dataset, everyone, fitter_for, random_data

DRAWN = random_data()
PLAYS = DRAWN.listens.toarray().astype(float)
PLAYS[0] = PLAYS[:, 0] = 0  # a user with no listens, and an artist with no listeners
DATA = dataset(PLAYS, trust=DRAWN.trust.toarray())
A = ((DATA.trust + DATA.trust.T).toarray() > 0).astype(float)
B, SHARES = (PLAYS > 0).astype(float), normalize(PLAYS, "l1")
WEIGHTS = np.minimum(B.sum(axis=1) / 5, 1) ** 2
LIKES = normalize(np.log1p(PLAYS), "l1") * B.sum(axis=1, keepdims=True)


def expanded():
    degrees, walk = A.sum(axis=1), normalize(A, "l1")
    one_way = degrees[:, None] * (walk + walk @ walk + walk @ walk @ walk)
    srw = ((one_way + one_way.T) * (1 - A - np.eye(len(A)))).round(9)
    friends = A.copy()
    for user in np.flatnonzero((degrees < 10) & (srw.max(axis=1) > 0)):
        friends[user, srw[user].argmax()] = friends[srw[user].argmax(), user] = 1
    return friends


def through_neighbors(fitter):
    return (
        LIKES
        @ (
            fitter.fit(Neighbors).nearest.toarray()
            + fitter.fit(Neighbors).reverse(fitter.engine).toarray()
        ).T
    )


REFERENCES = {
    "ltpn": lambda fitter: (cosine_similarity(SHARES) * A) @ SHARES,
    "feltpn": lambda fitter: (cosine_similarity(SHARES) * expanded()) @ SHARES,
    "cf": lambda fitter: (cosine_similarity(B) * (1 - np.eye(len(B)))) @ B,
    "nbi": lambda fitter: B @ normalize(B.T, "l1") @ normalize(B, "l1"),
    "popular": lambda fitter: np.tile(WEIGHTS @ B, (len(B), 1)),
    "friends": lambda fitter: A @ normalize(LIKES),
    "neighbors": through_neighbors,
}


@pytest.mark.parametrize("name", REFERENCES)
def test_model_matches_its_formula(name):
    fitter = fitter_for(
        DATA, cfbis__k=5, cfbis__reverse_k=7, friends__stored_once=True, privacy__min_listeners=1
    )
    scores = make_lists(fitter, name, everyone(DATA), DATA.artists).matrix(B.shape).toarray()
    np.testing.assert_allclose(scores, REFERENCES[name](fitter) * (1 - B), rtol=2e-5)
    assert scores.any()


def test_user_regression_takes_a_ridge_below_the_weight_of_friendships():
    """Two friends with no listens make the kernel indefinite."""
    plays, trust = PLAYS.copy(), np.zeros_like(A)
    plays[1], trust[0, 1], trust[1, 0] = 0, 1, 1
    ridge = {"user_regression": {"ridge": 0.01}}
    model = fitter_for(dataset(plays, trust=trust), signals=ridge).fit(UserRegression)
    assert np.linalg.eigvalsh(model.inverse).min() < 0
    assert np.isfinite(model.inverse).all()
