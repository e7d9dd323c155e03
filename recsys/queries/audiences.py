"""Finds the users who are likeliest to take up an artist."""

import logging
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy.sparse import vstack

from recsys.bundled_files import named_sql
from recsys.config import Config
from recsys.data.sparse import Array, empty, values_at
from recsys.errors import InputError, RecsysError
from recsys.models.popularity import Popularity
from recsys.models.tags import Tags
from recsys.pipeline.stages.recommendations import RecommendationsStage
from recsys.queries import lookups
from recsys.queries.live_models import live_model
from recsys.queries.merged_artists import live_positions
from recsys.ranking.audience import Audience
from recsys.releases.artifacts import positions_of
from recsys.releases.reference_tables import reading_catalogue
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import Connection, scalar
from recsys.warehouse.rules import RuleRows

log = logging.getLogger(__name__)


def audience(config: Config, artist: str, size: int, group: str | None = None) -> pa.Table:
    """`rank`, `user_id` and `score`, by the live models and the rules as they are now."""
    if size < 1:
        raise InputError(f"size cannot be {size}: give 1 or more.")
    with reading_catalogue(config) as db:
        artist_id = lookups.find_artist(db, artist)
    kept = live_model(config, RecommendationsStage())
    model, column = kept.model, int(live_positions(config, [artist_id], kept.ids.artists)[0])
    if column < 0:
        raise RecsysError(f"The live models were fitted without {artist!r}. Run `recsys run`.")
    tags, chart = model.lists.model_of(Tags), model.lists.model_of(Popularity)
    if not chart or not model.lists.vectors:
        raise RecsysError("The live release has no model of the artists. Run `recsys run`.")
    profiles = tags.profiles.vectors if tags else empty(len(kept.ids.artists), 0)
    ranking = Audience(model.lists.vectors.vectors, chart.listeners.scores, profiles)
    if not ranking.knows(column):
        log.warning(
            "%r has no shared tag and too few listeners, so users are ranked only by how much they "
            "listen. Import its tags, and run.",
            artist,
        )

    user_ids, places, likes = kept.user_ids(), [], []
    for theirs, batch in kept.batches_of(user_ids):
        batch = batch.with_feedback(0)
        places.append(theirs)
        likes.append(replace(model.listening, listens=batch.listens, ratings=batch.ratings).likes)
    user_ids, everyone = user_ids.take(np.concatenate(places)), vstack(likes, format="csr")
    scores = ranking.chances(everyone, column)
    rows = np.arange(len(user_ids))
    allowed = (values_at(everyone, rows, np.full(len(rows), column)) == 0) & _permitted(
        config, user_ids, artist_id, group
    )
    found = pa.table({"user_id": user_ids, "score": scores.astype(np.float32)}).filter(allowed)
    found = found.sort_by([("score", "descending"), ("user_id", "ascending")]).slice(0, size)
    return found.add_column(0, "rank", pa.array(np.arange(1, len(found) + 1, dtype=np.int32)))


def _permitted(config: Config, user_ids: pa.Array, artist_id: str, group: str | None) -> Array:
    """A debut that is still to come excludes nobody: telling people of it is the point."""
    with open_warehouse(config, read_only=True) as db:
        RuleRows(db).load_into(db)
        blocked = """
            SELECT $1 IN (SELECT artist_id FROM rule_artists WHERE user_id IS NULL)
                OR $1 IN (SELECT artist_id FROM rule_withheld JOIN artists USING (artist_id)
                          WHERE is_placeholder(coalesce(name, artist_id)))
        """
        if scalar(db, blocked, [artist_id]):
            log.warning("The artist is blocked for everyone, so it has no audience.")
            return np.zeros(len(user_ids), np.bool_)
        permitted = ~_among(user_ids, db, named_sql("lookups/not_in_audience"), artist_id)
        if group is None:
            return permitted
        members = _among(
            user_ids, db, "SELECT user_id FROM user_groups WHERE group_name = ?", group
        )
    if not members.any():
        raise InputError(f"No user is in the group {group!r}. Check its name in user_groups.")
    return np.asarray(permitted & members)


def _among(user_ids: pa.Array, db: Connection, query: str, parameter: str) -> Array:
    found = db.sql(query, params=[parameter]).to_arrow_table().column(0).combine_chunks()
    return positions_of(user_ids, found) >= 0
