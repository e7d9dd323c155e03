"""Predicts ratings from the CFBIS model that the live release keeps."""

import logging
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.config import Config
from recsys.errors import RecsysError
from recsys.kernels.engine import Engine
from recsys.machine import thread_count
from recsys.models.cfbis import Predictor
from recsys.pipeline.model_store import KeptModel
from recsys.pipeline.stage import Stage
from recsys.pipeline.stages.neighbors import NeighborsStage
from recsys.pipeline.stages.predictions import PredictionsStage
from recsys.queries import lookups
from recsys.queries.live_models import live_model
from recsys.queries.merged_artists import live_positions
from recsys.queries.old_releases import OldPredictor
from recsys.releases.reference_tables import reading_catalogue
from recsys.releases.store import live_release

log = logging.getLogger(__name__)


def predict(config: Config, pairs: pa.Table) -> pa.Table:
    """A rating for each row of (user_id, artist_id). An unknown id gets the baseline."""
    kept = _newest_predictor(config)
    fitted: Predictor = kept.load(Predictor)
    if not fitted.baseline.raters.any():
        raise RecsysError(
            "The live release has no ratings to predict from. Import ratings or listens, then run."
        )
    if not len(pairs):
        log.warning("No pairs were given, so there is nothing to predict.")
    engine = Engine(thread_count(config.settings.compute.threads))
    artists = live_positions(config, pairs["artist_id"], kept.ids.artists)
    user_ids = pc.unique(pairs["user_id"])
    askers = np.asarray(pc.index_in(pairs["user_id"], user_ids))
    ratings, from_neighbors = fitted.predict(np.full(len(pairs), -1), artists, engine)
    for places, batch in kept.batches_of(user_ids):
        rows = np.full(len(user_ids), -1)
        rows[places] = np.arange(len(places))
        theirs = np.flatnonzero(rows[askers] >= 0)
        found = fitted.for_batch(batch).predict(rows[askers[theirs]], artists[theirs], engine)
        ratings[theirs], from_neighbors[theirs] = found
    suffix = "_from_listens" if fitted.ratings.from_listens else ""
    sources = pa.array([f"baseline{suffix}", f"neighbors{suffix}"]).take(
        from_neighbors.astype("i1")
    )
    ids = {name: pairs[name] for name in ("user_id", "artist_id")}
    return pa.table({**ids, "rating": ratings, "source": sources})


def predict_one(config: Config, user_id: str, artist: str) -> pa.Table:
    with reading_catalogue(config) as db:
        artist_id = lookups.find_artist(db, artist)
    return predict(config, pa.table({"user_id": [user_id], "artist_id": [artist_id]}))


def _newest_predictor(config: Config) -> KeptModel[Any] | OldPredictor:
    """Both stages of CFBIS keep one, and a run may have computed only one of them."""
    stages: list[Stage[Any]] = [PredictionsStage(), NeighborsStage()]
    release = live_release(config)
    ran = [s for s in stages if release and s.name in release.manifest.stages]
    kept = [live_model(config, stage) for stage in ran or stages[1:]]
    current = [each for each in kept if each.stage.name in each.release.manifest.models]
    return max(current, key=lambda each: each.run_id) if current else OldPredictor(kept[0].release)
