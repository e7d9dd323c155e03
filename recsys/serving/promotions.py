"""Puts an editor's boosts and pins into finished lists."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from recsys.data.promotions import Promotions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    empty,
    entry_numbers,
    from_pairs,
    row_of_entries,
    values_at,
)
from recsys.serving.adjustments import adjusted
from recsys.serving.pages import Pages, Placed


def promoted(
    pages: Pages, placed: Placed, shelf: str, length: int, pool: Array | None = None
) -> Placed:
    """The lists of this shelf, or "" for the main list. Only artists of `pool` are boosted."""
    promotions = pages.promotions
    if not promotions:
        return placed
    here = np.array([each == shelf for each in promotions.shelves])
    pins, qualified = promotions.pin_ranks > 0, True if pool is None else pool[promotions.artists]
    promoter = _Promoter(pages, promotions, length)
    return promoter.pinned(promoter.boosted(placed, here & ~pins & qualified), here & pins)


def pinned_on(pages: Pages, lengths: Mapping[str, int]) -> Matrix:
    """Users × artists: what pins will put on the shelves that have these names and lengths."""
    promotions = pages.promotions
    if not promotions:
        return empty(*pages.excluded.shape)
    room = np.array([lengths.get(shelf, 0) for shelf in promotions.shelves])
    chosen = (promotions.pin_ranks > 0) & (promotions.pin_ranks <= room)
    rows, artists, _ = _Promoter(pages, promotions, 0).reach(chosen)
    return from_pairs(rows, artists, pages.excluded.shape)


@dataclass(frozen=True)
class _Promoter:
    """Nothing that `Pages.excluded` holds is promoted: blocks, dislikes, debuts, what was heard."""

    pages: Pages
    promotions: Promotions
    length: int

    def boosted(self, placed: Placed, chosen: Array) -> Placed:
        """A boosted artist moves ahead of the first row that its raised score beats."""
        rows, artists, numbers = self.reach(chosen)
        lists, filled = placed.lists, placed.lists.counts[rows] > 0
        rows, artists, boosts = (
            rows[filled],
            artists[filled],
            self.promotions.boosts[numbers[filled]],
        )
        if not len(rows):
            return placed
        # It is scored by the source that listed it, or else by that of the list's first row.
        ranks, starts = self._ranks_in(lists, rows, artists), np.cumsum(lists.counts) - lists.counts
        entries = starts[rows] + np.maximum(ranks, 1) - 1
        sources, raised = placed.sources[entries], np.empty(len(rows))
        for source in np.unique(sources):
            theirs, unlisted = sources == source, (sources == source) & (ranks == 0)
            raised[theirs] = lists.scores[entries[theirs]]
            raised[unlisted] = self._scores(source, rows[unlisted], artists[unlisted])
            models = self.pages.models.sources
            log_odds = source < len(models) and models[source].gives_log_odds
            raised[theirs] = adjusted(raised[theirs], boosts[theirs], log_odds)
        # Only scores of one source compare. It beats every row of a later source, and none before.
        cells, shape = (lists.owners(), lists.ranks() - 1), (len(lists.rows), self.length)
        scores_at, sources_at = np.zeros(shape), np.full(shape, np.inf)
        scores_at[cells], sources_at[cells] = lists.scores, placed.sources
        same = sources_at[rows] == sources[:, None]
        beats = (sources_at[rows] > sources[:, None]) | (same & (scores_at[rows] < raised[:, None]))
        targets = beats.argmax(axis=1) + 1
        moves = beats.any(axis=1) & np.isfinite(raised) & ((ranks == 0) | (targets < ranks))
        order = np.flatnonzero(moves)[np.argsort(-raised[moves], kind="stable")]
        return self._inserted(placed, rows[order], artists[order], targets[order], raised[order])

    def _scores(self, source: int, rows: Array, artists: Array) -> Array:
        """What a model gives each pair, with the adjustments; NaN if it has no score for it."""
        pages, scores = self.pages, np.full(len(rows), np.nan)
        if source >= len(pages.models.sources) or not len(rows):
            return scores
        model, (users, places) = pages.models.sources[source], np.unique(rows, return_inverse=True)
        wanted = from_pairs(places, artists, (len(users), pages.excluded.shape[1]))
        found = model.model.score(pages.histories[users]).at(wanted)[0]
        for adjust in pages.adjustments.values():
            found = adjusted(found, adjust(users, wanted), model.gives_log_odds)
        scores = found[entry_numbers(wanted, places, artists)]
        return scores if model.gives_log_odds else np.where(scores > 0, scores, np.nan)

    def pinned(self, placed: Placed, chosen: Array) -> Placed:
        """A pinned artist takes the score of the row whose place it takes."""
        rows, artists, numbers = self.reach(chosen & (self.promotions.pin_ranks <= self.length))
        if not len(rows):
            return placed
        lists, targets = placed.lists, self.promotions.pin_ranks[numbers]
        places = (np.cumsum(lists.counts) - lists.counts)[rows] + np.minimum(
            targets, lists.counts[rows]
        )
        scores = np.where(lists.counts[rows] > 0, np.append(0, lists.scores)[places], 0)
        return self._inserted(placed, rows, artists, targets, scores)

    def reach(self, chosen: Array) -> tuple[Array, Array, Array]:
        """Each row and artist that these promotions are for, with the first promotion for it."""
        promotions, none = self.promotions, np.zeros(0, np.int64)
        numbers = np.flatnonzero(chosen & (promotions.artists >= 0))
        members = [self._members(promotions.groups[number]) for number in numbers]
        rows, numbers = np.concatenate([none, *members]), np.repeat(numbers, [*map(len, members)])
        artists = promotions.artists[numbers]
        permitted = self.pages.excluded.permitted(
            from_pairs(rows, artists, self.pages.excluded.shape)
        )
        firsts = np.sort(np.unique(rows << 32 | artists, return_index=True)[1])
        firsts = firsts[values_at(permitted, rows[firsts], artists[firsts]) > 0]
        return rows[firsts], artists[firsts], numbers[firsts]

    def _members(self, group: str) -> Array:
        if not group:
            return np.arange(len(self.pages.histories))
        return row_of_entries(self.pages.histories.groups_among((group,))).astype(np.int64)

    def _ranks_in(self, lists: RankedLists, rows: Array, artists: Array) -> Array:
        """0 for an artist that is not in its row's list."""
        ranks: Matrix = lists._replace(scores=lists.ranks()).block(self.pages.excluded.shape[1])
        return values_at(ranks.sorted_indices(), rows, artists)

    def _inserted(
        self, placed: Placed, rows: Array, artists: Array, ranks: Array, scores: Array
    ) -> Placed:
        """With these artists at these ranks. Of two for one rank, the second takes the next."""
        order, length = np.lexsort((ranks, rows)), self.length
        rows, artists, ranks, scores = (each[order] for each in (rows, artists, ranks, scores))
        lists, promoted = placed.lists, from_pairs(rows, artists, self.pages.excluded.shape)
        stays = values_at(promoted, lists.owners(), lists.columns) == 0
        others = lists.keep(stays)
        # How many of the other rows precede each promoted one. It never falls within a list.
        apart = rows * (2 * length + len(rows))
        before = ranks - 1 - (np.arange(len(rows)) - np.searchsorted(rows, rows))
        before = np.maximum.accumulate(before + apart) - apart
        owners = np.append(others.owners(), rows)
        order = np.lexsort((np.append(others.ranks(), before + 0.5), owners))
        merged = RankedLists(
            lists.rows,
            np.bincount(owners, minlength=len(lists.rows)),
            np.append(others.columns, artists).astype(np.int32)[order],
            np.append(others.scores, scores).astype(np.float32)[order],
        )
        mark = self.pages.models.place_of("promoted")
        sources = np.append(placed.sources[stays], np.full(len(rows), mark, np.int32))[order]
        return Placed(merged.first(length), sources[merged.ranks() <= length])
