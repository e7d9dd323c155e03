"""Lists artists by FELTPN alone, as the paper does."""

from recsys.data.dataset import EXCLUSION_INPUTS
from recsys.data.sparse import row_counts
from recsys.models.component import Fitter
from recsys.models.feltpn import Feltpn
from recsys.models.histories import ExpandedHistories
from recsys.models.model import ModelRanker
from recsys.pipeline.stage import Outcome, Stage, write_lists
from recsys.releases.draft import Draft
from recsys.releases.tables import ResultTable


def feltpn(fitter: Fitter, draft: Draft) -> Outcome:
    histories, length = fitter.fit(ExpandedHistories), fitter.settings.lists.length
    ranker, befriended = ModelRanker(fitter.fit(Feltpn), histories), row_counts(histories.expanded)
    write_lists(
        draft,
        "feltpn_recommendations",
        ranker,
        befriended,
        fitter.data.exclusions(),
        length,
        fitter.engine,
    )
    return Outcome()


STAGE = Stage(
    feltpn,
    tables=(ResultTable("feltpn_recommendations", "user_id", "artist_id", "score"),),
    components=[Feltpn, ExpandedHistories],
    inputs=EXCLUSION_INPUTS,
    settings=("lists.length",),
)
