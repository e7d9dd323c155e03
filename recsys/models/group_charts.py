"""A chart for each group of users, which leans on the overall chart while the group is small.

If a share p of all users like an artist, and c of a group's n members do, its score there is

    overall score · (c + PRIOR_USERS · p) / ((n + PRIOR_USERS) · p)

c counts as 0 below `privacy.min_listeners`, so no one member's listening shows in the chart.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from recsys.data.dataset import Dataset
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Matrix,
    column_counts,
    divide,
    empty,
    keep_entries,
    ones,
    per_entry,
    row_counts,
    row_of_entries,
    scale_rows,
    union,
    values_at,
    with_values,
)
from recsys.kernels.product import Operand, top_entries
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.model import Model, ModelSettings
from recsys.models.popularity import Popularity
from recsys.models.scores import ProductScores, Scores, SharedScores
from recsys.models.taste import Taste

PRIOR_USERS = 30
"""A group of this size and the overall chart have an equal say."""
FEWEST_KEPT = 100


@dataclass(frozen=True)
class GroupCharts(Model):
    """The artists that are most popular in the user's groups."""

    table: Matrix
    """Groups × artists, each row in rank order."""
    group_names: tuple[str, ...]

    name = "group_chart"
    inputs = ("memberships", "blocked_artists", "groups")
    reads = ("privacy.min_listeners", "lists.length")
    needs = (Taste, Popularity)
    through = "listeners"
    in_blend = False

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        return data.memberships is not None

    @classmethod
    def fit(cls, data: Dataset, settings: ModelSettings, fitter: Fitter) -> Self:
        return cls.leaning_on(fitter.fit(Popularity).listeners, fitter)

    @classmethod
    def leaning_on(cls, overall: SharedScores, fitter: Fitter) -> Self:
        data, taste, settings = fitter.data, fitter.fit(Taste), fitter.settings
        members = empty(data.users, 0) if data.memberships is None else data.memberships
        weights = taste.weights * (row_counts(taste.likes) > 0)
        counts = (scale_rows(members, weights).T.tocsr() @ ones(taste.likes)).sorted_indices()
        counts = keep_entries(counts, counts.data >= settings.privacy.min_listeners)
        depth, blocked = max(FEWEST_KEPT, settings.lists.length), _blocked_for(members, data)
        leaders = overall.top(blocked, depth).block(data.artists).sorted_indices()
        found = blocked.permitted(union(counts, leaders))
        usual = taste.listeners[found.indices] / max(weights.sum(), 1)
        own = values_at(counts, row_of_entries(found), found.indices) + PRIOR_USERS * usual
        lift = divide(own, per_entry(found, members.T @ weights + PRIOR_USERS) * usual)
        top = top_entries(with_values(found, overall.scores[found.indices] * lift), depth)
        return cls(top.keep(top.scores > 0).block(data.artists), data.group_names)

    def score(self, histories: Histories) -> Scores:
        return ProductScores(histories.groups_among(self.group_names), self._operand)

    def first(self, length: int) -> RankedLists:
        return RankedLists.of_matrix(self.table).first(length)

    @cached_property
    def _operand(self) -> Operand:
        return Operand.of(self.table)


def _blocked_for(members: Matrix, data: Dataset) -> Exclusions:
    """For each group, what is blocked for everyone, or for all of its members by group rules."""
    rules, shared = data.rules, None
    if rules.groups is not None:
        overlaps = (members.T @ rules.groups).tocsr()
        shared = keep_entries(
            overlaps, overlaps.data == per_entry(overlaps, column_counts(members))
        )
    nothing = empty(members.shape[1], data.artists)
    return Exclusions(nothing, rules.blocked_artists, shared, rules.group_blocks)
