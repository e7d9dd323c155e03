"""Reads the predictor of a release of format 0 or 1, which kept one for all of its stages."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from recsys.data.batch import UserBatch
from recsys.data.dataset import Dataset
from recsys.data.rules import Rules
from recsys.data.sparse import Array, Matrix, empty, renumbered
from recsys.models import saving
from recsys.models.cfbis import Predictor
from recsys.releases.artifacts import Artifact, positions_of
from recsys.releases.manifest import REFRESHED, Release
from recsys.warehouse.snapshot import Ids

NAMES_OF_VERSION_0 = {
    "Ratings.matrix": "user_ratings",
    "Baseline.users": "user_biases",
    "Baseline.artists": "artist_biases",
    "Baseline.artist_means": "artist_means",
    "Baseline.raters": "raters",
    "Neighbors.nearest": "nearest",
    "Neighbors.reverse": "reverse",
}


@dataclass(frozen=True)
class OldPredictor:
    """It offers what `predict` asks of a `KeptModel`."""

    release: Release

    @cached_property
    def artifact(self) -> Artifact:
        return Artifact.load(self.release.artifact_path("predictor"))

    @property
    def ids(self) -> Ids:
        return Ids(self.artifact.user_ids, self.artifact.artist_ids)

    def load(self, kind: type[Predictor]) -> Predictor:
        arrays, metadata = self.artifact.arrays, self.artifact.metadata
        if not self.artifact.version:
            arrays = {name: arrays[old] for name, old in NAMES_OF_VERSION_0.items()}
            values = {
                "Ratings.lowest": metadata["scale"][0],
                "Ratings.highest": metadata["scale"][1],
                "Ratings.from_listens": metadata["from_listens"],
                "Baseline.mean": metadata["mean"],
                "Predictor.settings": metadata["cfbis"],
            }
            metadata = {"values": values}
        if self.artifact.version < 2:
            arrays = {**arrays, "Neighbors.influenced": arrays["Neighbors.reverse"].T.tocsr()}
        return saving.load(kind, arrays, metadata["values"])

    def batches_of(self, user_ids: Any) -> Iterator[tuple[Array, UserBatch]]:
        rows = positions_of(user_ids, self.artifact.user_ids)
        refreshed = REFRESHED in self.release.manifest.stages.get("predictions", {})
        if refreshed and (newer := Artifact.of(self.release, REFRESHED)):
            # Its first ids are those of the users that it has rows for.
            theirs = positions_of(user_ids, newer.user_ids[: newer.arrays["listens"].shape[0]])
            columns, width = positions_of(newer.artist_ids, self.ids.artists), len(self.ids.artists)
            own = (newer.arrays[name][theirs[theirs >= 0]] for name in ("listens", "ratings"))
            yield np.flatnonzero(theirs >= 0), _batch(*(renumbered(m, columns, width) for m in own))
            rows[theirs >= 0] = -1
        # Play counts were stored as ratings by their rank, and ranking those again changes nothing.
        rated = self.load(Predictor).ratings.matrix[rows[rows >= 0]]
        yield np.flatnonzero(rows >= 0), _batch(rated, rated)


def _batch(listens: Matrix, ratings: Matrix) -> UserBatch:
    users = listens.shape[0]
    return UserBatch.of(Dataset(listens, ratings, empty(users, users), Rules.none(*listens.shape)))
