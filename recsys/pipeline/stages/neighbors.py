"""Finds each artist's nearest and reverse nearest neighbours, as CFBIS defines them."""

from recsys.data.ranked import RankedLists
from recsys.models.cfbis import Predictor
from recsys.models.component import Fitter
from recsys.models.neighbors import Neighbors, similarity_name
from recsys.models.ratings import Ratings
from recsys.pipeline.artifacts import predictor_artifact
from recsys.pipeline.stage import Outcome, Stage
from recsys.releases.draft import Draft
from recsys.releases.tables import ResultTable

TABLES = NEAREST, REVERSE = "artist_neighbors", "artist_reverse_neighbors"


def neighbors(fitter: Fitter, draft: Draft) -> Outcome:
    found, ratings = fitter.fit(Neighbors), fitter.fit(Ratings)
    draft.write(NEAREST, RankedLists.blocks_of(found.nearest))
    draft.write(REVERSE, RankedLists.blocks_of(found.reverse(fitter.engine)))
    source = "listens" if ratings.from_listens else "ratings"
    note = f"{similarity_name(ratings, fitter.settings.cfbis)} similarity on {source}"
    return Outcome(note, {"predictor": predictor_artifact(fitter.fit(Predictor), draft.snapshot)})


STAGE = Stage(
    neighbors,
    tables=tuple(ResultTable(name, "artist_id", "neighbor_id", "similarity") for name in TABLES),
    components=[Neighbors],
    publishes=Neighbors,
    read_back=lambda draft: Neighbors(draft.read(NEAREST), draft.read(REVERSE).T.tocsr()),
)
