"""The k best ends of short walks from each node: the top k of rows of `Σ c_l Mˡ`.

The last step costs most, and most of that goes into spreading tiny amounts from nodes of high
degree. It is pruned without changing the result:

1. The earlier steps give a floor, which the k-th best score is sure to reach.
2. Nodes are left out of the last step, highest degree first, while all that they could add to any
   one score stays below the floor.
3. Only a candidate that this amount could lift over the floor then looks up its own neighbours
   among the nodes that were left out, and adds their shares.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, from_counts, row_counts
from recsys.kernels.accumulate import (
    ONE,
    ZERO,
    Int,
    Sparse,
    accumulate,
    drain,
    entries,
    exclude,
    fixed,
    sparse,
    unsigned,
)
from recsys.kernels.compiler import kernel, step
from recsys.kernels.product import Numbering
from recsys.kernels.select import Scratch, kth_best, ranked, scratch, select_totals

LEFT_OUT = 0.8
"""The most that the nodes left out may add to a score, as a share of the floor."""
BANDS = 64
"""Nodes of similar degree form a band, and are left out together."""


class Walk:
    """Scores y for x as `scale[x] · Σ_l coefficients[l − 1] · Mˡ[x, y]`; `M = diag(split) · A`.

    `A` is the 0/1 `graph`, which is symmetric unless `directed`. No number is negative. A walk may
    pass through any node, but ends only where `allowed`.

    With `work`, the walk is approximate: each step follows about that many edges, from the nodes
    that give each neighbour the most.
    """

    def __init__(
        self,
        graph: Matrix,
        split: Array,
        coefficients: Sequence[float],
        scale: Array,
        allowed: Array,
        directed: bool = False,
        work: int = 0,
    ) -> None:
        self.numbering = Numbering.by_use(row_counts(graph))
        order = self.numbering.labels
        graph = graph[order]
        degrees, columns = row_counts(graph), self.numbering.of(graph).columns.view(np.int32)
        # Transposing sorts each row, which puts its best connected neighbours first.
        incoming = from_counts(degrees, columns, graph.data, len(order)).T.tocsr()
        bands = np.minimum(2 * np.log2(np.maximum(degrees, 1)), BANDS - 1)
        self.steps = _Steps(
            sparse(incoming.T.tocsr() if directed else incoming),
            sparse(incoming),
            fixed(split[order], np.float64),
            fixed(np.array(coefficients), np.float64),
            fixed(scale[order], np.float64),
            fixed(allowed[order], np.bool_),
            fixed(bands, np.uint8),
            float(
                min(
                    (earlier / later for earlier, later in pairwise(coefficients) if later),
                    default=0,
                )
            ),
            work,
        )

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        """Only the pairs of `excluded` count here; `allowed` rules out whole columns."""
        origins = unsigned(self.numbering.numbers[rows].view(np.int32))
        labels = self.numbering.labels
        front = _Front(
            np.empty(len(labels), np.uint32), scratch(len(labels)).spare, np.empty(BANDS)
        )
        inputs = (self.steps, origins, sparse(excluded.pairs), self.numbering, front)
        block = np.arange(len(rows), dtype=np.int32)
        return ranked(_top, inputs, block, k, len(labels))._replace(rows=rows)


class _Steps(NamedTuple):
    edges: Sparse
    incoming: Sparse
    split: Array
    coefficients: Array
    scale: Array
    allowed: Array
    bands: Array
    retained: float
    """A node's final score is at least this times what it holds before the last step."""
    work: int


class _Front(NamedTuple):
    """The nodes that a walk has reached before its next step."""

    nodes: Array
    left_out: Array
    """For each node that is left out, what it gives each neighbour; 0 for the others."""
    bands: Array
    """For each band, the sum of what its nodes give each neighbour."""


