"""Record what each source has delivered, and give the project an id to publish under."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def required(name: str, kind: type = sa.String) -> sa.Column:
    return sa.Column(name, kind, nullable=False)


def upgrade() -> None:
    identity = op.create_table("project_identity", required("project_id"))
    op.bulk_insert(identity, [{"project_id": secrets.token_hex(16)}])
    op.create_table(
        "fetched_sources",
        *map(required, ("source", "table_name", "since_column", "selection_digest")),
    )
    op.create_table(
        "fetched_marks",
        required("source"),
        required("since"),
        required("rows_below", sa.BigInteger),
        required("rows_at", sa.BigInteger),
        sa.Column("user_id", sa.String),
    )
    op.create_table(
        "fetched_rows",
        required("source"),
        sa.Column("since", sa.String),
        required("user_id"),
        required("artist"),
        sa.Column("play_count", sa.BigInteger),
        sa.Column("played_at", sa.DateTime),
    )
    op.create_table(
        "fetched_files",
        required("source"),
        required("path_digest"),
        required("size", sa.BigInteger),
        required("changed_ns", sa.BigInteger),
        required("digest"),
    )
