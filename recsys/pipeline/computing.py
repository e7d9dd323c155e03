"""Takes the steps of a plan: gets each stage's model, scores the users, and writes the rows."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from recsys.config.settings import Settings
from recsys.data.batch import UserBatch
from recsys.data.rows import TableRows
from recsys.kernels.engine import Engine, row_blocks
from recsys.models.component import Fitter
from recsys.pipeline.background import BackgroundFit
from recsys.pipeline.model_store import KeptModel, ModelSaver
from recsys.pipeline.pulling import Work
from recsys.pipeline.recording import Recorder
from recsys.pipeline.stage import Fit, Stage, TrainingData
from recsys.releases.draft import Draft
from recsys.warehouse.database import drop_buffers
from recsys.warehouse.snapshot import Ids

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, and how many of its current blocks are done, of how many."""


@dataclass
class Computation:
    work: Work
    settings: Settings
    users: UserBatch
    """Those who are scored."""
    draft: Draft
    saver: ModelSaver
    engine: Engine

    def take_steps(self, recorder: Recorder, progress: Progress | None) -> None:
        plan, settings = self.work.plan, self.settings
        fitter = Fitter(self.work.snapshot.data, settings, self.engine)
        # What was carried over was fitted on older data, so fitting it again would not give the
        # same.
        needs = {
            stage.name: stage.dependencies(settings, usual_only=not plan.carries_rows).components
            for stage in plan.computed
        }
        with ExitStack() as threads:
            fits = {
                stage.name: threads.enter_context(BackgroundFit(partial(self._fit, stage)))
                for stage in plan.computed
            }
            for place, step in enumerate(plan.steps):
                if self.work.changes and step.action != "refresh":
                    continue  # a refresh works on a copy of the live file, which has these rows
                stage, later = step.stage, [each.stage for each in plan.steps[place + 1 :]]
                needed = {kind for each in later for kind in needs.get(each.name, ())}
                if progress:
                    self.engine.on_progress = partial(progress, stage.name)
                with recorder.stage(stage.name) as record:
                    record.note = step.reason
                    if step.action == "compute":
                        record.note = self._compute(stage, fits.pop(stage.name).result(fitter))
                    elif step.action == "refresh":
                        record.note = self._refresh(stage)
                    elif step.basis:
                        for table in stage.tables:
                            self.draft.carry_over(table.name)
                        if stage.provides in needed:
                            fitter = fitter.given(stage.read_back(self.draft))
                    record.status = step.outcome
                    record.row_count = sum(self.draft.count(table.name) for table in stage.tables)
                fitter = fitter.keeping(needed)
                drop_buffers(self.draft.db, settings.compute)
                for each in later:
                    waits = any(other.provides in needs.get(each.name, ()) for other in later)
                    if each.fits_in_background and each.name in fits and not waits:
                        fits[each.name].start_if_worthwhile(fitter)

    def _fit(self, stage: Stage[Any], fitter: Fitter) -> Fit[Any]:
        live = None if self.work.plan.request.force else self.work.live
        kept = KeptModel(live, stage) if live else None
        data = TrainingData(fitter, self.work.snapshot.ids)
        return stage.fit(replace(data, previous=kept.load) if kept and kept.is_current else data)

    def _compute(self, stage: Stage[Any], fit: Fit[Any]) -> str | None:
        """Returns the stage's note."""
        ids = self.work.snapshot.ids
        self.saver.save_model(stage, fit.model, self.settings)
        self.draft.write(fit.shared_rows, ids)
        self._score(stage, fit.model, self.users, ids)
        if stage.measures_accuracy:
            self.saver.draft.manifest.accuracy = fit.accuracy
        return "; ".join(fit.notes) or None

    def _refresh(self, stage: Stage[Any]) -> str:
        if self.work.live and len(self.users):
            kept = KeptModel(self.work.live, stage)
            self._score(
                stage, kept.model, kept.fit_batch(self.users, self.work.snapshot.ids), kept.ids
            )
        return f"{len(self.users):,} of {len(self.work.checksums or ()):,} users"

    def _score(self, stage: Stage[Any], model: Any, users: UserBatch, ids: Ids) -> None:
        """`ids` are those of the model."""
        if stage.scores_users:
            batches = _Batches(users, stage.entries_per_user(self.settings))
            scored = self.engine.map(partial(_score_batch, stage, model), batches)
            owners = self.work.snapshot.user_ids.take(self.work.users)
            self.draft.write((rows for tables in scored for rows in tables), ids, owners)


class _Batches:
    """Some users, cut into batches on demand. Each comes with the row of its first user."""

    def __init__(self, users: UserBatch, entries_per_user: int) -> None:
        self.users, self.blocks = users, row_blocks(np.arange(len(users)), entries_per_user)

    def __len__(self) -> int:
        return len(self.blocks)

    def __iter__(self) -> Iterator[tuple[int, UserBatch]]:
        return ((int(rows[0]), self.users[rows]) for rows in self.blocks)


def _score_batch(stage: Stage[Any], model: Any, task: tuple[int, UserBatch]) -> list[TableRows]:
    first, batch = task
    return [
        rows._replace(lists=rows.lists._replace(rows=first + rows.lists.rows))
        for rows in stage.score(model, batch)
    ]
