"""Aliases: ids that stand for another artist. They are applied as the inputs are read."""

import logging
from dataclasses import dataclass

from recsys.data.inputs import ids_query
from recsys.errors import InputError, RecsysError
from recsys.warehouse.database import Connection, Rows, run_named, scalar
from recsys.warehouse.ledgers import claim_stored

log = logging.getLogger(__name__)


def resolve_aliases(db: Connection) -> None:
    """Create the temporary table `resolved_aliases`, and the macro `with_aliases_resolved(table)`.

    Faulty aliases raise nothing here, so that they stop no block, erasure or `unmerge`.
    """
    run_named(db, "rules/aliases")


def artists_by_alias(db: Connection) -> dict[str, str]:
    resolve_aliases(db)
    return dict(db.execute("SELECT alias_id, artist_id FROM resolved_aliases").fetchall())


def check_aliases(db: Connection) -> None:
    """Refuse what a plain INSERT can bring: an alias of two artists, or a cycle."""
    resolve_aliases(db)
    fix = "Remove the wrong row of artist_aliases, or run `recsys unmerge` with that id."
    split = "FROM resolved_aliases WHERE artist_id <> other_id ORDER BY alias_id LIMIT 1"
    for alias, one, other in db.execute(split).fetchall():
        raise InputError(f"The alias {alias!r} has two artists, {one!r} and {other!r}. {fix}")
    unresolved = "FROM artist_aliases ANTI JOIN resolved_aliases USING (alias_id)"
    if following := dict(db.execute(unresolved).fetchall()):
        alias, passed = min(following), set()
        while alias not in passed:
            passed.add(alias)
            alias = following[alias]
        raise InputError(
            f"The aliases form a cycle: {alias!r} leads to {following[alias]!r}, and that back to "
            f"{alias!r}. {fix}"
        )


def is_known(db: Connection, given_id: str, kind: str = "user") -> bool:
    """Whether any input mentions this user or artist."""
    ids = ids_query(kind)
    if kind == "artist":
        ids += " UNION ALL SELECT unnest([alias_id, artist_id]) FROM artist_aliases"
    return bool(scalar(db, f"SELECT EXISTS (FROM ({ids}) AS ids(id) WHERE id = ?)", [given_id]))


def id_of_artist(db: Connection, given: str, among: str = "artists") -> str | None:
    """`given` if it is a known id, or else the id of the only artist of that name in `among`."""
    if is_known(db, given, "artist"):
        return given
    sql = f"SELECT DISTINCT artist_id FROM {among} WHERE lower(name) = lower(?) ORDER BY 1"
    named = [str(artist_id) for (artist_id,) in db.execute(sql, [given]).fetchall()]
    if len(named) > 1:
        raise RecsysError(f"Several artists are called {given!r}. Give an id: {', '.join(named)}.")
    if named:
        log.info("%r is the artist with the id %s.", given, named[0])
    return named[0] if named else None


@dataclass(frozen=True)
class Alias:
    """A row of `artist_aliases`."""

    alias_id: str
    artist_id: str

    @staticmethod
    def checked(db: Connection, alias: str, artist: str) -> "Alias":
        """From two ids or names. Refuses a row that would make the aliases faulty."""
        alias_id, artist_id = (_required_id(db, given) for given in (alias, artist))
        if alias_id == artist_id:
            raise InputError(f"{alias!r} cannot be an alias of itself: that would be a cycle.")
        ends = artists_by_alias(db)
        end = ends.get(artist_id, artist_id)
        if _leads_to(db, artist_id, alias_id):
            raise InputError(
                f"{artist!r} is already an alias of {alias!r}, so that would make a cycle. "
                "To turn them round, unmerge it first."
            )
        stored = scalar(db, "SELECT artist_id FROM artist_aliases WHERE alias_id = ?", [alias_id])
        if stored is not None and ends.get(alias_id) != end:
            raise InputError(f"{alias!r} is already an alias of {stored!r}. Unmerge it first.")
        return Alias(alias_id, artist_id)

    def add(self, db: Connection) -> bool:
        """Whether it was new."""
        sql = """
            INSERT INTO artist_aliases SELECT $1, $2
            WHERE NOT EXISTS (FROM artist_aliases WHERE alias_id = $1)
        """
        is_new = bool(scalar(db, sql, [self.alias_id, self.artist_id]))
        claim_stored(db, "artist_aliases", "alias_id = ?", [self.alias_id])
        return is_new


def remove_alias(db: Connection, alias: str) -> bool:
    """Whether it was one. `alias` is an id or a name."""
    among = "artists SEMI JOIN artist_aliases ON alias_id = artists.artist_id"
    alias_id = id_of_artist(db, alias, among)
    return bool(scalar(db, "DELETE FROM artist_aliases WHERE alias_id = ?", [alias_id]))


def likely_aliases(db: Connection) -> Rows:
    resolve_aliases(db)
    return Rows.of(run_named(db, "rules/likely_aliases"))


def _required_id(db: Connection, given: str) -> str:
    found = id_of_artist(db, given)
    if found is None:
        raise InputError(f"The warehouse has no artist with the id or name {given!r}.")
    return found


def _leads_to(db: Connection, start: str, wanted: str) -> bool:
    sql = """
        WITH RECURSIVE chain AS (
            SELECT $1::VARCHAR AS id
            UNION SELECT artist_id FROM artist_aliases JOIN chain ON alias_id = id
        )
        SELECT EXISTS (FROM chain WHERE id = $2)
    """
    return bool(scalar(db, sql, [start, wanted]))
