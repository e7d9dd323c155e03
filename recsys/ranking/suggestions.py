"""Friend suggestions: nearness in the network and shared taste, ranked by the learned reranker.

For a user with no friends, or with too few friendships to learn from, the score is
`(srw + 2e-8)(cosine + 0.02)`.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar, Self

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
    scale_columns,
    with_values,
)
from recsys.data.splitters import split_friendships
from recsys.kernels.engine import row_pieces
from recsys.kernels.merging import merge
from recsys.kernels.product import Operand, top_entries, values_in
from recsys.kernels.walk import Walk
from recsys.models.component import Component, Fitter
from recsys.models.histories import Histories
from recsys.models.links.walks import srw
from recsys.models.listening import Listening
from recsys.models.network import Network
from recsys.models.ranker import Filling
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
FOLLOWED = 100
"""A walk from friends that the model does not know goes on from this many users at each step."""
WALK_CANDIDATES, TASTE_CANDIDATES = 50, 30
MANY_USERS, FEWER = 20_000, 0.6
"""With more users than this, each gets this share of the candidates."""
DEGREE = 8
"""The place among the features of the user's own number of friends."""


@dataclass(frozen=True)
class FriendFeatures(Component):
    """Turns people's histories into candidate friends and their features."""

    network: Network
    similar: SimilarUsers
    opted_out: Array
    steps: int
    fans: Array
    """Of each artist."""
    traits: Array
    """A row for each fitted user: their friends, their artists, and how mainstream they are."""

    inputs = ("blocked_friends",)
    reads = ("friends.steps",)
    needs = (Network, Listening, SimilarUsers)
    user_axes: ClassVar = {"opted_out": (0,), "traits": (0,)}

    @classmethod
    def fit(cls, data: Dataset, settings: Friends, fitter: Fitter) -> Self:
        network, similar = fitter.fit(Network), fitter.fit(SimilarUsers)
        likes, fans = fitter.fit(Listening).likes, fitter.fit(Listening).fans
        traits = _traits(network.graph, likes, fans)
        return cls(network, similar, data.rules.opted_out, settings.steps, fans, traits)

    @property
    def fitted_users(self) -> Histories:
        graph, users = self.network.graph, np.arange(self.network.users, dtype=np.int32)
        return Histories(self.similar.listening, graph, graph, users, users)

    def describe(self, people: Histories, excluded: Exclusions) -> tuple[Matrix, Array]:
        """The last feature is the score that serves where nothing could be learned."""
        share, friends = FEWER if self.network.users > MANY_USERS else 1, people.friends
        nearest = round(share * WALK_CANDIDATES)
        profiles = self.similar.profiles_of(people.likes, people.shares)
        # The walk's score is known for twice its candidates, and counts as 0 for the rest.
        walked = self._walked(people, excluded, 2 * nearest)
        alike = self.similar.top(profiles, excluded, round(share * TASTE_CANDIDATES))
        candidates = merge([walked.first(nearest), alike], excluded.shape)
        walk = values_in(walked.block(excluded.shape[1]), candidates)
        taste = self.similar.cosines(profiles, candidates).astype(np.float32)
        weights = np.array([friends.data, divide(1, self.network.degrees[friends.indices])])
        paths = self._onward.weighted_at(friends, weights, candidates)  # the indices cn and ra
        others = [per_entry(candidates, own) for own in _traits(friends, people.likes, self.fans).T]
        others += list(gather(self.traits, candidates.indices).T)
        others.append((walk + 2e-8) * (taste + 0.02))
        return candidates, feature_table(candidates, [walk, taste, *paths], others)

    def _walked(self, people: Histories, excluded: Exclusions, k: int) -> RankedLists:
        """The nearest users by SRW. Whoever has new friends takes their first step to those."""
        users, friends, network = people.users, people.friends, self.network
        changed, known = users < 0, np.flatnonzero(users >= 0)
        changed[known] = row_counts(friends[known] != network.graph[users[known]]) > 0
        same, new = np.flatnonzero(~changed), np.flatnonzero(changed)
        walks, only_pairs = Filling(excluded.shape, k), Exclusions(excluded.pairs)
        walks.take(self._walk.top(users[same], only_pairs[same], k)._replace(rows=same))
        if len(new):
            spread = divide(1, network.degrees)
            step = reached = scale_columns(friends[new], spread)
            for _ in range(self.steps - 2):  # each step follows the edges of the likeliest nodes
                step = top_entries(step @ network.onward, FOLLOWED).block(network.users)
                step = scale_columns(step, spread)
                reached = reached + step
            top = self._onward.top(reached / max(network.friendships, 1), excluded[new], k)
            walks.take(top._replace(rows=new))
        found = walks.lists()[0]
        return found if excluded.blocked is None else found.keep(~excluded.blocked[found.columns])

    @cached_property
    def _walk(self) -> Walk:
        work = max(LEAST_WORK, int(WORK / max(self.network.users, 1)))
        return srw(self.network, Friends(steps=self.steps), ~self.opted_out, work)

    @cached_property
    def _onward(self) -> Operand:
        return Operand.of(self.network.onward)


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
            on_split = fitter.on(split.train).fit(FriendFeatures)
            describe = partial(_describe, on_split, split.train.friend_exclusions())
            examples += gather_examples(
                describe, split.users, split.held, len(examples), fitter.engine
            )
            lists += len(split.users)
            if lists >= 0.8 * LISTS_WANTED:
                break
        return cls(features, Reranker.learn(examples, settings.seed, fitter.engine))

    def suggest(self, people: Histories, excluded: Exclusions, k: int) -> RankedLists:
        pieces = row_pieces(len(people), ENTRIES_PER_USER)
        return RankedLists.join(
            self._suggest(people[rows], excluded[rows], k)._replace(rows=rows) for rows in pieces
        )

    def _suggest(self, people: Histories, excluded: Exclusions, k: int) -> RankedLists:
        candidates, features = self.features.describe(people, excluded)
        scores = features[-1].copy()
        if self.reranker:
            # For someone with no friends, the reranker would offer the best-connected users.
            befriended, odds = features[DEGREE] > 0, self.reranker.score(features)
            scores = np.where(befriended, 1 / (1 + np.exp(-odds.clip(-80, 80))), scores)
        return top_entries(with_values(candidates, scores), k)


@dataclass(frozen=True)
class SuggestionRanker:
    """The suggestions for the fitted users themselves, as a `Ranker` that can be measured."""

    suggestions: FriendSuggestions

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        people = self.suggestions.features.fitted_users[rows]
        return self.suggestions.suggest(people, excluded, k)._replace(rows=rows)


def _describe(features: FriendFeatures, excluded: Exclusions, rows: Array) -> tuple[Matrix, Array]:
    return features.describe(features.fitted_users[rows], excluded[rows])


def _traits(friends: Matrix, likes: Matrix, fans: Array) -> Array:
    columns = row_counts(friends), row_counts(likes), mainstream(likes, fans)
    return np.column_stack(columns).astype(np.float32)
