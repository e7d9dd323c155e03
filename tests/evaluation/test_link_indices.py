"""Each link index against NetworkX where it has one, and else against its dense formula."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from numpy.linalg import inv, matrix_power

from recsys.errors import ConfigError
from recsys.evaluation.links import LINK_MODELS
from recsys.models.friend_inference import InferredFriends
from recsys.models.ranker import rank_all
from recsys.registry import LINK_INDICES
from tests.evaluation.datasets import dataset, everyone, fitter_for

# A network with hubs, a separate path, and a user with no friends.
GRAPH = nx.disjoint_union_all([nx.karate_club_graph(), nx.path_graph(5), nx.empty_graph(1)])
A = nx.to_numpy_array(GRAPH, weight=None)
DATA = dataset(np.zeros((len(A), 1)), trust=np.triu(A))
K, EYE = A.sum(axis=1), np.eye(len(A))
P = A / np.maximum(K, 1)[:, None]


def from_networkx(function):
    scores = np.zeros_like(A)
    for x, y, score in function(GRAPH, list(combinations(GRAPH, 2))):
        scores[x, y] = scores[y, x] = score
    return scores


def overlap(formula):
    scores = np.zeros_like(A)
    for x, y in combinations(GRAPH, 2):
        if common := len(nx.common_neighbors(GRAPH, x, y)):
            scores[x, y] = scores[y, x] = formula(common, K[x], K[y])
    return scores


def lrw(steps):
    one_way = (K / K.sum())[:, None] * matrix_power(P, steps)
    return one_way + one_way.T


def rwr(c):
    walks = [
        nx.pagerank(GRAPH, c, {x: 1}, max_iter=1000, tol=1e-13, nstart={x: 1}, weight=None)
        for x in GRAPH
    ]
    one_way = np.array([[walk[y] for y in GRAPH] for walk in walks])
    return one_way + one_way.T


REFERENCES = {
    "cn": lambda s: overlap(lambda cn, kx, ky: cn),
    "jaccard": lambda s: from_networkx(nx.jaccard_coefficient),
    "salton": lambda s: overlap(lambda cn, kx, ky: cn / (kx * ky) ** 0.5),
    "lhn": lambda s: overlap(lambda cn, kx, ky: cn / (kx * ky)),
    "hpi": lambda s: overlap(lambda cn, kx, ky: cn / min(kx, ky)),
    "hdi": lambda s: overlap(lambda cn, kx, ky: cn / max(kx, ky)),
    "sorensen": lambda s: overlap(lambda cn, kx, ky: 2 * cn / (kx + ky)),
    "pa": lambda s: from_networkx(nx.preferential_attachment),
    "aa": lambda s: from_networkx(nx.adamic_adar_index),
    "ra": lambda s: from_networkx(nx.resource_allocation_index),
    "lp": lambda s: A @ A + s.lp_epsilon * A @ A @ A,
    "lrw": lambda s: lrw(s.steps),
    "srw": lambda s: sum(lrw(steps) for steps in range(1, s.steps + 1)),
    "katz": lambda s: inv(EYE - s.katz_beta * A) - EYE,
    "mfi": lambda s: inv(EYE + nx.laplacian_matrix(GRAPH, weight=None).toarray()),
    "rwr": lambda s: rwr(s.rwr_continue),
}
OTHER_SETTINGS = [
    ("lp", {"friends__lp_epsilon": 0.3}),
    ("lrw", {"friends__steps": 2}),
    ("lrw", {"friends__steps": 6}),
    ("srw", {"friends__steps": 5}),
    ("katz", {"friends__katz_beta": 0.14}),
    ("rwr", {"friends__rwr_continue": 0.5}),
]


@pytest.mark.parametrize(
    ("name", "changes"), [(name, {}) for name in LINK_INDICES] + OTHER_SETTINGS
)
def test_index_matches_its_reference(name, changes):
    fitter = fitter_for(DATA, **changes)
    ranker = LINK_MODELS[name](fitter)
    top = rank_all(ranker, everyone(DATA), fitter.data.friend_exclusions(), len(A), fitter.engine)
    expected = REFERENCES[name](fitter.settings.friends) * (1 - A - EYE)
    np.testing.assert_allclose(top.matrix(A.shape).toarray(), expected, rtol=2e-5, atol=1e-30)


@pytest.mark.parametrize("name", LINK_INDICES)
def test_the_job_infers_friends_with_any_index(name):
    fitter = fitter_for(DATA, friends__index=name, friends__below=3)
    best = (REFERENCES[name](fitter.settings.friends) * (1 - A - EYE)).max(axis=1)
    np.testing.assert_allclose(
        fitter.fit(InferredFriends).edges.sum(axis=1), best * (K < 3), rtol=2e-5
    )


def test_katz_refuses_a_beta_that_cannot_converge():
    limit = 1 / np.linalg.eigvalsh(A).max()
    fitter = fitter_for(DATA, friends__katz_beta=float(1.01 * limit))
    with pytest.raises(ConfigError, match=f"katz_beta.*below {limit:.4g}"):
        LINK_MODELS["katz"](fitter)
