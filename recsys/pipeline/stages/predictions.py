"""Lists each rater's best unseen artists by the rating that CFBIS predicts."""

from recsys.data.dataset import EXCLUSION_INPUTS
from recsys.data.sparse import row_counts
from recsys.models.cfbis import Predictor
from recsys.models.component import Fitter
from recsys.pipeline.artifacts import predictor_artifact
from recsys.pipeline.stage import Outcome, Stage, write_lists
from recsys.releases.draft import Draft
from recsys.releases.tables import ResultTable


def predictions(fitter: Fitter, draft: Draft) -> Outcome:
    predictor, data, settings = fitter.fit(Predictor), fitter.data, fitter.settings
    ranker, raters = (
        predictor.ranker(~data.rules.blocked_artists),
        row_counts(predictor.ratings.matrix),
    )
    write_lists(
        draft,
        "predicted_ratings",
        ranker,
        raters,
        data.exclusions(),
        settings.lists.length,
        fitter.engine,
    )
    return Outcome(
        f"formula {settings.cfbis.formula}",
        {"predictor": predictor_artifact(predictor, draft.snapshot)},
    )


STAGE = Stage(
    predictions,
    tables=(ResultTable("predicted_ratings", "user_id", "artist_id", "rating"),),
    components=[Predictor],
    inputs=EXCLUSION_INPUTS,
    settings=("lists.length",),
)
