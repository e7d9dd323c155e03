"""The users whom refreshes have rescored, as the live release's models see them.

The models' own files never change, so that releases can share them. This is kept beside them, and
lets `explain` and `predict` score such a user just as their refresh did.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, hstack, vstack

from recsys.config.settings import Settings
from recsys.data.dataset import Dataset, Rules
from recsys.data.exclusions import pack_bits
from recsys.data.sparse import (
    Array,
    Matrix,
    empty,
    from_pairs,
    ones,
    row_counts,
    row_of_entries,
    row_sums,
    without,
)
from recsys.kernels.engine import Engine
from recsys.models.cfbis import Predictor
from recsys.models.component import Fitter
from recsys.models.histories import last_heard
from recsys.models.network import Network
from recsys.models.outliers import Scale
from recsys.models.ratings import USER_RIDGE, Ratings
from recsys.ranking.home_page import HomePages
from recsys.releases.artifacts import Artifact, positions_of, renumbered
from recsys.warehouse.snapshot import Snapshot

FRIENDS = "mutual", "expanded"


@dataclass(frozen=True)
class People:
    ids: pa.Array
    rows: dict[str, Matrix]
    """Matrices with a row for each person. Their columns are the models' artists or users, or for
    `groups` the rows of `barred`."""
    barred: Array
    """The sets of artists that rules barred when each person was scored, packed by `pack_bits`.
    The artists blocked for everyone are such a set too, since a later refresh may block others."""

    @staticmethod
    def of(
        snapshot: Snapshot,
        users: Array,
        lists: Artifact,
        pages: HomePages,
        inferred: Matrix,
        settings: Settings,
    ) -> "People":
        """Some users of a snapshot, less the artists and friends that the models do not know."""
        data, ids, width = snapshot.data, snapshot.user_ids.take(users), len(lists.artist_ids)
        columns = positions_of(snapshot.artist_ids, lists.artist_ids)
        own = {
            "listens": data.listens,
            "ratings": data.ratings,
            "blocked": data.rules.blocked_pairs,
        }
        rows = {name: renumbered(matrix[users], columns, width) for name, matrix in own.items()}
        if pages.histories.last_heard is not None:
            taste = replace(
                pages.histories.listening, listens=rows["listens"], ratings=rows["ratings"]
            )
            events, people = data.events, np.full(data.users, -1)
            people[users] = np.arange(len(users))
            events = events._replace(users=people[events.users], artists=columns[events.artists])
            events = events.keep((events.users >= 0) & (events.artists >= 0))
            timed = replace(_dataset(taste.listens, taste.ratings), listen_times=events)
            times = last_heard(taste, timed)
            rows["last_heard"] = _unknown_times(taste.likes) if times is None else times
        rows |= _friends(snapshot, users, lists, inferred, settings)
        rules = data.for_serving(True).rules
        rows["groups"], barred = barred_sets(rules, users, columns, width)
        return People(ids, rows, barred)._distinct_rules()

    def after(self, earlier: "People") -> "People":
        """With the earlier people too, unless they have been scored again."""
        others = np.flatnonzero(positions_of(earlier.ids, self.ids) < 0)
        new, old = dict(self.rows), {name: rows[others] for name, rows in earlier.rows.items()}
        new["groups"] = hstack([new["groups"], empty(len(self.ids), len(earlier.barred))])
        old["groups"] = hstack([empty(len(others), len(self.barred)), old["groups"]])
        return People(
            pa.concat_arrays([self.ids, earlier.ids.take(others)]),
            {name: vstack([new[name], old[name]], format="csr") for name in new},
            np.vstack([self.barred, earlier.barred]),
        )._distinct_rules()

    def pages(self, fitted: HomePages, fitted_ids: pa.Array) -> HomePages:
        """The fitted models, with these people in place of the fitted users."""
        rows, count = self.rows, len(self.ids)
        histories = replace(
            fitted.histories,
            listening=replace(
                fitted.histories.listening, listens=rows["listens"], ratings=rows["ratings"]
            ),
            declared=rows["mutual"],
            expanded=rows["mutual"],
            positions=positions_of(self.ids, fitted_ids),
            rows=np.arange(count, dtype=np.int32),
            last_heard=rows.get("last_heard"),
        )
        rules = replace(Rules.none(*rows["listens"].shape), blocked_pairs=rows["blocked"])
        if len(self.barred):
            rules = replace(rules, groups=rows["groups"], barred=self.barred)
        return replace(fitted, histories=histories, rules=rules)

    def predictor(self, fitted: Predictor, columns: Array) -> Predictor:
        """The fitted predictor, with these people in place of its users.

        `columns` has its position of each of the list models' artists.
        """
        kept, baseline = fitted.ratings, fitted.baseline
        listens, ratings = (
            renumbered(self.rows[name], columns, kept.matrix.shape[1])
            for name in ("listens", "ratings")
        )
        scale = Scale(kept.lowest, kept.highest)
        data = _dataset(listens, scale.without_strays(ratings))
        reads = {"input": "listens" if kept.from_listens else "ratings", "scale": list(scale)}
        settings = fitted.settings.model_copy(update=reads)
        rated = Ratings.fit(data, settings, Fitter(data, Settings(), Engine(1))).matrix
        residuals = rated.data - baseline.mean - baseline.artists[rated.indices]
        biases = row_sums(rated, residuals) / (row_counts(rated) + USER_RIDGE)
        return replace(
            fitted, ratings=replace(kept, matrix=rated), baseline=replace(baseline, users=biases)
        )

    def artifact(self, lists: Artifact, others: pa.Array) -> Artifact:
        """Its users are the people, then the fitted users, who can be their friends, then `others`.

        Erasure searches the release's deleted rows for all of those.
        """
        count = len(self.ids)
        shifted = {name: hstack([empty(count, count), self.rows[name]], "csr") for name in FRIENDS}
        return Artifact(
            pa.concat_arrays([self.ids, lists.user_ids, others]),
            lists.artist_ids,
            {**self.rows, **shifted, "barred": self.barred},
            {},
            {name: (0, 1) if name in FRIENDS else (0,) for name in self.rows},
            1,
        )

    @staticmethod
    def load(artifact: Artifact) -> "People":
        rows = dict(artifact.arrays)
        barred, count = rows.pop("barred"), rows["listens"].shape[0]
        rows |= {name: rows[name][:, count:] for name in FRIENDS}
        return People(artifact.user_ids[:count], rows, barred)

    def _distinct_rules(self) -> "People":
        """With each set of barred artists once, and none that is empty or has no member."""
        groups, places = self.rows["groups"], dict[bytes, int]()
        columns, kept = np.full(len(self.barred), -1), list[int]()
        for group in np.unique(groups.indices):
            if self.barred[group].any():
                columns[group] = places.setdefault(self.barred[group].tobytes(), len(places))
                kept += [group] * (len(places) - len(kept))
        groups = ones(renumbered(groups, columns, len(kept)))
        return replace(self, rows={**self.rows, "groups": groups}, barred=self.barred[kept])


def _dataset(listens: Matrix, ratings: Matrix) -> Dataset:
    people = listens.shape[0]
    return Dataset(listens, ratings, empty(people, people), Rules.none(*listens.shape))


def _unknown_times(likes: Matrix) -> Matrix:
    return csr_array((np.zeros(likes.nnz, np.uint32), likes.indices, likes.indptr), likes.shape)


def _friends(
    snapshot: Snapshot, users: Array, lists: Artifact, inferred_edges: Matrix, settings: Settings
) -> dict[str, Matrix]:
    """Their friends as declared now, and with those that the run inferred and may still offer."""
    data, width = snapshot.data, len(lists.user_ids)
    columns = positions_of(snapshot.user_ids, lists.user_ids)
    graph = Network.fit(data, settings.friends, Fitter(data, settings, Engine(1))).graph
    declared = renumbered(graph[users], columns, width)

    known = np.flatnonzero((columns[users] >= 0) & ~data.rules.opted_out[users])
    rows = columns[users[known]]
    inferred = inferred_edges[rows]
    inferred = from_pairs(known[row_of_entries(inferred)], inferred.indices, declared.shape)
    inferred = without(inferred, renumbered(data.rules.dismissed[users], columns, width))
    offered = np.full(width + 1, -1)
    offered[columns[~data.rules.opted_out]] = columns[~data.rules.opted_out]
    expanded = ones(declared + renumbered(inferred, offered[:-1], width))
    served = data.for_serving(settings.friends.stored_once)
    mutual = Network.fit(served, settings.friends, Fitter(served, settings, Engine(1))).graph
    return {"mutual": renumbered(mutual[users], columns, width), "expanded": expanded}


def barred_sets(rules: Rules, users: Array, columns: Array, width: int) -> tuple[Matrix, Array]:
    """Memberships, and what each group is barred from. Everyone is in the first group."""
    groups = [csr_array(np.ones((len(users), 1), np.float32))]
    flags = [rules.blocked_artists]
    if rules.groups is not None and rules.barred is not None:
        groups.append(rules.groups[users])
        flags += list(np.unpackbits(rules.barred, axis=1, count=len(columns), bitorder="little"))
    barred = np.zeros((len(flags), width + 1), np.bool_)  # the last takes the unknown artists
    barred[:, columns] = flags
    return hstack(groups, format="csr"), pack_bits(barred[:, :-1])
