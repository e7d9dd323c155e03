"""The list models of Yin and Chu (2013), their baselines, and two that fill short lists.

`C'` is `Taste.shares` and `B` is `Taste.heard`.
"""

from dataclasses import dataclass

from recsys.data.sparse import Array, Matrix, divide, per_entry, with_values
from recsys.kernels.product import Operand
from recsys.models.neighbors import Neighbors
from recsys.models.ranking import Chart, Narrowed, Product, Ranker, RowsOfProduct, only_columns
from recsys.models.taste import Taste, row_norms, rows_summing_to_one, scale_columns, unit_rows


@dataclass(frozen=True)
class TrustPreference:
    """Rows of `Ť`: the cosine of two users' rows of `vectors` if they are friends, else 0."""

    friends: Matrix
    vectors: Operand
    inverse_norms: Array

    def __call__(self, rows: Array) -> Matrix:
        friends = self.friends[rows]
        norms = per_entry(friends, self.inverse_norms[rows]) * self.inverse_norms[friends.indices]
        return with_values(friends, self.vectors.dots(rows, friends) * norms)


def through_friends(taste: Taste, friends: Matrix) -> Product:
    """`Ť · C'`: LTPN over declared friendships, FELTPN over the inferred ones too."""
    shares, allowed = taste.shares, taste.allowed
    whole = Operand(shares)
    shown = whole if allowed.all() else Operand(only_columns(shares, allowed))
    return Product(TrustPreference(friends, whole, divide(1, row_norms(shares))), shown)


def cf(taste: Taste) -> Ranker:
    """Collaborative filtering: every other user's row of `B`, weighted by `cos(B_t, B_j)`."""
    unit = unit_rows(taste.heard)
    return _through_all_users(taste, unit, unit.T.tocsr(), taste.heard)


def nbi(taste: Taste) -> Ranker:
    """Network-based inference: a unit flows from each artist evenly to its listeners, and back."""
    spread = scale_columns(taste.heard, divide(1, taste.listeners))
    return _through_all_users(
        taste, spread, taste.heard.T.tocsr(), rows_summing_to_one(taste.heard)
    )


def popular(taste: Taste) -> Chart:
    """The number of listeners."""
    return Chart(taste.listeners, taste.allowed)


def through_neighbors(taste: Taste, neighbors: Neighbors) -> Product:
    """The nearest and reverse nearest neighbours of the artists that the user likes."""
    links = neighbors.nearest.T.tocsr() + neighbors.reverse.T.tocsr()
    return Product(taste.likes.__getitem__, Operand(only_columns(links, taste.allowed)))


def friends_taste(taste: Taste, friends: Matrix) -> Product:
    """What the user's friends like, weighted by `friends`. The user needs no listens."""
    return Product(
        friends.__getitem__, Operand(only_columns(unit_rows(taste.likes), taste.allowed))
    )


def _through_all_users(taste: Taste, out: Matrix, across: Matrix, back: Matrix) -> Ranker:
    product = Product(RowsOfProduct(out, across), Operand(only_columns(back, taste.allowed)))
    return Narrowed(product, taste.data.users)
