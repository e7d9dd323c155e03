"""Draws the users, artists, listens, ratings and friendships."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from recsys.data.sparse import Array
from recsys.data.synthetic.catalogue import artist_tags, band_name, group_rows
from recsys.data.synthetic.shape import Shape
from recsys.data.synthetic.timeline import Timeline, timestamps

_USERS_AT_A_TIME = 100_000


class _Listens(NamedTuple):
    """Distinct pairs of a user and an artist."""

    users: Array
    artists: Array
    main_tastes: Array
    """The user's main taste at the time of the listen."""
    days: Array | None


def generate(shape: Shape) -> Iterator[tuple[str, pa.Table]]:
    """Rows for the warehouse's input tables, as (table name, some of its rows)."""
    random = np.random.default_rng(shape.seed)
    user_ids, artist_ids = (
        pa.array(random.permutation(size) + 1).cast(pa.string())
        for size in (shape.users, shape.artists)
    )
    names = [band_name(number) for number in random.permutation(max(shape.artists, 1000))]
    yield "artists", pa.table({"artist_id": artist_ids, "name": names[: shape.artists]})
    yield "users", pa.table({"user_id": user_ids})

    communities = random.random(max(8, int(shape.users**0.5 / 3)))
    tastes = random.choice(communities, (shape.users, 3))
    tastes += random.normal(0, 0.3 / len(communities), tastes.shape)
    quality = random.normal(0, 0.45, shape.artists)
    places = np.concatenate([(np.arange(size) + 0.5) / size for size in np.diff(_tiers(shape))])
    timeline = Timeline(shape, random, tastes[:, 0], places) if shape.days else None
    for first in range(0, shape.users, _USERS_AT_A_TIME):
        some = np.arange(first, min(shape.users, first + _USERS_AT_A_TIME))
        users, artists, main_tastes, days = _listens(shape, random, some, tastes, timeline)
        pairs = {"user_id": user_ids.take(users), "artist_id": artist_ids.take(artists)}
        liking = np.cos(2 * np.pi * (places[artists] - main_tastes))
        plays = np.ceil(random.lognormal(2.5 + 0.7 * liking, 1.1)).astype(np.int64)
        generosity = random.normal(3.3, 0.4, len(some))[users - first]
        stars = generosity + quality[artists] + 0.7 * liking + random.normal(0, 0.6, len(users))
        rates = (random.random(len(some)) < shape.rated_share**0.75)[users - first]
        rated = rates & (random.random(len(users)) < shape.rated_share**0.25)

        listens = {**pairs, "play_count": plays}
        ratings = {**pairs, "rating": np.clip(np.round(stars), 1, 5)}
        if days is not None:
            listens["last_played_at"] = ratings["rated_at"] = timestamps(days)
        yield "listens", pa.table(listens)
        yield "ratings", pa.table(ratings).filter(rated)

    users, friends = _friendships(shape, random, tastes[:, 0] % 1)
    users, friends = np.append(users, friends), np.append(friends, users)  # each declares the other
    edges = {"user_id": user_ids.take(users), "friend_id": user_ids.take(friends)}
    yield "trust_edges", pa.table(edges)

    if timeline:
        debuts = {"artist_id": artist_ids, "debuted_at": timestamps(timeline.debuts)}
        yield "artist_debuts", pa.table(debuts)
    if shape.tagged_share:
        yield "artist_tags", artist_tags(random, artist_ids, places, shape.tagged_share)
    if shape.groups:
        yield from group_rows(random, user_ids, artist_ids)


def _tiers(shape: Shape) -> Array:
    """The first artist of each tier of popularity, and the end of the last tier."""
    return np.unique(np.geomspace(20, shape.artists + 20, 25).round().astype(np.int64) - 20)


def _distinct_pairs(left: Array, right: Array) -> tuple[Array, Array]:
    keys = np.sort(left.astype(np.int64) << 32 | right)
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return keys >> 32, keys & 0xFFFFFFFF


def _listens(
    shape: Shape, random: np.random.Generator, some: Array, tastes: Array, timeline: Timeline | None
) -> _Listens:
    spread = shape.activity_spread
    activity = random.lognormal(np.log(shape.listens_per_user) - spread**2 / 2, spread, len(some))
    users = np.repeat(some, np.ceil(1.15 * activity).astype(np.int64))  # repeats are dropped below
    edges = _tiers(shape)
    sizes = np.diff(edges)
    appeal = np.add.reduceat(
        (np.arange(shape.artists) + shape.head) ** -shape.popularity_skew, edges[:-1]
    )
    tier = random.choice(len(sizes), len(users), p=appeal / appeal.sum())
    which_taste = random.choice(3, len(users), p=[0.7, 0.2, 0.1])
    wanted = tastes[users, which_taste]
    if timeline:
        days = timeline.draw_days(users)
        wanted = np.where(which_taste == 0, timeline.main_tastes(users, days), wanted)
    wanted += random.laplace(0, 1, len(users)) * 0.12 / np.sqrt(sizes[tier])
    wanted = np.where(
        random.random(len(users)) < shape.taste_share, wanted, random.random(len(users))
    )
    artists = edges[tier] + np.floor(wanted * sizes[tier]).astype(np.int64) % sizes[tier]
    if not timeline:
        users, artists = _distinct_pairs(users, artists)
        return _Listens(users, artists, tastes[users, 0], None)

    artists = timeline.follow_trends(artists, days, wanted)
    days = timeline.after_debuts(artists, days)
    _, kept = np.unique(users << 32 | artists, return_index=True)
    kept = kept[~timeline.unheard[artists[kept]]]
    users, artists, days = users[kept], artists[kept], days[kept]
    return _Listens(users, artists, timeline.main_tastes(users, days), days)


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
