"""Suggests friends to every user who has not opted out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from recsys.config.settings import Settings
from recsys.data.batch import UserBatch
from recsys.data.rows import TableRows
from recsys.models.histories import Histories
from recsys.pipeline.stage import Fit, Stage, TrainingData
from recsys.ranking.suggestions import FriendSuggestions
from recsys.releases.tables import ResultTable

TABLE = "friend_suggestions"


@dataclass(frozen=True)
class SuggestedLists:
    suggestions: FriendSuggestions
    mutual_only: bool
    length: int


class SuggestionsStage(Stage[SuggestedLists]):
    name = "suggestions"
    model_type = SuggestedLists
    tables = (ResultTable(TABLE, "user_id", "friend_id", "score"),)
    needs = (FriendSuggestions,)
    reads = ("suggestions",)

    def fit(self, data: TrainingData) -> Fit[SuggestedLists]:
        settings, suggestions = data.fitter.settings, data.fitter.fit(FriendSuggestions)
        length = settings.suggestions.length
        return Fit(SuggestedLists(suggestions, settings.friends.mutual_only, length))

    def score(self, model: SuggestedLists, batch: UserBatch) -> Iterator[TableRows]:
        suggestions, rows = model.suggestions, np.flatnonzero(batch.wants_friends).astype(np.int32)
        listening, friends = (
            suggestions.features.similar.listening,
            batch.friends(model.mutual_only),
        )
        histories = Histories.of(batch, listening, friends, timed=False)[rows]
        top = suggestions.suggest(histories, batch.friend_exclusions()[rows], model.length)
        yield TableRows(TABLE, top._replace(rows=rows))

    def entries_per_user(self, settings: Settings) -> int:
        return settings.suggestions.length
