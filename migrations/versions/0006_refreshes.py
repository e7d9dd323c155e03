"""Tell refreshes from runs in the history."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("runs", sa.Column("kind", sa.String, server_default="run"))
