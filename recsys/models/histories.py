"""The people whom a model scores artists for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from recsys.data.batch import UserBatch
from recsys.data.dataset import Dataset
from recsys.data.events import UNKNOWN
from recsys.data.sparse import (
    Array,
    Matrix,
    empty,
    keep_entries,
    ones,
    per_entry,
    renumbered,
    row_counts,
    row_of_entries,
    selects_all,
    values_at,
)
from recsys.models.component import Component, Fitter
from recsys.models.friend_inference import InferredFriends
from recsys.models.listening import Listening
from recsys.models.network import Network

HALF_LIVES = (2, 10, 50)
"""In artists. Signals score with each, and the blend learns how much each is worth."""


@dataclass(frozen=True)
class Histories(Component):
    """What some people have listened to and rated, and who their friends are.

    They may be the users that the models were fitted on, those users at a later time, or people
    whom the models have never seen. `histories[rows]` selects some of them without copying.
    """

    listening: Listening
    declared: Matrix
    """People × fitted users: 1 for each declared friend."""
    expanded: Matrix
    """The same. Only in `ExpandedHistories` has it the inferred friends too."""
    positions: Array
    """Each person's position among the fitted users, or −1."""
    rows: Array
    """The people who are selected."""
    last_heard: Matrix | None = None
    """For each of the people's likes, when it was last played or rated. None without times."""
    matrices: Mapping[str, Matrix] = field(default_factory=dict)
    """The people's rows of the further inputs, such as feedback. `matrix` reads them."""
    memberships: Matrix | None = None
    """People × `group_names`."""
    group_names: tuple[str, ...] = ()
    friends_below: int | None = None
    """If set, `friends` and `expanded_friends` are empty for people with this many likes."""

    inputs: ClassVar[tuple[str, ...]] = ("times", "feedback", "memberships")
    needs: ClassVar[tuple[type[Component], ...]] = (Listening, Network)

    @classmethod
    def fit(cls, data: Dataset, settings: None, fitter: Fitter) -> Self:
        declared, users = fitter.fit(Network).graph, np.arange(data.users, dtype=np.int32)
        listening = fitter.fit(Listening)
        times = last_heard(listening, data)
        return cls(listening, declared, declared, users, users, times, *_further(data))

    @classmethod
    def of(cls, batch: UserBatch, fitted: Listening, friends: Matrix, timed: bool) -> Self:
        """The users of a batch, whose plays and ratings become likes as the `fitted` users' did."""
        listening, times = replace(fitted, listens=batch.listens, ratings=batch.ratings), None
        if timed:
            likes = listening.likes
            known = empty(*likes.shape) if batch.last_heard is None else batch.last_heard
            found = values_at(known, row_of_entries(likes), likes.indices).astype(np.uint32)
            times = csr_array((found, likes.indices, likes.indptr), shape=likes.shape)
        rows = np.arange(len(batch))
        return cls(listening, friends, friends, batch.users, rows, times, *_further(batch))

    def without_friends(self, friendless: Array) -> Self:
        """With no friends for the people where `friendless` is true, selected or not."""
        declared, expanded = (
            keep_entries(friends, per_entry(friends, ~friendless))
            for friends in (self.declared, self.expanded)
        )
        return replace(self, declared=declared, expanded=expanded)

    def __getitem__(self, rows: Array) -> Self:
        if selects_all(rows, len(self.rows)):
            return self  # which keeps what it has derived
        return replace(self, rows=self.rows[rows])

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def likes(self) -> Matrix:
        return self._rows_of(self.listening.likes)

    @cached_property
    def times(self) -> Array:
        """For each entry of `likes`, when it was last heard."""
        if self.last_heard is None:
            return np.full(self.likes.nnz, UNKNOWN, np.uint32)
        return self._rows_of(self.last_heard).data

    @cached_property
    def recency(self) -> Array:
        """Half-lives × entries of `likes`: weights that halve every so many artists back.

        Artists heard at one time, or at no known time, share their weights equally.
        """
        likes = self.likes
        keys = row_of_entries(likes).astype(np.int64) << 32 | ~self.times
        order = np.argsort(keys)
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        ties = np.diff(firsts, append=likes.nnz)
        back = np.arange(likes.nnz) - per_entry(likes, likes.indptr[:-1])
        weights = np.empty((len(HALF_LIVES), likes.nnz), np.float32)
        for row, half_life in zip(weights, HALF_LIVES if likes.nnz else (), strict=False):
            decayed = np.exp2(np.maximum(-back / half_life, -30), dtype=np.float32)
            row[order] = np.repeat(np.add.reduceat(decayed, firsts) / ties, ties)
        return weights

    @property
    def shares(self) -> Matrix:
        return self._rows_of(self.listening.shares)

    @cached_property
    def friends(self) -> Matrix:
        return self._selected(self.declared)

    @property
    def expanded_friends(self) -> Matrix:
        return self._selected(self.expanded)

    @property
    def users(self) -> Array:
        return self.positions[self.rows]

    def matrix(self, name: str) -> Matrix:
        """The selected people's rows of a further input. They are empty if the service has none."""
        if name not in self.matrices:
            return empty(len(self), self.listening.listens.shape[1])
        return self._rows_of(self.matrices[name])

    def groups_among(self, names: tuple[str, ...]) -> Matrix:
        """Selected people × `names`: 1 for each of those groups that the person is in."""
        if self.memberships is None:
            return empty(len(self), len(names))
        places = {name: place for place, name in enumerate(names)}
        columns = np.array([places.get(name, -1) for name in self.group_names], np.int32)
        return renumbered(self._rows_of(self.memberships), columns, len(names))

    def _rows_of(self, matrix: Matrix) -> Matrix:
        return matrix if selects_all(self.rows, matrix.shape[0]) else matrix[self.rows]

    def _selected(self, friends: Matrix) -> Matrix:
        theirs = self._rows_of(friends)
        if self.friends_below is None:
            return theirs
        return keep_entries(theirs, per_entry(theirs, row_counts(self.likes) < self.friends_below))


class ExpandedHistories(Histories):
    """Histories as Yin and Chu (2013) have them: with inferred friends, and without times.

    An inferred friend agreed to nothing, so what is scored from these is not shown to users.
    """

    inputs = ()
    needs = (Listening, Network, InferredFriends)

    @classmethod
    def fit(cls, data: Dataset, settings: None, fitter: Fitter) -> Self:
        declared, users = fitter.fit(Network).graph, np.arange(data.users, dtype=np.int32)
        expanded = ones(declared + fitter.fit(InferredFriends).both_ways)
        return cls(fitter.fit(Listening), declared, expanded, users, users)


def _further(
    rows: Dataset | UserBatch,
) -> tuple[Mapping[str, Matrix], Matrix | None, tuple[str, ...]]:
    return rows.matrices, rows.memberships, rows.group_names


def last_heard(listening: Listening, data: Dataset) -> Matrix | None:
    if not data.timed:
        return None
    likes = listening.likes
    return csr_array((data.events.latest(likes), likes.indices, likes.indptr), shape=likes.shape)
