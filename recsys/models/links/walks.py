"""Link indices that count or weigh short paths."""

from collections.abc import Sequence

import numpy as np

from recsys.config.models import Friends
from recsys.data.sparse import Array, divide
from recsys.kernels.walk import Walk
from recsys.models.network import Network


def srw(network: Network, settings: Friends, allowed: Array, work: int = 0) -> Walk:
    """Superposed random walk: `Σ lrw(l)` for l = 1…t. Exact, unless `work` bounds each step."""
    return _random_walk(network, [1.0] * settings.steps, allowed, work)


def lrw(network: Network, settings: Friends, allowed: Array) -> Walk:
    """Local random walk: `q_x π_xy(t) + q_y π_yx(t)`."""
    return _random_walk(network, [0.0] * (settings.steps - 1) + [1.0], allowed)


def lp(network: Network, settings: Friends, allowed: Array) -> Walk:
    """Local path: `A² + εA³`."""
    one = np.ones(network.users)
    steps = [0, 1, settings.lp_epsilon]
    return Walk(network.onward, one, steps, one, allowed, directed=len(network.hubs) > 0)


def _random_walk(network: Network, steps: Sequence[float], allowed: Array, work: int = 0) -> Walk:
    # Since k_x π_xy = k_y π_yx, the two directions are equal and sum to k_x π_xy / |E|.
    scale = network.degrees / max(network.friendships, 1)
    split = divide(1, network.degrees)
    return Walk(network.onward, split, steps, scale, allowed, len(network.hubs) > 0, work)
