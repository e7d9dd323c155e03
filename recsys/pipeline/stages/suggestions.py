"""Suggests friends to every user who has not opted out."""

from recsys.models.component import Fitter
from recsys.pipeline.stage import Outcome, Stage, write_lists
from recsys.ranking.suggestions import FriendSuggestions
from recsys.releases.draft import Draft
from recsys.releases.tables import ResultTable


def suggestions(fitter: Fitter, draft: Draft) -> Outcome:
    data, length = fitter.data, fitter.settings.suggestions.length
    ranker, users = fitter.fit(FriendSuggestions), ~data.rules.opted_out
    write_lists(
        draft, "friend_suggestions", ranker, users, data.friend_exclusions(), length, fitter.engine
    )
    return Outcome()


STAGE = Stage(
    suggestions,
    tables=(ResultTable("friend_suggestions", "user_id", "friend_id", "score"),),
    components=[FriendSuggestions],
    settings=("suggestions",),
)
