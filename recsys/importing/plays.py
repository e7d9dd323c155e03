"""Merges single plays, so that a play counts once however many exports hold it."""

from collections import defaultdict
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from recsys.importing.gathering import one_per_key, register, view
from recsys.importing.names import lead_of
from recsys.importing.staging import Staged
from recsys.warehouse.database import Connection, run_named, scalar

Copies = Literal["most", "all"] | None
"""For rows that are all real plays: keep as many as the input or the table has, or add them all."""

_PLAY = ["user_id", "artist_id", "played_at"]
_RECORD = [*_PLAY, "track_hash", "seconds_before", "has_artist_id"]


class Counts(NamedTuple):
    incoming: int
    added: int
    changed: int
    removed: int = 0


def merge_plays(db: Connection, inputs: dict[int, Staged], replace: bool, copies: Copies) -> Counts:
    is_exact = bool(copies) or any(s.source.row_identity is not None for s in inputs.values())
    db.execute("SET VARIABLE is_exact = ?", [is_exact])
    formats = defaultdict(list)
    for number, staged in inputs.items():
        layout = staged.source.layout
        formats[layout.export, layout.stamps_end, str(layout.cells)].append(number)
    for number, sources in enumerate(formats.values()):
        _define_records(db, inputs[sources[0]], sources, copies)
        if number == 0 and len(formats) > 1:
            db.execute("CREATE OR REPLACE TEMP TABLE all_records AS FROM records")
        elif number:
            _match(db, "records", "SELECT *, 1 AS copies FROM all_records")
            _delete_outdated(db, "all_records", _RECORD)
            db.execute("INSERT INTO all_records BY NAME FROM arrivals")
    new = "all_records" if len(formats) > 1 else "records"
    incoming, stored = (scalar(db, f"SELECT count(*) FROM {name}") for name in (new, "plays"))
    added, changed = incoming, 0
    if is_matched := stored and copies != "all":
        has_details = all(staged.source.layout.has_details for staged in inputs.values())
        run_named(db, "import/stored_plays", is_history=str(has_details))
        added, changed = _match(db, new, "FROM stored_plays")
    if replace or not stored:
        db.execute("DELETE FROM plays; DELETE FROM play_details")
    elif is_matched:
        _delete_outdated(db, "plays", _PLAY)
        _delete_outdated(db, "play_details", _RECORD)
        new = "arrivals"
    db.execute(f"INSERT INTO plays BY NAME SELECT {', '.join(_PLAY)} FROM {new}")
    db.execute(f"INSERT INTO play_details BY NAME FROM {new} WHERE seconds_before IS NOT NULL")
    return Counts(incoming, added, changed, stored - (incoming - added) if replace else 0)


def _define_records(db: Connection, first: Staged, sources: list[int], copies: Copies) -> None:
    """The plays of files in one format, each once. Those without a time can only be counted."""
    layout = first.source.layout
    seconds = "coalesce(ms_played / 1000, seconds_played, minutes_played * 60, 0)"
    lead = f"least({seconds}, 86400)" if layout.stamps_end else 0
    has_details = "played_at IS NOT NULL" if layout.has_details else "false"
    rows = f"""
        SELECT {", ".join(_PLAY)}, variant, source, if({has_details}, track, NULL) AS track_hash,
            if({has_details}, {lead}, NULL)::INTEGER AS seconds_before,
            if({has_details}, has_artist_id, NULL) AS has_artist_id
        FROM kept WHERE source IN {sources}"""
    if not copies:
        key = [*_PLAY, "if(played_at IS NULL, NULL, variant)"]
        repeats = f"""
            SELECT DISTINCT ON ({", ".join(key)}, copy) * EXCLUDE copy FROM (
                SELECT *, 0 AS copy FROM repeats WHERE played_at IS NOT NULL UNION ALL
                SELECT *, row_number() OVER (PARTITION BY user_id, artist_id, source)
                FROM repeats WHERE played_at IS NULL
            ) ORDER BY has_artist_id DESC"""
        one_per_key(db, "distinct_plays", rows, key, repeats)
        rows = "FROM distinct_plays"
    view(db, "records", f"SELECT {', '.join(_RECORD)} FROM ({rows})")


def _match(db: Connection, new: str, old: str) -> tuple[int, int]:
    """Define `arrivals` and `outdated`. Returns how many plays are new, and how many change."""
    run_named(db, "import/changed_users", new=new, old=old)
    if "stored_plays" in old:
        run_named(db, "import/prune_play_details")
    run_named(db, "import/unmatched_plays")
    names = "SELECT artist_id, min(name) FROM (SELECT DISTINCT artist_id FROM unmatched)"
    artists = db.sql(f"{names} LEFT JOIN artists USING (artist_id) GROUP BY 1").fetchall()
    register(db, "leads", ["artist_id", "lead"], [(i, lead_of(name or i)) for i, name in artists])
    pairs = run_named(db, "import/play_pairs").fetchnumpy()
    chosen = _one_to_one(pairs["new_id"], pairs["old_id"])
    db.register("chosen", pa.table({"pair": pairs["pair"][chosen]}))
    [(added, changed)] = run_named(db, "import/matched_plays").fetchall()
    return added, changed


def _one_to_one(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """Of pairs in order of preference, marks each that shares no record with a marked one."""
    _, ids, uses = np.unique(np.concatenate([new, old]), return_inverse=True, return_counts=True)
    new, old = ids.reshape(2, -1)
    chosen, taken = (uses[new] == 1) & (uses[old] == 1), np.zeros(len(uses), bool)
    for at in np.flatnonzero(~chosen):
        if not (taken[new[at]] or taken[old[at]]):
            chosen[at] = taken[new[at]] = taken[old[at]] = True
    return np.asarray(chosen)


def _delete_outdated(db: Connection, table: str, columns: list[str]) -> None:
    same = " AND ".join(f"stored.{name} IS NOT DISTINCT FROM gone.{name}" for name in columns)
    run_named(db, "import/delete_copies", table=table, columns=", ".join(columns), same=same)
