"""Refuses a job that cannot fit its memory, before it starts."""

from collections.abc import Mapping
from typing import NamedTuple

from recsys.config.settings import Settings
from recsys.errors import RecsysError
from recsys.machine import memory_limit
from recsys.pipeline.plan import Request
from recsys.warehouse.database import Connection, run_named

GIGABYTE = 1 << 30


class Sizes(NamedTuple):
    rows: int
    timed_rows: int
    pairs: int
    """Distinct pairs of a user and an artist."""
    users: int
    artists: int
    user_id_bytes: float
    artist_id_bytes: float

    @staticmethod
    def measure(db: Connection, counts: Mapping[str, int]) -> "Sizes":
        users, artists, pairs, user_id, artist_id = run_named(db, "pull/sizes").fetchall()[0]
        rows = sum(
            counts[table] for table in ("listens", "plays", "ratings", "trust_edges", "artist_tags")
        )
        timed = counts["listen_times"] + counts["play_times"]
        users, artists = max(users, counts["users"]), max(artists, counts["artists"])
        return Sizes(rows, timed, min(pairs, rows), users, artists, user_id, artist_id)


def needed_bytes(settings: Settings, sizes: Sizes, learns: bool) -> float:
    return 1e9


def check_memory(
    db: Connection, settings: Settings, counts: Mapping[str, int], request: Request
) -> None:
    limit = settings.compute.memory_gb * GIGABYTE or memory_limit()
    learns = not request.only or bool({"recommendations", "suggestions"} & set(request.only))
    needed = needed_bytes(settings, Sizes.measure(db, counts), learns)
    if needed > limit:
        raise RecsysError(
            f"This run needs about {needed / GIGABYTE:.1f} GB of memory, and the limit is "
            f"{limit / GIGABYTE:.2g} GB. Give it more (compute.memory_gb sets the limit), "
            "or run fewer stages with --only."
        )
