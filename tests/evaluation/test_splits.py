"""Held-out rows leave the training data, and reach no model."""

from dataclasses import replace

import numpy as np
import pytest

from recsys.data.events import Events
from recsys.data.sparse import empty
from recsys.errors import ConfigError, InputError
from recsys.evaluation.links import LINK_MODELS
from recsys.evaluation.options import Options
from recsys.evaluation.scoring import evaluate_data
from recsys.evaluation.splits import repeated, split_links, split_lists, split_ratings
from recsys.registry import MODELS
from tests.evaluation.datasets import (
    dataset,
    fitter_for,
    random_data,
    settings,
    sparse,
    with_responses,
    with_rules,
    with_tags,
    with_times,
)

DATA = random_data(users=300, density=0.3, friends=8)
NOISE = random_data(users=500, artists=200, density=0.12, friends=12, seed=5)


def split(splitter, data=DATA, **options):
    return next(repeated(splitter, fitter_for(data), Options(**options)))


def test_a_friendship_is_hidden_in_both_directions():
    data = replace(DATA, trust=sparse((DATA.trust + DATA.trust.T).toarray() > 0))
    made = split(split_links, data)
    held = made.held.toarray()
    assert (held == held.T).all()
    assert (held + made.train.trust.toarray() == data.trust.toarray()).all()
    assert held.sum() == pytest.approx(0.1 * data.trust.nnz, abs=2)


@pytest.mark.parametrize(
    ("splitter", "table", "share"), [(split_lists, "listens", 0.1), (split_ratings, "ratings", 0.2)]
)
def test_a_pair_is_hidden_from_listens_and_ratings(splitter, table, share):
    made = split(splitter)
    held = made.held.toarray() > 0
    assert (made.train.listens.toarray() == DATA.listens.toarray() * ~held).all()
    assert (made.train.ratings.toarray() == DATA.ratings.toarray() * ~held).all()
    counts = (getattr(DATA, table).toarray() > 0).sum(axis=1)
    assert (held.sum(axis=1) == np.maximum(np.round(share * counts), 1)).all()


def test_a_rating_of_zero_can_be_held_out():
    ratings = DATA.ratings.copy()
    ratings.data -= 1
    made = split(split_ratings, replace(DATA, ratings=ratings))
    assert (made.held.data == 0).any()
    assert made.train.ratings.nnz + made.held.nnz == ratings.nnz


def test_nothing_that_the_rules_forbid_is_held_out():
    data = with_rules(DATA)
    rules = data.rules
    artists = split(split_lists, data).held.toarray() > 0
    assert not (artists & (rules.blocked_artists | (rules.blocked_pairs.toarray() > 0))).any()
    friends = split(split_links, data).held.toarray() > 0
    assert not (friends & (rules.opted_out | (rules.dismissed.toarray() > 0))).any()


@pytest.mark.parametrize("splitter", [split_links, split_lists, split_ratings])
def test_the_seed_decides_the_split_and_the_sample(splitter):
    first, again, other = (split(splitter, seed=seed, sample=40) for seed in (1, 1, 2))
    assert (first.sampled, len(first.users)) == (True, 40)
    assert first.users.tolist() == again.users.tolist() != other.users.tolist()
    assert (first.held != again.held).nnz == 0
    whole = split(splitter, seed=1, sample=0)
    assert not whole.sampled
    assert (whole.held[first.users] != first.held[first.users]).nnz == 0
    assert (whole.train.listens != first.train.listens).nnz == 0
    one, two = repeated(splitter, fitter_for(DATA), Options(repeats=2))
    assert (one.held != two.held).nnz


@pytest.mark.parametrize("splitter", [split_lists, split_ratings])
def test_a_split_by_time_holds_out_the_latest_rows_that_have_times(splitter):
    data = dataset(np.ones((3, 5)), np.tile([2, 1, 1, 1, 1], (3, 1)))
    seconds = 1.7e9 + np.array([[3, 5, 1, 4, 2], [np.nan, np.nan, 7, np.nan, np.nan], [np.nan] * 5])
    users, artists = np.nonzero(~np.isnan(seconds))
    times = Events(users, artists, seconds[users, artists].astype(np.uint32), np.ones(len(users)))
    data = replace(data, listen_times=times, rating_times=times)
    made = split(splitter, data, split="time", holdout=0.4)
    assert made.held.toarray().tolist() == [[0, 1, 0, 1, 0], [0, 0, 1, 0, 0], [0] * 5]
    assert made.users.tolist() == [0, 1]


