"""The signals of the blend. To add one, write its scorer and list it in `blend_panel`."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from recsys.config.models import Friends
from recsys.data.sparse import Array, Matrix, divide, from_pairs, row_counts, row_sums, with_values
from recsys.kernels.product import Operand
from recsys.models import links, lists
from recsys.models.learning.artist_models import ArtistModels, FactorScorer, popularity
from recsys.models.learning.panel import Panel, Signal
from recsys.models.learning.user_regression import MOST_USERS, user_links
from recsys.models.ranking import Product, Ranker, only_columns
from recsys.models.taste import rows_summing_to_one
from recsys.models.workbench import Workbench

CIRCLE, CIRCLE_STEPS = 40, 2
"""How many users nearby in the network lend their likes, and how far the walk to them goes."""


def blend_panel(bench: Workbench, models: ArtistModels) -> Panel:
    taste, network = bench.taste, bench.network
    likes, allowed = taste.likes, taste.allowed
    their_likes = Operand(only_columns(likes, allowed))
    friends = rows_summing_to_one(network.graph)

    def via_artists(links: Matrix) -> Product:
        return Product(likes.__getitem__, Operand(only_columns(links, allowed)))

    # No one rank suits all data: the sparser it is, the fewer factors hold more than noise.
    factors = FactorScorer.of(likes, models.factors, allowed)
    circle = _Circle(links.srw(network, Friends(steps=CIRCLE_STEPS)), bench.data.users)
    signals = [
        Signal("ease", via_artists(models.ease), 60, "artist"),
        Signal("broadest factors", factors.first(3), 0, "artist"),
        Signal("broad factors", factors.first(9), 15, "artist"),
        Signal("factors", factors.first(33), 15, "artist"),
        Signal("fine factors", factors, 15, "artist"),
        Signal("neighbors", via_artists(models.neighbors), 25, "artist"),
        Signal("walk", via_artists(models.walk), 15, "artist"),
        Signal("feltpn", lists.through_friends(taste, bench.expanded), 15, "friend"),
        Signal("friends", Product(friends.__getitem__, their_likes), 15, "friend"),
        Signal("friends' factors", factors.first(33).of_friends(friends), 15, "friend"),
        Signal("circle", Product(circle, their_likes), 15, "listeners"),
        Signal("popular", lists.popular(taste), 10),
    ]
    if bench.data.users <= MOST_USERS:
        [weights] = bench.engine.together(partial(user_links, likes, network.graph))
        signals.append(
            Signal("like-minded", Product(weights.__getitem__, their_likes), 20, "listeners")
        )
    counts, fame = row_counts(likes), np.log(popularity(likes))
    mainstream = divide(row_sums(likes, fame[likes.indices]), counts)
    fans = with_values(likes, np.ones(likes.nnz, np.float32)).T
    user_facts = {
        "user's artists": counts,
        "user's friends": network.degrees,
        "user's mainstream taste": mainstream,
    }
    artist_facts = {
        "fans' devotion": likes.T @ np.ones(len(counts), np.float32) / popularity(likes),
        "fans' mainstream taste": fans @ mainstream.astype(np.float32) / popularity(likes),
    }
    return Panel(signals, user_facts, artist_facts)


@dataclass(frozen=True)
class _Circle:
    """Rows of weights, summing to 1, on each user's nearest other users, friends included."""

    ranker: Ranker
    users: int

    def __call__(self, rows: Array) -> Matrix:
        themselves = from_pairs(np.arange(len(rows)), rows, (len(rows), self.users))
        return rows_summing_to_one(self.ranker.top(rows, themselves, CIRCLE).block(self.users))
