"""Scores link indices by how well they find held-out friendships."""

import logging
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, row_counts
from recsys.evaluation import metrics
from recsys.evaluation.estimates import Case, Estimate, Metrics, Results
from recsys.evaluation.options import Options
from recsys.evaluation.splits import Split, Times, repeated, split_links
from recsys.kernels.engine import row_blocks
from recsys.models.links import INDICES
from recsys.models.ranking import Ranker, only_columns
from recsys.models.suggestions import suggester
from recsys.models.workbench import Workbench

log = logging.getLogger(__name__)

GLOBAL_INDICES = ("katz", "mfi", "rwr")
BOTH_ENDS = 2**0.5
"""A friendship is scored for both its users, so at worst they are worth half as many."""


def _index(name: str, bench: Workbench) -> Ranker:
    return INDICES[name](bench.network, bench.settings.friends)


LINK_MODELS: dict[str, Callable[[Workbench], Ranker]] = {
    **{name: partial(_index, name) for name in INDICES},
    "suggestions": suggester,
}


def evaluate_links(whole: Workbench, options: Options, times: Times | None = None) -> Results:
    models = options.chosen(LINK_MODELS, list(LINK_MODELS))
    if not options.models and too_large_for_global(whole):
        models = [name for name in models if name not in GLOBAL_INDICES]
        log.warning("Skipping katz, mfi and rwr: the network is past friends.global_max_users.")
    scores: list[tuple[Case, Metrics]] = []
    sampled = False
    for split in repeated(split_links, whole, options, times):
        bench = Workbench(split.train, whole.settings, whole.engine)
        rankers = {name: LINK_MODELS[name](bench) for name in models}  # a refusal comes at once
        for name in models:
            scores += _score(name, rankers.pop(name), bench, split, options)
        sampled |= split.sampled
    return Results.over_splits(scores, sampled)


def too_large_for_global(whole: Workbench) -> bool:
    return bool(np.count_nonzero(whole.network.degrees) > whole.settings.friends.global_max_users)


def _score(
    name: str, ranker: Ranker, bench: Workbench, split: Split, options: Options
) -> Iterator[tuple[Case, Metrics]]:
    network = bench.network
    task = partial(_rank, ranker, network.known, network.allowed, split.held, max(options.lengths))
    blocks = list(bench.engine.map(task, row_blocks(split.users, network.users)))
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
        for group, members in split.groups(options.by):
            means = {
                metric: Estimate.mean(split.users[members], each[members]).widened(BOTH_ENDS)
                for metric, each in values.items()
            }
            yield Case(name, length, group), means


def _rank(
    ranker: Ranker, known: Matrix, allowed: Array, held: Matrix, length: int, rows: Array
) -> tuple[RankedLists, Array]:
    """These users' lists, and their AUC from a ranking of every candidate."""
    mask = known[rows]
    everyone = ranker.top(rows, mask, len(allowed))
    candidates = np.count_nonzero(allowed) - row_counts(only_columns(mask, allowed))
    return everyone.first(length), metrics.auc(everyone, held, candidates)
