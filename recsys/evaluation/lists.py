"""Scores list models by the held-out artists they find, and by how varied their lists are."""

import logging
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import numpy as np

from recsys.config import override
from recsys.data import metrics
from recsys.data.metrics import ndcg
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array
from recsys.data.splitters import Split
from recsys.evaluation.estimates import Case, Estimate, Metrics, Results
from recsys.evaluation.intra_diversity import IntraDiversity
from recsys.evaluation.options import Options
from recsys.evaluation.splits import (
    FEWEST_SAMPLED,
    LIST_SAMPLE,
    repeated,
    split_lists,
    user_groups,
    with_list_split,
)
from recsys.models.component import Fitter
from recsys.models.histories import ExpandedHistories, Histories
from recsys.models.listening import Listening
from recsys.models.model import ModelRanker
from recsys.models.ranker import rank_all
from recsys.ranking.blend import fit_or_stand_in
from recsys.registry import model_class, model_names

log = logging.getLogger(__name__)

PAPER_MODELS = ("popular", "ltpn", "feltpn", "cf", "nbi")
READ_BY_CF_AND_NBI = 4_000_000_000


def evaluate_lists(
    whole: Fitter,
    options: Options,
    on_lists: Callable[[str, Split, RankedLists], None] = lambda model, split, top: None,
) -> Results:
    options = with_list_split(options, whole.data)
    charts = ["trending"] if options.split == "future" else []
    models = options.chosen(model_names(), [*PAPER_MODELS, *charts, whole.settings.lists.model])
    if options.split == "future":
        log.info("Measuring the future: what users took up after a cut of the timeline.")
    options = affordable(options, models, whole)
    scores: list[tuple[Case, Metrics]] = []
    sampled = False
    for split in repeated(split_lists, whole, options):
        fitter = whole.on(split.train)
        within = IntraDiversity(fitter.fit(Listening).heard, fitter.engine)
        for name in dict.fromkeys(scored_as(fitter, each) for each in models):
            top = make_lists(fitter, name, split.users, max(options.lengths))
            on_lists(name, split, top)
            scores += _score(name, top, fitter, within, split, options)
        sampled |= split.sampled
    return Results.over_splits(scores, sampled)


def affordable(options: Options, models: Collection[str], whole: Fitter) -> Options:
    """cf and nbi read nearly every listen for each user, so large data gets a smaller sample."""
    if options.sample is not None or not {"cf", "nbi"} & set(models):
        return options
    users = READ_BY_CF_AND_NBI // max(whole.fit(Listening).heard.nnz, 1)
    return replace(options, sample=int(np.clip(users, FEWEST_SAMPLED, LIST_SAMPLE)))


def scored_as(fitter: Fitter, name: str) -> str:
    """The model that is scored when this one is asked for."""
    fitted = fit_or_stand_in(fitter, name).name
    if fitted != name:
        log.warning("There is too little data to learn %s, so %s is scored.", name, fitted)
    return fitted


def make_lists(fitter: Fitter, model: str, users: Array, length: int) -> RankedLists:
    histories: Histories
    if model_class(model).from_paper:
        fitter = fitter.under(override(fitter.settings, {"privacy.min_listeners": 1}))
        histories = fitter.fit(ExpandedHistories)
    else:
        fitter = fitter.for_serving()
        histories = fitter.fit(Histories)
    ranker = ModelRanker(fit_or_stand_in(fitter, model), histories)
    return rank_all(ranker, users, fitter.data.exclusions(), length, fitter.engine)


def _score(
    name: str,
    top: RankedLists,
    fitter: Fitter,
    within: IntraDiversity,
    split: Split,
    options: Options,
) -> Iterator[tuple[Case, Metrics]]:
    intra = within.by_length(top, max(options.lengths))
    for group, members in user_groups(split, options.by):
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
                "popularity": metrics.popularity(lists, fitter.fit(Listening).listeners),
            }
            means = {metric: Estimate.mean(lists.rows, each) for metric, each in values.items()}
            # A user enters a mean over pairs twice, as the first of a pair and as the second.
            means["inter_diversity"] = means["inter_diversity"].widened(2)
            means["coverage"] = _coverage(
                lists, int(np.count_nonzero(~split.train.rules.blocked_artists))
            )
            yield Case(name, length, group), means


def _coverage(lists: RankedLists, artists: int) -> Estimate:
    """The share of artists in any list. A user's influence is what it would lose without them."""
    sole = metrics.sole_listings(lists)
    return Estimate(
        len(np.unique(lists.columns)) / artists, lists.rows, (sole - sole.mean()) / artists
    )
