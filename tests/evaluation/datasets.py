"""Small datasets, and dense views of what rankers return."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from recsys.config import override
from recsys.config.settings import Settings
from recsys.data.dataset import Dataset, Rules
from recsys.data.ranked import RankedLists
from recsys.kernels.engine import Engine
from recsys.models.component import Fitter


def sparse(dense):
    return csr_array(np.asarray(dense, np.float32))


def dataset(listens, ratings=None, trust=None):
    users, artists = np.shape(listens)
    ratings = np.zeros((users, artists)) if ratings is None else ratings
    trust = np.zeros((users, users)) if trust is None else trust
    return Dataset(sparse(listens), sparse(ratings), sparse(trust), Rules.none(users, artists))


def random_data(users=60, artists=80, density=0.15, friends=5, seed=0, clans=1):
    """Everything is drawn independently; with several `clans`, mostly within the user's clan."""
    random = np.random.default_rng(seed)
    clan = np.arange(users)[:, None] % clans

    def drawn(columns, chance):
        weights = np.where(clan == np.arange(columns) % clans, 1, 0.03)
        return random.random(weights.shape) < chance * weights / weights.mean()

    heard = drawn(artists, density)
    listens = heard * random.integers(1, 200, heard.shape)
    ratings = (heard & (random.random(heard.shape) < 0.7)) * random.integers(1, 6, heard.shape)
    trust = drawn(users, friends / users / 2) & ~np.eye(users, dtype=bool)
    return dataset(listens, ratings, trust)


def with_rules(data, seed=1):
    """Rules of all four kinds."""
    random = np.random.default_rng(seed)
    dismissed = random.random(data.trust.shape) < 0.05
    rules = Rules(
        random.random(data.artists) < 0.15,
        sparse(random.random(data.listens.shape) < 0.08),
        random.random(data.users) < 0.15,
        sparse(dismissed | dismissed.T),
    )
    return replace(data, rules=rules)


def settings(**changes):
    """The defaults, with `section__key=value`."""
    return override(Settings(), {key.replace("__", "."): value for key, value in changes.items()})


def fitter_for(data, threads=1, **changes):
    return Fitter(data, settings(**changes), Engine(threads))


def everyone(data):
    return np.arange(data.users, dtype=np.int32)


def lists_of(top):
    return [part.tolist() for part in np.split(top.columns, np.cumsum(top.counts)[:-1])]


def top_of(scores, length=None):
    """The positive entries of each dense row, ranked."""
    lists = [np.argsort(-row, kind="stable")[: (row > 0).sum()][:length] for row in scores]
    return RankedLists(
        np.arange(len(scores)),
        np.array([len(each) for each in lists]),
        np.concatenate(lists),
        np.concatenate([row[each] for row, each in zip(scores, lists, strict=True)]),
    )
