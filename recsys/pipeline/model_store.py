"""The fitted models that a release keeps, and the users' rows that they were scored on.

A run saves its users as one artifact, and each stage's model as another. An array that several of
them share is stored in the first, and the others borrow it. The files never change, so later
releases share them by hard links. `Manifest.models` names each stage's files. A refresh adds the
artifact `refreshed`, with the newer rows of the users who have been scored since the run.
"""

import weakref
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, cast

import numpy as np
import pyarrow as pa

from recsys.config.settings import Settings
from recsys.data.batch import Renumbering, UserBatch
from recsys.data.sparse import Array
from recsys.errors import RecsysError
from recsys.models import saving
from recsys.pipeline.code_version import outside_packages, outside_versions, scoring_version
from recsys.pipeline.stage import FittedModel, Stage
from recsys.releases.artifacts import Artifact, positions_of
from recsys.releases.manifest import REFRESHED, Release
from recsys.releases.store import link_or_copy
from recsys.warehouse.snapshot import Ids

VERSION = 3
"""Of the layout of these artifacts. `queries/old_releases.py` reads earlier ones."""


def users_name(run_id: int) -> str:
    return f"users-{run_id}"


class ModelSaver:
    """Saves a draft's artifacts on another thread, while the job goes on."""

    def __init__(self, draft: Release, ids: Ids, thread: ThreadPoolExecutor) -> None:
        self.draft, self.ids, self.thread = draft, ids, thread
        self.pending: list[Future[None]] = []
        self.stored: dict[int, tuple[weakref.ref[Any], str, str]] = {}
        """By the `id` of each saved array: itself, its artifact, and its name there."""

    def save_users(self, everyone: UserBatch, ignored_times: Array) -> None:
        self._save(users_name(self.draft.run_id), everyone, {}, ignored_times=ignored_times)

    def save_refreshed(self, everyone: UserBatch, held: Array) -> None:
        """`held` is true for the users whose rows the batch has."""
        self._save(REFRESHED, everyone, {}, held=held)

    def save_model(self, stage: Stage[Any], model: Any, settings: Settings) -> None:
        name, users = f"{stage.name}-{self.draft.run_id}", users_name(self.draft.run_id)
        lenders = self._save(
            name, model, {"code": _code_of(stage, settings), "run_id": self.draft.run_id}
        )
        self.draft.manifest.models[stage.name] = [name, users, *sorted(lenders - {users})]

    def _save(self, name: str, whole: Any, metadata: dict[str, Any], **more: Array) -> set[str]:
        """Returns the artifacts that it borrows from."""
        saved, borrowed = saving.save(whole), {}
        for path, array in list(saved.arrays.items()):
            known, *place = self.stored.get(id(array), (lambda: None, "", ""))
            if known() is array and place[0] != name:
                borrowed[path] = place
                del saved.arrays[path]
            else:
                self.stored[id(array)] = weakref.ref(array), name, path
        axes = saved.user_axes | {"held": (0,)}
        artifact = Artifact(
            *self.ids,
            saved.arrays | more,
            metadata | {"values": saved.values, "borrowed": borrowed},
            {path: axes[path] for path in axes.keys() & {*saved.arrays, *more}},
            VERSION,
            getattr(whole, "features", ()),
            mapped=True,
        )
        self.pending.append(self.thread.submit(artifact.add_to, self.draft, name))
        return {lender for lender, _ in borrowed.values()}


@contextmanager
def saving_models(draft: Release, ids: Ids) -> Iterator[ModelSaver]:
    with ThreadPoolExecutor(1) as thread:
        saver = ModelSaver(draft, ids, thread)
        yield saver
    for saved in saver.pending:
        saved.result()


def carry_artifacts(draft: Release, live: Release, names: set[str]) -> None:
    """Give the draft those of these artifacts that the live release has, and it has not."""
    for name, path in live.artifact_files().items():
        if name in names and name not in draft.manifest.artifacts:
            link_or_copy(path, draft.artifact_path(name))
            draft.manifest.artifacts[name] = Artifact.load(path).description


