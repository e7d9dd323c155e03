"""Record the releases, a sample of what each was computed from, and how much was erased."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "release_ledger",
        sa.Column("run_id", sa.Integer, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("manifest", sa.String, nullable=False),
    )
    op.create_table(
        "input_samples",
        sa.Column("run_id", sa.Integer, nullable=False),
        *(sa.Column(name, sa.String) for name in ("source", "user_id", "artist_id", "friend_id")),
        sa.Column("value", sa.Double),
        sa.Column("copies", sa.BigInteger),
        sa.Column("share", sa.Double),
    )
    op.create_table(
        "erased_rows",
        sa.Column("table_name", sa.String, nullable=False),
        sa.Column("row_count", sa.BigInteger, nullable=False),
    )
