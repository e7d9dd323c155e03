"""Refuses a job that cannot fit its memory, before it starts."""

from collections.abc import Mapping
from typing import NamedTuple

from recsys.config.settings import Settings
from recsys.data.inputs import Table, further_tables
from recsys.errors import RecsysError
from recsys.machine import memory_limit
from recsys.pipeline.plan import Request
from recsys.releases.draft import ROWS_PER_INSERT
from recsys.warehouse.database import Connection, run_named, scalar
from recsys.warehouse.impressions import MOST_THREADS, PART_ROWS, WORKING_BYTES
from recsys.warehouse.in_force import sum_impressions

GIGABYTE = 1 << 30


class Sizes(NamedTuple):
    rows: int
    timed_rows: int
    tagged: bool
    users: int
    artists: int
    user_id_bytes: float
    artist_id_bytes: float
    further_bytes: int = 0

    @staticmethod
    def measure(db: Connection, counts: Mapping[str, int]) -> "Sizes":
        users, artists, user_id, artist_id = run_named(db, "pull/sizes").fetchall()[0]
        rows = sum(
            counts[table] for table in ("listens", "plays", "ratings", "trust_edges", "artist_tags")
        )
        timed = counts["listen_times"] + counts["play_times"]
        users, artists = max(users, counts["users"]), max(artists, counts["artists"])
        further = sum(_pulled_bytes(db, table, counts[table.name]) for table in further_tables())
        further += _steering_bytes(db, counts)
        tagged = counts["artist_tags"] > 0
        return Sizes(rows, timed, tagged, users, artists, user_id, artist_id, further)


def _pulled_bytes(db: Connection, table: Table, rows: int) -> int:
    """What a further input takes while the pull holds both DuckDB's result and its own arrays."""
    if not table.matrices:
        return 2 * 8 * len(table.stored) * rows
    sql = f"SELECT approx_count_distinct(hash(user_id, artist_id)) FROM {table.name}"
    pairs: int = scalar(db, sql)
    return 2 * (16 + 8 * len(table.matrices)) * pairs


def _steering_bytes(db: Connection, counts: Mapping[str, int]) -> int:
    """What feedback, groups, outside lists and impressions take. Only the last are aggregated."""
    needed = 24 * sum(counts[table] for table in ("feedback", "user_groups", "outside_lists"))
    if rows := counts["impressions"]:
        sum_impressions(db)
        sql = "SELECT sum(pairs) / sum(row_count) FROM impression_sums WHERE pairs > 0"
        pairs = rows * min(scalar(db, sql) or 1, 1)
        # Three values and an index, a surface's value and index, and room for growing arrays.
        needed += int(28 * pairs) + WORKING_BYTES * min(rows, MOST_THREADS * PART_ROWS)
    return needed


def needed_bytes(settings: Settings, sizes: Sizes, learns: bool) -> float:
    """An estimate of the peak, a little above those that `benchmarks/memory.py` measures."""
    neighbors = min(max(settings.cfbis.k, settings.cfbis.reverse_k), sizes.artists)
    listed = min(settings.lists.length, sizes.artists)
    # Ids are spelled out for each row of a table as it is written, a batch at a time.
    ids = max(
        min(sizes.artists * neighbors, ROWS_PER_INSERT) * 2 * sizes.artist_id_bytes,
        min(sizes.users * listed, ROWS_PER_INSERT) * (sizes.user_id_bytes + sizes.artist_id_bytes),
    )
    ids += 4 * (sizes.users * sizes.user_id_bytes + sizes.artists * sizes.artist_id_bytes)
    needed = 0.47e9 + 1.05 * ids + 22 * sizes.rows + 38 * sizes.timed_rows + sizes.further_bytes
    needed += 100 * sizes.users + (100 + 31 * neighbors) * sizes.artists
    if learns:
        needed += 0.4e9 + 10 * sizes.rows + 32 * sizes.timed_rows + 0.6e9 * sizes.tagged
        # A smaller service keeps more factors and links for each artist.
        needed += 100 * sizes.users + 620 * sizes.artists + 2900 * min(sizes.artists, 100_000)
    return needed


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
