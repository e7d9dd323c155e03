"""Scores list models by the held-out artists they find, and by how varied their lists are."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import numpy as np

from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array
from recsys.evaluation import metrics
from recsys.evaluation.estimates import Case, Estimate, Metrics, Results
from recsys.evaluation.intra_diversity import IntraDiversity
from recsys.evaluation.options import Options
from recsys.evaluation.splits import (
    FEWEST_SAMPLED,
    LIST_SAMPLE,
    Split,
    Times,
    repeated,
    split_lists,
)
from recsys.models.holdout import ndcg
from recsys.models.list_models import LIST_MODELS
from recsys.models.ranking import rank_all
from recsys.models.workbench import Workbench

PAPER_MODELS = ("popular", "ltpn", "feltpn", "cf", "nbi")
READ_BY_CF_AND_NBI = 4_000_000_000


def evaluate_lists(
    whole: Workbench,
    options: Options,
    times: Times | None = None,
    on_lists: Callable[[str, Split, RankedLists], None] = lambda model, split, top: None,
) -> Results:
    models = options.chosen(LIST_MODELS, [*PAPER_MODELS, whole.settings.lists.model])
    options = affordable(options, models, whole)
    scores: list[tuple[Case, Metrics]] = []
    sampled = False
    for split in repeated(split_lists, whole, options, times):
        bench = Workbench(split.train, whole.settings, whole.engine)
        within = IntraDiversity(bench.taste.heard, bench.engine)
        for name in models:
            top = make_lists(bench, name, split.users, max(options.lengths))
            on_lists(name, split, top)
            scores += _score(name, top, bench, within, split, options)
        sampled |= split.sampled
    return Results.over_splits(scores, sampled)


def affordable(options: Options, models: Collection[str], whole: Workbench) -> Options:
    """cf and nbi read nearly every listen for each user, so large data gets a smaller sample."""
    if options.sample is not None or not {"cf", "nbi"} & set(models):
        return options
    users = READ_BY_CF_AND_NBI // max(whole.taste.heard.nnz, 1)
    return replace(options, sample=int(np.clip(users, FEWEST_SAMPLED, LIST_SAMPLE)))


def make_lists(bench: Workbench, model: str, users: Array, length: int) -> RankedLists:
    return rank_all(LIST_MODELS[model](bench), users, bench.taste.hidden, length, bench.engine)


def _score(
    name: str,
    top: RankedLists,
    bench: Workbench,
    within: IntraDiversity,
    split: Split,
    options: Options,
) -> Iterator[tuple[Case, Metrics]]:
    intra = within.by_length(top, max(options.lengths))
    for group, members in split.groups(options.by):
        entries = np.repeat(members, top.counts)
        theirs = RankedLists(
            top.rows[members], top.counts[members], top.columns[entries], top.scores[entries]
        )
        for length in sorted(set(options.lengths)):
            lists = theirs.first(length)
            values = {
                "precision": metrics.precision(lists, split.held, length),
                "recall": metrics.recall(lists, split.held, length),
                "ndcg": ndcg(lists, split.held, length),
                "inter_diversity": metrics.inter_diversity(lists, length),
                "intra_diversity": intra[members, length - 1],
                "popularity": metrics.popularity(lists, bench.taste.listeners),
            }
            means = {metric: Estimate.mean(lists.rows, each) for metric, each in values.items()}
            # A user pulls a mean over pairs twice: as the first of a pair and as the second.
            means["inter_diversity"] = means["inter_diversity"].widened(2)
            means["coverage"] = _coverage(lists, int(np.count_nonzero(bench.taste.allowed)))
            yield Case(name, length, group), means


def _coverage(lists: RankedLists, artists: int) -> Estimate:
    """The share of artists in any list. A user's pull is what it would lose without them."""
    sole = metrics.sole_listings(lists)
    return Estimate(
        len(np.unique(lists.columns)) / artists, lists.rows, (sole - sole.mean()) / artists
    )
