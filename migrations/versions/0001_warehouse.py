"""Create the warehouse."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

EXPANDED_TRUST_EDGES = """
CREATE VIEW expanded_trust_edges AS
WITH edges AS (
    SELECT user_id, friend_id, 'declared' AS source FROM trust_edges
    UNION ALL
    SELECT user_id, friend_id, 'inferred' FROM inferred_trust_edges
)
SELECT user_id, friend_id, min(source) AS source
FROM (FROM edges UNION ALL SELECT friend_id, user_id, source FROM edges)
WHERE user_id <> friend_id
GROUP BY user_id, friend_id
"""


def required(name: str, kind: type = sa.String, check: str = "") -> sa.Column:
    return sa.Column(name, kind, *([sa.CheckConstraint(check)] if check else []), nullable=False)


def upgrade() -> None:
    tables = {
        "users": [required("user_id"), sa.Column("name", sa.String)],
        "artists": [required("artist_id"), sa.Column("name", sa.String)],
        "listens": [
            required("user_id"),
            required("artist_id"),
            required("play_count", sa.BigInteger, "play_count >= 0"),
            sa.Column("last_played_at", sa.DateTime),
        ],
        "plays": [required("user_id"), required("artist_id"), sa.Column("played_at", sa.DateTime)],
        "ratings": [
            required("user_id"),
            required("artist_id"),
            required("rating", sa.Double, "abs(rating) <= 1e9"),
            sa.Column("rated_at", sa.DateTime),
        ],
        "trust_edges": [required("user_id"), required("friend_id")],
        "inferred_trust_edges": [
            required("user_id"),
            required("friend_id"),
            required("score", sa.Double),
            required("run_id", sa.Integer),
        ],
        "blocked_artists": [required("artist_id"), sa.Column("user_id", sa.String)],
        "blocked_friends": [required("user_id"), sa.Column("friend_id", sa.String)],
        "runs": [
            required("run_id", sa.Integer),
            required("status"),
            required("started_at", sa.DateTime),
            sa.Column("finished_at", sa.DateTime),
            sa.Column("peak_memory_mb", sa.Integer),
            sa.Column("error", sa.String),
            *(
                sa.Column(name, sa.JSON)
                for name in ("settings", "row_counts", "accuracy", "audits")
            ),
        ],
        "run_stages": [
            required("run_id", sa.Integer),
            required("stage"),
            required("status"),
            required("started_at", sa.DateTime),
            sa.Column("seconds", sa.Double),
            sa.Column("row_count", sa.BigInteger),
            sa.Column("note", sa.String),
        ],
        "imported_files": [
            required("table_name"),
            required("digest"),
            required("imported_at", sa.DateTime),
        ],
        "forgotten_users": [required("id_hash"), required("forgotten_at", sa.DateTime)],
    }
    for name, columns in tables.items():
        op.create_table(name, *columns)
    salt = op.create_table("erasure_salt", required("salt"))
    op.bulk_insert(salt, [{"salt": secrets.token_hex(16)}])
    op.execute(EXPANDED_TRUST_EDGES)
