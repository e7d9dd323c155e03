"""Friend suggestions: nearness in the network and shared taste, ranked by the learned reranker.

For a user with no friends, or with too few friendships to learn from, the score is
`(srw + 2e-8)(cosine + 0.02)`.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.sparse import triu

from recsys.config.lists import Lists
from recsys.config.models import Friends
from recsys.data.dataset import Dataset
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    divide,
    gather,
    per_entry,
    row_counts,
    with_values,
)
from recsys.data.splitters import split_friendships
from recsys.kernels.engine import row_pieces
from recsys.kernels.merging import merge
from recsys.kernels.product import Operand, top_entries, values_in
from recsys.kernels.walk import Walk
from recsys.models.component import Component, Fitter
from recsys.models.links.walks import srw
from recsys.models.listening import Listening
from recsys.models.network import Network
from recsys.models.similar_users import SimilarUsers
from recsys.ranking.features import (
    ENTRIES_PER_USER,
    feature_table,
    mainstream,
)
from recsys.ranking.reranker import FEWEST_HITS, Examples, Reranker, gather_examples

HELD_SHARE = 0.1
LISTS_WANTED, MOST_FOLDS = 6000, 5
WORK, LEAST_WORK = 1e8, 1000
"""Each step of a user's walk follows at most `WORK / users` edges, or else `LEAST_WORK`."""
WALK_CANDIDATES, TASTE_CANDIDATES = 50, 30
MANY_USERS, FEWER = 20_000, 0.6
"""With more users than this, each gets this share of the candidates."""
DEGREE = 8
"""The place among the features of the user's own number of friends."""


@dataclass(frozen=True)
class FriendFeatures(Component):
    """Turns users into candidate friends and their features."""

    walk: Walk
    network: Network
    onward: Operand
    similar: SimilarUsers
    facts: Array
    """A row for each user: their friends, their artists, and how mainstream their taste is."""

    inputs = ("blocked_friends",)
    reads = ("friends.steps",)
    needs = (Network, Listening, SimilarUsers)

    @classmethod
    def fit(cls, data: Dataset, settings: Friends, fitter: Fitter) -> Self:
        network, similar = fitter.fit(Network), fitter.fit(SimilarUsers)
        likes, fans = fitter.fit(Listening).likes, fitter.fit(Listening).fans
        work = max(LEAST_WORK, int(WORK / max(data.users, 1)))
        walk = srw(network, settings, ~data.rules.opted_out, work)
        facts = network.degrees, row_counts(likes), mainstream(likes, fans)
        table = np.column_stack(facts).astype(np.float32)
        return cls(walk, network, Operand.of(network.onward), similar, table)

    def describe(self, rows: Array, excluded: Exclusions) -> tuple[Matrix, Array]:
        """The last feature is the score that serves where nothing could be learned."""
        places = np.arange(len(rows))
        share = FEWER if self.network.users > MANY_USERS else 1
        nearest = round(share * WALK_CANDIDATES)
        # The walk's score is known for twice its candidates, and counts as 0 for the rest.
        walked = self.walk.top(rows, excluded, 2 * nearest)._replace(rows=places)
        alike = self.similar.top(rows, excluded, round(share * TASTE_CANDIDATES))._replace(
            rows=places
        )
        candidates = merge([walked.first(nearest), alike], excluded.shape)
        walk = values_in(walked.block(excluded.shape[1]), candidates)
        taste = self.similar.cosines(rows, candidates).astype(np.float32)
        friends = self.network.graph[rows]
        weights = np.array([friends.data, divide(1, self.network.degrees[friends.indices])])
        paths = self.onward.weighted_at(friends, weights, candidates)  # the indices cn and ra
        facts = [per_entry(candidates, fact) for fact in self.facts[rows].T]
        facts += list(gather(self.facts, candidates.indices).T)
        facts.append((walk + 2e-8) * (taste + 0.02))
        return candidates, feature_table(candidates, [walk, taste, *paths], facts)


@dataclass(frozen=True)
class FriendSuggestions(Component):
    features: FriendFeatures
    reranker: Reranker | None

    inputs = ("trust", "blocked_friends")
    reads = ("lists.seed",)
    needs = (Network, SimilarUsers, FriendFeatures)

    @classmethod
    def fit(cls, data: Dataset, settings: Lists, fitter: Fitter) -> Self:
        random, features = np.random.default_rng(settings.seed), fitter.fit(FriendFeatures)
        pairs = triu(fitter.fit(Network).graph, format="csr")
        examples: list[Examples] = []
        lists = 0
        enough = 2 * HELD_SHARE * MOST_FOLDS * pairs.nnz >= FEWEST_HITS
        for _ in range(MOST_FOLDS if enough else 0):
            share = min(HELD_SHARE, LISTS_WANTED / 2 / pairs.nnz)
            split = split_friendships(data, pairs, random.random(pairs.nnz) < share)
            describe = partial(
                _describe,
                fitter.on(split.train).fit(FriendFeatures),
                split.train.friend_exclusions(),
            )
            examples += gather_examples(
                describe, split.users, split.held, len(examples), fitter.engine
            )
            lists += len(split.users)
            if lists >= 0.8 * LISTS_WANTED:
                break
        return cls(features, Reranker.learn(examples, settings.seed, fitter.engine))

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        pieces = row_pieces(len(rows), ENTRIES_PER_USER)
        return RankedLists.join(self._top(rows[piece], excluded[piece], k) for piece in pieces)

    def _top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        candidates, features = self.features.describe(rows, excluded)
        scores = features[-1].copy()
        if self.reranker:
            # For someone with no friends, the reranker would offer the best-connected strangers.
            befriended, odds = features[DEGREE] > 0, self.reranker.score(features)
            scores = np.where(befriended, 1 / (1 + np.exp(-odds.clip(-80, 80))), scores)
        return top_entries(with_values(candidates, scores), k)._replace(rows=rows)


def _describe(features: FriendFeatures, excluded: Exclusions, rows: Array) -> tuple[Matrix, Array]:
    return features.describe(rows, excluded[rows])
