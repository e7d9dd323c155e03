"""The splits that accuracy is measured on, and how our lists are made for them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.datasets import dataset
from recsys.config import override
from recsys.config.settings import Settings
from recsys.data.events import Events
from recsys.data.hashing import draw_seeds
from recsys.data.metrics import ndcg
from recsys.data.sparse import empty, ones, row_counts
from recsys.data.splitters import Split, share_of_rows, split_at_time, split_by_user, time_at
from recsys.kernels.engine import Engine
from recsys.machine import thread_count
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.ranker import rank_all
from recsys.serving.selection import select_lists
from recsys.serving.steps import ServedRanker

FUTURE = {
    "ml-1m": ([0.9, 0.95], 0.03),
    "ciaodvd": ([0.9, 0.95], 0.05),
    "xiami": ([0.9], 0.1),
    "taggings": ([0.8, 0.85, 0.9, 0.95], 0.05),
}
"""The cuts as quantiles of the times, and the share of the rows that each is tested on."""


def implicit_feedback(name):
    """With no times, and any rating as one listen."""
    data = replace(dataset(name), listen_times=Events.none(), rating_times=Events.none())
    if data.listens.nnz:
        return data
    return replace(data, listens=ones(data.ratings), ratings=data.listens)


def usual_split(data, seed):
    """A tenth of each user's artists are held out."""
    seeds = draw_seeds(data.users, np.random.default_rng(seed))
    return split_by_user(data, data.listens, share_of_rows(data.listens, 0.1), seeds)


def cold_split(data, seed):
    """A fifth of the users keep their friends and three listens; their others are held out."""
    random, counts = np.random.default_rng(seed), row_counts(data.listens)
    cold = (random.permutation(data.users) < data.users // 5) & (counts > 3)
    return split_by_user(
        data, data.listens, np.where(cold, counts - 3, 0), draw_seeds(data.users, random)
    )


def future_splits(name):
    data, (cuts, share) = dataset(name), FUTURE[name]
    return [
        split_at_time(data, data.seen, *time_at(data, [cut, min(cut + share, 1)])) for cut in cuts
    ]


def yelp_split():
    data = dataset("yelp2018")
    users = np.flatnonzero(row_counts(data.ratings)).astype(np.int32)
    return Split(replace(data, ratings=empty(*data.ratings.shape)), data.ratings, users)


def fitter_on(train, **overrides):
    return Fitter(train, override(Settings(), overrides), Engine(thread_count()))


def served(selection, split, length=10, excluded=None):
    """The lists that a run would publish."""
    fitter = selection.fitter
    server = ServedRanker(selection.lists, fitter.fit(Histories))
    return rank_all(
        server, split.users, excluded or split.train.exclusions(), length, fitter.engine
    )


def our_lists(split, length=10, **overrides):
    return served(select_lists(fitter_on(split.train, **overrides)), split, length)


def mean_ndcg(top, split, length=10):
    return ndcg(top, split.held, length).mean()


def show(title, scores):
    table = pd.DataFrame({name: pd.DataFrame(runs).mean() for name, runs in scores.items()}).T
    print(f"\n{title}\n{table.round(4).to_string()}", flush=True)
    return table
