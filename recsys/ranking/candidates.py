"""Candidate generation: each signal proposes some columns, and the reranker sees them all."""

from collections.abc import Sequence

import numpy as np

from recsys.data.ranked import RankedLists
from recsys.data.sparse import Matrix, from_counts


def merge(lists: Sequence[RankedLists], shape: tuple[int, int]) -> Matrix:
    """Every entry of any of the lists, once, with each row sorted."""
    keys = [each.owners().astype(np.int64) << 32 | each.columns for each in lists]
    merged = np.sort(np.concatenate([np.zeros(0, np.int64), *keys]))
    merged = merged[np.diff(merged, prepend=-1) > 0]
    counts = np.bincount(merged >> 32, minlength=shape[0])
    return from_counts(counts, merged.astype(np.int32), np.ones(len(merged), np.float32), shape[1])
