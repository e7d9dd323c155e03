"""Presents staged rows to the warehouse connection as the view `kept`: the rows to load."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from recsys.data.inputs import data_tables
from recsys.importing import tables
from recsys.importing.artists import Catalogue, Mention
from recsys.importing.staging import MENTION, Staged
from recsys.importing.tables import Table
from recsys.importing.workspace import RawTable
from recsys.warehouse.database import Connection, run_named, scalar
from recsys.warehouse.forgotten import forgotten_among

_PODCAST_MS = 20 * 60_000
_CATALOGUE = ("artists", "artist_keys", "artist_aliases")
_HAVE_ARTISTS = (
    *(t.name for t in data_tables() if t.id_columns("artist") and t is not tables.ARTISTS),
    "play_details",
)


def view(db: Connection, name: str, query: str) -> None:
    db.execute(f"CREATE OR REPLACE TEMP VIEW {name} AS {query}")


def register(db: Connection, name: str, columns: Sequence[str], rows: Collection[Any]) -> None:
    cells = [pa.array([row[c] for row in rows], pa.string()) for c in range(len(columns))]
    db.register(name, pa.table(cells, names=columns))


def gather(db: Connection, inputs: dict[int, Staged], unwanted: dict[str, str]) -> Counter[str]:
    """Define `kept`. `unwanted` has SQL tests by reason; returns how many rows each left out.

    Short plays are among the rows, marked `is_skip`. They have been counted as left out already.
    """
    selects = (staged.select(n, with_skips=True) for n, staged in inputs.items())
    view(db, "valid", " UNION ALL ".join(selects))
    tests = dict(unwanted)
    if erased := forgotten_among(db, "SELECT user_id FROM valid UNION SELECT friend_id FROM valid"):
        register(db, "erased", ["id"], [(user_id,) for user_id in erased])
        tests["rows of forgotten users"] = "user_id IN (FROM erased) OR friend_id IN (FROM erased)"
    # Nothing marks a podcast in Spotify's older files, but most of its time is in very long plays.
    exports = {n: staged.source.layout.export for n, staged in inputs.items()}
    sources = [n for n, export in exports.items() if export and export.hides_podcasts]
    if sources := [n for n in sources if "History_music" not in inputs[n].source.name]:
        tests["podcasts, told by their long plays"] = f"""source IN {sources} AND artist_name IN (
            SELECT artist_name FROM valid WHERE source IN {sources} AND NOT is_skip
            GROUP BY artist_name
            HAVING 2 * sum(ms_played) FILTER (ms_played > {_PODCAST_MS}) > sum(ms_played))"""
    left_out: Counter[str] = Counter()
    allowed = "true"
    for reason, test in tests.items():
        failing = f"FROM valid WHERE NOT is_skip AND {allowed} AND ({test})"
        left_out[reason] = scalar(db, f"SELECT count(*) {failing}")
        allowed += f" AND ({test}) IS NOT TRUE"
    view(db, "allowed", f"FROM valid WHERE {allowed}")
    table = next(iter(inputs.values())).source.layout.table
    given = [set(staged.source.layout.cells) for staged in inputs.values()]
    if any(_needs_identifying(db, table, columns) for columns in given):
        histories = [n for n, staged in inputs.items() if _is_history(staged.source)]
        _identify_artists(db, table, histories)
    else:
        view(db, "kept", "SELECT *, true AS has_artist_id FROM allowed")
        view(db, "kept_artists", "SELECT artist_id FROM allowed")
    return +left_out


def sorted_hashes(db: Connection, columns: Sequence[str], rows: str) -> np.ndarray:
    """Sorting hashes takes a fraction of the time and memory of grouping or joining their rows."""
    query = f"SELECT hash({', '.join(columns)}) AS key FROM ({rows})"
    hashes = np.asarray(db.execute(query).fetchnumpy()["key"])
    hashes.sort()
    return hashes


def one_per_key(db: Connection, name: str, rows: str, keys: Sequence[str], repeats: str) -> None:
    """Define a view of `rows`, less those that share a key, plus the query `repeats` over those."""
    key, hashes = f"hash({', '.join(keys)})", sorted_hashes(db, keys, rows)
    repeated = np.unique(hashes[1:][hashes[1:] == hashes[:-1]])
    if not len(repeated):
        view(db, name, rows)
        return
    db.register(f"{name}_hashes", pa.table({"key": repeated}))
    view(db, "repeats", f"FROM ({rows}) WHERE {key} IN (FROM {name}_hashes)")
    db.execute(f"CREATE OR REPLACE TEMP TABLE {name}_merged AS {repeats}")
    singles = f"FROM ({rows}) WHERE {key} NOT IN (FROM {name}_hashes)"
    view(db, name, f"{singles} UNION ALL BY NAME FROM {name}_merged")


def _needs_identifying(db: Connection, table: Table, given: set[str]) -> bool:
    if table is tables.ARTISTS and "artist_id" in given and "artist_mbid" not in given:
        # Its names matter only if there are stand-ins for it to take over.
        made = "FROM artists WHERE artist_id LIKE 'name:%'"
        return bool(scalar(db, f"SELECT EXISTS ({made}) OR EXISTS (FROM artist_keys)"))
    return table is tables.ARTISTS or bool(given & set(MENTION[1:]))


def _is_history(source: RawTable) -> bool:
    """Whether it is a listener's history, and not a table of the service's own."""
    return source.layout.has_details and source.row_identity is None


def _identify_artists(db: Connection, table: Table, histories: list[int]) -> None:
    is_scrobbled = f"source IN {histories}" if histories else "false"
    if table is tables.PLAYS:
        is_scrobbled += " AND verified_mbid IS NULL"
    distinct = db.execute(f"""
        SELECT {", ".join(MENTION)}, bool_and({is_scrobbled}) FROM allowed
        GROUP BY ALL ORDER BY min(row_order)""").fetchall()
    mentions = [Mention(*row[:-1]) for row in distinct]
    scrobbled = {mention for mention, row in zip(mentions, distinct, strict=True) if row[-1]}
    artists, keys, aliases = (db.sql(f"FROM {name}").fetchall() for name in _CATALOGUE)
    known = Catalogue(artists, keys, aliases)
    ids = known.resolve(mentions, scrobbled)
    if table is tables.PLAYS and histories and (credits := known.joint_credits()):
        register(db, "credits", ["artist_id"], [(artist_id,) for artist_id in credits])
        for (stand_in,) in run_named(db, "import/own_credits").fetchall():
            known.move_credit(stand_in, credits[stand_in])
        ids = [
            i if m.artist_id else i and known.current(i) for m, i in zip(mentions, ids, strict=True)
        ]
    named = [] if table in (tables.ARTISTS, *tables.RULES) else ids
    names = {(i, known.names[i]) for i in named if i and known.names.get(i)} - set(artists)
    found = [(*mention, artist_id) for mention, artist_id in zip(mentions, ids, strict=True)]
    register(db, "found", [*MENTION, "found_id"], found)
    register(db, "new_names", ["artist_id", "name"], sorted(names))
    register(db, "new_keys", ["artist_key", "artist_id"], sorted(known.keys - set(keys)))
    register(db, "old_keys", ["artist_key", "artist_id"], set(keys) - known.keys)
    register(db, "new_aliases", ["alias_id", "artist_id"], sorted(known.aliases.items() - aliases))
    register(db, "moves", ["old_id", "new_id"], [(i, known.current(i)) for i in known.moved])
    used = [name for at, name in enumerate(MENTION) if any(row[at] is not None for row in found)]
    same = [f"allowed.{name} IS NOT DISTINCT FROM found.{name}" for name in used]
    run_named(db, "import/save_artists", same=" AND ".join(same) or "true")
    for name in (*_HAVE_ARTISTS, "artist_keys") if known.moved else ():
        db.execute(f"UPDATE {name} SET artist_id = new_id FROM moves WHERE artist_id = old_id")
