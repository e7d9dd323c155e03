"""The sixteen link indices, and friend inference with one of them (Yin and Chu, 2013).

Notation: `A` is the friendship matrix, `k` the degree, `|E|` the number of friendships,
`P = A / k` by row, `π(t) = Pᵗ`, `q = k / 2|E|`, and `CN = A²` counts common friends.
To add an index, write a function from (network, settings) to a ranker and list it in `INDICES`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from recsys.config.models import Friends
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, divide, per_entry, with_values
from recsys.kernels.engine import Engine
from recsys.kernels.product import Operand
from recsys.kernels.walk import Walk
from recsys.models import global_links
from recsys.models.network import Network
from recsys.models.ranking import Chart, Narrowed, Product, Ranker, Scores, only_columns, rank_all

Index = Callable[[Network, Friends], Ranker]
Formula = Callable[[Array, Array, Array], Array]


def infer_friends(network: Network, settings: Friends, engine: Engine) -> RankedLists:
    """The `add` best non-friends of each user who has fewer than `below` friends."""
    ranker = INDICES[settings.index](network, settings)
    lonely = (network.degrees > 0) & (network.degrees < settings.below) & network.allowed
    rows = np.flatnonzero(lonely).astype(np.int32)
    # Users with the same best-connected friend reach the same people, who then stay in the cache.
    order = np.argsort(network.best_connected_friends()[rows], kind="stable")
    found = rank_all(ranker, rows[order], network.known, settings.add, engine)
    return RankedLists.of_matrix(found.block(network.users)[np.argsort(order)])._replace(rows=rows)


def srw(network: Network, settings: Friends) -> Walk:
    """Superposed random walk: `Σ lrw(l)` for l = 1…t."""
    return _random_walk(network, [1.0] * settings.steps)


def lrw(network: Network, settings: Friends) -> Walk:
    """Local random walk: `q_x π_xy(t) + q_y π_yx(t)`."""
    return _random_walk(network, [0.0] * (settings.steps - 1) + [1.0])


def lp(network: Network, settings: Friends) -> Walk:
    """Local path: `A² + εA³`."""
    one = np.ones(network.users)
    return Walk(network.graph, one, [0, 1, settings.lp_epsilon], one, network.allowed)


def cn(network: Network, settings: Friends) -> Product:
    """Common neighbours: `CN`."""
    return _through_common_friends(network, np.ones(network.users))


def aa(network: Network, settings: Friends) -> Product:
    """Adamic–Adar: `Σ 1 / ln k_z` over common friends z."""
    return _through_common_friends(network, divide(1, np.log(np.maximum(network.degrees, 1))))


def ra(network: Network, settings: Friends) -> Product:
    """Resource allocation: `Σ 1 / k_z` over common friends z."""
    return _through_common_friends(network, divide(1, network.degrees))


def pa(network: Network, settings: Friends) -> Ranker:
    """Preferential attachment: `k_x k_y`."""
    degrees = network.degrees
    return _Attachment(Chart(degrees, network.allowed & (degrees > 0)), degrees)


def _overlap(formula: Formula) -> Index:
    """An index that is a formula in (CN, k_x, k_y)."""

    def index(network: Network, settings: Friends) -> Ranker:
        scores = Scores(partial(_overlap_rows, formula, network), network.allowed)
        return Narrowed(
            scores, int((network.graph @ network.degrees).mean()) if network.users else 1
        )

    return index


def jaccard(cn: Array, kx: Array, ky: Array) -> Array:
    return cn / (kx + ky - cn)


def salton(cn: Array, kx: Array, ky: Array) -> Array:
    return cn / np.sqrt(kx * ky)


def lhn(cn: Array, kx: Array, ky: Array) -> Array:
    """Leicht–Holme–Newman."""
    return cn / (kx * ky)


def hpi(cn: Array, kx: Array, ky: Array) -> Array:
    """Hub promoted."""
    return cn / np.minimum(kx, ky)


def hdi(cn: Array, kx: Array, ky: Array) -> Array:
    """Hub depressed."""
    return cn / np.maximum(kx, ky)


def sorensen(cn: Array, kx: Array, ky: Array) -> Array:
    return 2 * cn / (kx + ky)


INDICES: dict[str, Index] = {
    "cn": cn,
    "jaccard": _overlap(jaccard),
    "salton": _overlap(salton),
    "lhn": _overlap(lhn),
    "hpi": _overlap(hpi),
    "hdi": _overlap(hdi),
    "sorensen": _overlap(sorensen),
    "pa": pa,
    "aa": aa,
    "ra": ra,
    "lp": lp,
    "lrw": lrw,
    "srw": srw,
    "katz": global_links.katz,
    "mfi": global_links.mfi,
    "rwr": global_links.rwr,
}


def _random_walk(network: Network, steps: Sequence[float]) -> Walk:
    # Since k_x π_xy = k_y π_yx, the two directions are equal and sum to k_x π_xy / |E|.
    scale = network.degrees / max(network.friendships, 1)
    return Walk(network.graph, divide(1, network.degrees), steps, scale, network.allowed)


def _through_common_friends(network: Network, weights: Array) -> Product:
    left = with_values(network.graph, weights[network.graph.indices])
    return Product(left.__getitem__, Operand(only_columns(network.graph, network.allowed)))


def _overlap_rows(formula: Formula, network: Network, rows: Array) -> Matrix:
    common = network.graph[rows] @ network.graph
    kx, ky = per_entry(common, network.degrees[rows]), network.degrees[common.indices]
    return with_values(common, formula(common.data, kx, ky))


@dataclass(frozen=True)
class _Attachment:
    by_degree: Chart
    degrees: Array

    def top(self, rows: Array, mask: Matrix, k: int) -> RankedLists:
        top = self.by_degree.top(rows, mask, k)
        scores = (top.scores * self.degrees[top.owners()]).astype(np.float32)
        return top._replace(scores=scores).keep(scores > 0)
