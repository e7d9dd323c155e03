"""Finds whom a refresh must score again, by a checksum of each user's rows that a release keeps."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.data.inputs import rule_fingerprints
from recsys.data.sparse import Array
from recsys.errors import RunNeededError
from recsys.pipeline.model_store import users_name
from recsys.releases.artifacts import Artifact, positions_of
from recsys.releases.audits import blocked_details, blocked_rows
from recsys.releases.manifest import REFRESHED, Release
from recsys.releases.release_file import reading, tables_of
from recsys.warehouse.changed_users import pull_users
from recsys.warehouse.database import Connection
from recsys.warehouse.fingerprints import Inputs
from recsys.warehouse.rules import RuleRows
from recsys.warehouse.snapshot import Snapshot

CHECKSUMS = "checksums"
"""The name of the artifact."""
COLUMNS = "checksum", "activity"
"""Of all of a user's rows, and of those that the models learn from."""
MOST_USERS = 0.5
"""When the activity of a larger share of the users has changed, the models are out of date."""


def keep_checksums(draft: Release, checksums: pa.Table) -> None:
    user_ids, no_artists = checksums["user_id"].combine_chunks(), pa.array([], pa.string())
    arrays = {name: checksums[name].to_numpy() for name in COLUMNS}
    metadata, axes = {"fingerprints": draft.manifest.fingerprints}, dict.fromkeys(COLUMNS, (0,))
    Artifact(user_ids, no_artists, arrays, metadata, axes, version=2).add_to(draft, CHECKSUMS)


def changed_inputs(live: Release, inputs: Inputs) -> set[str]:
    """Since every user's lists were last made. A run of only some stages does not count."""
    before = _kept_checksums(live).metadata["fingerprints"]
    return {
        name for name, value in inputs.fingerprints.items() if before.get(name, "0:None") != value
    }


def _kept_checksums(live: Release) -> Artifact:
    kept = Artifact.of(live, CHECKSUMS)
    if not kept or kept.version < 2:
        raise RunNeededError("the live release does not say which rows it was computed from")
    return kept


@dataclass(frozen=True)
class Changes:
    """User ids."""

    rescored: pa.Array
    """Those whose rows have changed, and those whose lists hold something that must go."""
    gone: pa.Array
    """Those who have left the warehouse."""
    since_run: pa.Array
    """`rescored`, and those whom earlier refreshes scored."""

    @staticmethod
    def find(live: Release, checksums: pa.Table, inputs: Inputs, rules: RuleRows) -> "Changes":
        new_inputs = changed_inputs(live, inputs)
        if "artist_aliases" in new_inputs:
            raise RunNeededError("artists have been merged or unmerged, which changes the aliases")
        kept, user_ids = _kept_checksums(live), checksums["user_id"].combine_chunks()
        before = positions_of(user_ids, kept.user_ids)

        def differs(column: str) -> Array:
            earlier = np.append(kept.arrays[column], 0)[before]
            return np.asarray((before < 0) | (earlier != checksums[column].to_numpy()))

        gone = kept.user_ids.filter(positions_of(kept.user_ids, user_ids) < 0).drop_null()
        count, users = int(differs("activity").sum()) + len(gone), len(user_ids) + len(gone)
        if count > MOST_USERS * users:
            raise RunNeededError(f"most users have changed ({count:,} of {users:,})")
        changed = differs("checksum")
        with reading(live.results) as db:
            queries = _shown_blocked(db, rules) if rule_fingerprints() & new_inputs else []
            queries += _offered_absent(db, gone, erased=kept.user_ids.null_count > 0)
            for query in queries:
                found = positions_of(db.sql(query).to_arrow_table().column(0), user_ids)
                changed[found[found >= 0]] = True
        rescored, earlier = user_ids.filter(changed), Artifact.of(live, REFRESHED)
        since_run = [
            rescored,
            *([earlier.user_ids.filter(earlier.arrays["held"])] if earlier else []),
        ]
        return Changes(rescored, gone, _distinct(since_run))

    def pull(
        self, db: Connection, live: Release, checksums: pa.Table, configured: Collection[str]
    ) -> Snapshot:
        """A snapshot with every id that the release knows, and the activity of `since_run`.

        Users who have left stay listed, and are offered to nobody, so that an erasure can tell that
        the release's file once had their rows.
        """
        artifacts = {name: Artifact.load(path) for name, path in live.artifact_files().items()}
        present = checksums["user_id"].combine_chunks()
        earlier = [artifacts[REFRESHED].user_ids] if REFRESHED in artifacts else []
        users = _distinct([present, self.gone, *earlier])
        artists = _distinct([each.artist_ids for each in artifacts.values()])
        ignored_times = artifacts[users_name(live.manifest.fitted_by)].arrays["ignored_times"]
        snapshot = pull_users(db, self.since_run, users, artists, ignored_times, configured)
        absent = positions_of(snapshot.user_ids, present) < 0
        rules = replace(snapshot.data.rules, opted_out=snapshot.data.rules.opted_out | absent)
        return replace(snapshot, data=replace(snapshot.data, rules=rules))


def _distinct(lists: list[pa.Array]) -> pa.Array:
    """The ids of all the lists. Most lists are empty or equal to the longest, and cost nothing."""
    longest = max(lists, key=len)
    others = [ids for ids in lists if len(ids) and not ids.equals(longest)]
    return (pc.unique(pa.concat_arrays([longest, *others])) if others else longest).drop_null()


def _shown_blocked(db: Connection, rules: RuleRows) -> list[str]:
    """SQL for the users whose lists hold something that is now blocked."""
    rules.load_into(db)
    return [
        f"SELECT DISTINCT user_id FROM {table.name} WHERE rowid IN ({rows})"
        for table in tables_of(db).values()
        if table.owner == "user_id"
        for rows in (blocked_rows(table), *blocked_details(table).values())
    ]


def _offered_absent(db: Connection, gone: pa.Array, erased: bool) -> list[str]:
    """SQL for the users who were offered someone who has left, or may have been erased."""
    db.register("gone", pa.table({"user_id": gone}))
    offered = "SELECT DISTINCT user_id FROM {0} WHERE friend_id IN (FROM gone)"
    short = "SELECT user_id FROM {0} GROUP BY 1 HAVING count(*) < (SELECT max(rank) FROM {0})"
    tables = [table for table in tables_of(db).values() if table.member_kind == "user"]
    return [
        *(offered.format(table.name) for table in tables if len(gone)),
        *(short.format(table.name) for table in tables if erased and table.ranked),
    ]
