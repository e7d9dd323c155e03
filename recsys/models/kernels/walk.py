"""Rows of a polynomial in a step matrix, `Σ c_l Mˡ`: their top k."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recsys.arrays import Array, Matrix, Top, keep_entries, row_counts
from recsys.models.kernels.accumulate import (
    Sparse,
    accumulate,
    drain,
    exclude,
    fixed,
    unsigned,
)
from recsys.models.kernels.compiler import kernel
from recsys.models.kernels.product import Numbering
from recsys.models.kernels.select import Scratch, ranked, select_totals


class Walk:
    """Scores y for x as `scale[x] · Σ_l coefficients[l − 1] · Mˡ[x, y]`, with `M = diag(split) · A`.

    `A` is the 0/1 `graph`. A walk may pass through any node, but ends only where `allowed`.
    """

    def __init__(
        self,
        graph: Matrix,
        split: Array,
        coefficients: Sequence[float],
        scale: Array,
        allowed: Array,
    ) -> None:
        self.numbering = Numbering.by_use(row_counts(graph))
        order = self.numbering.labels
        graph = graph[order]
        edges = self.numbering.of(graph)
        last = (
            edges
            if allowed.all()
            else self.numbering.of(keep_entries(graph, allowed[graph.indices]))
        )
        self.steps = _Steps(
            edges,
            last,
            *(
                fixed(array, np.float64)
                for array in (split[order], np.array(coefficients), scale[order])
            ),
        )

    def top(self, rows: Array, mask: Matrix, k: int) -> Top:
        starts = unsigned(self.numbering.numbers[rows].view(np.int32))
        labels = self.numbering.labels
        inputs = (
            self.steps,
            starts,
            self.numbering.of(mask),
            labels,
            np.empty(len(labels), np.uint32),
        )
        block = np.arange(len(rows), dtype=np.int32)
        return ranked(_top, inputs, block, k, len(labels))._replace(rows=rows)


class _Steps(NamedTuple):
    edges: Sparse
    last_edges: Sparse
    split: Array
    coefficients: Array
    scale: Array


@kernel
def _top(
    inputs: tuple[_Steps, Array, Sparse, Array, Array],
    rows: Array,
    k: int,
    memory: Scratch,
    keys: Array,
) -> None:
    steps, origins, mask, labels, front = inputs
    sums, touched, mass = memory.sums, memory.touched, memory.totals
    for i, row in enumerate(rows):
        origin = origins[row]
        count = 0
        # Horner's rule: add the next coefficient at the origin, then take a step.
        for left in range(len(steps.coefficients), 0, -1):
            if sums[origin] == 0 and count < len(sums):
                touched[count] = origin
                count += 1
            sums[origin] += steps.coefficients[left - 1]
            count = drain(sums, touched, count, 0.0, mass)
            for j in range(count):
                front[j] = touched[j]
                mass[j] *= steps.split[touched[j]]
            edges = steps.edges if left > 1 else steps.last_edges
            count = accumulate(
                front[:count], mass, edges.starts, edges.columns, None, 0.0, sums, touched
            )
        exclude(mask, row, sums)
        count = drain(sums, touched, count, 0.0, mass)
        select_totals(memory, count, steps.scale[origin], labels, k, keys[i])
