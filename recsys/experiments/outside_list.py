"""A list from `outside_lists` as a model, so that every rule of serving applies to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from recsys.config.settings import Settings
from recsys.data.dataset import Dataset
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, row_of_entries, values_at, with_values
from recsys.errors import ConfigError
from recsys.kernels.product import top_entries
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.model import Model
from recsys.models.ranker import Filling, SharedRanker
from recsys.models.scores import Scores, SharedScores

OWN_ROWS = "outside_lists.rank:"


@dataclass(frozen=True)
class OutsideList(Model):
    """A user's own rows of the list, and after them the rows for everyone. Each scores 1 / rank."""

    list_name: str
    for_everyone: SharedScores

    name = "outside_list"
    inputs = ("outside_lists",)
    keeps_order = True  # or an experiment would measure our order of it, and not the list

    @classmethod
    def fit(cls, data: Dataset, settings: Any, fitter: Fitter) -> Self:
        raise NotImplementedError("There is one for each list: see `named`.")

    @classmethod
    def own_values(cls, settings: Settings) -> dict[str, Any]:
        """It is no signal, and so has no section under `signals`."""
        return {}

    @classmethod
    def named(cls, list_name: str, data: Dataset) -> Self:
        scores = np.zeros(data.artists)
        if rows := data.tables.get("outside_lists"):
            own = rows["list_name"] == list_name
            scores[rows["artist_id"][own]] = 1 / np.maximum(rows["rank"][own], 1)
        personal = data.matrices.get(OWN_ROWS + list_name)
        if not scores.any() and (personal is None or not personal.nnz):
            names = [key.removeprefix(OWN_ROWS) for key in data.matrices if OWN_ROWS in key]
            raise ConfigError(
                f"A variant serves the list {list_name!r}, but outside_lists has no row of it with "
                f"a known artist. Its lists are: {', '.join(names) or 'none'}. Load it with "
                "`recsys import outside_lists`."
            )
        return cls(list_name, SharedScores.of(scores, scores > 0))

    def score(self, histories: Histories) -> Scores:
        return _Scores(histories.matrix(OWN_ROWS + self.list_name), self.for_everyone)


@dataclass(frozen=True)
class _Scores(Scores):
    own_ranks: Matrix
    for_everyone: SharedScores

    def top(self, excluded: Exclusions, k: int) -> RankedLists:
        filling = Filling(excluded.shape, k)
        filling.take(top_entries(excluded.permitted(self._own), k))
        filling.add(SharedRanker(self.for_everyone), np.arange(excluded.shape[0]), excluded)
        lists = filling.lists()[0]
        return lists._replace(scores=self._scores(lists.owners(), lists.columns))

    def at(self, wanted: Matrix) -> Sequence[Array]:
        return [self._scores(row_of_entries(wanted), wanted.indices)]

    @property
    def _own(self) -> Matrix:
        return with_values(self.own_ranks, 1 / np.maximum(self.own_ranks.data, 1))

    def _scores(self, rows: Array, artists: Array) -> Array:
        own, shared = values_at(self._own, rows, artists), self.for_everyone.scores[artists]
        last_ranks = self.own_ranks.max(axis=1).toarray()[rows]
        return np.where(own > 0, own, shared / (1 + last_ranks * shared)).astype(np.float32)
