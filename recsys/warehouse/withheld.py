"""Artists that are kept from users without a block: placeholders, and debuts still to come."""

from recsys.bundled_files import named_sql
from recsys.warehouse.aliases import resolve_aliases
from recsys.warehouse.database import Connection, run_named, scalar


def withheld_artists(db: Connection) -> str:
    """SQL for their ids, which can be run on this connection."""
    resolve_aliases(db)
    run_named(db, "rules/placeholder")
    return named_sql("rules/withheld")


def unblock_placeholder(db: Connection, artist_id: str) -> bool:
    """Let users be shown this artist, if it is a placeholder. Returns whether that is a change."""
    sql = f"""
        INSERT INTO unblocked_placeholders SELECT DISTINCT artist_id FROM artists
        WHERE artist_id = ? AND is_placeholder(coalesce(name, artist_id))
            AND artist_id IN ({withheld_artists(db)})
    """
    return bool(scalar(db, sql, [artist_id]))