@kernel
def _top(
    inputs: tuple[_Steps, Array, Sparse, Numbering, _Front],
    rows: Array,
    k: int,
    memory: Scratch,
    keys: Array,
) -> None:
    steps, origins, mask, (labels, numbers), front = inputs
    sums, touched, totals, edges = memory.sums, memory.touched, memory.totals, steps.edges
    for i, row in enumerate(rows):
        origin, masked = origins[row], entries(mask, row)[0]
        count = size = spread = 0
        above, band = 0.0, BANDS
        # Horner's rule: add the next coefficient at the origin, then take a step.
        for left in range(len(steps.coefficients), 0, -1):
            if sums[origin] == 0 and count < len(sums):
                touched[count] = origin
                count += 1
            sums[origin] += steps.coefficients[left - 1]
            size = drain(sums, touched, count, 0.0, totals)
            if steps.work:
                size = _keep_strongest(steps, front, size, memory)
            elif left == 1:
                band, above = _leave_out(
                    steps, front, _floor(steps, masked, numbers, size, k, memory), size, memory
                )
            spread = _share_out(steps, front, band, size, memory)
            count = accumulate(
                front.nodes[:spread],
                totals[:spread],
                edges.starts,
                edges.columns,
                None,
                0.0,
                sums,
                touched,
            )
        exclude(mask, row, numbers, sums)
        count = _collect(steps, front, band, drain(sums, touched, count, above, totals), memory)
        for node in front.nodes[spread:size]:
            front.left_out[node] = 0
        select_totals(memory, count, steps.scale[origin], labels, k, keys[i])


@step
def _keep_strongest(steps: _Steps, front: _Front, size: Int, memory: Scratch) -> Int:
    """Keep the nodes that give each neighbour the most, until they have `work` edges in all."""
    edges, touched, totals, levels = front.bands, memory.touched, memory.totals, memory.keys
    edges[:] = 0
    for j in range(np.uint64(size)):
        node = touched[j]
        # The leading bits of a float are its logarithm, here in halves of an octave below 4.
        bits = np.float32(totals[j] * steps.split[node]).view(np.int32)
        levels[j] = min(max((129 << 1) - (bits >> 22), 0), BANDS - 1)
        edges[levels[j]] += steps.edges.starts[node + ONE] - steps.edges.starts[node]
    last, spent = 0, edges[0]
    while last + 1 < BANDS and (spent == 0 or spent + edges[last + 1] <= steps.work):
        last += 1
        spent += edges[last]
    kept = ZERO
    for j in range(np.uint64(size)):
        touched[kept], totals[kept] = touched[j], totals[j]
        kept += np.uint64(levels[j] <= last)
    return np.int64(kept)


@step
def _floor(
    steps: _Steps, masked: Array, numbers: Array, size: Int, k: int, memory: Scratch
) -> float:
    """A score that k nodes are sure to reach, or 0."""
    flags, scores = memory.sums, memory.scores
    for node in masked:
        flags[numbers[node]] = 1
    count = ZERO
    for j in range(np.uint64(size)):
        node = memory.touched[j]
        scores[count] = memory.totals[j]
        count += np.uint64(steps.allowed[node] & (flags[node] == 0))
    for node in masked:
        flags[numbers[node]] = 0
    return steps.retained * max(kth_best(memory, np.int64(count), k), 0.0)


@step
def _leave_out(
    steps: _Steps, front: _Front, floor: float, size: Int, memory: Scratch
) -> tuple[int, float]:
    """The lowest band to leave out, and what a candidate must then get from the other nodes."""
    given = front.bands
    given[:] = 0
    for j in range(np.uint64(size)):
        node = memory.touched[j]
        given[steps.bands[node]] += memory.totals[j] * steps.split[node]
    band, held = BANDS, 0.0
    while band > 0 and held + given[band - 1] < LEFT_OUT * floor:
        band -= 1
        held += given[band]
    return band, floor - held


@step
def _share_out(steps: _Steps, front: _Front, band: int, size: Int, memory: Scratch) -> Int:
    """Put the nodes below `band` first in `front`, with what each gives a neighbour in `totals`."""
    first, last = ZERO, np.uint64(size)
    for j in range(np.uint64(size)):
        node = memory.touched[j]
        share = memory.totals[j] * steps.split[node]
        if steps.bands[node] < band:
            front.nodes[first], memory.totals[first] = node, share
            first += ONE
        else:
            last -= ONE
            front.nodes[last], front.left_out[node] = node, share
    return np.int64(first)


@step
def _collect(steps: _Steps, front: _Front, band: int, count: Int, memory: Scratch) -> Int:
    """Keep the allowed candidates, and add what each gets from the nodes that were left out."""
    kept = ZERO
    for j in range(np.uint64(count)):
        node, total = memory.touched[j], memory.totals[j]
        if band < BANDS:
            for neighbor in entries(steps.incoming, node)[0]:
                if steps.bands[neighbor] < band:
                    break
                total += front.left_out[neighbor]
        memory.touched[kept], memory.totals[kept] = node, total
        kept += np.uint64(steps.allowed[node])
    return np.int64(kept)
