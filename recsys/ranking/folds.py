"""The splits that a run learns from and measures itself on.

If the data has times, each is a cut of the timeline, and what came next is held out. Otherwise
each holds out a random share of some users' likes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.exclusions import Exclusions
from recsys.data.hashing import mixed, uniform
from recsys.data.metrics import ndcg
from recsys.data.sparse import (
    Array,
    Matrix,
    ones,
    only_columns,
    row_counts,
    row_sums,
)
from recsys.data.splitters import (
    Split,
    keep_users,
    share_of_rows,
    split_at_time,
    split_by_artist,
    split_by_user,
    time_at,
)
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.listening import Listening
from recsys.models.network import Network
from recsys.models.ranker import Ranker, rank_all
from recsys.models.tag_profiles import TagProfiles

USERS_PER_FOLD = 7500
VALIDATION_SHARE = 0.2
"""Of the users. They take no part in training, in any fold."""
HELD_SHARE = 0.12
NEWCOMER_SHARE, NEWCOMER_LIKES = 0.12, 5
"""Some training users are cut to a few likes, and half of those lose their friends as well, so
that new users are ranked well."""
HIDDEN_ARTISTS, COLD_START_USERS = 0.1, 2500
HORIZON, STEP = 0.05, 0.03
"""As shares of the timed rows: how much is held out after a cut, and how far apart the cuts are."""
FEWEST_FUTURE_USERS = 100
"""Times are ignored unless so many users took up something new in the last third of the rows."""


@dataclass(frozen=True)
class Fold:
    fitter: Fitter
    """On the data without the held-out rows."""
    held: Matrix
    training_users: Array
    validation_users: Array
    friendless: Array | None = None
    """True for the training users who are scored as if they had no friends."""
    newcomers: Array | None = None
    """In a cut of the timeline, the users who had no history yet and took up something after it."""
    among: Array | None = None
    """True for the only artists that are ranked, if not all are."""

    @cached_property
    def excluded(self) -> Exclusions:
        users = [self.training_users, self.validation_users]
        users += [] if self.newcomers is None else [self.newcomers]
        excluded = self.fitter.data.exclusions(np.sort(np.concatenate(users)))
        return excluded if self.among is None else excluded.within(self.among)

    @cached_property
    def histories(self) -> Histories:
        whole = self.fitter.fit(Histories)
        return whole if self.friendless is None else whole.without_friends(self.friendless)

    def ndcg(self, ranker: Ranker, users: Array, length: int) -> Array:
        top = rank_all(ranker, users, self.excluded, length, self.fitter.engine.local())
        return ndcg(top, self.held, length)


def learns_from_future(data: Dataset) -> bool:
    if not data.timed:
        return False
    first, [cut] = data.first_seen, time_at(data, [2 / 3])
    earlier = row_sums(first, first.data <= cut, np.int64)
    return bool(
        np.count_nonzero((earlier > 0) & (earlier < row_counts(first))) >= FEWEST_FUTURE_USERS
    )


def make_folds(
    fitter: Fitter, future: bool, validation_share: float = VALIDATION_SHARE
) -> Iterator[Fold]:
    """Cuts from the latest back, or random hold-outs without end."""
    fitter.fit(Network)  # so that the folds share it
    data, seed = fitter.data, fitter.settings.lists.seed
    liked = only_columns(fitter.fit(Listening).likes, ~data.rules.blocked_artists)
    seeds = data.user_seeds(seed)
    validates = uniform(seeds, 1) < validation_share

    def fold(split: Split, users: Array) -> Fold:
        apart = users[~validates[users]], users[validates[users]]
        return Fold(fitter.on(split.train), ones(split.held), *apart)

    def sample(users: Array) -> Array:
        return np.sort(users[np.argsort(seeds[users])[:USERS_PER_FOLD]]).astype(np.int32)

    if future:
        for end in np.arange(1, 0.5, -STEP):
            split = split_at_time(data, liked, *time_at(data, [end - HORIZON, end]))
            if len(split.users):
                new = np.setdiff1d(np.flatnonzero(row_counts(split.held)), split.users)
                yield replace(fold(split, sample(split.users)), newcomers=sample(new))
        return
    users, counts = sample(np.flatnonzero(row_counts(liked) >= 2)), row_counts(liked)
    for number in count():
        own = mixed(seeds, number + 2)
        draws = np.where(validates, 1, uniform(own))
        few = counts - 1 - (own % np.uint64(NEWCOMER_LIKES)).astype(np.int64)
        wanted = np.maximum(share_of_rows(liked, HELD_SHARE), few * (draws < NEWCOMER_SHARE))
        amounts = np.zeros(data.users, np.int64)
        amounts[users] = wanted[users]
        split = split_by_user(data, liked, amounts, own)
        yield replace(fold(split, users), friendless=draws < NEWCOMER_SHARE / 2)


def cold_start_fold(fitter: Fitter) -> Fold:
    """Hides some tagged artists whole, and ranks only those.

    That teaches the order among artists that nobody has heard. How those compare with the others is
    learned from the other folds, where they are as rare as they really are.
    """
    data, seed = fitter.data, fitter.settings.lists.seed
    tagged = row_counts(fitter.fit(TagProfiles).vectors) > 0
    hidden = tagged & (uniform(np.arange(data.artists), seed) < HIDDEN_ARTISTS)
    # The tags of an artist need no other user, so the rest of the users are left out for speed.
    seeds = data.user_seeds(seed)
    users = np.sort(np.argsort(seeds)[:COLD_START_USERS])
    sample = keep_users(data, np.isin(np.arange(data.users), users))
    split = split_by_artist(sample, fitter.fit(Listening).likes, hidden)
    users = split.users[uniform(seeds[split.users], 1) >= VALIDATION_SHARE]
    return Fold(fitter.on(split.train), split.held, users, users[:0], among=hidden)
