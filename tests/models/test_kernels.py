"""Every kernel against a dense reference."""

import numpy as np
import pytest

from recsys.data.exclusions import Exclusions, pack_bits
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Matrix, from_pairs
from recsys.kernels.dense import top_dense
from recsys.kernels.factors import LARGEST, unit_quantised
from recsys.kernels.merging import merge, positive_sum
from recsys.kernels.product import Operand, top_entries, values_in
from recsys.kernels.sequences import Successors
from recsys.kernels.similarity import Cosines
from recsys.kernels.tastes import closest_likes
from recsys.kernels.walk import Walk
from tests.models.dense import assert_ranks_like, expected_lists, lists_of, random_entries, sparse


@pytest.fixture(params=range(25))
def random(request):
    return np.random.default_rng(request.param)


def any_k(random):
    return int(random.choice([1, 2, 7, 40, 1000]))


@pytest.mark.parametrize("prepared", [Operand.of, Operand.sharing])
def test_product(random, prepared):
    rows, inner, width = random.integers(1, [30, 40, 400])
    left = random_entries(random, (rows, inner), (-1, 0, 1, 2))
    right = random_entries(random, (inner, width), (0, 1, 2))
    mask = random_entries(random, (rows, width))
    product, k = np.nan_to_num(left) @ np.nan_to_num(right), any_k(random)
    factor = prepared(sparse(right))

    top = factor.top(sparse(left), Exclusions(sparse(mask)), k)
    assert lists_of(top) == expected_lists(product, (product > 0) & np.isnan(mask), k)
    np.testing.assert_array_equal(factor.at(sparse(left), sparse(mask)), product[~np.isnan(mask)])

    weights = np.array([sparse(left).data, np.ones(sparse(left).nnz)])
    both = factor.weighted_at(sparse(left), weights, sparse(mask))
    unweighted = ~np.isnan(left) @ np.nan_to_num(right)
    np.testing.assert_array_equal(both, [product[~np.isnan(mask)], unweighted[~np.isnan(mask)]])
    found = values_in(top.block(width), sparse(mask + 1) + top.block(width))
    assert found.sum() == top.scores.sum()


def test_merging(random):
    shape = tuple(random.integers(1, [20, 60]))
    left, right = (random_entries(random, shape, (-2, 0, 1, 2)) for _ in range(2))
    total = np.nan_to_num(left) + np.nan_to_num(right)
    found = positive_sum(sparse(left), sparse(right))
    np.testing.assert_array_equal(found.toarray(), np.maximum(total, 0))
    assert found.nnz == (total > 0).sum()
    assert found.has_sorted_indices

    some = np.flatnonzero(random.random(shape[0]) < 0.5)
    lists = [
        top_entries(sparse(left), 99),
        top_entries(sparse(right)[some], 99)._replace(rows=some),
    ]
    listed = ~np.isnan(left)
    listed[some] |= ~np.isnan(right[some])
    np.testing.assert_array_equal(merge(lists, shape).toarray(), listed)


def test_dense_scores_are_scaled_and_masked(random):
    scores, scales = random.integers(-3, 300, (12, 900)), random.choice([0.5, 1, 2], 900)
    labels, k = random.permutation(1000)[:900], any_k(random)
    pairs, blocked = random_entries(random, (12, 1000)), random.random(1000) < 0.1
    members, group_blocks = random.random((12, 2)) < 0.3, random.random((2, 1000)) < 0.3
    groups = from_pairs(*np.nonzero(members), members.shape)
    excluded = Exclusions(sparse(pairs), blocked, groups, pack_bits(group_blocks))
    full = np.full((12, 1000), np.nan)
    full[:, labels] = scores * scales
    permitted = ~np.isnan(full) & np.isnan(pairs) & ~blocked & ~(members @ group_blocks)
    top = top_dense(scores, labels, excluded, k, scales)
    assert lists_of(top) == expected_lists(full, permitted, k)


def test_the_closest_like(random):
    vectors = unit_quantised(random.normal(size=(40, 6)))
    weights, wanted = random_entries(random, (9, 40), (1, 2)), random_entries(random, (9, 40))
    dots = vectors.astype(int) @ vectors.T
    terms = np.nan_to_num(weights)[:, :, None] * np.where(dots >= 0.3 * LARGEST**2, dots, 0)
    closest = np.where(terms.max(axis=1) > 0, terms.argmax(axis=1), -1)
    found = closest_likes(vectors, sparse(weights), sparse(wanted), 0.3)
    np.testing.assert_array_equal(found, closest[~np.isnan(wanted)])


