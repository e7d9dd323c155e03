"""Count outcomes for each shelf too, and among the artists that were shown."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    counts = "users", "listed", "played", "chart_played"
    op.create_table(
        "surface_outcomes",
        sa.Column("run_id", sa.Integer, nullable=False),
        sa.Column("source", sa.String, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in counts),
        sa.Column("shelf", sa.String),
        *(sa.Column(name, sa.BigInteger) for name in ("shown", "shown_played")),
    )
