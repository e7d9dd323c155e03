"""Counts how many of the artists that the live release listed were then played.

Each release knows the user–artist pairs that the warehouse had when it was made. A pair that the
newest release lacks is a new play. So no times are needed, and once a release has been published,
no play before it can be counted again.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import vstack

from recsys.bundled_files import named_sql
from recsys.config import Config
from recsys.data.sparse import (
    Array,
    Matrix,
    column_counts,
    renumbered,
    row_counts,
    row_of_entries,
    union,
    values_at,
)
from recsys.kernels.exclude import first_permitted
from recsys.pipeline.model_store import users_name
from recsys.releases import store
from recsys.releases.artifacts import Artifact, positions_of
from recsys.releases.ledger import Ledger
from recsys.releases.manifest import REFRESHED, Release
from recsys.releases.release_file import reading, table_names, tables_of
from recsys.warehouse.aliases import artists_by_alias
from recsys.warehouse.database import Connection, limit_resources, run_named, scalar, transaction
from recsys.warehouse.snapshot import Snapshot
from recsys.warehouse.steering_inputs import has_rows

log = logging.getLogger(__name__)

_SUMS = ", ".join(f"{n} = o.{n} + n.{n}" for n in ("users", "listed", "played", "chart_played"))


@dataclass(frozen=True)
class LateOutcomes:
    """Counts that are recorded only if the job publishes."""

    rows: pa.Table | None = None
    """In the columns of `surface_outcomes`."""

    def add_to(self, db: Connection) -> None:
        with _never_failing(), transaction(db):
            _add(db, self.rows)


def record_outcomes(config: Config, db: Connection, snapshot: Snapshot) -> LateOutcomes:
    """Judge the published lists by the new plays in `snapshot`. Call it with the warehouse held.

    The snapshot may lack the activity of users whose rows have not changed.
    """
    with _never_failing():
        published = [n for n in Ledger(db).published_ids() if n in store.kept_ids(config)]
        newest = store.load_release(config, published[-1]) if published else None
        live = store.live_run_id(config)
        if newest and live and (live in published or live < newest.run_id):
            if not (kept := _kept_seen(newest)):
                return LateOutcomes()
            rows = _count(config, db, snapshot, kept)
            # Until a later release exists, every run counts the same plays, so it replaces what
            # the last run wrote. After a rollback the live release's earlier counts must stay,
            # so the new ones are added to them only when this run publishes.
            with transaction(db):
                for table in "outcomes", "surface_outcomes":
                    sql = f"DELETE FROM {table} WHERE run_id = ? OR run_id > ?"
                    db.execute(sql, [newest.run_id, max(published)])
                if live != newest.run_id:
                    return LateOutcomes(rows)
                _add(db, rows)
    return LateOutcomes()


@contextmanager
def _never_failing() -> Iterator[None]:
    """A measurement is not worth a release."""
    try:
        yield
    except Exception as error:
        log.warning("Could not record outcomes: %s", error)


def _add(db: Connection, rows: pa.Table | None) -> None:
    if rows is not None:
        db.register("counted", rows)
        run_named(db, "outcomes/add", sums=_SUMS)


def _kept_seen(release: Release) -> list[Artifact]:
    """The release's pairs, in the matrices of some parts. The first part with a user is right."""
    manifest = release.manifest
    if manifest.format_version >= 2:
        names = [users_name(manifest.fitted_by)]
        found = [
            Artifact.of(release, n) for n in ([REFRESHED, *names] if manifest.refresh else names)
        ]
        return [_pairs_in(artifact, ".") for artifact in found if artifact]
    # Earlier formats kept the pairs with the list models, and any newer ones in `seen`.
    seen, lists = Artifact.of(release, "seen"), Artifact.of(release, "lists")
    if manifest.format_version and not seen:
        return []
    fitted = [_pairs_in(lists, "Taste." if lists.version else "user_")] if lists else []
    return [*([seen] if seen else []), *fitted]


def _pairs_in(artifact: Artifact, prefix: str) -> Artifact:
    user_ids = artifact.user_ids
    if "held" in artifact.arrays:
        user_ids = user_ids.take(pa.array(np.arange(len(user_ids)), mask=~artifact.arrays["held"]))
    pairs = {name: artifact.arrays[prefix + name] for name in ("listens", "ratings")}
    return Artifact(user_ids, artifact.artist_ids, pairs, {})


def _columns(kept: Artifact, snapshot: Snapshot, aliases: dict[str, str]) -> Array:
    """The snapshot's position of each of the kept artists.

    Whoever had heard an alias had heard its artist, so merging two artists makes no new play.
    """
    columns = positions_of(kept.artist_ids, snapshot.artist_ids).astype(np.int32)
    merged = positions_of(list(aliases), kept.artist_ids)
    artists = positions_of(list(aliases.values()), snapshot.artist_ids)
    columns[merged[merged >= 0]] = artists[merged >= 0]
    return columns


