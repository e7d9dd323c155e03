"""Link indices that sum over common friends."""

import numpy as np

from recsys.config.models import Friends
from recsys.data.sparse import Array, divide, with_values
from recsys.kernels.product import Operand
from recsys.models.network import Network
from recsys.models.ranker import Product


def cn(network: Network, settings: Friends, allowed: Array) -> Product:
    """Common neighbours: `CN`."""
    return _through_common_friends(network, np.ones(network.users))


def aa(network: Network, settings: Friends, allowed: Array) -> Product:
    """Adamic–Adar: `Σ 1 / ln k_z` over common friends z."""
    return _through_common_friends(network, divide(1, np.log(np.maximum(network.degrees, 1))))


def ra(network: Network, settings: Friends, allowed: Array) -> Product:
    """Resource allocation: `Σ 1 / k_z` over common friends z."""
    return _through_common_friends(network, divide(1, network.degrees))


def _through_common_friends(network: Network, weights: Array) -> Product:
    left = with_values(network.graph, weights[network.graph.indices])
    return Product(left, Operand.of(network.onward))
