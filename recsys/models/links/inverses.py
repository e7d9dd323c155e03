"""The three link indices that depend on the whole network: rows of an inverse matrix.

Each inverts a sparse, symmetric, positive definite matrix. Rows of the inverse are found a block
at a time by conjugate gradients, so the dense inverse never exists.
"""

from functools import partial

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import eigsh

from recsys.config.models import Friends
from recsys.data.sparse import Array, Matrix, divide
from recsys.errors import ConfigError
from recsys.models.network import Network
from recsys.models.ranker import Batched, Ranker, WholeRows

TOLERANCE = 1e-11
MIN_STEPS = 12
"""Step n first reaches the users n friendships away. Their scores are below the tolerance, but
still decide the order of a list, so the solver must not stop too early."""
COLUMNS_AT_ONCE = 32


def katz(network: Network, settings: Friends, allowed: Array) -> Ranker:
    """`(I − βA)⁻¹ − I`."""
    _check_size("katz", network, settings)
    beta = settings.katz_beta
    if beta * network.degrees.max(initial=0) >= 1:  # no eigenvalue exceeds the largest degree
        graph = network.graph.astype(np.float64)
        largest = eigsh(graph, 1, which="LA", v0=np.ones(network.users), return_eigenvectors=False)[
            0
        ]
        if beta * largest >= 1 - 1e-9:
            raise ConfigError(
                f"Katz does not converge with friends.katz_beta = {beta:g}: on this network it "
                f"must be below {1 / largest:.4g}, one over the largest eigenvalue."
            )
    return _inverse(network, np.ones(network.users), beta, np.full(network.users, 0.5))


def mfi(network: Network, settings: Friends, allowed: Array) -> Ranker:
    """Matrix forest index: `(I + diag(k) − A)⁻¹`."""
    _check_size("mfi", network, settings)
    return _inverse(network, 1 + network.degrees, 1, np.full(network.users, 0.5))


def rwr(network: Network, settings: Friends, allowed: Array) -> Ranker:
    """Random walk with restart: `r_xy + r_yx`, where `r = (1 − c)(I − cP)⁻¹`.

    That is `(1 − c)(k_x + k_y) (diag(k) − cA)⁻¹`.
    """
    _check_size("rwr", network, settings)
    c = settings.rwr_continue
    return _inverse(network, np.maximum(network.degrees, 1), c, (1 - c) * network.degrees)


def _check_size(name: str, network: Network, settings: Friends) -> None:
    connected = np.count_nonzero(network.degrees)
    if connected > settings.global_max_users:
        raise ConfigError(
            f"{name} solves over the whole network for each user, and {connected:,} users have "
            f"friends; friends.global_max_users allows {settings.global_max_users:,}. "
            "Use srw, which is as accurate and runs at any size."
        )


def _inverse(network: Network, diagonal: Array, coupling: float, weights: Array) -> Ranker:
    """Scores `(w_x + w_y) · (diag(diagonal) − coupling · A)⁻¹`."""
    connected = np.flatnonzero(network.degrees).astype(np.int32)
    # Scaled to a unit diagonal, which makes conjugate gradients converge in far fewer steps.
    scale = diagonal**-0.5
    scaling = diags_array(scale[connected])
    graph = network.graph[connected][:, connected]
    system = (diags_array(np.ones(len(connected))) - coupling * (scaling @ graph @ scaling)).tocsr()
    rows = partial(_inverse_rows, system, connected, scale, weights)
    return Batched(WholeRows(rows), len(connected))


def _inverse_rows(
    system: Matrix, connected: Array, scale: Array, weights: Array, rows: Array
) -> Matrix:
    scores = np.empty((len(rows), len(connected)), np.float32)
    for start in range(0, len(rows), COLUMNS_AT_ONCE):
        some = rows[start : start + COLUMNS_AT_ONCE]
        solved = _solve(system, (connected[:, None] == some).astype(np.float64)).T
        factor = scale[some, None] * scale[connected] * (weights[some, None] + weights[connected])
        scores[start : start + len(some)] = solved * factor
    found = csr_array(scores)
    return csr_array(
        (found.data, connected[found.indices], found.indptr), shape=(len(rows), len(scale))
    )


def _solve(system: Matrix, residual: Array) -> Array:
    """Conjugate gradients on every column of the right-hand side at once."""
    solution, direction = np.zeros_like(residual), residual.copy()
    error = np.einsum("ij,ij->j", residual, residual)
    steps = 0
    while steps < MIN_STEPS or error.max(initial=0) > TOLERANCE**2:
        image = system @ direction
        length = divide(error, np.einsum("ij,ij->j", direction, image))
        solution += length * direction
        residual -= length * image
        previous, error = error, np.einsum("ij,ij->j", residual, residual)
        direction *= divide(error, previous)
        direction += residual
        steps += 1
    return solution
