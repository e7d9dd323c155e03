"""Questions to the live release, answered without NumPy or pandas so that they start fast."""

import logging
from typing import Any

import duckdb

from recsys.config import Config
from recsys.errors import RecsysError
from recsys.releases.release_file import reading_live
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import Connection, Rows, run_named, scalar

log = logging.getLogger(__name__)


def recommend(config: Config, user_id: str) -> Rows:
    with reading_live(config) as db:
        found = Rows.of(run_named(db, "examples/user_list", {"user_id": user_id}))
        if found.rows:
            return found
        if not scalar(db, "SELECT count(*) FROM recommendations"):
            log.warning("The live release has no recommendations. `recsys run` computes them.")
        known = _ask_warehouse(config, "lookups/off_limits", user_id) or []
        popular = Rows.of(run_named(db, "lookups/popular", [[artist for (artist,) in known]]))
    if popular.rows:
        log.warning("User %r has no list in the live release; showing popular artists.", user_id)
    return popular


def similar(config: Config, artist: str, reverse: bool = False) -> Rows:
    with reading_live(config) as db:
        query = "examples/influence_set" if reverse else "examples/fans_also_like"
        return Rows.of(run_named(db, query, {"artist_id": find_artist(db, artist)}))


def friends(config: Config, user_id: str) -> Rows:
    """Suggested and inferred friends from the release, and declared ones from the warehouse."""
    with reading_live(config) as db:
        rows = run_named(db, "lookups/friends", {"user_id": user_id}).fetchall()
    people = _ask_warehouse(config, "lookups/people", user_id, [row[2] for row in rows])
    if people is None:
        log.warning("The warehouse is not available, so declared friends and names are left out.")
    names = {friend: name for friend, name, _ in people or []}
    declared = [friend for friend, _, is_declared in people or [] if is_declared]
    rows = [row for row in rows if row[2] not in declared]
    rows += [("declared", None, friend, None) for friend in declared]
    if not rows:
        log.warning("User %r has no friends and no suggestions.", user_id)
    named = [
        (rank, friend, names.get(friend), score, source) for source, rank, friend, score in rows
    ]
    return Rows(["rank", "friend_id", "name", "score", "source"], named)


def user_names(config: Config, user_ids: list[str]) -> dict[str, str | None]:
    people = _ask_warehouse(config, "lookups/people", None, user_ids) or []
    return {user_id: name for user_id, name, _ in people}


def artist_names(db: Connection, artist_ids: list[str]) -> dict[str, str | None]:
    sql = "SELECT artist_id, name FROM artists WHERE artist_id IN (SELECT unnest(?::VARCHAR[]))"
    return dict(db.execute(sql, [artist_ids]).fetchall())


def listed_as(db: Connection, user_id: str, artist_id: str) -> tuple[int, str] | None:
    """The rank and source of an artist in a user's list."""
    sql = "SELECT rank, source FROM recommendations WHERE user_id = ? AND artist_id = ?"
    found = db.execute(sql, [user_id, artist_id]).fetchall()
    return (found[0][0], found[0][1]) if found else None


def find_artist(db: Connection, artist: str) -> str:
    """The artist with this id, or else the only one with this name."""
    if scalar(db, "SELECT count(*) FROM artists WHERE artist_id = ?", [artist]):
        return artist
    sql = "SELECT artist_id FROM artists WHERE lower(name) = lower(?) ORDER BY artist_id"
    named = [artist_id for (artist_id,) in db.execute(sql, [artist]).fetchall()]
    if len(named) > 1:
        raise RecsysError(f"Several artists are called {artist!r}. Give an id: {', '.join(named)}.")
    if not named:
        raise RecsysError(
            f"The live release has no artist with the id or name {artist!r}. Its table "
            "`artists` lists them all."
        )
    return str(named[0])


def run_query(config: Config, query: str, parameters: Any = None, warehouse: bool = False) -> Any:
    """One read-only statement, as an Arrow table."""
    kinds = [statement.type for statement in duckdb.extract_statements(query)]
    if kinds not in ([duckdb.StatementType.SELECT], [duckdb.StatementType.EXPLAIN]):
        raise RecsysError(
            "Give one read-only query, such as a SELECT. `recsys import` changes the "
            "inputs, and `recsys export` writes files."
        )
    with open_warehouse(config, read_only=True) if warehouse else reading_live(config) as db:
        return db.sql(query, params=parameters).to_arrow_table()


def _ask_warehouse(config: Config, query: str, *parameters: Any) -> list[tuple[Any, ...]] | None:
    """None if the warehouse is locked or out of reach: a look-up never waits."""
    try:
        with open_warehouse(config.changed({"storage.lock_wait_seconds": 0}), read_only=True) as db:
            return run_named(db, query, parameters).fetchall()
    except (RecsysError, OSError):
        return None
