"""Splits a dataset into what models may see and what they must find."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, triu

from recsys.data.dataset import Dataset
from recsys.data.sparse import (
    Array,
    Matrix,
    keep_entries,
    ones,
    per_entry,
    row_counts,
    row_of_entries,
    row_sums,
    values_at,
)
from recsys.errors import InputError
from recsys.evaluation.options import Options
from recsys.kernels.engine import row_blocks
from recsys.models.holdout import hide_friendships, hide_pairs, last_of_rows, share_of_rows
from recsys.models.network import symmetric
from recsys.models.ranking import only_columns, without
from recsys.models.workbench import Workbench

log = logging.getLogger(__name__)

FEWEST_SAMPLED, LINK_SAMPLE, LIST_SAMPLE, RATING_SAMPLE = 500, 2_000, 5_000, 20_000
RANKED_FOR_AUC = 200_000_000
"""AUC ranks all users for each one scored, so a larger network gets a smaller sample."""
GROUP_STARTS = {"friends": (0, 1, 3, 10), "listens": (0, 5, 20, 50)}


class TooLittleData(InputError):
    """There is nothing to hold out."""


class Times(NamedTuple):
    """When each pair was last played and last rated: users × artists, NaN where unknown."""

    listens: Matrix
    ratings: Matrix

    @staticmethod
    def of(data: Dataset, listen_times: Array, rating_times: Array) -> "Times":
        """From a time for each stored entry. They stay 64-bit, as float32 would blur minutes."""
        pairs = (data.listens, listen_times), (data.ratings, rating_times)
        return Times(*(csr_array((t, m.indices, m.indptr), shape=m.shape) for m, t in pairs))


@dataclass(frozen=True)
class Split:
    train: Dataset
    held: Matrix
    """What to find: 1 at each held-out friend or artist, or the held-out rating."""
    users: Array
    """The users to score, ascending. Each has an entry in `held`."""
    sampled: bool

    def groups(self, by: Sequence[str]) -> Iterator[tuple[str, Array]]:
        """The name of each group that has members, and which of `users` they are."""
        yield "all", np.ones(len(self.users), np.bool_)
        for name in dict.fromkeys(by):
            matrix = symmetric(self.train.trust) if name == "friends" else self.train.listens
            counts, starts = row_counts(matrix)[self.users], GROUP_STARTS[name]
            for first, last in zip(starts, [*np.subtract(starts[1:], 1), np.inf], strict=True):
                members = (first <= counts) & (counts <= last)
                ending = {first: "", np.inf: "+"}.get(last, f"-{last}")
                if members.any():
                    yield f"{name} {first}{ending}", members


Splitter = Callable[[Workbench, Options, np.random.Generator, Times | None], Split]


def repeated(
    splitter: Splitter, whole: Workbench, options: Options, times: Times | None
) -> Iterator[Split]:
    for repeat in range(options.repeats):
        split = splitter(whole, options, np.random.default_rng([options.seed, repeat]), times)
        users = f"{'a sample of ' * split.sampled}{len(split.users):,} users"
        log.info("Split %d of %d: scoring %s.", repeat + 1, options.repeats, users)
        yield split


def split_links(
    whole: Workbench, options: Options, random: np.random.Generator, times: Times | None = None
) -> Split:
    """Holds out a share of the friendships, each in both directions.

    Drawing that share from each user's friends in turn would, with the mirrors, remove twice as
    many. So friendships are drawn, and each user loses the share on average.
    """
    if options.split == "time":
        raise InputError("Friendships have no times. Use the random split for links.")
    network = whole.network
    offered = only_columns(without(network.graph, network.rules.dismissed), network.allowed)
    pairs = triu(keep_entries(offered, per_entry(offered, network.allowed)), format="csr")
    if pairs.nnz < 2:
        raise TooLittleData(
            "There are too few friendships to hold any out. Run `recsys import trust FILE`."
        )
    amount = np.clip(round((options.holdout or 0.1) * pairs.nnz), 1, pairs.nnz - 1)
    held = symmetric(keep_entries(pairs, random.permutation(pairs.nnz) < amount))
    usual = int(np.clip(RANKED_FOR_AUC // network.users, FEWEST_SAMPLED, LINK_SAMPLE))
    users, sampled = _sample(row_counts(held) > 0, options, usual, random)
    return Split(hide_friendships(whole.data, held), held, users, sampled)


def split_lists(
    whole: Workbench, options: Options, random: np.random.Generator, times: Times | None = None
) -> Split:
    """Holds out a share of each user's artists. Blocked ones stay, as no list may hold them."""
    taste = whole.taste
    wanted = only_columns(taste.heard, taste.allowed)
    if whole.data.rules.blocked_pairs.nnz:
        wanted = without(wanted, whole.data.rules.blocked_pairs)
    clocks = [times.listens, times.ratings] if times else []
    return _split_rows(whole, wanted, "listens", 0.1, LIST_SAMPLE, options, random, clocks)