def _aligned(
    kept: list[Artifact], snapshot: Snapshot, aliases: dict[str, str]
) -> tuple[Array, Matrix, Array]:
    """The snapshot's listeners whom the release knew, what each had seen, and the audiences."""
    width, left = snapshot.data.artists, np.flatnonzero(row_counts(snapshot.data.seen))
    users, seen, audiences = [], [], np.zeros(width)
    for part in kept:
        matrices, columns = part.arrays.values(), _columns(part, snapshot, aliases)
        rows = positions_of(snapshot.user_ids.take(left), part.user_ids)
        users.append(left[rows >= 0])
        seen.append(
            renumbered(union(*(each[rows[rows >= 0]] for each in matrices)), columns, width)
        )
        left = left[rows < 0]
        for counts in map(column_counts, matrices):
            audiences = np.maximum(audiences, np.bincount(columns + 1, counts, width + 1)[1:])
    return np.concatenate(users), vstack(seen, format="csr"), audiences


def _count(
    config: Config, warehouse: Connection, snapshot: Snapshot, kept: list[Artifact]
) -> pa.Table | None:
    users, before, audiences = _aligned(kept, snapshot, artists_by_alias(warehouse))
    new = snapshot.data.seen[users] > before
    active = np.flatnonzero(row_counts(new))
    if not len(active):
        return None
    new, users = new[active], users[active]
    with reading(config.published) as db:
        limit_resources(db, config.settings.compute)
        published = _published_rows(db)
        length = scalar(db, f"SELECT max(rank) FROM ({published})") or 1
        excluded = snapshot.data.rules[users].for_serving().artist_exclusions(before[active])
        counts, charted = first_permitted(_chart(db, snapshot, audiences), excluded, length)
        owners = np.repeat(np.arange(len(users)), counts)
        hits = np.flatnonzero(values_at(new, owners, charted))
        ranks = hits - (np.cumsum(counts) - counts)[owners[hits]] + 1
        artist_ids = snapshot.artist_ids.take(new.indices)
        tables = {
            "active_users": {"n": np.arange(len(users)), "user_id": snapshot.user_ids.take(users)},
            "new_plays": {"n": row_of_entries(new), "artist_id": artist_ids},
            "chart_hits": {"n": owners[hits], "rank": ranks},
        }
        for name, columns in tables.items():
            db.register(name, pa.table(columns))
        offered = f"FROM ({published}) JOIN active_users USING (user_id)"
        db.execute(f"CREATE TEMP VIEW offered AS {offered}")
        count = named_sql("outcomes/count").format(is_shown=_is_shown(db, warehouse))
        return db.sql(count).to_arrow_table()


def _published_rows(db: Connection) -> str:
    """SQL for the main list and the shelves, less those that hold only artists heard before."""
    columns = "user_id, artist_id, rank"
    rows = f"SELECT {columns}, source, NULL::VARCHAR AS shelf FROM recommendations"
    if shelves := tables_of(db).get("shelves"):
        source = "source" if "source" in shelves.columns else "'shelf'"
        rows += f"""
            UNION ALL SELECT {columns}, {source}, shelf FROM shelves t
            WHERE NOT {shelves.names["offers_seen"]}"""
    return rows


def _is_shown(db: Connection, warehouse: Connection) -> str:
    """SQL: does a row of `offered` have an impression? Only hashes pass between the two files."""
    if not has_rows(warehouse, "impressions"):
        return "NULL"
    key = "hash(user_id, artist_id, coalesce(shelf, ''))"
    warehouse.register("offered_keys", db.sql(f"SELECT {key} AS key FROM offered").to_arrow_table())
    db.register("shown_keys", warehouse.sql(named_sql("outcomes/shown")).to_arrow_table())
    warehouse.unregister("offered_keys")
    return f"{key} IN (FROM shown_keys)"


def _chart(db: Connection, snapshot: Snapshot, audiences: Array) -> Array:
    """The published charts in order. They are short, so the other artists follow by audience."""
    parts = []
    for name in "trending_artists", "popular_artists":
        if name in table_names(db):
            ids = db.sql(f"SELECT artist_id FROM {name} ORDER BY rank").to_arrow_table().column(0)
            parts.append(positions_of(ids, snapshot.artist_ids))
    parts.append(np.argsort(-audiences, kind="stable")[: np.count_nonzero(audiences)])
    order = np.concatenate(parts)
    order = order[np.sort(np.unique(order, return_index=True)[1])]
    return order[order >= 0].astype(np.int32)
