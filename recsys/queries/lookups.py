"""Questions to the live release, answered without NumPy or pandas so that they start fast."""

import logging
from typing import Any, NamedTuple

import duckdb

from recsys.bundled_files import named_sql
from recsys.config import Config
from recsys.errors import RecsysError
from recsys.queries.kept_releases import release_name
from recsys.releases.reference_tables import reading_catalogue
from recsys.releases.release_file import reading_live, table_names
from recsys.releases.store import live_release
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import Connection, Rows, run_named, scalar
from recsys.warehouse.in_force import define_in_force

log = logging.getLogger(__name__)

BLOCKED = "blocked, is a placeholder, or has not had its debut yet"


class Listing(NamedTuple):
    rank: int
    source: str
    score: float
    seed_id: str | None = None


def recommend(config: Config, user_id: str) -> Rows:
    with reading_live(config) as db:
        found = Rows.of(run_named(db, "examples/user_list", {"user_id": user_id}))
    if len(found.rows) >= _live_setting(config, "lists.length", 1):
        return found
    if not _has_run(config, "recommendations"):
        log.warning(
            "%s has no recommendations. `recsys run` computes them.",
            release_name(config).capitalize(),
        )
        return found
    limits = _ask_warehouse(config, "lookups/excluded_artists", user_id)
    known, groups = limits[0] if limits else ([], None)
    if not found.rows:
        if limits is None:
            log.warning(
                "The warehouse is not available, so the user's own blocks are unknown, and the "
                "rules of every group apply."
            )
        found = _chart(config, known, groups)
        if found.rows:
            chart = found.rows[0][-1]
            log.warning(
                "User %r has no list in %s; showing %s artists.",
                user_id,
                release_name(config),
                chart,
            )
            return found
    with reading_catalogue(config) as db:
        [(unheard,)] = run_named(db, "lookups/unheard", [known, groups]).fetchall()
    if unheard > len(found.rows) and _live_setting(config, "privacy.min_listeners", 1) > 1:
        log.warning("The list of user %r is short: %s.", user_id, too_few_listeners(config))
    elif not found.rows:
        log.warning("User %r has no list: they know or are blocked from every artist.", user_id)
    return found


def too_few_listeners(config: Config) -> str:
    """Why a small service has little to offer."""
    fewest = _live_setting(config, "privacy.min_listeners", 1)
    return (
        f"an artist with fewer than {fewest} established listeners is reached only through tags "
        "and friends (privacy.min_listeners)"
    )


def _live_setting(config: Config, name: str, default: Any) -> Any:
    """As the live lists were computed, which a run of other stages carries over."""
    live = live_release(config)
    return (live.manifest.stages.get("recommendations", {}) if live else {}).get(name, default)


def _chart(config: Config, known: list[str], groups: list[str] | None) -> Rows:
    """The chart that the last run found best for newcomers, less some artists and groups' rules."""
    live, limits = live_release(config), [known, groups]
    with reading_catalogue(config) as db:
        if live and (live.manifest.accuracy or {}).get("chart") == "trending":
            found = Rows.of(run_named(db, "lookups/chart", limits, chart="trending", score="score"))
            if found.rows:
                return found
        return Rows.of(run_named(db, "lookups/chart", limits, chart="popular", score="listeners"))


def shelf(config: Config, user_id: str, name: str) -> Rows:
    with reading_live(config) as db:
        check_shelf(config, name)
        found = Rows.of(run_named(db, "lookups/shelf", [user_id, name]))
    if not found.rows:
        log.warning(
            "User %r has nothing on the shelf %r in %s.", user_id, name, release_name(config)
        )
    return found


def _shelf_names(config: Config) -> list[str]:
    return [name for name, _ in _live_setting(config, "shelves", [])]


def check_shelf(config: Config, name: str) -> None:
    if name not in (names := _shelf_names(config)):
        choice = f"Choose from {', '.join(names)}" if names else "Add [shelves.NAME], and run"
        raise RecsysError(f"{release_name(config).capitalize()} has no shelf {name!r}. {choice}.")


def similar(config: Config, artist: str, reverse: bool = False) -> Rows:
    with reading_catalogue(config) as db:
        artist_id = find_artist(db, artist)
        served = "similar_artists" in table_names(db) and _has_run(config, "recommendations")
        by_cfbis = reverse or not served
        query = "lookups/nearest_neighbors" if by_cfbis else "examples/fans_also_like"
        query = "examples/influence_set" if reverse else query
        found = Rows.of(run_named(db, query, {"artist_id": artist_id}))
        blocked = is_blocked_for_everyone(db, artist_id)
    if not found.rows:
        if blocked:
            why = f"it is {BLOCKED}"
        elif by_cfbis:
            why = _why_no_neighbors(config, artist_id, reverse)
        else:
            why = "at the last run, no listener or tag linked it to an artist that may be shown"
            if _live_setting(config, "privacy.min_listeners", 1) > 1:
                why += f"; {too_few_listeners(config)}"
        log.warning("%r has no similar artists: %s.", artist, why)
    return found


def is_blocked_for_everyone(db: Connection, artist_id: str) -> bool:
    sql = "SELECT EXISTS (FROM globally_blocked_artists WHERE artist_id = ?)"
    return bool(scalar(db, sql, [artist_id]))


