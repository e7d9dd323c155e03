"""Finds whom a refresh must rescore, or else why a run is needed."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recsys.config.settings import Settings
from recsys.errors import RunNeededError
from recsys.pipeline.plan import Plan, Request, make_plan
from recsys.releases.artifacts import Artifact, positions_of
from recsys.releases.audits import blocked_details, blocked_rows
from recsys.releases.manifest import REFRESHED, Release
from recsys.releases.release_file import reading, tables_of
from recsys.warehouse.database import Connection
from recsys.warehouse.fingerprints import Inputs
from recsys.warehouse.rules import RuleRows

CHECKSUMS = "checksums"
"""The name of an artifact, and of its one array: a checksum of each user's rows."""
MOST_USERS = 0.5
"""When a larger share of the users has changed, the models no longer describe the service."""
RULE_INPUTS = {"blocked_artists", "blocked_friends", "group_blocks", "blocked_tags", "withheld"}


def keep_checksums(draft: Release, checksums: pa.Table) -> None:
    user_ids = checksums["user_id"].combine_chunks()
    arrays = {CHECKSUMS: checksums["checksum"].to_numpy()}
    metadata = {"fingerprints": draft.manifest.fingerprints}
    Artifact(user_ids, pa.array([], pa.string()), arrays, metadata, {CHECKSUMS: (0,)}, 1).add_to(
        draft, CHECKSUMS
    )


def changed_inputs(live: Release, inputs: Inputs) -> set[str]:
    """Since every user's lists were last made. A run of only some stages does not count."""
    before = _kept_checksums(live).metadata["fingerprints"]
    return {name for name, value in inputs.fingerprints.items() if before.get(name) != value}


def _kept_checksums(live: Release) -> Artifact:
    if kept := Artifact.of(live, CHECKSUMS):
        return kept
    raise RunNeededError("the live release does not say which rows it was computed from")


def plan_refresh(settings: Settings, inputs: Inputs, live: Release) -> Plan:
    """The plan of a run, once it is sure that the live models are those that a run would use."""
    manifest = live.manifest
    if "recommendations" not in manifest.stages:
        raise RunNeededError("the stage recommendations has never run")
    plan = make_plan(Request(), settings, inputs, manifest.cfbis_input or "", manifest)
    changed = {
        key
        for name, new in plan.bases.items()
        for old in ([manifest.stages[name]] if name in manifest.stages else [])
        for key in {*old, *new} - {*inputs.fingerprints, REFRESHED, "cfbis_input"}
        if old.get(key) != new.get(key) and not key.startswith("stage ")
    }
    if any(key.partition(" ")[0] == "code" for key in changed):
        raise RunNeededError("the code has changed since the live models were fitted")
    if changed:
        raise RunNeededError(f"settings have changed ({', '.join(sorted(changed))})")
    if "artist_aliases" in changed_inputs(live, inputs):
        raise RunNeededError("artists have been merged or unmerged, which changes the aliases")
    return plan


@dataclass(frozen=True)
class Changes:
    """User ids."""

    rescored: pa.Array
    gone: pa.Array
    """Those who have left the warehouse."""

    @staticmethod
    def find(live: Release, checksums: pa.Table, inputs: Inputs, rules: RuleRows) -> "Changes":
        kept, user_ids = _kept_checksums(live), checksums["user_id"].combine_chunks()
        before = positions_of(user_ids, kept.user_ids)
        earlier = np.append(kept.arrays[CHECKSUMS], 0)[before]
        changed = (before < 0) | (earlier != checksums["checksum"].to_numpy())
        stays = np.zeros(len(kept.user_ids) + 1, np.bool_)
        stays[before] = True
        gone = kept.user_ids.filter(~stays[:-1]).drop_null()

        new_rules = RULE_INPUTS & changed_inputs(live, inputs)
        with reading(live.results) as db:
            queries = _barred(db, rules) if new_rules else []
            queries += _friendless(db, gone, erased=kept.user_ids.null_count > 0)
            for query in queries:
                found = positions_of(db.sql(query).to_arrow_table().column(0), user_ids)
                changed[found[found >= 0]] = True
        count, users = int(changed.sum()) + len(gone), len(user_ids) + len(gone)
        if count > MOST_USERS * users:
            raise RunNeededError(f"most users have changed ({count:,} of {users:,})")
        return Changes(user_ids.filter(changed), gone)


def _barred(db: Connection, rules: RuleRows) -> list[str]:
    """SQL for the users whose lists hold something that is now blocked."""
    rules.load_into(db)
    return [
        f"SELECT DISTINCT user_id FROM {table.name} WHERE rowid IN ({rows})"
        for table in tables_of(db).values()
        if table.owner == "user_id"
        for rows in (blocked_rows(table), *blocked_details(table).values())
    ]


def _friendless(db: Connection, gone: pa.Array, erased: bool) -> list[str]:
    """SQL for the users who were offered someone who has left, or may have been erased."""
    db.register("gone", pa.table({"user_id": gone}))
    tables = [table.name for table in tables_of(db).values() if table.member_kind == "user"]
    offered = [f"SELECT DISTINCT user_id FROM {t} WHERE friend_id IN (FROM gone)" for t in tables]
    short = """
        SELECT user_id FROM friend_suggestions GROUP BY user_id
        HAVING count(*) < (SELECT max(rank) FROM friend_suggestions)
    """
    return [*(offered if len(gone) else []), *([short] if erased else [])]
