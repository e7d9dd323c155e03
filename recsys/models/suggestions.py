"""Friend suggestions: nearness in the network and shared taste, weighed by what hold-outs teach.

For a user with no friends, or with too few friendships to learn from, the score is
`(srw + 2e-8)(cosine + 0.02)`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import triu
from scipy.special import expit

from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    divide,
    keep_entries,
    row_counts,
    row_of_entries,
    row_sums,
    values_at,
    with_values,
)
from recsys.kernels.product import Operand, top_entries
from recsys.models import links
from recsys.models.holdout import hide_friendships
from recsys.models.learning.artist_models import popularity
from recsys.models.learning.panel import Panel, Signal
from recsys.models.learning.ranker import Learner, gather_examples
from recsys.models.learning.similar_users import SimilarUsers
from recsys.models.network import symmetric
from recsys.models.ranking import Narrowed, Ranker, without
from recsys.models.workbench import Workbench

HELD_SHARE = 0.1
LISTS_WANTED, MOST_FOLDS = 6000, 5
WALK_DEPTH = 100
"""The walk's score is known for this many users, and counts as 0 for the rest."""


def suggester(bench: Workbench) -> Ranker:
    random = np.random.default_rng(bench.settings.lists.seed)
    taste = _TasteScorer.of(bench)
    pairs = triu(bench.network.graph, format="csr")
    lessons, lists = [], 0
    for _ in range(MOST_FOLDS if pairs.nnz else 0):
        share = min(HELD_SHARE, LISTS_WANTED / 2 / pairs.nnz)
        held = symmetric(keep_entries(pairs, random.random(pairs.nnz) < share))
        rest = bench.on(hide_friendships(bench.data, held))
        users = np.flatnonzero(row_counts(held)).astype(np.int32)
        lessons += gather_examples(
            _panel(rest, taste), users, rest.network.known, held, bench.engine
        )
        lists += len(users)
        if lists >= 0.8 * LISTS_WANTED:
            break
    panel = _panel(bench, taste)
    return Narrowed(
        _Suggester(panel, Learner.learn(lessons, panel.activity, random, bench.engine)),
        Panel.ENTRIES_PER_ROW,
    )


def _panel(bench: Workbench, taste: "_TasteScorer") -> Panel:
    network, settings = bench.network, bench.settings.friends
    signals = [
        Signal("srw", _Listed(links.srw(network, settings), network.known), 50),
        Signal("taste", taste, 30),
        Signal("common friends", links.cn(network, settings), 0),
        Signal("resource allocation", links.ra(network, settings), 0),
    ]
    likes = bench.taste.likes
    mainstream = divide(
        row_sums(likes, np.log(popularity(likes))[likes.indices]), row_counts(likes)
    )
    facts = {
        "friends": network.degrees,
        "artists": row_counts(likes),
        "mainstream taste": mainstream,
    }
    return Panel(
        signals,
        facts,
        {f"their {name}": values for name, values in facts.items()},
        {"srw × taste": _srw_times_taste},
    )


def _srw_times_taste(scores: dict[str, Array]) -> Array:
    product: Array = (scores["srw"] + 2e-8) * (scores["taste"] + 0.02)
    return product


@dataclass(frozen=True)
class _Suggester:
    panel: Panel
    learner: Learner | None

    def top(self, rows: Array, mask: Matrix, k: int) -> RankedLists:
        candidates, features = self.panel.examine(rows, mask)
        scores = features[:, -1]
        if self.learner:
            # For someone with no friends, the learner would offer the best-connected strangers.
            befriended = features[:, self.panel.activity] > 0
            scores = np.where(befriended, expit(self.learner.score(features)), scores)
        return top_entries(with_values(candidates, scores), k)._replace(rows=rows)


@dataclass(frozen=True)
class _TasteScorer:
    """Proposes by a search that may skip popular artists, and scores by the whole cosine."""

    search: SimilarUsers
    vectors: Operand

    @staticmethod
    def of(bench: Workbench) -> "_TasteScorer":
        search = SimilarUsers(bench.taste, bench.network.allowed)
        return _TasteScorer(search, Operand(search.vectors))

    def opinion(self, rows: Array) -> "_TasteRows":
        return _TasteRows(self, rows)


@dataclass(frozen=True)
class _TasteRows:
    scorer: _TasteScorer
    rows: Array

    def top(self, mask: Matrix, k: int) -> RankedLists:
        return self.scorer.search.top(self.rows, mask, k)

    def at(self, wanted: Matrix) -> Array:
        return self.scorer.vectors.dots(self.rows, wanted)


@dataclass(frozen=True)
class _Listed:
    """Scores by looking in a ranker's lists."""

    ranker: Ranker
    known: Matrix

    def opinion(self, rows: Array) -> "_ListedRows":
        return _ListedRows(
            self.ranker.top(rows, self.known[rows], WALK_DEPTH).block(self.known.shape[1])
        )


@dataclass(frozen=True)
class _ListedRows:
    lists: Matrix

    def top(self, mask: Matrix, k: int) -> RankedLists:
        return RankedLists.of_matrix(without(self.lists, mask)).first(k)

    def at(self, wanted: Matrix) -> Array:
        return values_at(self.lists, row_of_entries(wanted), wanted.indices)