def split_ratings(
    whole: Workbench, options: Options, random: np.random.Generator, times: Times | None = None
) -> Split:
    """Holds out a share of each user's ratings, or of the listens that stand in for them."""
    ratings = whole.ratings
    table = "listens" if ratings.from_listens else "ratings"
    clocks = [getattr(times, table)] if times else []
    return _split_rows(whole, ratings.matrix, table, 0.2, RATING_SAMPLE, options, random, clocks)


def _split_rows(
    whole: Workbench,
    matrix: Matrix,
    table: str,
    usual_share: float,
    usual_sample: int,
    options: Options,
    random: np.random.Generator,
    clocks: Sequence[Matrix],
) -> Split:
    amounts = share_of_rows(matrix, options.holdout or usual_share)
    if not amounts.any():
        raise TooLittleData(
            f"No user has two {table}, so none can be held out. Run `recsys import {table} FILE`."
        )
    when = None
    if options.split == "time":
        when = _times_at(matrix, clocks)
        amounts = np.minimum(amounts, row_sums(matrix, np.isfinite(when), np.int64))
        if not amounts.any():
            raise TooLittleData(f"The {table} have no times. Import some, or use the random split.")
    draws = random.random(matrix.nnz, np.float32)

    def choose(rows: Array) -> Array:
        entries = slice(matrix.indptr[rows[0]], matrix.indptr[rows[-1] + 1])
        order = draws[entries]
        if when is not None:
            order = np.argsort(np.lexsort((order, when[entries])))
        return last_of_rows(matrix[rows], order, amounts[rows])

    # Users outside the sample lose rows too, so that a sample estimates the figure for everyone.
    everyone = np.arange(whole.data.users)
    chosen = whole.engine.local().map(choose, row_blocks(everyone))
    hidden = keep_entries(matrix, np.concatenate(list(chosen)))
    users, sampled = _sample(amounts > 0, options, usual_sample, random)
    held = keep_entries(hidden, per_entry(hidden, np.isin(everyone, users)))
    return Split(hide_pairs(whole.data, ones(hidden)), held, users, sampled)


def _times_at(matrix: Matrix, clocks: Sequence[Matrix]) -> Array:
    """For each stored entry, its time on the first clock that has one; −∞ where none has."""
    when = np.full(matrix.nnz, -np.inf)
    for clock in reversed(clocks):
        found = values_at(clock, row_of_entries(matrix), matrix.indices)
        when = np.where(np.nan_to_num(found) != 0, found, when)
    return when


def _sample(
    eligible: Array, options: Options, usual: int, random: np.random.Generator
) -> tuple[Array, bool]:
    users = np.flatnonzero(eligible).astype(np.int32)
    size = usual if options.sample is None else options.sample
    if not 0 < size < len(users):
        return users, False
    return np.sort(random.choice(users, size, replace=False)), True
