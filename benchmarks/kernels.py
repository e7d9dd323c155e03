"""The three paper kernels against their peers, from SciPy matrices to ranked lists."""

import statistics

import numpy as np
import scipy.sparse as sp
import similaripy
from implicit.nearest_neighbours import all_pairs_knn
from sparse_dot_topn import sp_matmul_topn

from benchmarks.scripted_job import by_row, trust_preference, two_steps
from benchmarks.timing import call, heading, row
from recsys.config.loading import override
from recsys.config.settings import Settings
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import row_of_entries
from recsys.kernels.engine import Engine
from recsys.kernels.product import Operand
from recsys.kernels.similarity import Cosines
from recsys.models.component import Fitter
from recsys.models.friend_inference import InferredFriends
from recsys.models.neighbors import most_similar
from recsys.models.network import Network
from recsys.models.ranker import Product, rank_all
from recsys.models.ratings import Ratings

UNCAPPED = override(Settings(), {"friends.max_friends": 1_000_000})


def peer_products(left_right_mask, k, threads):
    """sparse_dot_topn cannot mask, so it does less than the others."""

    def masked():
        left, right, mask = left_right_mask()
        return similaripy.dot_product(
            left,
            right,
            k=k,
            filter_cols=mask,
            verbose=False,
            format_output="csr",
            num_threads=threads,
        )

    def unmasked():
        left, right, _ = left_right_mask()
        return sp_matmul_topn(left, right, k, sort=True, n_threads=threads)

    return {"similaripy": masked, "sparse_dot_topn": unmasked}


def friends(data, threads):
    """SRW's three steps, top 1. The peers take the first two in SciPy."""
    network = Fitter(data, UNCAPPED, Engine()).fit(Network)
    graph = sp.csr_matrix(network.graph)
    return lambda engine: RankedLists.of_matrix(
        Fitter(data, UNCAPPED, engine, [network]).fit(InferredFriends).edges
    ), peer_products(lambda: two_steps(graph), 1, threads)


def neighbors(data, threads):
    """Plain cosine, top 70, on the ratings, or else on the listens as stars."""
    matrix = (
        data.ratings if data.ratings.nnz else Fitter(data, Settings(), Engine()).fit(Ratings).matrix
    )

    def unit_columns():
        columns = by_row(sp.csr_matrix(matrix).T.tocsr(), "l2")
        return columns, columns.T.tocsr(), sp.eye(data.artists, format="csr")

    peers = peer_products(unit_columns, 70, threads)
    peers["implicit"] = lambda: all_pairs_knn(
        unit_columns()[1].astype(np.float64), 70, threads, False
    )
    return lambda engine: most_similar(Cosines(matrix, 0, 1), 70, engine), peers


def feltpn(data, threads):
    """Trust preference, given, times the shares; top 20 unseen."""
    shares = by_row(sp.csr_matrix(data.listens), "l1")
    trust = trust_preference(sp.csr_matrix(data.acquainted, dtype=np.float32), shares)
    users, left = np.arange(data.users, dtype=np.int32), sp.csr_array(trust)

    def ours(engine):
        return rank_all(
            Product(left, Operand.of(sp.csr_array(shares))),
            users,
            Exclusions(data.listens),
            20,
            engine,
        )

    return ours, peer_products(lambda: (trust, shares, sp.csr_matrix(data.listens)), 20, threads)


def check_agreement(top, theirs):
    """Each list has the same length and total. Members may differ where scores tie."""
    theirs = sp.csr_array(theirs)
    theirs.eliminate_zeros()
    ours = top.matrix(theirs.shape)
    np.testing.assert_array_equal(np.diff(ours.indptr), np.diff(theirs.indptr))
    totals = [
        np.bincount(row_of_entries(lists), lists.data, lists.shape[0]) for lists in (ours, theirs)
    ]
    np.testing.assert_allclose(*totals, rtol=1e-3)


def compare_kernels(datasets, threads, repeats):
    peer_names = ["similaripy", "sparse_dot_topn", "implicit"]
    heading("Data", "Kernel", "recsys", *peer_names, "Fastest peer / recsys", "One thread / all")
    for name, data in datasets:
        for kernel in friends, neighbors, feltpn:
            ours, peers = kernel(data, threads)
            ours(Engine(threads))  # loads the compiled code
            rivals = {
                "recsys": lambda ours=ours: ours(Engine(threads)),
                "alone": lambda ours=ours: ours(Engine(1)),
                **peers,
            }
            times, results = {label: [] for label in rivals}, {}
            for _ in range(repeats):
                for label, rival in rivals.items():
                    seconds, results[label] = call(rival)
                    times[label].append(seconds)
            check_agreement(results["recsys"], results["similaripy"])
            median = {label: statistics.median(seconds) for label, seconds in times.items()}
            ratios = (
                min(median[label] for label in peers) / median["recsys"],
                median["alone"] / median["recsys"],
            )
            row(
                name,
                kernel.__name__,
                median["recsys"],
                *(median.get(peer, "") for peer in peer_names),
                *ratios,
            )
