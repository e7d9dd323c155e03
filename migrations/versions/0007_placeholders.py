"""Remember the placeholder artists that an admin has unblocked."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table("unblocked_placeholders", sa.Column("artist_id", sa.String, nullable=False))
