"""The names, tags and groups of a generated service."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from recsys.data.sparse import Array

_MOODS = [
    "Amber", "Brass", "Cobalt", "Drowsy", "Feral", "Glass", "Hollow", "Ivory", "Lunar", "Mossy"
]  # fmt: skip
_THINGS = [
    "Anchor", "Comet", "Ferry", "Heron", "Kettle", "Lantern", "Meadow", "Otter", "Pylon", "Quarry"
]  # fmt: skip
_BANDS = [
    "Choir", "Club", "Collective", "Machine", "Orchestra", "Parade", "Quartet", "Radio", "Trio",
    "Union",
]  # fmt: skip
_GENRES = {
    "pop": ["synth-pop", "dance pop", "dream pop", "indie pop"],
    "rock": ["indie rock", "post-punk", "garage rock", "hard rock"],
    "metal": ["heavy metal", "thrash metal", "doom metal", "post-metal"],
    "folk": ["dark folk", "americana", "bluegrass", "country blues"],
    "jazz": ["swing", "bebop", "soul jazz", "jazz funk"],
    "electronic": ["trip hop", "ambient", "techno", "house"],
}
"""Genres and their styles, in their order round the circle of tastes."""
_COUNTRIES = ["br", "de", "gb", "jp", "us"]


def band_name(number: int) -> str:
    name = f"{_MOODS[number % 10]} {_THINGS[number // 10 % 10]} {_BANDS[number // 100 % 10]}"
    return name if number < 1000 else f"{name} {number // 1000 + 1}"


def artist_tags(
    random: np.random.Generator, artist_ids: pa.Array, places: Array, tagged_share: float
) -> pa.Table:
    """A genre and up to two styles near each artist's place, and tags unrelated to taste."""
    count = len(places)
    tagged = random.random(count) < tagged_share
    styles = [style for genre in _GENRES.values() for style in genre]

    def near(names: list[str], spread: float) -> Array:
        place = places + random.normal(0, spread, count)
        return np.array(names)[np.floor(place * len(names)).astype(np.int64) % len(names)]

    def rows(tags: Array, weight: float, chosen: Array) -> pa.Table:
        table = {"artist_id": artist_ids, "tag": tags, "weight": np.full(count, weight)}
        return pa.table(table).filter(tagged & chosen)

    style, second_style = near(styles, 0.005), near(styles, 0.04)
    unrelated = random.choice(["explicit", "instrumental", "seen live"], count)
    return pa.concat_tables(
        [
            rows(style, 100.0, tagged),
            rows(near(list(_GENRES), 0.01), 70.0, tagged),
            rows(second_style, 40.0, second_style != style),
            rows(unrelated, 20.0, random.random(count) < 0.3),
        ]
    )


def group_rows(
    random: np.random.Generator, user_ids: pa.Array, artist_ids: pa.Array
) -> Iterator[tuple[str, pa.Table]]:
    """Each user has a country. Children get nothing explicit, and one country lacks licences."""
    countries = random.choice(_COUNTRIES, len(user_ids))
    yield "user_groups", pa.table({"user_id": user_ids, "group_name": countries})
    children = user_ids.filter(random.random(len(user_ids)) < 0.08)
    names = pa.repeat("children", len(children))
    yield "user_groups", pa.table({"user_id": children, "group_name": names})
    yield "group_blocks", pa.table({"group_name": ["children"], "tag": ["explicit"]})
    unlicensed = artist_ids.filter(random.random(len(artist_ids)) < 0.05)
    names = pa.repeat("de", len(unlicensed))
    yield "group_blocks", pa.table({"group_name": names, "artist_id": unlicensed})
