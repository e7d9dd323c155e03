"""Finds each artist's nearest and reverse nearest neighbours, as CFBIS defines them."""

from collections.abc import Iterator

from recsys.data.ranked import RankedLists
from recsys.data.rows import TableRows
from recsys.kernels.engine import Engine
from recsys.models.cfbis import Predictor
from recsys.models.neighbors import Neighbors, similarity_name
from recsys.pipeline.stage import Fit, Stage, TrainingData
from recsys.releases.draft import Draft
from recsys.releases.tables import ResultTable

TABLES = NEAREST, REVERSE = "artist_neighbors", "artist_reverse_neighbors"


class NeighborsStage(Stage[Predictor]):
    """Its model is a whole predictor, so that `predict` works after this stage alone."""

    name = "neighbors"
    model_type = Predictor
    tables = tuple(ResultTable(name, "artist_id", "neighbor_id", "similarity") for name in TABLES)
    needs = (Neighbors,)
    provides = Neighbors

    def fit(self, data: TrainingData) -> Fit[Predictor]:
        predictor = data.fitter.fit(Predictor)
        source = "listens" if predictor.ratings.from_listens else "ratings"
        note = f"{similarity_name(predictor.ratings, predictor.settings)} similarity on {source}"
        return Fit(
            predictor.without_users(), _rows(predictor.neighbors, data.fitter.engine), [note]
        )

    def read_back(self, draft: Draft) -> Neighbors:
        return Neighbors(draft.read(NEAREST), draft.read(REVERSE).T.tocsr())


def _rows(neighbors: Neighbors, engine: Engine) -> Iterator[TableRows]:
    yield from (TableRows(NEAREST, rows) for rows in RankedLists.blocks_of(neighbors.nearest))
    yield from (
        TableRows(REVERSE, rows) for rows in RankedLists.blocks_of(neighbors.reverse(engine))
    )
