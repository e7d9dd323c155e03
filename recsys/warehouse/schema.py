"""The warehouse tables as they are today. A test checks that the migrations arrive at them.

Input tables have no keys: an index makes bulk loads nine times slower, and a run copes with
repeated rows. Times are UTC.
"""

import sqlalchemy as sa

metadata = sa.MetaData()


def _id(name: str, nullable: bool = False) -> sa.Column[str]:
    return sa.Column(name, sa.String, nullable=nullable)


sa.Table("users", metadata, _id("user_id"), sa.Column("name", sa.String))
sa.Table("artists", metadata, _id("artist_id"), sa.Column("name", sa.String))
sa.Table(
    "listens",
    metadata,
    _id("user_id"),
    _id("artist_id"),
    sa.Column("play_count", sa.BigInteger, sa.CheckConstraint("play_count >= 0"), nullable=False),
    sa.Column("last_played_at", sa.DateTime),
)
sa.Table("plays", metadata, _id("user_id"), _id("artist_id"), sa.Column("played_at", sa.DateTime))
sa.Table(
    "ratings",
    metadata,
    _id("user_id"),
    _id("artist_id"),
    sa.Column("rating", sa.Double, sa.CheckConstraint("abs(rating) <= 1e9"), nullable=False),
    sa.Column("rated_at", sa.DateTime),
)
sa.Table("trust_edges", metadata, _id("user_id"), _id("friend_id"))
sa.Table(
    "inferred_trust_edges",
    metadata,
    _id("user_id"),
    _id("friend_id"),
    sa.Column("score", sa.Double, nullable=False),
    sa.Column("run_id", sa.Integer, nullable=False),
)
sa.Table("blocked_artists", metadata, _id("artist_id"), _id("user_id", nullable=True))
sa.Table("blocked_friends", metadata, _id("user_id"), _id("friend_id", nullable=True))
sa.Table("unblocked_placeholders", metadata, _id("artist_id"))
sa.Table(
    "artist_tags",
    metadata,
    _id("artist_id"),
    _id("tag"),
    sa.Column("weight", sa.Double, sa.CheckConstraint("weight BETWEEN 0 AND 1e9")),
)
sa.Table(
    "artist_debuts",
    metadata,
    _id("artist_id"),
    sa.Column("debuted_at", sa.DateTime, nullable=False),
)
sa.Table("artist_aliases", metadata, _id("alias_id"), _id("artist_id"))
sa.Table("user_groups", metadata, _id("user_id"), _id("group_name"))
sa.Table(
    "group_blocks",
    metadata,
    _id("group_name"),
    _id("artist_id", nullable=True),
    _id("tag", nullable=True),
    sa.CheckConstraint("(artist_id IS NULL) <> (tag IS NULL)"),
)
sa.Table(
    "outcomes",
    metadata,
    sa.Column("run_id", sa.Integer, nullable=False),
    _id("source"),
    *(
        sa.Column(name, sa.BigInteger, nullable=False)
        for name in ("users", "listed", "played", "chart_played")
    ),
)
sa.Table(
    "runs",
    metadata,
    sa.Column("run_id", sa.Integer, nullable=False),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("started_at", sa.DateTime, nullable=False),
    sa.Column("finished_at", sa.DateTime),
    sa.Column("peak_memory_mb", sa.Integer),
    sa.Column("error", sa.String),
    sa.Column("settings", sa.JSON),
    sa.Column("row_counts", sa.JSON),
    sa.Column("accuracy", sa.JSON),
    sa.Column("audits", sa.JSON),
    sa.Column("kind", sa.String, server_default="run"),
)
sa.Table(
    "run_stages",
    metadata,
    sa.Column("run_id", sa.Integer, nullable=False),
    sa.Column("stage", sa.String, nullable=False),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("started_at", sa.DateTime, nullable=False),
    sa.Column("seconds", sa.Double),
    sa.Column("row_count", sa.BigInteger),
    sa.Column("note", sa.String),
)
sa.Table(
    "imported_files",
    metadata,
    sa.Column("table_name", sa.String, nullable=False),
    sa.Column("digest", sa.String, nullable=False),
    sa.Column("imported_at", sa.DateTime, nullable=False),
)
sa.Table(
    "forgotten_users",
    metadata,
    sa.Column("id_hash", sa.String, nullable=False),
    sa.Column("forgotten_at", sa.DateTime, nullable=False),
)
sa.Table("erasure_salt", metadata, sa.Column("salt", sa.String, nullable=False))
sa.Table(
    "erased_rows",
    metadata,
    _id("table_name"),
    sa.Column("row_count", sa.BigInteger, nullable=False),
)
sa.Table(
    "release_ledger",
    metadata,
    sa.Column("run_id", sa.Integer, nullable=False),
    _id("state"),
    _id("manifest"),
)
sa.Table(
    "input_samples",
    metadata,
    sa.Column("run_id", sa.Integer, nullable=False),
    *(_id(name, nullable=True) for name in ("source", "user_id", "artist_id", "friend_id")),
    sa.Column("value", sa.Double),
    sa.Column("copies", sa.BigInteger),
    sa.Column("share", sa.Double),
)
