"""What every list model declares and promises, beyond ranking."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from recsys.config.settings import Settings
from recsys.data.exclusions import Exclusions
from recsys.data.sparse import from_pairs
from recsys.models import saving
from recsys.models.component import Dependencies
from recsys.models.histories import Histories
from recsys.registry import MODELS, model_class
from tests.evaluation.datasets import (
    anonymous,
    fitter_for,
    lists_of,
    random_data,
    with_responses,
    with_rules,
    with_tags,
    with_times,
)


def drawn(seed):
    data = with_rules(random_data(users=200, artists=100, density=0.2, clans=4, seed=seed), seed)
    return with_tags(with_times(data, seed), 4, seed)


DATA, OTHER = with_responses(drawn(1)), with_responses(drawn(2))
FIELDS = {
    "listens": ["listens"],
    "ratings": ["ratings"],
    "trust": ["trust"],
    "times": ["listen_times"],
    "tags": ["tags"],
    "blocked_artists": ["blocked_artists", "blocked_pairs"],
    "blocked_friends": ["opted_out", "dismissed"],
    "groups": ["groups", "group_blocks"],
}
pytestmark = pytest.mark.parametrize("name", MODELS)


@cache
def fitted(name):
    fitter = fitter_for(DATA)
    return fitter.fit(model_class(name)), fitter.fit(Histories)


def lists(model, histories):
    return model.score(histories).top(Exclusions(histories.likes), 10)


def arrays_of(model):
    arrays = saving.save(model).arrays.items()
    return {key: each if isinstance(each, np.ndarray) else each.toarray() for key, each in arrays}


def test_it_reads_no_input_that_it_does_not_declare(name):
    model, _ = fitted(name)
    declared = set(Dependencies.of([type(model)], Settings()).inputs)
    declared |= {"listens", "ratings"} if "cfbis_input" in declared else set()
    changed = [key for input in FIELDS.keys() - declared for key in FIELDS[input]]
    own, rules = (
        {key: getattr(holder, key) for key in changed if hasattr(holder, key)}
        for holder in (OTHER, OTHER.rules)
    )
    data = replace(DATA, **own, rules=replace(DATA.rules, **rules))
    np.testing.assert_equal(arrays_of(fitter_for(data).fit(type(model))), arrays_of(model))


def test_it_scores_the_same_once_saved_and_loaded(name):
    model, histories = fitted(name)
    saved = saving.save(model)
    loaded = saving.load(type(model), saved.arrays, json.loads(json.dumps(saved.values)))
    np.testing.assert_equal(tuple(lists(loaded, histories)), tuple(lists(model, histories)))


def test_it_declares_every_axis_that_runs_over_users(name):
    saved = saving.save(fitted(name)[0])
    for key, array in saved.arrays.items():
        axes = tuple(axis for axis, size in enumerate(array.shape) if size == DATA.users)
        assert saved.user_axes.get(key, ()) == axes, key


def test_it_scores_people_that_it_was_not_fitted_on(name):
    model, histories = fitted(name)
    clan = np.arange(1, DATA.artists, 4)
    picks = from_pairs(np.zeros(6), clan[:6], (1, DATA.artists))
    [listed] = lists_of(lists(model, anonymous(picks, histories, now=1_630_000_000)))
    if name in ("feltpn", "ltpn", "friends", "friend_svd", "circle", "feedback", "group_chart"):
        assert not listed
    elif model.personal:
        assert np.isin(listed, clan).sum() >= 8
    else:
        assert len(listed) == 10


def test_its_scores_at_chosen_artists_are_those_that_it_lists(name):
    model, histories = fitted(name)
    top = lists(model, histories)
    values = model.score(histories).at(top.block(DATA.artists))
    assert len(values) == len(model.features)
    np.testing.assert_allclose(values[0], top.scores, rtol=1e-4, atol=1e-5)