def test_successors(random):
    users, artists = np.sort(random.integers(6, size=80)), random.integers(15, size=80)
    weights, scale, scores = (
        np.array([1, 2, 0, 8, 4]),
        random.choice([1, 2], 15),
        np.zeros((15, 15)),
    )
    for here, there in np.argwhere((users[:, None] == users) & (artists[:, None] != artists)):
        if abs(there - here) <= 2:
            scores[artists[here], artists[there]] += (
                weights[there - here + 2] * scale[artists[there]]
            )
    top = Successors.of(users, artists, weights, scale).top(np.arange(15), 4)
    assert lists_of(top) == expected_lists(scores, scores > 0, 4)


def test_row_dot_products(random):
    matrix = random_entries(random, (25, 60))
    rows, wanted = random.integers(0, 25, 10), random_entries(random, (10, 25))
    dense = np.nan_to_num(matrix)
    found = Operand.of(sparse(matrix)).dots(sparse(matrix)[rows], sparse(wanted))
    np.testing.assert_array_equal(found, (dense[rows] @ dense.T)[~np.isnan(wanted)])


def test_selection_handles_every_sign_and_size(random):
    values = [
        -3e38,
        -2.5,
        -1e-30,
        0,
        1e-40,
        1,
        1 + 2**-23,
        3e38,
        *random.normal(size=random.integers(50)),
    ]
    scores, k = random_entries(random, (20, 500), values), any_k(random)
    assert lists_of(top_entries(sparse(scores), k)) == expected_lists(scores, ~np.isnan(scores), k)
    full = np.nan_to_num(scores)
    assert lists_of(
        top_dense(full, np.arange(500), Exclusions(Matrix(full.shape)), k)
    ) == expected_lists(full, np.ones(full.shape, bool), k)


def test_walk(random):
    size = random.integers(2, 300)
    edges = np.triu(~np.isnan(random_entries(random, (size, size))), 1)
    graph = (edges | edges.T).astype(float)
    split, scale = random.random(size) + 0.1, random.random(size) + 0.1
    if random.random() < 0.7:  # a random walk, whose last step is pruned
        split = 1 / np.maximum(graph.sum(axis=1), 1)
    coefficients = [*random.choice([0, 0.5, 1, 1], random.integers(1, 4)), 1.0]
    allowed, mask, k = (
        random.random(size) < random.choice([0.8, 1]),
        random_entries(random, (size, size)),
        any_k(random),
    )
    powers = (
        c * np.linalg.matrix_power(split[:, None] * graph, n) for n, c in enumerate(coefficients, 1)
    )
    scores = scale[:, None] * sum(powers)

    walk = Walk(from_pairs(*np.nonzero(graph), graph.shape), split, coefficients, scale, allowed)
    top = walk.top(np.arange(size), Exclusions(sparse(mask)), k)
    assert_ranks_like(top, scores, (scores > 0) & allowed & np.isnan(mask), k)

    # A bound on the work loses some of the paths, and adds none.
    edges = from_pairs(*np.nonzero(graph), graph.shape)
    bounded = Walk(edges, split, coefficients, scale, allowed, work=10)
    top = bounded.top(np.arange(size), Exclusions(sparse(mask)), k)
    assert (top.scores <= scores[top.owners(), top.columns] * (1 + 1e-5)).all()


@pytest.mark.parametrize("common_norms", [False, True])
def test_cosines(random, common_norms):
    matrix = random_entries(random, random.integers(1, [80, 200]), (-2, -1, 0, 1, 2, 500))
    values, present = np.nan_to_num(matrix), (~np.isnan(matrix)).astype(float)
    shrinkage, least, k = random.choice([0, 30]), int(random.integers(1, 4)), any_k(random)
    common = present.T @ present
    squares = (values**2).T @ (present if common_norms else np.ones_like(present))
    with np.errstate(invalid="ignore"):
        cosines = values.T @ values / np.sqrt(squares * squares.T)
        scores = cosines * common / (common + shrinkage)

    top = Cosines(sparse(matrix), shrinkage, least, common_norms).top(np.arange(len(common)), k)
    assert_ranks_like(
        top, scores, (cosines > 1e-7) & (common >= least) & ~np.eye(len(common), dtype=bool), k
    )


def test_nothing_to_rank():
    empty = sparse(np.zeros((0, 0)))
    assert Operand.of(empty).top(empty, Exclusions(empty), 5).columns.size == 0
    assert RankedLists.join([]).ranks().size == 0
