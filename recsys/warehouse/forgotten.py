"""Recognises erased users by the salted hash that is all that remains of them."""

from recsys.warehouse.database import Connection, scalar


def count_forgotten(db: Connection) -> int:
    return int(scalar(db, "SELECT count(*) FROM forgotten_users"))


def forgotten_among(db: Connection, ids_query: str) -> list[str]:
    """Those of the user ids selected by `ids_query` that have been erased."""
    if not count_forgotten(db):
        return []
    found = db.execute(f"""
        SELECT id FROM (SELECT DISTINCT id FROM ({ids_query}) AS given(id))
        WHERE sha256((SELECT salt FROM erasure_salt) || id) IN (SELECT id_hash FROM forgotten_users)
    """)
    return [user_id for (user_id,) in found.fetchall()]


def remember_forgotten(db: Connection, user_id: str) -> None:
    db.execute(
        """
        INSERT INTO forgotten_users
        SELECT sha256(salt || ?) AS id_hash, timezone('UTC', now()) FROM erasure_salt
        WHERE id_hash NOT IN (SELECT f.id_hash FROM forgotten_users f)
        """,
        [user_id],
    )
