"""Mends the friend suggestions of some users, for which a release keeps no model.

A list keeps what may still be offered. It is filled up from the walk on today's network, and then
with users of like taste, under the score `(srw + 2e-8)(cosine + 0.02)` with the other term at 0.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recsys.config.settings import Settings
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    column_counts,
    divide,
    from_counts,
    ones,
    only_columns,
    row_counts,
    scale_rows,
    unit_rows,
)
from recsys.kernels.engine import Engine
from recsys.kernels.product import Operand
from recsys.models.component import Fitter
from recsys.models.links.walks import srw
from recsys.models.listening import Listening
from recsys.models.network import Network
from recsys.models.ranker import Filling, Listed
from recsys.releases.artifacts import Artifact, positions_of, renumbered
from recsys.warehouse.snapshot import Snapshot


def mended_suggestions(
    old: pa.Table, snapshot: Snapshot, users: Array, likes: "Likes", settings: Settings
) -> RankedLists:
    """`old` has the rows that `users` had, in rank order, with each user's `place` among them."""
    data, length = snapshot.data, settings.suggestions.length
    excluded = data.friend_exclusions()[users]
    wanting = np.flatnonzero(~data.rules.opted_out[users])
    friends = positions_of(old["friend_id"], snapshot.user_ids)
    old, friends = old.filter(friends >= 0), friends[friends >= 0]
    counts = np.bincount(old["place"].to_numpy(), minlength=len(users))
    kept = Listed(from_counts(counts, friends, old["score"].to_numpy(), data.users))

    filling = Filling(excluded.shape, length)
    for ranker in kept, _Nearby(snapshot, users, settings), _Alike(snapshot, likes):
        filling.add(ranker, wanting, excluded)
    lists = filling.lists()[0]
    # No score may exceed one that is ranked above it.
    scores, where = (
        np.full((len(users), length), np.inf, np.float32),
        (lists.owners(), lists.ranks() - 1),
    )
    scores[where] = lists.scores
    return lists._replace(rows=users, scores=np.minimum.accumulate(scores, axis=1)[where])


@dataclass(frozen=True)
class Likes:
    """Over the models' artists."""

    people: Matrix
    fitted: Listening
    lists: Artifact
    """Which has the ids of the fitted users."""


@dataclass(frozen=True)
class _Nearby:
    snapshot: Snapshot
    users: Array
    settings: Settings

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        data, friends = self.snapshot.data, self.settings.friends
        network = Network.fit(data, friends, Fitter(data, self.settings, Engine(1)))
        top = srw(network, friends, ~data.rules.opted_out).top(self.users[rows], excluded, k)
        return top._replace(rows=rows, scores=(top.scores + 2e-8) * np.float32(0.02))


@dataclass(frozen=True)
class _Alike:
    snapshot: Snapshot
    likes: Likes

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        own, fitted = unit_rows(ones(self.likes.people[rows])), self.likes.fitted.likes
        shared = ones(only_columns(fitted, column_counts(own) > 0))
        fans = scale_rows(shared, divide(1, np.sqrt(row_counts(fitted)))).T.tocsr()
        user_ids = self.snapshot.user_ids
        fans = renumbered(fans, positions_of(self.likes.lists.user_ids, user_ids), len(user_ids))
        top = Operand.of(fans).top(own, excluded, k)
        return top._replace(rows=rows, scores=(top.scores + 0.02) * np.float32(2e-8))
