"""Predictions and explanations from the models kept with the live release."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from recsys.config import Config
from recsys.data.sparse import Array, from_pairs, union
from recsys.errors import RecsysError
from recsys.kernels.engine import Engine
from recsys.machine import thread_count
from recsys.models.histories import Histories
from recsys.models.tags import Tags
from recsys.pipeline.artifacts import live_artifact
from recsys.pipeline.merged_artists import artist_positions
from recsys.pipeline.refresh.answers import current_pages, current_predictor
from recsys.ranking.explanation import Reason, explain_score
from recsys.ranking.serving import ServedLists
from recsys.releases import lookups
from recsys.releases.artifacts import Artifact, positions_of
from recsys.releases.explanations import Explanation, Part, reasons_in_words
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
    artists = _artist_positions(config, pairs["artist_id"], artifact)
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


def _artist_positions(config: Config, ids: Any, artifact: Artifact) -> Array:
    with reading_catalogue(config) as db:
        return artist_positions(ids, lookups.aliases(db), artifact.artist_ids)


def predict_one(config: Config, user_id: str, artist: str) -> pa.Table:
    with reading_catalogue(config) as db:
        artist_id = lookups.find_artist(db, artist)
    return predict(config, pa.table({"user_id": [user_id], "artist_id": [artist_id]}))


def explain(config: Config, user_id: str, artist: str) -> Explanation:
    """What makes up the artist's score for the user."""
    with reading_catalogue(config) as db:
        artist_id = lookups.find_artist(db, artist)
        name = lookups.artist_names(db, [artist_id]).get(artist_id) or f"Artist {artist_id}"
        listed = lookups.listed_as(db, user_id, artist_id)
    artifact = live_artifact(config, "lists", "recommendations")
    stored, own = current_pages(config, artifact, user_id)
    column = _artist_positions(config, [artist_id], artifact)
    if own[0] < 0 or column[0] < 0:
        unknown = f"user {user_id!r}" if own[0] < 0 else f"artist {artist_id!r}"
        raise RecsysError(
            f"The live lists were computed without {unknown}. Check the id, or run the job again."
        )
    lists, person = stored.lists, stored.histories.only(own)
    model = listed.source if listed else lists.names[0]
    excluded = stored.exclusions(own)
    reasons = explain_score(
        lists.sources[lists.names.index(model)].model, person, excluded, int(column[0])
    )
    parts = _named(config, user_id, artifact, person, reasons, _tag_names(lists))
    score = sum(part.contribution for part in parts)
    if listed and artifact.user_ids.null_count and not np.isclose(score, listed.score, 1e-5):
        # The published score still includes what users who have since been erased added to it.
        parts.append(Part("erased users", "none", None, None, None, None, listed.score - score))
    parts.sort(key=lambda part: -part.contribution)

    why, theirs = reasons_in_words(parts), f"the list of user {user_id}"
    if listed:
        summary = f"{name} is number {listed.rank} in {theirs}, {why or 'to fill the list'}."
    elif column[0] in union(person.taste.listens, person.taste.ratings).indices:
        summary = f"{name} is not in {theirs}, who already knows this artist."
    elif not excluded.permitted(from_pairs(np.zeros(1), column, excluded.shape)).nnz:
        summary = f"{name} is not in {theirs}, because it is blocked."
    elif lookups.is_blocked(config, user_id, artist_id):
        summary = f"{name} is not in {theirs}, because it has been blocked since the last run."
    elif why:
        summary = f"{name} is not in {theirs}, as others score higher. It has its score {why}."
    else:
        summary = f"{name} is not in {theirs}: nothing links it to their artists or friends."
    return Explanation(summary, model, listed.score if listed else score, parts)


def _tag_names(lists: ServedLists) -> Sequence[str]:
    return next((model.profiles.names for model in lists.leading if isinstance(model, Tags)), ())


def _named(
    config: Config,
    user_id: str,
    artifact: Artifact,
    person: Histories,
    reasons: Sequence[Reason],
    tags: Sequence[str],
) -> list[Part]:
    """The reasons, with ids and names in place of positions."""
    # For each kind of `Reason.through` that has positions, what they stand for.
    ids = {"artist": artifact.artist_ids, "friend": artifact.user_ids, "tag": pa.array(tags)}
    found = [ids[r.through][r.position].as_py() if r.through in ids else None for r in reasons]

    def ids_of(through: str) -> list[str]:
        return [i for r, i in zip(reasons, found, strict=True) if i and r.through == through]

    with reading_catalogue(config) as db:
        aliases = lookups.aliases(db)  # the models may be older than a merge
        found = [
            aliases.get(i or "", i) if r.through == "artist" else i
            for r, i in zip(reasons, found, strict=True)
        ]
        inferred = lookups.inferred_friends(db, user_id)
        names: dict[str, Mapping[str, str | None]] = {
            "artist": lookups.artist_names(db, ids_of("artist")),
            "friend": lookups.user_names(config, ids_of("friend")),
            "tag": {tag: tag for tag in ids_of("tag")},
        }
    declared, parts = set(person.friends.indices), []
    for reason, its_id in zip(reasons, found, strict=True):
        through, friendship = reason.through, None
        if through == "friend" and reason.position in declared:
            friendship = "declared"
        elif through == "friend" and its_id in inferred:
            friendship = "inferred"
        elif through == "friend":  # dismissed or opted out since the run, and so not to be named
            through, its_id = "listeners", None
        name = names.get(through, {}).get(its_id or "")
        parts.append(
            Part(
                reason.signal, through, its_id, name, friendship, reason.amount, reason.contribution
            )
        )
    return parts
