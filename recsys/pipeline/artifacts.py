"""The fitted models that a release keeps, from which `predict` and `explain` answer."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from recsys.config.loading import Config
from recsys.errors import RecsysError
from recsys.models import saving
from recsys.models.cfbis import Predictor
from recsys.pipeline.code_version import outside_versions, scoring_version
from recsys.ranking.home_page import HomePages
from recsys.ranking.serving import ServedLists
from recsys.releases.artifacts import ARTIFACT_SUFFIX, Artifact
from recsys.releases.store import live_release
from recsys.warehouse.snapshot import Snapshot

VERSION = 3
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
    if not artifact.version:
        arrays = {name: arrays[old] for name, old in PREDICTOR_NAMES_OF_VERSION_0.items()}
        values = {
            "Ratings.lowest": metadata["scale"][0],
            "Ratings.highest": metadata["scale"][1],
            "Ratings.from_listens": metadata["from_listens"],
            "Baseline.mean": metadata["mean"],
            "Predictor.settings": metadata["cfbis"],
        }
        metadata = {"values": values}
    if artifact.version < 2:
        arrays = {**arrays, "Neighbors.influenced": arrays["Neighbors.reverse"].T.tocsr()}
    return saving.load(Predictor, arrays, metadata["values"])


def lists_artifact(pages: HomePages, snapshot: Snapshot) -> Artifact:
    artifact = _artifact(pages, snapshot)
    metadata = artifact.metadata | {"code": _code_of(pages.lists)}
    return replace(artifact, metadata=metadata, features=_features_of(pages.lists), mapped=True)


def load_lists(artifact: Artifact) -> HomePages:
    """Refuses models that today's code might read in another way than the code that fitted them."""
    if artifact.version == VERSION and artifact.metadata["code"]["recsys"] == scoring_version():
        with suppress(KeyError):  # an installed signal has other fields now, or is gone
            stored = saving.load(HomePages, artifact.arrays, artifact.metadata["values"])
            lists = stored.lists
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


def _features_of(lists: ServedLists) -> list[str]:
    return [f"{model.name}: {name}" for model in lists.leading for name in model.features]


def _code_of(lists: ServedLists) -> dict[str, str]:
    return {"recsys": scoring_version(), **outside_versions(map(type, lists.leading))}
