"""Record who was in which experiment, and what they had played by then."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def _required(kind, *names):
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "experiment_clock",
        *_required(sa.Integer, "tick", "run_id"),
        *_required(sa.DateTime, "recorded_at", "data_time"),
    )
    op.create_table(
        "experiment_phases",
        *_required(sa.String, "experiment", "variant", "design", "settings", "buckets"),
        *_required(sa.Integer, "phase"),
        sa.Column("end_tick", sa.Integer),
    )
    op.create_table(
        "experiment_assignments",
        *_required(sa.String, "user_id", "experiment", "variant"),
        *_required(sa.Integer, "phase", "tick"),
    )
    op.create_table(
        "experiment_placements",
        *_required(sa.String, "user_id", "artist_id", "experiment", "variant"),
        *_required(sa.Integer, "phase", "tick"),
    )
    op.create_table(
        "experiment_counts",
        *_required(sa.String, "user_id", "artist_id"),
        *_required(sa.BigInteger, "plays"),
        sa.Column("played_at", sa.DateTime),
        *_required(sa.Integer, "tick"),
    )
    op.create_table("experiment_checksums", *_required(sa.String, "user_id", "checksum"))
