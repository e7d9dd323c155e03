"""The live release's models, with each user's history as it was when they were last scored."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy.sparse import vstack

from recsys.config import Config
from recsys.data.sparse import Array
from recsys.models.cfbis import Predictor
from recsys.pipeline.artifacts import load_lists, load_predictor
from recsys.pipeline.refresh.people import People
from recsys.ranking.home_page import HomePages
from recsys.releases.artifacts import Artifact, positions_of
from recsys.releases.manifest import REFRESHED
from recsys.releases.store import live_release


def current_pages(config: Config, lists: Artifact, user_id: str) -> tuple[HomePages, Array]:
    """Pages that have the user, and an array of their row there, which is −1 if none has them."""
    pages, refreshed = load_lists(lists), _refreshed(config, "recommendations")
    if refreshed:
        people = People.load(refreshed)
        if (own := positions_of([user_id], people.ids))[0] >= 0:
            return people.pages(pages, lists.user_ids), own
    return pages, positions_of([user_id], lists.user_ids)


def current_predictor(config: Config, artifact: Artifact) -> tuple[Predictor, pa.Array]:
    """The predictor, and the id of each of its rows. Of two rows with one id, the first counts."""
    fitted, refreshed = load_predictor(artifact), _refreshed(config, "predictions")
    if not refreshed:
        return fitted, artifact.user_ids
    people = People.load(refreshed)
    newer = people.predictor(fitted, positions_of(refreshed.artist_ids, artifact.artist_ids))
    matrix = vstack([newer.ratings.matrix, fitted.ratings.matrix], format="csr")
    biases = np.append(newer.baseline.users, fitted.baseline.users)
    ratings, baseline = (
        replace(fitted.ratings, matrix=matrix),
        replace(fitted.baseline, users=biases),
    )
    user_ids = pa.concat_arrays([people.ids, artifact.user_ids])
    return replace(fitted, ratings=ratings, baseline=baseline), user_ids


def _refreshed(config: Config, stage: str) -> Artifact | None:
    live = live_release(config)
    if live and REFRESHED in live.manifest.stages.get(stage, {}):
        return Artifact.of(live, REFRESHED)
    return None
