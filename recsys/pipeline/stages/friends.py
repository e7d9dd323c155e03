"""Infers friendships for users who have few."""

from collections.abc import Iterator

from recsys.data.batch import UserBatch
from recsys.data.rows import TableRows
from recsys.data.sparse import keep_entries, per_entry
from recsys.kernels.product import top_entries
from recsys.models.friend_inference import InferredFriends
from recsys.models.network import Network
from recsys.pipeline.notices import report_hubs
from recsys.pipeline.stage import Fit, Stage, TrainingData
from recsys.releases.draft import Draft
from recsys.releases.tables import WRITTEN_BACK, ResultTable


class FriendsStage(Stage[InferredFriends]):
    name = "friends"
    model_type = provides = InferredFriends
    tables = (ResultTable(WRITTEN_BACK, "user_id", "friend_id", "score", ranked=False),)
    needs = (InferredFriends,)

    def fit(self, data: TrainingData) -> Fit[InferredFriends]:
        fitter, network = data.fitter, data.fitter.fit(Network)
        method = f"{fitter.settings.friends.index} on {network.friendships:,} friendships"
        return Fit(fitter.fit(InferredFriends), notes=[method, *report_hubs(data.ids, network)])

    def score(self, model: InferredFriends, batch: UserBatch) -> Iterator[TableRows]:
        """An inferred edge changes both people's FELTPN lists, so only a fit adds any."""
        edges = batch.friend_exclusions().permitted(batch.rows_in(model.edges))
        edges = keep_entries(edges, per_entry(edges, batch.wants_friends))
        yield TableRows(WRITTEN_BACK, top_entries(edges, edges.shape[1]))

    def read_back(self, draft: Draft) -> InferredFriends:
        return InferredFriends(draft.read(WRITTEN_BACK))