def _why_no_neighbors(config: Config, artist_id: str, reverse: bool) -> str:
    [(listeners,)] = _ask_warehouse(config, "lookups/artist_details", artist_id) or [(None,)]
    needed = config.settings.cfbis.min_common
    if not _has_run(config, "neighbors"):
        return "the stage neighbors has never run"
    if listeners is not None and listeners < needed:
        return f"two artists must share {needed} listeners or raters, and it has {listeners}"
    if reverse:
        return "no other artist has it among its nearest"
    return f"at the last run, no other artist shared {needed} listeners or raters who agree on both"


def friends(config: Config, user_id: str) -> Rows:
    """Suggested and inferred friends from the release, and the others from the warehouse."""
    with reading_live(config) as db:
        offered = run_named(db, "lookups/friends", {"user_id": user_id}).fetchall()
    people = _ask_warehouse(config, "lookups/people", user_id, [row[2] for row in offered])
    if people is None:
        log.warning(
            "The warehouse is not available, so names and declared and mutual friends are left out."
        )
    if not any(source == "suggested" for source, *_ in offered):
        log.warning("User %r has no suggestions: %s.", user_id, _why_none(config, user_id))
    details = {person: fields for person, *fields in people or []}
    rows = []
    for source, rank, friend, score in offered:
        name, declared, *mutual = details.get(friend, [None] * 4)
        if not declared:
            rows.append((rank, friend, name, score, source, *mutual))
    for friend, (name, declared, *_) in details.items():
        if declared:
            rows.append((None, friend, name, None, "declared", None, None))
    columns = ["rank", "friend_id", "name", "score", "source", "mutual_friends", "mutual_names"]
    return Rows(columns, rows)


def _why_none(config: Config, user_id: str) -> str:
    opted_out, known = (_ask_warehouse(config, "lookups/user_details", user_id) or [(0, 1)])[0]
    if opted_out:
        return "they have opted out of friends"
    if not known:
        return "there is no such user"
    if not _has_run(config, "suggestions"):
        return "the stage suggestions has never run"
    return "at the last run, nobody who could be offered shared a friend or an artist with them"


def _has_run(config: Config, stage: str) -> bool:
    live = live_release(config)
    return not live or stage in live.manifest.stages


def is_blocked(config: Config, user_id: str | None, artist_id: str) -> bool:
    """Whether the warehouse now has a block on the artist, for everyone or for this user."""
    return bool(_ask_warehouse(config, "lookups/blocks", user_id, artist_id))


def user_names(config: Config, user_ids: list[str]) -> dict[str, str | None]:
    return dict(_ask_warehouse(config, "lookups/user_names", user_ids) or [])


def artist_names(db: Connection, artist_ids: list[str]) -> dict[str, str | None]:
    sql = "SELECT artist_id, name FROM artists WHERE artist_id IN (SELECT unnest(?::VARCHAR[]))"
    return dict(db.execute(sql, [artist_ids]).fetchall())


def listed(db: Connection, user_id: str, shelf: str | None = None) -> dict[str, Listing]:
    """The user's list, or one shelf of theirs, by artist."""
    sql = "SELECT artist_id, rank, source, score FROM recommendations WHERE user_id = ?"
    if shelf is not None:
        sql = (
            "SELECT artist_id, rank, source, score, seed_artist_id FROM shelves "
            "WHERE user_id = ? AND shelf = ?"
        )
    rows = db.execute(sql, [user_id] if shelf is None else [user_id, shelf]).fetchall()
    return {artist_id: Listing(*listing) for artist_id, *listing in rows}


def find_artist(db: Connection, artist: str) -> str:
    """The artist with this id, or else the only one with this name. An alias gives its artist.

    `db` comes from `reading_catalogue`.
    """
    if scalar(db, "SELECT count(*) FROM artists WHERE artist_id = ?", [artist]):
        return artist
    if merged := scalar(db, "SELECT artist_id FROM artist_aliases WHERE alias_id = ?", [artist]):
        return str(merged)
    names = named_sql("lookups/names")
    sql = f"SELECT DISTINCT artist_id FROM ({names}) WHERE lower(name) = lower(?) ORDER BY 1"
    named = [artist_id for (artist_id,) in db.execute(sql, [artist]).fetchall()]
    if len(named) > 1:
        raise RecsysError(f"Several artists are called {artist!r}. Give an id: {', '.join(named)}.")
    if not named:
        close = [
            repr(name) for (name,) in run_named(db, "lookups/similar_names", [artist]).fetchall()
        ]
        hint = (
            f"Did you mean {' or '.join(close)}?"
            if close
            else "Its table `artists` lists them all."
        )
        raise RecsysError(f"The live release has no artist with the id or name {artist!r}. {hint}")
    return str(named[0])


def aliases(db: Connection) -> dict[str, str]:
    """The artist of each alias."""
    return dict(db.execute("SELECT alias_id, artist_id FROM artist_aliases").fetchall())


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
            define_in_force(db)
            return run_named(db, query, parameters).fetchall()
    except (RecsysError, OSError):
        return None
