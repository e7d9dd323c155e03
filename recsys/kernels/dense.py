"""The top k of each row of a dense array of scores."""

from typing import NamedTuple

import numpy as np

from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array
from recsys.kernels.accumulate import Sparse, entries, fixed, sparse, unsigned
from recsys.kernels.compiler import kernel
from recsys.kernels.exclude import BlockFlags, is_blocked
from recsys.kernels.select import Scratch, ranked, scratch, select


def top_dense(
    scores: Array, labels: Array, excluded: Exclusions, k: int, scales: Array | None = None
) -> RankedLists:
    """The k best entries that are not excluded, in each row of a dense array.

    Its columns stand for `labels`, and each is first multiplied by its entry in `scales`.
    """
    blocked = np.zeros(len(labels)) if excluded.blocked is None else excluded.blocked[labels]
    inputs = _Inputs(
        fixed(scores, np.float32),
        unsigned(labels),
        fixed(np.ones(len(labels)) if scales is None else scales, np.float32),
        fixed(np.where(blocked, -np.inf, 0), np.float32),
        sparse(excluded.pairs),
        BlockFlags.of(excluded),
        scratch(excluded.shape[1]).spare.view(np.uint32),
    )
    top = ranked(_top, inputs, np.arange(len(scores), dtype=np.int32), k, len(labels))
    return top.keep(top.scores > -np.inf)


class _Inputs(NamedTuple):
    scores: Array
    labels: Array
    scales: Array
    offsets: Array
    pairs: Sparse
    block_flags: BlockFlags
    slots: Array
    """While the kernel runs, 1 + the place of each label, and 0 for all other columns."""


@kernel
def _top(inputs: _Inputs, rows: Array, k: int, memory: Scratch, keys: Array) -> None:
    dense, labels, scales, offsets, pairs, block_flags, slots = inputs
    scores, width = memory.scores, np.uint64(len(labels))
    for place in range(width):
        slots[labels[place]], memory.touched[place] = place + 1, place
    for i, row in enumerate(rows):
        values = dense[row]
        for place in range(width):
            scores[place] = values[place] * scales[place] + offsets[place]
        for column in entries(pairs, row)[0]:
            if slots[column]:
                scores[slots[column] - 1] = -np.inf
        if len(entries(block_flags.groups, row)[0]):
            for place in range(width):
                if is_blocked(block_flags, row, labels[place]):
                    scores[place] = -np.inf
        select(memory, len(labels), labels, k, keys[i])
    for label in labels:
        slots[label] = 0
