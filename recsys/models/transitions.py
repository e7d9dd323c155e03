"""A first-order model of sequences: what people play within a few steps of an artist."""

from functools import partial
from typing import Self

import numpy as np
from pydantic import Field

from recsys.config.section import Count, Length
from recsys.data.dataset import Dataset
from recsys.data.events import Events
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    divide,
    entry_numbers,
    gather,
    row_of_entries,
    scale_rows,
)
from recsys.kernels.engine import row_blocks
from recsys.kernels.sequences import Successors
from recsys.models.component import Fitter
from recsys.models.model import ItemToItem, ModelSettings
from recsys.models.taste import Taste

MOST_EVENTS = 4_000_000
"""Only the latest this many are read."""
LEAST_WEIGHT = 0.5
"""The sequences of accounts that weigh less are not read."""
BACKWARDS = 0.5
"""What an artist played before counts for, against one played after."""


class Transitions(ItemToItem):
    """What other people went on to play after the artists that the user played last."""

    name = "transitions"
    inputs = ("times",)
    needs = (Taste,)
    proposing = (2,)

    class Settings(ModelSettings):
        candidates: Count = 35
        steps: int = Field(10, ge=1, le=100, description="How far apart two plays may be.")
        links: Length = Field(100, description="Links kept for each artist.")

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        return data.timed

    @classmethod
    def fit(cls, data: Dataset, settings: Settings, fitter: Fitter) -> Self:
        taste = fitter.fit(Taste)
        events, likes = data.events, taste.likes
        if len(events.times) > MOST_EVENTS:
            events = events.keep(
                events.times >= np.partition(events.times, -MOST_EVENTS)[-MOST_EVENTS]
            )
        users, artists = _in_sequence(events, likes)
        counted = gather(taste.weights >= LEAST_WEIGHT, users)
        users, artists = users[counted], artists[counted]
        changes = np.diff(users.astype(np.int64) << 32 | artists, prepend=-1) != 0
        users, artists = users[changes], artists[changes]
        steps = np.arange(-settings.steps, settings.steps + 1)
        weights = divide(np.where(steps > 0, 1, BACKWARDS), np.sqrt(np.abs(steps)))
        scale = np.maximum(np.bincount(artists, minlength=data.artists), 1) ** -0.25
        successors = Successors.of(users, artists, weights, scale)
        blocks = row_blocks(np.arange(data.artists, dtype=np.int32), settings.links)
        top = RankedLists.join(fitter.engine.map(partial(successors.top, k=settings.links), blocks))
        return cls.of(scale_rows(top.matrix((data.artists,) * 2), scale**2), data)


def _in_sequence(events: Events, likes: Matrix) -> tuple[Array, Array]:
    """The users and artists of the events that are likes, by user, then time, then artist."""
    entries = entry_numbers(likes, events.users, events.artists)
    # Sorting packed keys twice is many times faster than `lexsort`.
    keys = (events.times.astype(np.uint64) << 32 | entries.astype(np.uint32))[entries >= 0]
    entries = np.sort(keys).astype(np.uint32)
    users = gather(row_of_entries(likes), entries)
    keys = np.sort(users.astype(np.int64) << 32 | np.arange(len(users)))
    entries = gather(entries, keys.astype(np.uint32))
    return (keys >> 32).astype(np.int32), gather(likes.indices, entries)
