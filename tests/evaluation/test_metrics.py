"""Whole evaluations against scikit-learn and against loops over users and pairs."""

from itertools import combinations

import numpy as np
import pytest
from sklearn import metrics as reference
from sklearn.metrics.pairwise import cosine_similarity

from recsys.data import metrics
from recsys.data.sparse import row_of_entries
from recsys.evaluation import intra_diversity
from recsys.evaluation.estimates import Case
from recsys.evaluation.links import evaluate_links
from recsys.evaluation.lists import evaluate_lists, make_lists
from recsys.evaluation.options import Options
from recsys.evaluation.ratings import evaluate_ratings, evaluate_variants
from recsys.evaluation.splits import repeated, split_links, split_lists, split_ratings
from recsys.kernels.engine import Engine
from recsys.models.cfbis import Predictor
from recsys.models.listening import Listening
from tests.evaluation.datasets import fitter_for, lists_of, random_data, sparse, top_of, with_rules

DATA = with_rules(random_data(users=90, artists=70, density=0.2, clans=3))
OPTIONS = Options(holdout=0.3)
RATED = {"cfbis__input": "ratings"}


def only_split(splitter):
    return next(repeated(splitter, fitter_for(DATA, **RATED), OPTIONS))


def values(results, case):
    return {name: estimate.value for name, estimate in results.scores[case].items()}


def test_auc_counts_ties_and_unlisted_candidates_as_halves():
    random = np.random.default_rng(0)
    scores = random.integers(0, 4, (40, 12)).astype(np.float32)
    scores[[0, 7, 39]], scores[[3, 4]] = 0, 2  # empty lists, and a tie across two lists
    held = random.random(scores.shape) < 0.3
    held[:, 0], held[:, 1] = True, False
    expected = [reference.roc_auc_score(*row) for row in zip(held, scores, strict=True)]
    np.testing.assert_allclose(metrics.auc(top_of(scores), sparse(held), np.full(40, 12)), expected)


def test_link_metrics():
    split = only_split(split_links)
    friends = (split.train.trust + split.train.trust.T).toarray() > 0
    common, held = friends.astype(int) @ friends, split.held.toarray()
    excluded = friends | (DATA.rules.dismissed.toarray() > 0) | DATA.rules.opted_out
    expected = []
    for user in split.users:
        others = [other for other in np.flatnonzero(~excluded[user]) if other != user]
        ranked = sorted(others, key=lambda other: -common[user, other])
        listed = np.isin(others, ranked[:5]) & (common[user, others] > 0)
        truth = held[user, others]
        auc = reference.roc_auc_score(truth, common[user, others])
        expected.append([auc, truth[listed].sum() / 5, reference.recall_score(truth, listed)])
    results = evaluate_links(fitter_for(DATA), Options(["cn"], lengths=[5], holdout=0.3))
    assert list(values(results, Case("cn", 5)).values()) == pytest.approx(np.mean(expected, axis=0))


@pytest.mark.parametrize(("model", "group"), [("ltpn", "all"), ("nbi", "friends 3-9")])
def test_list_metrics(model, group):
    split, length = only_split(split_lists), 8
    degrees = ((DATA.trust + DATA.trust.T).toarray() > 0).sum(axis=1)
    users = np.array([u for u in split.users if group == "all" or 3 <= degrees[u] <= 9], np.int32)
    lists = lists_of(make_lists(fitter_for(split.train), model, users, length))
    assert model != "ltpn" or [] in lists
    heard, held = split.train.listens.toarray() > 0, split.held.toarray()[users]
    cosines = cosine_similarity(heard.T)
    # Short lists are padded with columns that nobody wants.
    padded = [each + list(range(DATA.artists, DATA.artists + length - len(each))) for each in lists]
    scores = np.zeros((len(users), DATA.artists + length))
    np.put_along_axis(scores, np.array(padded), np.arange(length, 0, -1), axis=1)
    truth = np.pad(held, [(0, 0), (0, length)])
    within = [[cosines[pair] for pair in combinations(each, 2)] for each in lists]
    overlaps = [len(set(one) & set(other)) for one, other in combinations(lists, 2)]
    expected = {
        "precision": reference.precision_score(truth, scores > 0, average="samples"),
        "recall": reference.recall_score(truth, scores > 0, average="samples"),
        "ndcg": reference.ndcg_score(truth, scores, k=length),
        "inter_diversity": 1 - np.mean(overlaps) / length,
        "intra_diversity": 1 - np.mean([np.mean(each) for each in within if each]),
        "popularity": np.mean([heard.sum(axis=0)[each].mean() for each in lists if each]),
        "coverage": len(set().union(*lists)) / (~DATA.rules.blocked_artists).sum(),
    }
    options = Options([model], lengths=[length, 20], by=["friends"], holdout=0.3)
    found = values(evaluate_lists(fitter_for(DATA), options), Case(model, length, group))
    assert found == pytest.approx(expected)


def test_intra_diversity_is_the_same_in_small_steps(monkeypatch):
    top = top_of(np.random.default_rng(0).normal(-1.5, 1, DATA.listens.shape))
    within = intra_diversity.IntraDiversity(fitter_for(DATA).fit(Listening).heard, Engine())
    at_once = within.by_length(top, 6)
    monkeypatch.setattr(intra_diversity, "PAIRS_AT_ONCE", 40)
    np.testing.assert_array_equal(within.by_length(top, 6), at_once)
    assert np.isnan(within.by_length(top, 1)).all()


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        ("cfbis", {}),
        ("nn", {"cfbis__formula": 3, "cfbis__alpha": 1}),
        ("rnn", {"cfbis__formula": 3, "cfbis__alpha": 0}),
        *((f"cfbis{formula}", {"cfbis__formula": formula}) for formula in (1, 2, 3, 4)),
    ],
)
def test_rating_metrics(model, changes):
    split, few = only_split(split_ratings), {"cfbis__k": 4, "cfbis__reverse_k": 4, **RATED}
    pairs = row_of_entries(split.held), split.held.indices
    truth = DATA.ratings.toarray()[pairs]
    ratings, covered = (
        fitter_for(split.train, **few, **changes).fit(Predictor).predict(*pairs, Engine())
    )
    expected = {
        "mae": reference.mean_absolute_error(truth, ratings),
        "rmse": reference.root_mean_squared_error(truth, ratings),
        "coverage": covered.mean(),
    }
    assert 0 < expected["coverage"] < 1
    found = values(evaluate_ratings(fitter_for(DATA, **few), OPTIONS), Case(model))
    assert found == pytest.approx(expected)


def test_a_variant_is_not_scored_with_the_neighbors_of_the_one_before():
    variants = {"few": {"cfbis.k": 2}, "cosine": {"cfbis.similarity": "cosine"}, "usual": {}}
    together = evaluate_variants(fitter_for(DATA, **RATED), variants, OPTIONS)
    for name, variant in variants.items():
        alone = evaluate_variants(fitter_for(DATA, **RATED), {name: variant}, OPTIONS)
        assert values(together, Case(name)) == values(alone, Case(name))
    assert len({values(together, Case(name))["mae"] for name in variants}) == 3
