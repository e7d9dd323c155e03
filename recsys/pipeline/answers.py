"""Predictions from the models kept with the live release."""

import logging
from typing import Any

import numpy as np
import pyarrow as pa

from recsys.config import Config
from recsys.data.sparse import Array
from recsys.errors import RecsysError
from recsys.kernels.engine import Engine
from recsys.machine import thread_count
from recsys.pipeline.artifacts import live_artifact
from recsys.pipeline.merged_artists import artist_positions
from recsys.pipeline.refresh.answers import current_predictor
from recsys.releases import lookups
from recsys.releases.artifacts import Artifact, positions_of
from recsys.releases.reference_tables import reading_catalogue

log = logging.getLogger(__name__)


def predict(config: Config, pairs: pa.Table) -> pa.Table:
    """A rating for each row of (user_id, artist_id). An unknown id gets the baseline."""
    artifact = live_artifact(config, "predictor", "neighbors")
    predictor, user_ids = current_predictor(config, artifact)
    if not predictor.ratings.matrix.nnz:
        raise RecsysError(
            "The live release has no ratings to predict from. Import ratings or listens, then run."
        )
    if not len(pairs):
        log.warning("No pairs were given, so there is nothing to predict.")
    users = positions_of(pairs["user_id"], user_ids)
    artists = live_positions(config, pairs["artist_id"], artifact)
    engine = Engine(thread_count(config.settings.compute.threads))
    ratings, from_neighbors = predictor.predict(users, artists, engine)
    suffix = "_from_listens" if predictor.ratings.from_listens else ""
    sources = pa.array([f"baseline{suffix}", f"neighbors{suffix}"]).take(
        from_neighbors.astype(np.int8)
    )
    return pa.table(
        {
            "user_id": pairs["user_id"],
            "artist_id": pairs["artist_id"],
            "rating": ratings,
            "source": sources,
        }
    )


def live_positions(config: Config, ids: Any, artifact: Artifact) -> Array:
    with reading_catalogue(config) as db:
        return artist_positions(ids, lookups.aliases(db), artifact.artist_ids)


def predict_one(config: Config, user_id: str, artist: str) -> pa.Table:
    with reading_catalogue(config) as db:
        artist_id = lookups.find_artist(db, artist)
    return predict(config, pa.table({"user_id": [user_id], "artist_id": [artist_id]}))