@dataclass(frozen=True)
class KeptModel(Generic[FittedModel]):
    """A stage's model in a release. Its arrays are read when they are first used."""

    release: Release
    stage: Stage[FittedModel]

    @cached_property
    def _artifacts(self) -> dict[str, Artifact]:
        names = self.release.manifest.models[self.stage.name]
        return {name: Artifact.load(self.release.artifact_path(name)) for name in names}

    @property
    def _own(self) -> Artifact:
        return next(iter(self._artifacts.values()))

    @property
    def ids(self) -> Ids:
        """What the model's positions stand for. The id of an erased user is null."""
        return Ids(self._own.user_ids, self._own.artist_ids)

    @property
    def run_id(self) -> int:
        """Of the run that fitted it."""
        return int(self._own.metadata["run_id"])

    @property
    def is_current(self) -> bool:
        """Whether today's code reads the model as the code that fitted it did."""
        if self.stage.name not in self.release.manifest.models:
            return False
        fitted_by = dict(self._own.metadata["code"])
        return (
            fitted_by.pop("recsys") == scoring_version()
            and outside_versions(fitted_by) == fitted_by
        )

    @cached_property
    def model(self) -> FittedModel:
        model = self.load(self.stage.model_type) if self.is_current else None
        if not model or tuple(getattr(model, "features", ())) != self._own.features:
            raise RecsysError(
                "The models of the live release were fitted by another version of recsys or of a "
                "signal. Run `recsys run`, and ask again."
            )
        return cast(FittedModel, model)

    def load(self, kind: type[Any]) -> Any:
        """The model, or a component within it; None if it has no such component."""
        own, artifacts = self._own, self._artifacts
        if kind is not self.stage.model_type and not saving.holds(own.metadata["values"], kind):
            return None
        places = own.metadata["borrowed"]
        arrays = saving.LazyArrays(
            {*own.arrays, *places},
            lambda path: (
                artifacts[places[path][0]].arrays[places[path][1]]
                if path in places
                else own.arrays[path]
            ),
        )
        return saving.load(kind, arrays, own.metadata["values"])

    def fit_batch(self, batch: UserBatch, ids: Ids) -> UserBatch:
        """A batch whose positions stand for `ids`, renumbered for this model."""
        if all(mine.equals(theirs) for mine, theirs in zip(self.ids, ids, strict=True)):
            return batch
        users, artists = (
            Renumbering(positions_of(mine, theirs), len(theirs))
            for mine, theirs in zip(self.ids, ids, strict=True)
        )
        return batch.renumbered(users, artists)

    @property
    def _users(self) -> list[str]:
        """The artifacts that hold the users' rows, the newest first."""
        manifest = self.release.manifest
        names = [manifest.models[self.stage.name][1]]
        return [REFRESHED, *names] if REFRESHED in manifest.stages[self.stage.name] else names

    def user_ids(self) -> pa.Array:
        """Everyone who has been scored with this model, and has not been erased."""
        return Artifact.load(self.release.artifact_path(self._users[0])).user_ids.drop_null()

    def batches_of(self, user_ids: Any) -> Iterator[tuple[Array, UserBatch]]:
        """These users as they were last scored: their places among `user_ids`, and their rows."""
        for places, rows, artifact in find_users(self.release, self._users, user_ids):
            batch = saving.load(UserBatch, artifact.arrays, artifact.metadata["values"])[rows]
            yield places, self.fit_batch(batch, Ids(artifact.user_ids, artifact.artist_ids))


def find_users(
    release: Release, names: list[str], user_ids: Any
) -> Iterator[tuple[Array, Array, Artifact]]:
    """For each artifact of users in turn, those of `user_ids` that it is the first to hold.

    They are given as their places among `user_ids`, and their rows in the artifact.
    """
    left = np.ones(len(user_ids), np.bool_)
    for name in names:
        artifact = Artifact.load(release.artifact_path(name))
        rows = positions_of(user_ids, artifact.user_ids)
        found = left & (rows >= 0)
        if "held" in artifact.arrays:
            found &= artifact.arrays["held"][rows]
        left &= ~found
        if found.any():
            yield np.flatnonzero(found), rows[found], artifact


def _code_of(stage: Stage[Any], settings: Settings) -> dict[str, str]:
    components = stage.dependencies(settings).components
    return {"recsys": scoring_version(), **outside_versions(outside_packages(components))}
