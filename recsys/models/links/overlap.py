"""Link indices that are a formula in the number of common friends and the two degrees."""

from collections.abc import Callable
from functools import partial

import numpy as np

from recsys.config.models import Friends
from recsys.data.sparse import Array, Matrix, per_entry, row_counts, with_values
from recsys.models.network import Network
from recsys.models.ranker import Batched, Ranker, WholeRows

Formula = Callable[[Array, Array, Array], Array]


def _index(formula: Formula, network: Network, settings: Friends, allowed: Array) -> Ranker:
    two_steps = int((network.graph @ row_counts(network.onward)).mean()) if network.users else 1
    return Batched(WholeRows(partial(_overlap_rows, formula, network)), two_steps)


def _overlap_rows(formula: Formula, network: Network, rows: Array) -> Matrix:
    common = network.graph[rows] @ network.onward
    kx, ky = per_entry(common, network.degrees[rows]), network.degrees[common.indices]
    return with_values(common, formula(common.data, kx, ky))


def _jaccard(cn: Array, kx: Array, ky: Array) -> Array:
    return cn / (kx + ky - cn)


def _salton(cn: Array, kx: Array, ky: Array) -> Array:
    return cn / np.sqrt(kx * ky)


def _lhn(cn: Array, kx: Array, ky: Array) -> Array:
    """Leicht–Holme–Newman."""
    return cn / (kx * ky)


def _hpi(cn: Array, kx: Array, ky: Array) -> Array:
    """Hub promoted."""
    return cn / np.minimum(kx, ky)


def _hdi(cn: Array, kx: Array, ky: Array) -> Array:
    """Hub depressed."""
    return cn / np.maximum(kx, ky)


def _sorensen(cn: Array, kx: Array, ky: Array) -> Array:
    return 2 * cn / (kx + ky)


jaccard = partial(_index, _jaccard)
salton = partial(_index, _salton)
lhn = partial(_index, _lhn)
hpi = partial(_index, _hpi)
hdi = partial(_index, _hdi)
sorensen = partial(_index, _sorensen)
