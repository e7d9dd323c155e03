"""Counts how many of the artists that the live release listed were then played.

Each release keeps the user–artist pairs that the warehouse had when it was made. A pair that the
newest release lacks is a new play. So no times are needed, and once a release has been published,
no play before it can be counted again.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from recsys.config import Config
from recsys.data.dataset import Rules
from recsys.data.exclusions import Exclusions
from recsys.data.sparse import (
    Array,
    Matrix,
    column_counts,
    keep_entries,
    row_counts,
    row_of_entries,
    union,
    values_at,
)
from recsys.kernels.exclude import first_permitted
from recsys.releases import store
from recsys.releases.artifacts import ARTIFACT_SUFFIX, Artifact, positions_of
from recsys.releases.manifest import Release
from recsys.releases.publisher import Publisher
from recsys.releases.release_file import reading, table_names
from recsys.warehouse.aliases import artists_by_alias
from recsys.warehouse.database import Connection, limit_resources, run_named, scalar, transaction
from recsys.warehouse.snapshot import Snapshot

log = logging.getLogger(__name__)

SEEN = "seen"
"""The name of the artifact that holds a release's pairs, and of its one array."""

Row = tuple[Any, ...]
"""A row of the table `outcomes`."""


@dataclass(frozen=True)
class PendingOutcomes:
    """What is left to do if the run publishes."""

    snapshot: Snapshot
    rows: list[Row]

    @contextmanager
    def publishing(self, publisher: Publisher, draft: Release) -> Iterator[None]:
        """Wraps the publication of `draft`."""
        with _never_failing():
            _keep_seen(draft, self.snapshot)
        yield
        if not publisher.replaced:
            with _never_failing(), transaction(publisher.db):
                _add(publisher.db, self.rows)


def record_outcomes(config: Config, db: Connection, snapshot: Snapshot) -> PendingOutcomes:
    """Judge the published lists by the new plays in `snapshot`. Call it with the warehouse held."""
    with _never_failing():
        newest = store.load_release(config, max(store.kept_ids(config), default=None))
        live = store.live_run_id(config)
        if newest and live and live <= newest.run_id and (kept := _kept_seen(newest)):
            rows = _count(config, snapshot, *_aligned(kept, snapshot, artists_by_alias(db)))
            # Until a later release exists, every run counts the same plays, so it replaces what
            # the last run wrote. After a rollback the live release's earlier counts must stay,
            # so the new ones are added to them only when this run publishes.
            with transaction(db):
                db.execute("DELETE FROM outcomes WHERE run_id >= ?", [newest.run_id])
                if live < newest.run_id:
                    return PendingOutcomes(snapshot, rows)
                _add(db, rows)
    return PendingOutcomes(snapshot, [])


@contextmanager
def _never_failing() -> Iterator[None]:
    """A measurement is not worth a release."""
    try:
        yield
    except Exception as error:
        log.warning("Could not record outcomes: %s", error)


def _add(db: Connection, rows: list[Row]) -> None:
    for row in rows:
        run_named(db, "outcomes/add", row)


def _keep_seen(draft: Release, snapshot: Snapshot) -> None:
    path = draft.folder / f"{SEEN}{ARTIFACT_SUFFIX}"
    path.unlink(missing_ok=True)  # it was carried over as a link to the last release's file
    draft.manifest.artifacts.pop(SEEN, None)
    arrays = {SEEN: snapshot.data.seen}
    try:
        Artifact(snapshot.user_ids, snapshot.artist_ids, arrays, {}, {SEEN: (0,)}, 1).save(path)
    except OSError:
        path.unlink(missing_ok=True)  # half a file would make the release count as damaged
        raise
    draft.manifest.artifacts[SEEN] = {"version": 1, "features": []}


def _kept_seen(release: Release) -> Artifact | None:
    files = release.artifact_files()
    if SEEN in files:
        return Artifact.load(files[SEEN])
    if release.manifest.format_version or "lists" not in files:
        return None
    lists = Artifact.load(files["lists"])  # in format 0, the pairs are among the list model's
    seen = union(lists.arrays["user_listens"], lists.arrays["user_ratings"])
    return Artifact(lists.user_ids, lists.artist_ids, {SEEN: seen}, {})


def _aligned(kept: Artifact, snapshot: Snapshot, aliases: dict[str, str]) -> tuple[Array, Matrix]:
    """The snapshot's users whom the release knew, and what each had seen, in its columns.

    Whoever had heard an alias had heard its artist, so merging two artists makes no new play.
    """
    rows = positions_of(snapshot.user_ids, kept.user_ids)
    users = np.flatnonzero(rows >= 0)
    columns = positions_of(kept.artist_ids, snapshot.artist_ids).astype(np.int32)
    merged = positions_of(list(aliases), kept.artist_ids)
    artists = positions_of(list(aliases.values()), snapshot.artist_ids)
    columns[merged[merged >= 0]] = artists[merged >= 0]

    seen = kept.arrays[SEEN][rows[users]]
    if (columns < 0).any():
        seen = keep_entries(seen, (columns >= 0)[seen.indices])
    shape = len(users), snapshot.data.artists
    seen = csr_array((np.ones(seen.nnz, np.bool_), columns[seen.indices], seen.indptr), shape)
    seen.sum_duplicates()
    return users, seen


def _count(config: Config, snapshot: Snapshot, users: Array, before: Matrix) -> list[Row]:
    new = snapshot.data.seen[users] > before
    active = np.flatnonzero(row_counts(new))
    if not len(active):
        return []
    new, users = new[active], users[active]
    with reading(config.published) as db:
        limit_resources(db, config.settings.compute)
        length = scalar(db, "SELECT max(rank) FROM recommendations") or 1
        excluded = _exclusions(snapshot.data.rules, users, before[active])
        counts, charted = first_permitted(_chart(db, snapshot, before), excluded, length)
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
        return run_named(db, "outcomes/count").fetchall()


def _exclusions(rules: Rules, users: Array, seen: Matrix) -> Exclusions:
    groups = None if rules.groups is None else rules.groups[users]
    pairs = union(seen, rules.blocked_pairs[users])
    return Exclusions(pairs, rules.blocked_artists, groups, rules.barred)


def _chart(db: Connection, snapshot: Snapshot, before: Matrix) -> Array:
    """The published charts in order. They are short, so the other artists follow by audience."""
    parts = []
    for name in "trending_artists", "popular_artists":
        if name in table_names(db):
            ids = db.sql(f"SELECT artist_id FROM {name} ORDER BY rank").to_arrow_table().column(0)
            parts.append(positions_of(ids, snapshot.artist_ids))
    audiences = column_counts(before)
    parts.append(np.argsort(-audiences, kind="stable")[: np.count_nonzero(audiences)])
    order = np.concatenate(parts)
    order = order[np.sort(np.unique(order, return_index=True)[1])]
    return order[order >= 0].astype(np.int32)
