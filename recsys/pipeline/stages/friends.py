"""Infers friendships for users who have few."""

from recsys.data.ranked import RankedLists
from recsys.models.component import Fitter
from recsys.models.friend_inference import InferredFriends
from recsys.models.network import Network
from recsys.pipeline.outliers import report_hubs
from recsys.pipeline.stage import Outcome, Stage
from recsys.releases.draft import Draft
from recsys.releases.tables import ResultTable


def friends(fitter: Fitter, draft: Draft) -> Outcome:
    draft.write("inferred_trust_edges", [RankedLists.of_matrix(fitter.fit(InferredFriends).edges)])
    network = fitter.fit(Network)
    method = f"{fitter.settings.friends.index} on {network.friendships:,} friendships"
    return Outcome("; ".join([method, *report_hubs(draft.snapshot, network)]))


STAGE = Stage(
    friends,
    tables=(ResultTable("inferred_trust_edges", "user_id", "friend_id", "score", ranked=False),),
    components=[InferredFriends],
    publishes=InferredFriends,
    read_back=lambda draft: InferredFriends(draft.read("inferred_trust_edges")),
)
