"""Lists the unseen artists that each rater's ratings support, by the rating that CFBIS predicts."""

from recsys.data.dataset import EXCLUSION_INPUTS
from recsys.data.sparse import row_counts
from recsys.models.cfbis import Predictor
from recsys.models.component import Fitter
from recsys.pipeline.artifacts import predictor_artifact
from recsys.pipeline.outliers import report_large_accounts, report_stray_ratings
from recsys.pipeline.stage import Outcome, Stage, write_lists
from recsys.releases.draft import Draft
from recsys.releases.tables import ResultTable


def predictions(fitter: Fitter, draft: Draft) -> Outcome:
    predictor, data, settings = fitter.fit(Predictor), fitter.data, fitter.settings
    # This stage runs whenever the listens or the ratings change, so it reports for all the models.
    notes = [
        f"formula {settings.cfbis.formula}",
        *report_stray_ratings(draft.snapshot, settings.cfbis),
        *report_large_accounts(draft.snapshot, settings.cfbis),
    ]
    ranker = predictor.ranker(~data.rules.blocked_artists)
    raters, length = row_counts(predictor.ratings.matrix), settings.lists.length
    write_lists(
        draft, "predicted_ratings", ranker, raters, data.exclusions(), length, fitter.engine
    )
    return Outcome("; ".join(notes), {"predictor": predictor_artifact(predictor, draft.snapshot)})


STAGE = Stage(
    predictions,
    tables=(ResultTable("predicted_ratings", "user_id", "artist_id", "rating"),),
    components=[Predictor],
    inputs=EXCLUSION_INPUTS,
    settings=("lists.length",),
)