def test_large_data_gets_a_smaller_sample_for_the_models_that_read_all_of_it(monkeypatch):
    monkeypatch.setattr("recsys.evaluation.lists.FEWEST_SAMPLED", 10)
    monkeypatch.setattr("recsys.evaluation.lists.READ_BY_CF_AND_NBI", 50 * DATA.listens.nnz)
    for models, sample, users in (
        (["ltpn"], None, 300),
        (["ltpn", "cf"], None, 50),
        (["cf"], 0, 300),
    ):
        table = evaluate_data(DATA, settings(), "lists", Options(models, sample=sample)).table()
        assert set(table["users"]) == {users}


def test_no_link_model_beats_chance_on_structureless_data():
    table = evaluate_data(NOISE, settings(), "links", Options(repeats=3, holdout=0.3)).table()
    assert list(table["model"]) == list(LINK_MODELS)
    assert table["auc"].between(0.47, 0.53).all(), table
    assert (table["recall"] < 1.5 * 10 / NOISE.users).all(), table


@pytest.mark.parametrize("how", ["random", "future"])
def test_no_list_model_beats_chance_on_structureless_data(how):
    timed = ["trending", "transitions"]
    models = (
        [name for name in MODELS if name not in timed] if how == "random" else [*timed, "blend"]
    )
    options = Options(models, repeats=3 if how == "random" else 2, split=how, holdout=0.1)
    data = with_responses(
        with_tags(with_times(replace(NOISE, ratings=empty(*NOISE.ratings.shape))))
    )
    unpooled = settings(friends__stored_once=True, privacy__min_listeners=1)  # for full lists
    table = evaluate_data(data, unpooled, "lists", options).table()
    chance = 10 / (NOISE.artists - 0.9 * NOISE.listens.nnz / NOISE.users)
    assert table["recall"].between(0.5 * chance, 1.3 * chance).all(), table


@pytest.mark.parametrize("source", ["ratings", "listens"])
@pytest.mark.parametrize("similarity", ["baseline", "cosine", "adjusted_cosine", "pearson"])
def test_no_rating_model_beats_chance_on_structureless_data(source, similarity):
    chosen = settings(cfbis__input=source, cfbis__similarity=similarity)
    table = evaluate_data(NOISE, chosen, "ratings").table()
    truth = next(repeated(split_ratings, fitter_for(NOISE, cfbis__input=source), Options())).held
    assert (table["rmse"] > 0.995 * truth.data.std()).all(), table


@pytest.mark.parametrize(
    ("kind", "hider", "model", "metric", "leaked"),
    [
        ("links", "hide_friendships", "srw", "auc", lambda auc: not 0.44 < auc < 0.55),
        ("ratings", "hide_pairs", "cfbis", "rmse", lambda rmse: rmse < 1.3),
    ],
)
def test_structureless_data_would_show_a_leak(monkeypatch, kind, hider, model, metric, leaked):
    monkeypatch.setattr(f"recsys.data.splitters.{hider}", lambda data, pairs: data)
    table = evaluate_data(NOISE, settings(), kind, Options([model])).table()
    assert leaked(table[metric].item())


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("links", {}, "recsys import trust"),
        ("lists", {}, "recsys import listens"),
        ("ratings", {}, "recsys import listens"),
        ("links", {"split": "time"}, "no times"),
    ],
)
def test_too_little_data_is_explained(kind, options, message):
    with pytest.raises(InputError, match=message):
        evaluate_data(dataset(np.eye(3)), settings(), kind, Options(**options))


@pytest.mark.parametrize(
    "options",
    [
        {"repeats": 0},
        {"seed": -1},
        {"lengths": [0]},
        {"lengths": []},
        {"holdout": 1},
        {"holdout": float("nan")},
        {"sample": -1},
        {"by": ["age"]},
        {"split": "daily"},
        {"models": "srw"},
    ],
)
def test_an_impossible_option_is_named(options):
    with pytest.raises(ConfigError, match=f"^{next(iter(options))} cannot be"):
        Options(**options)


def test_with_too_little_data_for_the_blend_the_model_that_stood_in_is_named(caplog):
    table = evaluate_data(random_data(), settings(), "lists", Options(["blend"])).table()
    assert list(table["model"]) == ["feltpn"]
    assert "too little data to learn blend" in caplog.text
