"""Lists the unseen artists that each rater's ratings support, by the rating that CFBIS predicts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from recsys.data.batch import UserBatch
from recsys.data.dataset import EXCLUSION_INPUTS
from recsys.data.rows import TableRows
from recsys.data.sparse import row_counts
from recsys.models.cfbis import Predictor, SupportedPredictions
from recsys.pipeline.notices import report_large_accounts, report_stray_ratings
from recsys.pipeline.stage import Fit, Stage, TrainingData
from recsys.releases.tables import ResultTable

TABLE = "predicted_ratings"


@dataclass(frozen=True)
class PredictedLists:
    predictor: Predictor
    length: int


class PredictionsStage(Stage[PredictedLists]):
    name = "predictions"
    model_type = PredictedLists
    tables = (ResultTable(TABLE, "user_id", "artist_id", "rating"),)
    needs = (Predictor,)
    inputs = EXCLUSION_INPUTS
    reads = ("lists.length",)

    def fit(self, data: TrainingData) -> Fit[PredictedLists]:
        fitter, settings = data.fitter, data.fitter.settings
        # This stage runs whenever the listens or the ratings change, so it reports for all models.
        notes = [
            f"formula {settings.cfbis.formula}",
            *report_stray_ratings(fitter.data, data.ids, settings.cfbis),
            *report_large_accounts(fitter.data, data.ids, settings.cfbis),
        ]
        model = PredictedLists(fitter.fit(Predictor).without_users(), settings.lists.length)
        return Fit(model, notes=notes)

    def score(self, model: PredictedLists, batch: UserBatch) -> Iterator[TableRows]:
        predictor = model.predictor.for_batch(batch)
        raters = np.flatnonzero(row_counts(predictor.ratings.matrix)).astype(np.int32)
        ranker = SupportedPredictions(predictor, *model.predictor.support)
        yield TableRows(TABLE, ranker.top(raters, batch.exclusions()[raters], model.length))
