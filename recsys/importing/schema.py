"""The importer's bookkeeping in the warehouse."""

import sqlalchemy as sa

from recsys.warehouse.schema import metadata

# For a row of `plays` that came from a history: what recognises it in another service's history.
sa.Table(
    "play_details",
    metadata,
    sa.Column("user_id", sa.String, nullable=False),
    sa.Column("artist_id", sa.String, nullable=False),
    sa.Column("played_at", sa.DateTime, nullable=False),
    sa.Column("track_hash", sa.BigInteger),
    sa.Column("seconds_before", sa.Integer, nullable=False),  # from the start to `played_at`
    sa.Column("has_artist_id", sa.Boolean, nullable=False),
)
# The artist that a MusicBrainz id, or the id made from a name, stands for.
sa.Table(
    "artist_keys",
    metadata,
    sa.Column("artist_key", sa.String, nullable=False),
    sa.Column("artist_id", sa.String, nullable=False),
)
