"""A panel of signals: each proposes candidates, and then each scores all of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Protocol

import numpy as np

from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    divide,
    from_counts,
    per_entry,
    row_counts,
    row_of_entries,
    values_at,
)

Through = Literal["artist", "friend", "listeners", "none"]


class Opinion(Protocol):
    """One signal's scores for one block of rows."""

    def top(self, mask: Matrix, k: int) -> RankedLists: ...

    def at(self, wanted: Matrix) -> Array: ...


class Scorer(Protocol):
    def opinion(self, rows: Array) -> Opinion: ...


@dataclass(frozen=True)
class Signal:
    name: str
    scorer: Scorer
    proposals: int
    """How many candidates it proposes for each user."""
    through: Through = "none"
    """What the terms of its score stand for, when it is explained."""


@dataclass(frozen=True)
class Panel:
    """Turns a block of users into candidates and their features.

    Each signal gives two features: its score, and that over its best for the user.
    """

    ENTRIES_PER_ROW: ClassVar[int] = 2048
    """For `row_blocks`: about what a user's features and dense scores take."""

    signals: Sequence[Signal]
    row_facts: Mapping[str, Array]
    """Features with a value for each user."""
    column_facts: Mapping[str, Array]
    """Features with a value for each possible candidate."""
    combinations: Mapping[str, Callable[[dict[str, Array]], Array]] = field(default_factory=dict)
    """Features that are formulas in the signals' scores."""

    @property
    def feature_names(self) -> list[str]:
        twice = [signal.name for signal in self.signals for _ in range(2)]
        return [*twice, *self.row_facts, *self.column_facts, *self.combinations]

    @property
    def activity(self) -> int:
        """The place among the features of the first row fact: how much is known of the user."""
        return 2 * len(self.signals)

    def examine(
        self, rows: Array, mask: Matrix, also: Matrix | None = None
    ) -> tuple[Matrix, Array]:
        """The candidates outside `mask`, and a row of features for each. `also` adds others."""
        opinions = {signal.name: signal.scorer.opinion(rows) for signal in self.signals}
        proposed = _merge(
            [
                opinions[signal.name].top(mask, signal.proposals).block(mask.shape[1])
                for signal in self.signals
                if signal.proposals
            ]
        )
        candidates = proposed if also is None else _merge([proposed, also])
        counted = (
            None
            if also is None
            else values_at(proposed, row_of_entries(candidates), candidates.indices)
        )
        filled = np.flatnonzero(row_counts(candidates))
        scores = {
            name: opinion.at(candidates).astype(np.float32) for name, opinion in opinions.items()
        }
        features = []
        for values in scores.values():
            best = np.zeros(len(rows), np.float32)
            best[filled] = np.maximum.reduceat(
                values if counted is None else values * counted, candidates.indptr[filled]
            )
            features += [values, values * per_entry(candidates, divide(1, np.maximum(best, 0)))]
        features += [per_entry(candidates, fact[rows]) for fact in self.row_facts.values()]
        features += [fact[candidates.indices] for fact in self.column_facts.values()]
        features += [formula(scores) for formula in self.combinations.values()]
        return candidates, np.ascontiguousarray(np.array(features, np.float32).T)


def _merge(lists: list[Matrix]) -> Matrix:
    """Every entry of any of the matrices, once, with each row sorted."""
    height, width = lists[0].shape
    keys = np.sort(
        np.concatenate([row_of_entries(m).astype(np.int64) << 32 | m.indices for m in lists])
    )
    keys = keys[np.diff(keys, prepend=-1) > 0]
    counts = np.bincount(keys >> 32, minlength=height)
    return from_counts(counts, keys.astype(np.int32), np.ones(len(keys), np.float32), width)
