"""Invents a music service of any size, for the demo and the benchmarks.

Tastes are points on a circle. Users gather in communities around it, each with a main taste and
two lesser ones. Artists come in tiers of popularity, each tier spread round the circle. A listen
draws a tier from a heavy tail, then the artist of that tier who is near one of the user's tastes.
Friends are mostly near each other, and a few users have very many.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recsys.data.sparse import Array

_MOODS = [
    "Amber",
    "Brass",
    "Cobalt",
    "Drowsy",
    "Feral",
    "Glass",
    "Hollow",
    "Ivory",
    "Lunar",
    "Mossy",
]
_THINGS = [
    "Anchor",
    "Comet",
    "Ferry",
    "Heron",
    "Kettle",
    "Lantern",
    "Meadow",
    "Otter",
    "Pylon",
    "Quarry",
]
_BANDS = [
    "Choir",
    "Club",
    "Collective",
    "Machine",
    "Orchestra",
    "Parade",
    "Quartet",
    "Radio",
    "Trio",
    "Union",
]
_USERS_AT_A_TIME = 100_000


@dataclass(frozen=True)
class Shape:
    users: int = 1500
    artists: int = 2000
    listens_per_user: float = 50
    friends_per_user: float = 11.5
    rated_share: float = 0.44
    """The share of listens that also have a rating."""
    popularity_skew: float = 1.25
    """The exponent of the artists' power law."""
    head: float = 60
    """About how many artists share the top of the charts."""
    taste_share: float = 0.85
    """The share of listens that follow the user's tastes, not the charts alone."""
    homophily: float = 0.8
    """The share of friendships between users of like taste."""
    activity_spread: float = 0.5
    """The standard deviation of the logarithm of a user's listens."""
    hub_tail: float = 1.8
    """The exponent of the friend counts' tail; near 1 gives extreme hubs."""
    seed: int = 0


def generate(shape: Shape) -> Iterator[tuple[str, pa.Table]]:
    """Rows for the warehouse's input tables, as (table name, some of its rows)."""
    random = np.random.default_rng(shape.seed)
    user_ids, artist_ids = (
        pa.array(random.permutation(size) + 1).cast(pa.string())
        for size in (shape.users, shape.artists)
    )
    names = [_band_name(number) for number in random.permutation(max(shape.artists, 1000))]
    yield "artists", pa.table({"artist_id": artist_ids, "name": names[: shape.artists]})
    yield "users", pa.table({"user_id": user_ids})

    communities = random.random(max(8, int(shape.users**0.5 / 3)))
    tastes = random.choice(communities, (shape.users, 3))
    tastes += random.normal(0, 0.3 / len(communities), tastes.shape)
    quality = random.normal(0, 0.45, shape.artists)
    for first in range(0, shape.users, _USERS_AT_A_TIME):
        some = np.arange(first, min(shape.users, first + _USERS_AT_A_TIME))
        users, artists, place = _listens(shape, random, some, tastes)
        pairs = pa.table({"user_id": user_ids.take(users), "artist_id": artist_ids.take(artists)})
        liking = np.cos(2 * np.pi * (place - tastes[users, 0]))
        plays = np.ceil(random.lognormal(2.5 + 0.7 * liking, 1.1)).astype(np.int64)
        yield "listens", pairs.append_column("play_count", pa.array(plays))

        generosity = random.normal(3.3, 0.4, len(some))[users - first]
        stars = generosity + quality[artists] + 0.7 * liking + random.normal(0, 0.6, len(users))
        rates = (random.random(len(some)) < shape.rated_share**0.75)[users - first]
        rated = rates & (random.random(len(users)) < shape.rated_share**0.25)
        ratings = pairs.append_column("rating", pa.array(np.clip(np.round(stars), 1, 5)))
        yield "ratings", ratings.filter(rated)

    users, friends = _friendships(shape, random, tastes[:, 0] % 1)
    edges = {"user_id": user_ids.take(users), "friend_id": user_ids.take(friends)}
    yield "trust_edges", pa.table(edges)


def _band_name(number: int) -> str:
    name = f"{_MOODS[number % 10]} {_THINGS[number // 10 % 10]} {_BANDS[number // 100 % 10]}"
    return name if number < 1000 else f"{name} {number // 1000 + 1}"


def _distinct_pairs(left: Array, right: Array) -> tuple[Array, Array]:
    keys = np.sort(left.astype(np.int64) << 32 | right)
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return keys >> 32, keys & 0xFFFFFFFF


def _listens(
    shape: Shape, random: np.random.Generator, some: Array, tastes: Array
) -> tuple[Array, Array, Array]:
    """Distinct (user, artist) pairs, and each artist's place on the circle."""
    spread = shape.activity_spread
    activity = random.lognormal(np.log(shape.listens_per_user) - spread**2 / 2, spread, len(some))
    users = np.repeat(some, np.ceil(1.15 * activity).astype(np.int64))  # repeats are dropped below
    edges = np.unique(np.geomspace(20, shape.artists + 20, 25).round().astype(np.int64) - 20)
    sizes = np.diff(edges)
    appeal = np.add.reduceat(
        (np.arange(shape.artists) + shape.head) ** -shape.popularity_skew, edges[:-1]
    )
    tier = random.choice(len(sizes), len(users), p=appeal / appeal.sum())
    wanted = tastes[users, random.choice(3, len(users), p=[0.7, 0.2, 0.1])]
    wanted += random.laplace(0, 1, len(users)) * 0.12 / np.sqrt(sizes[tier])
    wanted = np.where(
        random.random(len(users)) < shape.taste_share, wanted, random.random(len(users))
    )
    artists = edges[tier] + np.floor(wanted * sizes[tier]).astype(np.int64) % sizes[tier]
    users, artists = _distinct_pairs(users, artists)
    places = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes])
    return users, artists, places[artists]


def _friendships(shape: Shape, random: np.random.Generator, taste: Array) -> tuple[Array, Array]:
    order = np.argsort(taste)
    # Each user covers a stretch of the circle that grows with how sociable they are.
    reach = np.cumsum(random.pareto(shape.hub_tail, shape.users) + 0.3)
    count = int(1.22 * shape.users * shape.friends_per_user / 2)  # repeats are dropped below
    here = random.random(count)
    near = here + random.standard_cauchy(count) * 25 / shape.users
    there = np.where(random.random(count) < shape.homophily, near % 1, random.random(count))
    left, right = (order[np.searchsorted(reach, end * reach[-1])] for end in (here, there))
    left, right = _distinct_pairs(np.minimum(left, right), np.maximum(left, right))
    return left[left != right], right[left != right]
