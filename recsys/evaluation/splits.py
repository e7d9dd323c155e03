"""The splits of `evaluate`, `tune` and the report: what is held out, and whom to score."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.sparse import triu

from recsys.data.dataset import Dataset
from recsys.data.events import UNKNOWN, Events
from recsys.data.exclusions import Exclusions
from recsys.data.hashing import draw_seeds
from recsys.data.sparse import (
    Array,
    Matrix,
    keep_entries,
    ones,
    per_entry,
    row_counts,
    row_of_entries,
    row_sums,
    symmetric,
    values_at,
)
from recsys.data.splitters import (
    Split,
    TooLittleData,
    share_of_rows,
    split_at_time,
    split_by_user,
    split_friendships,
    time_at,
)
from recsys.errors import InputError
from recsys.evaluation.options import Options
from recsys.models.component import Fitter
from recsys.models.listening import Listening
from recsys.models.network import Network
from recsys.models.ratings import Ratings
from recsys.ranking.folds import learns_from_future

log = logging.getLogger(__name__)

FEWEST_SAMPLED, LINK_SAMPLE, LIST_SAMPLE, RATING_SAMPLE = 500, 2_000, 5_000, 20_000
FUTURE_SHARE = 0.05
RANKED_FOR_AUC = 200_000_000
"""AUC ranks all users for each one scored, so a larger network gets a smaller sample."""
GROUP_STARTS = {"friends": (0, 1, 3, 10), "listens": (0, 5, 20, 50)}


def user_groups(split: Split, by: Sequence[str]) -> Iterator[tuple[str, Array]]:
    """The name of each group that has members, and which of the split's users they are."""
    yield "all", np.ones(len(split.users), np.bool_)
    for name in dict.fromkeys(by):
        matrix = symmetric(split.train.trust) if name == "friends" else split.train.listens
        counts, starts = row_counts(matrix)[split.users], GROUP_STARTS[name]
        for first, last in zip(starts, [*np.subtract(starts[1:], 1), np.inf], strict=True):
            members = (first <= counts) & (counts <= last)
            ending = {first: "", np.inf: "+"}.get(last, f"-{last}")
            if members.any():
                yield f"{name} {first}{ending}", members


Splitter = Callable[[Fitter, Options, np.random.Generator], Split]


def repeated(splitter: Splitter, whole: Fitter, options: Options) -> Iterator[Split]:
    for repeat in range(options.repeats):
        split = splitter(whole, options, np.random.default_rng([options.seed, repeat]))
        users = f"{'a sample of ' * split.sampled}{len(split.users):,} users"
        log.info("Split %d of %d: scoring %s.", repeat + 1, options.repeats, users)
        yield split
        if options.split == "future":  # the next repeat is the cut before this one
            whole = whole.on(split.train)


def with_list_split(options: Options, data: Dataset) -> Options:
    """With the split that the job itself would learn from, unless one was chosen."""
    usual: Literal["future", "random"] = "future" if learns_from_future(data) else "random"
    return replace(options, split=options.split or usual)


def split_links(whole: Fitter, options: Options, random: np.random.Generator) -> Split:
    """Holds out a share of the friendships, each in both directions.

    Drawing that share from each user's friends in turn would, with the mirrors, remove twice as
    many. So friendships are drawn, and each user loses the share on average.
    """
    if options.split in ("time", "future"):
        raise InputError("Friendships have no times. Use the random split for links.")
    data = whole.data
    rules = data.rules
    offered = Exclusions(rules.dismissed, rules.opted_out).permitted(whole.fit(Network).graph)
    pairs = triu(keep_entries(offered, per_entry(offered, ~rules.opted_out)), format="csr")
    if pairs.nnz < 2:
        raise TooLittleData(
            "There are too few friendships to hold any out. Run `recsys import trust FILE`."
        )
    amount = np.clip(round((options.holdout or 0.1) * pairs.nnz), 1, pairs.nnz - 1)
    split = split_friendships(data, pairs, random.permutation(pairs.nnz) < amount)
    usual = int(np.clip(RANKED_FOR_AUC // data.users, FEWEST_SAMPLED, LINK_SAMPLE))
    return split.sample(usual if options.sample is None else options.sample, random)


def split_lists(whole: Fitter, options: Options, random: np.random.Generator) -> Split:
    """Holds out a share of each user's artists. Blocked ones stay, as no list may hold them."""
    data = whole.data
    blocks = replace(data.exclusions(), pairs=data.rules.blocked_pairs)
    wanted, clocks = (
        blocks.permitted(whole.fit(Listening).heard),
        [data.listen_times, data.rating_times],
    )
    return _split_rows(whole, wanted, "listens", 0.1, LIST_SAMPLE, options, random, clocks)


def split_ratings(whole: Fitter, options: Options, random: np.random.Generator) -> Split:
    """Holds out a share of each user's ratings, or of the listens that stand in for them."""
    ratings = whole.fit(Ratings)
    table = "listens" if ratings.from_listens else "ratings"
    clocks = [whole.data.listen_times if ratings.from_listens else whole.data.rating_times]
    return _split_rows(whole, ratings.matrix, table, 0.2, RATING_SAMPLE, options, random, clocks)


def _split_rows(
    whole: Fitter,
    matrix: Matrix,
    table: str,
    usual_share: float,
    usual_sample: int,
    options: Options,
    random: np.random.Generator,
    clocks: Sequence[Events],
) -> Split:
    sample = usual_sample if options.sample is None else options.sample
    if options.split == "future":
        return _split_future(whole.data, matrix, table, options.holdout or FUTURE_SHARE).sample(
            sample, random
        )
    amounts = share_of_rows(matrix, options.holdout or usual_share)
    if not amounts.any():
        raise TooLittleData(
            f"No user has two {table}, so none can be held out. Run `recsys import {table} FILE`."
        )
    when = None
    if options.split == "time":
        when = _times_at(matrix, clocks)
        amounts = np.minimum(amounts, row_sums(matrix, when != UNKNOWN, np.int64))
        if not amounts.any():
            raise TooLittleData(f"The {table} have no times. Import some, or use the random split.")
    # Users outside the sample lose rows too, so that a sample estimates the figure for everyone.
    split = split_by_user(whole.data, matrix, amounts, draw_seeds(whole.data.users, random), when)
    if when is None:  # a random hold-out is no future, so the blend must not learn to predict one
        split = replace(
            split,
            train=replace(split.train, listen_times=Events.none(), rating_times=Events.none()),
        )
    return split.sample(sample, random)


def _split_future(data: Dataset, matrix: Matrix, table: str, share: float) -> Split:
    if not data.timed:
        raise TooLittleData(f"The {table} have no times. Import some, or use the random split.")
    split = split_at_time(data, ones(matrix), *time_at(data, [1 - share, 1]))
    if not len(split.users):
        raise TooLittleData(
            "No user with a history took up a new artist after the cut. Raise --holdout, "
            "or use the random split."
        )
    scored = np.isin(np.arange(data.users), split.users)
    held = values_at(split.held, row_of_entries(matrix), matrix.indices) != 0
    return replace(split, held=keep_entries(matrix, held & per_entry(matrix, scored)))


def _times_at(matrix: Matrix, clocks: Sequence[Events]) -> Array:
    """For each stored entry, its latest time in the first of `clocks` that has one."""
    first, *others = (events.latest(matrix) for events in clocks)
    for other in others:
        first = np.where(first != UNKNOWN, first, other)
    return first
