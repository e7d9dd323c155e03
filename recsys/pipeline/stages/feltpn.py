"""Lists artists by FELTPN alone, as the paper does: over every declared and inferred friendship."""

from collections.abc import Iterator
from dataclasses import dataclass

from recsys.data.batch import UserBatch
from recsys.data.dataset import EXCLUSION_INPUTS
from recsys.data.rows import TableRows
from recsys.data.sparse import keep_entries, ones, per_entry, union
from recsys.models.feltpn import Feltpn
from recsys.models.friend_inference import InferredFriends
from recsys.models.histories import Histories
from recsys.pipeline.stage import Fit, Stage, TrainingData
from recsys.releases.tables import ResultTable

TABLE = "feltpn_recommendations"


@dataclass(frozen=True)
class FeltpnLists:
    feltpn: Feltpn
    inferred: InferredFriends
    mutual_only: bool
    length: int


class FeltpnStage(Stage[FeltpnLists]):
    name = "feltpn"
    model_type = FeltpnLists
    tables = (ResultTable(TABLE, "user_id", "artist_id", "score"),)
    needs = (Feltpn, InferredFriends)
    inputs = EXCLUSION_INPUTS
    reads = ("lists.length",)

    def fit(self, data: TrainingData) -> Fit[FeltpnLists]:
        fitter, settings = data.fitter, data.fitter.settings
        parts = fitter.fit(Feltpn), fitter.fit(InferredFriends)
        return Fit(FeltpnLists(*parts, settings.friends.mutual_only, settings.lists.length))

    def score(self, model: FeltpnLists, batch: UserBatch) -> Iterator[TableRows]:
        inferred = batch.rules.friend_exclusions().permitted(
            batch.rows_in(model.inferred.both_ways)
        )
        inferred = keep_entries(inferred, per_entry(inferred, batch.wants_friends))
        friends = ones(union(batch.friends(model.mutual_only), inferred.sorted_indices()))
        histories = Histories.of(batch, model.feltpn.listening, friends, timed=False)
        yield TableRows(TABLE, model.feltpn.score(histories).top(batch.exclusions(), model.length))
