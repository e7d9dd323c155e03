"""Makes the list that each user is shown, and the chart for users who are not yet known."""

from recsys.data.dataset import EXCLUSION_INPUTS
from recsys.data.exclusions import Exclusions
from recsys.data.sparse import empty
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.popularity import Popularity
from recsys.models.taste import Taste
from recsys.pipeline.artifacts import lists_artifact
from recsys.pipeline.stage import Outcome, Stage
from recsys.ranking.selection import select_lists
from recsys.ranking.serving import ServedLists, Server
from recsys.releases.draft import Block, Coded, Draft
from recsys.releases.tables import ResultTable


def recommendations(fitter: Fitter, draft: Draft) -> Outcome:
    lists, accuracy, note = select_lists(fitter)
    data, length = fitter.data, fitter.settings.lists.length
    server, excluded = Server(lists, fitter.fit(Histories)), data.exclusions()
    blocks = (
        Block(top, {"source": Coded(sources, lists.names), "because_artist_id": Coded(because)})
        for top, sources, because in server.blocks(excluded, length, fitter.engine)
    )
    draft.write("recommendations", blocks)
    anyone = Exclusions(empty(1, data.artists), data.rules.blocked_artists)
    chart = fitter.fit(Popularity).listeners.top(anyone, length)
    draft.write(
        "popular_artists", [chart._replace(scores=fitter.fit(Taste).listeners[chart.columns])]
    )
    artifact = lists_artifact(server, data.rules, draft.snapshot)
    return Outcome(note, {"lists": artifact}, accuracy._asdict() if accuracy else None)


STAGE = Stage(
    recommendations,
    tables=(
        ResultTable(
            "recommendations",
            "user_id",
            "artist_id",
            "score",
            details=("source", "because_artist_id"),
        ),
        ResultTable("popular_artists", None, "artist_id", "listeners", score_type="INTEGER"),
    ),
    components=ServedLists.components,
    inputs=(*EXCLUSION_INPUTS, "users", "artists"),
    settings=("lists", "gate.beat_popular"),
)
