"""Predictions and explanations from the models kept with the live release."""

import logging
from typing import Any

import numpy as np
import pyarrow as pa

from recsys.config import Config
from recsys.data.sparse import union
from recsys.errors import RecsysError
from recsys.kernels.engine import Engine
from recsys.machine import thread_count
from recsys.pipeline.artifacts import live_artifact, load_lists, load_predictor
from recsys.ranking.explanation import explain_score
from recsys.releases.artifacts import positions_of
from recsys.releases.lookups import artist_names, find_artist, listed_as, user_names
from recsys.releases.release_file import reading_live
from recsys.warehouse.database import Rows

log = logging.getLogger(__name__)


def predict(config: Config, pairs: pa.Table) -> pa.Table:
    """A rating for each row of (user_id, artist_id). An unknown id gets the baseline."""
    artifact = live_artifact(config, "predictor", "neighbors")
    predictor = load_predictor(artifact)
    if not predictor.ratings.matrix.nnz:
        raise RecsysError(
            "The live release has no ratings to predict from. Import ratings or listens, then run."
        )
    users = positions_of(pairs["user_id"], artifact.user_ids)
    artists = positions_of(pairs["artist_id"], artifact.artist_ids)
    ratings, from_neighbors = predictor.predict(users, artists, _engine(config))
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


def predict_one(config: Config, user_id: str, artist: str) -> pa.Table:
    with reading_live(config) as db:
        artist_id = find_artist(db, artist)
    return predict(config, pa.table({"user_id": [user_id], "artist_id": [artist_id]}))


def explain(config: Config, user_id: str, artist: str) -> Rows:
    """What makes up the artist's score for the user, the largest part first."""
    with reading_live(config) as db:
        artist_id = find_artist(db, artist)
        listed = listed_as(db, user_id, artist_id)
    artifact = live_artifact(config, "lists", "recommendations")
    (user,), (column,) = (
        positions_of([user_id], artifact.user_ids),
        positions_of([artist_id], artifact.artist_ids),
    )
    if user < 0 or column < 0:
        unknown = f"user {user_id!r}" if user < 0 else f"artist {artist_id!r}"
        raise RecsysError(
            f"The live lists were computed without {unknown}. Check the id, or run the job again."
        )
    stored, own = load_lists(artifact), np.array([user])
    lists, person = stored.server.lists, stored.server.histories.only(own)
    rank, model = listed or (None, lists.names[0])
    source = lists.sources[lists.names.index(model)]
    reasons = explain_score(source.model, person, stored.exclusions(own), int(column))
    score = sum(reason.contribution for reason in reasons)
    if rank:
        log.info("Rank %d of the list, from %s with a score of %.4g.", rank, model, score)
    elif column in union(person.taste.listens, person.taste.ratings).indices:
        log.info("Not in the list: the user already knows this artist.")
    else:
        log.info("Not in the list; %s gives it a score of %.4g.", model, score)

    def ids(through: str, all_ids: pa.Array) -> dict[int, Any]:
        return {r.position: all_ids[r.position].as_py() for r in reasons if r.through == through}

    artists, friends = ids("artist", artifact.artist_ids), ids("friend", artifact.user_ids)
    with reading_live(config) as db:
        names = {
            "artist": artist_names(db, list(artists.values())),
            "friend": user_names(config, list(friends.values())),
        }
    declared = set(person.friends.indices)
    rows = []
    for signal, through, position, amount, contribution in reasons:
        its_id: Any = {"artist": artists, "friend": friends}.get(through, {}).get(position)
        friendship = (
            ("declared" if position in declared else "inferred") if through == "friend" else None
        )
        rows.append(
            (
                signal,
                through,
                its_id,
                names.get(through, {}).get(its_id),
                friendship,
                amount,
                contribution,
            )
        )
    return Rows(
        ["signal", "through", "through_id", "name", "friendship", "amount", "contribution"], rows
    )


def _engine(config: Config) -> Engine:
    return Engine(thread_count(config.settings.compute.threads))
