"""Add tags, debuts, aliases, groups with their blocks, and outcomes."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def required(name: str, kind: type = sa.String) -> sa.Column:
    return sa.Column(name, kind, nullable=False)


def upgrade() -> None:
    op.create_table(
        "artist_tags",
        required("artist_id"),
        required("tag"),
        sa.Column("weight", sa.Double, sa.CheckConstraint("weight BETWEEN 0 AND 1e9")),
    )
    op.create_table("artist_debuts", required("artist_id"), required("debuted_at", sa.DateTime))
    op.create_table("artist_aliases", required("alias_id"), required("artist_id"))
    op.create_table("user_groups", required("user_id"), required("group_name"))
    op.create_table(
        "group_blocks",
        required("group_name"),
        sa.Column("artist_id", sa.String),
        sa.Column("tag", sa.String),
        sa.CheckConstraint("(artist_id IS NULL) <> (tag IS NULL)"),
    )
    op.create_table(
        "outcomes",
        required("run_id", sa.Integer),
        required("source"),
        *(required(name, sa.BigInteger) for name in ("users", "listed", "played", "chart_played")),
    )
