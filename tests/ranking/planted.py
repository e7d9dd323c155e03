"""Services with a planted structure: artists come in genres, and each user follows some."""

from dataclasses import replace

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.events import Events
from recsys.data.plausible_times import implausible
from recsys.data.rules import Rules
from recsys.data.sparse import Matrix, empty
from recsys.models.histories import Histories
from recsys.models.ranker import rank_all
from recsys.serving.steps import ServedRanker

START, DAY = 1_600_000_000, 86_400


def service(users, artists, days=None, shape=None):
    """One play for each (user, artist), on the given days if there are any."""
    shape = shape or (int(np.max(users)) + 1, int(np.max(artists)) + 1)
    users, artists = np.asarray(users, np.int32), np.asarray(artists, np.int32)
    plays = np.ones(len(users), np.float32)
    listens = Matrix((plays, (users, artists)), shape=shape)
    data = Dataset(listens, empty(*shape), empty(shape[0], shape[0]), Rules.none(*shape))
    if days is None:
        return data
    times = (START + np.asarray(days) * DAY).astype(np.uint32)
    events = Events(users, artists, times, plays)
    return replace(data, listen_times=events.keep(~implausible(events)))


def of_genre(random, genres, size):
    """An artist of each of these genres, the low numbers more often. Genre g starts at g · size."""
    return np.asarray(genres) * size + (random.random(np.shape(genres)) ** 1.6 * size).astype(int)


def served(selection, users, k=20):
    fitter = selection.fitter
    server = ServedRanker(selection.lists, fitter.fit(Histories))
    top = rank_all(server, np.asarray(users, np.int32), fitter.data.exclusions(), k, fitter.engine)
    return top.columns.reshape(len(users), k)
