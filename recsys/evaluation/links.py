"""Scores link indices by how well they find held-out friendships."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

import numpy as np

from recsys.data import metrics
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, only_columns, row_counts
from recsys.data.splitters import Split
from recsys.evaluation.estimates import Case, Estimate, Metrics, Results
from recsys.evaluation.options import Options
from recsys.evaluation.splits import repeated, split_links, user_groups
from recsys.kernels.engine import row_blocks
from recsys.models.component import Fitter
from recsys.models.network import Network
from recsys.models.ranker import Ranker
from recsys.ranking.suggestions import FriendSuggestions, SuggestionRanker
from recsys.registry import LINK_INDICES, link_index

log = logging.getLogger(__name__)

GLOBAL_INDICES = ("katz", "mfi", "rwr")
BOTH_ENDS = 2**0.5
"""A friendship is scored for both its users, so at worst they are worth half as many."""


def _index(name: str, fitter: Fitter) -> Ranker:
    allowed = ~fitter.data.rules.opted_out
    return cast(Ranker, link_index(name)(fitter.fit(Network), fitter.settings.friends, allowed))


LINK_MODELS: dict[str, Callable[[Fitter], Ranker]] = {
    **{name: partial(_index, name) for name in LINK_INDICES},
    "suggestions": lambda fitter: SuggestionRanker(fitter.fit(FriendSuggestions)),
}


def evaluate_links(whole: Fitter, options: Options) -> Results:
    models = options.chosen(LINK_MODELS, list(LINK_MODELS))
    if not options.models and too_large_for_global(whole):
        models = [name for name in models if name not in GLOBAL_INDICES]
        log.warning("Skipping katz, mfi and rwr: the network is past friends.global_max_users.")
    scores: list[tuple[Case, Metrics]] = []
    sampled = False
    for split in repeated(split_links, whole, options):
        fitter = whole.on(split.train)
        rankers = {name: LINK_MODELS[name](fitter) for name in models}  # a refusal comes at once
        for name in models:
            scores += _score(name, rankers.pop(name), fitter, split, options)
        sampled |= split.sampled
    return Results.over_splits(scores, sampled)


def too_large_for_global(whole: Fitter) -> bool:
    return bool(
        np.count_nonzero(whole.fit(Network).degrees) > whole.settings.friends.global_max_users
    )


def _score(
    name: str, ranker: Ranker, fitter: Fitter, split: Split, options: Options
) -> Iterator[tuple[Case, Metrics]]:
    task = partial(_rank, ranker, split.train.friend_exclusions(), split.held, max(options.lengths))
    blocks = list(fitter.engine.map(task, row_blocks(split.users, split.train.users)))
    top, auc = (
        RankedLists.join(top for top, _ in blocks),
        np.concatenate([auc for _, auc in blocks]),
    )
    for length in sorted(set(options.lengths)):
        values = {
            "auc": auc,
            "precision": metrics.precision(top, split.held, length),
            "recall": metrics.recall(top, split.held, length),
        }
        for group, members in user_groups(split, options.by):
            means = {
                metric: Estimate.mean(split.users[members], each[members]).widened(BOTH_ENDS)
                for metric, each in values.items()
            }
            yield Case(name, length, group), means


def _rank(
    ranker: Ranker, excluded: Exclusions, held: Matrix, length: int, rows: Array
) -> tuple[RankedLists, Array]:
    """These users' lists, and their AUC from a ranking of every candidate."""
    theirs, users = excluded[rows], excluded.shape[1]
    everyone = ranker.top(rows, theirs, users)
    allowed = np.ones(users, np.bool_) if theirs.blocked is None else ~theirs.blocked
    candidates = np.count_nonzero(allowed) - row_counts(only_columns(theirs.pairs, allowed))
    return everyone.first(length), metrics.auc(everyone, held, candidates)
