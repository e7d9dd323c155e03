"""Small datasets, and dense views of what rankers return."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from recsys.config import override
from recsys.config.settings import Settings
from recsys.data.batch import UserBatch
from recsys.data.dataset import Dataset
from recsys.data.events import Events
from recsys.data.exclusions import pack_bits
from recsys.data.feedback import FOLLOW, STATE
from recsys.data.ranked import RankedLists
from recsys.data.rules import Rules
from recsys.data.sparse import from_pairs, keep_entries, row_of_entries, with_values
from recsys.kernels.engine import Engine
from recsys.models.cfbis import SupportedPredictions
from recsys.models.component import Fitter
from recsys.models.histories import Histories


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


def with_times(data, seed=2):
    """A random time in one year for each listen."""
    listens = data.listens
    times = np.random.default_rng(seed).integers(1.6e9, 1.63e9, listens.nnz).astype(np.uint32)
    events = Events(row_of_entries(listens), listens.indices, times, listens.data)
    return replace(data, listen_times=events)


def with_tags(data, clans=1, seed=3):
    """Three tags for each artist, from its clan's own eight."""
    artists = np.repeat(np.arange(data.artists), 3)
    tags = np.random.default_rng(seed).integers(8, size=len(artists)) * clans + artists % clans
    names = tuple(f"tag {number}" for number in range(8 * clans))
    return replace(
        data, tags=from_pairs(artists, tags, (data.artists, len(names))), tag_names=names
    )


def with_rules(data, seed=1):
    """Rules of every kind."""
    random = np.random.default_rng(seed)
    dismissed = random.random(data.trust.shape) < 0.05
    rules = Rules(
        random.random(data.artists) < 0.15,
        sparse(random.random(data.listens.shape) < 0.08),
        random.random(data.users) < 0.15,
        sparse(dismissed | dismissed.T),
        sparse(random.random((data.users, 3)) < 0.3),
        pack_bits(random.random((3, data.artists)) < 0.1),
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


def blocked_by_group(rules):
    """Users × artists: true where one of the user's groups is blocked."""
    flags = np.unpackbits(
        rules.group_blocks, axis=1, count=len(rules.blocked_artists), bitorder="little"
    )
    return rules.groups @ flags > 0


def supported(predictor):
    """The ranker of `predicted_ratings`."""
    return SupportedPredictions(predictor, *predictor.support)


def anonymous(picks, fitted, now=0):
    """The histories of people who have only picked some artists. `fitted` are the users'."""
    batch = UserBatch.anonymous(picks, now, np.zeros(picks.shape[1], bool), len(fitted))
    return Histories.of(batch, fitted.listening, batch.declared, fitted.last_heard is not None)


def with_responses(data):
    """Each user follows the artists that they play most, and is in one of three groups."""
    follows = keep_entries(data.listens, data.listens.data > 100)
    users = np.arange(data.users)
    return replace(
        data,
        matrices={STATE: with_values(follows, np.full(follows.nnz, FOLLOW))},
        memberships=from_pairs(users, users % 3, (data.users, 3)),
        group_names=("a", "b", "c"),
    )
