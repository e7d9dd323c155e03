"""Add what recognises a play, and an artist, in the export of another service."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "play_details",
        sa.Column("user_id", sa.String, nullable=False),
        sa.Column("artist_id", sa.String, nullable=False),
        sa.Column("played_at", sa.DateTime, nullable=False),
        sa.Column("track_hash", sa.BigInteger),
        sa.Column("seconds_before", sa.Integer, nullable=False),
        sa.Column("has_artist_id", sa.Boolean, nullable=False),
    )
    op.create_table(
        "artist_keys",
        sa.Column("artist_key", sa.String, nullable=False),
        sa.Column("artist_id", sa.String, nullable=False),
    )
