"""The promotions that are in force: an editor's pins and boosts."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from recsys.data.sparse import Array


class Promotions(NamedTuple):
    """One element for each promotion, the one that takes precedence first."""

    artists: Array
    shelves: tuple[str, ...]
    """Empty for the main list."""
    groups: tuple[str, ...]
    """Empty for everyone."""
    pin_ranks: Array
    """0 for a boost."""
    boosts: Array

    @staticmethod
    def of(rows: Mapping[str, Array] | None) -> "Promotions | None":
        """A group's promotion precedes everyone's; then the later start; then the lower id."""
        if not rows or not len(rows["artist_id"]):
            return None
        shelves, groups = ([text or "" for text in rows[name]] for name in ("shelf", "group_name"))
        starts = np.nan_to_num(rows["starts_at"], nan=-np.inf)
        order = np.lexsort((rows["artist_id"], -starts, np.array(groups) == ""))
        return Promotions(
            rows["artist_id"][order],
            tuple(shelves[place] for place in order),
            tuple(groups[place] for place in order),
            np.nan_to_num(rows["pin_rank"][order]).astype(np.int64),
            np.nan_to_num(rows["boost"][order]),
        )
