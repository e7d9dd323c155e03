"""The fitted models that a release keeps, from which `predict` and `explain` answer."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from recsys.config.loading import Config
from recsys.data.dataset import Rules
from recsys.data.exclusions import Exclusions
from recsys.data.sparse import Array, union
from recsys.errors import RecsysError
from recsys.models import saving
from recsys.models.cfbis import Predictor
from recsys.models.model import Model
from recsys.pipeline.code_version import outside_versions, scoring_version
from recsys.ranking.blend import Blend
from recsys.ranking.serving import ServedLists, Server
from recsys.releases.artifacts import ARTIFACT_SUFFIX, Artifact
from recsys.releases.store import live_release
from recsys.warehouse.snapshot import Snapshot

VERSION = 1
PREDICTOR_NAMES_OF_VERSION_0 = {
    "Ratings.matrix": "user_ratings",
    "Baseline.users": "user_biases",
    "Baseline.artists": "artist_biases",
    "Baseline.artist_means": "artist_means",
    "Baseline.raters": "raters",
    "Neighbors.nearest": "nearest",
    "Neighbors.reverse": "reverse",
}


def live_artifact(config: Config, name: str, stage: str) -> Artifact:
    live = live_release(config)
    if not live:
        raise RecsysError(f"There is no live release in {config.releases}. Run `recsys run`.")
    path = live.folder / f"{name}{ARTIFACT_SUFFIX}"
    if not path.exists():
        raise RecsysError(f"The stage {stage} has never run. Run `recsys run --only {stage}`.")
    return Artifact.load(path)


def predictor_artifact(predictor: Predictor, snapshot: Snapshot) -> Artifact:
    return _artifact(predictor, snapshot)


def load_predictor(artifact: Artifact) -> Predictor:
    arrays, metadata = artifact.arrays, artifact.metadata
    if artifact.version > VERSION:
        raise RecsysError("The live release is of a newer recsys. Upgrade, or run `recsys run`.")
    if artifact.version == VERSION:
        return saving.load(Predictor, arrays, metadata["values"])
    values = {
        "Ratings.lowest": metadata["scale"][0],
        "Ratings.highest": metadata["scale"][1],
        "Ratings.from_listens": metadata["from_listens"],
        "Baseline.mean": metadata["mean"],
        "Predictor.settings": metadata["cfbis"],
    }
    renamed = {name: arrays[old] for name, old in PREDICTOR_NAMES_OF_VERSION_0.items()}
    return saving.load(Predictor, renamed, values)


@dataclass(frozen=True)
class StoredLists:
    """All that scores a user exactly as the run did."""

    server: Server
    rules: Rules

    def exclusions(self, rows: Array) -> Exclusions:
        taste, rules = self.server.histories.taste[rows], self.rules
        pairs = union(taste.listens, taste.ratings, rules.blocked_pairs[rows])
        groups = None if rules.groups is None else rules.groups[rows]
        return Exclusions(pairs, rules.blocked_artists, groups, rules.barred)


def lists_artifact(server: Server, rules: Rules, snapshot: Snapshot) -> Artifact:
    artifact = _artifact(StoredLists(server, rules), snapshot)
    metadata = artifact.metadata | {"code": _code_of(server.lists)}
    return replace(artifact, metadata=metadata, features=_features_of(server.lists))


def load_lists(artifact: Artifact) -> StoredLists:
    """Refuses models that today's code might read in another way than the code that fitted them."""
    if artifact.version == VERSION and artifact.metadata["code"]["recsys"] == scoring_version():
        with suppress(KeyError):  # an installed signal has other fields now, or is gone
            stored = saving.load(StoredLists, artifact.arrays, artifact.metadata["values"])
            lists = stored.server.lists
            if (artifact.metadata["code"], list(artifact.features)) == (
                _code_of(lists),
                _features_of(lists),
            ):
                return stored
    raise RecsysError(
        "The models of the live release were fitted by another version of recsys or of a signal. "
        "Run `recsys run`, and ask again."
    )


def _artifact(component: Any, snapshot: Snapshot) -> Artifact:
    saved = saving.save(component)
    return Artifact(
        snapshot.user_ids,
        snapshot.artist_ids,
        saved.arrays,
        {"values": saved.values},
        saved.user_axes,
        VERSION,
    )


def _models_of(lists: ServedLists) -> list[Model]:
    lead = lists.sources[0].model
    return list(lead.signals.models) if isinstance(lead, Blend) else [lead]


def _features_of(lists: ServedLists) -> list[str]:
    return [f"{model.name}: {name}" for model in _models_of(lists) for name in model.features]


def _code_of(lists: ServedLists) -> dict[str, str]:
    return {"recsys": scoring_version(), **outside_versions(map(type, _models_of(lists)))}
