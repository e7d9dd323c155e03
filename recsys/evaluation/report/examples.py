"""A few users' lists, with names."""

from collections.abc import Mapping

import numpy as np

from recsys.data.ranked import RankedLists
from recsys.data.splitters import Split
from recsys.evaluation.report.parts import Example, Line, Section
from recsys.warehouse.snapshot import Snapshot

SHOWN = 10


class Examples:
    """Keeps some of the lists that the evaluation made with one model."""

    def __init__(
        self, snapshot: Snapshot, user_names: Mapping[str, str], model: str, count: int, seed: int
    ) -> None:
        self.snapshot, self.user_names, self.model = snapshot, user_names, model
        self.count, self.random = count, np.random.default_rng(seed)
        self.kept: list[Example] = []

    def keep(self, model: str, split: Split, top: RankedLists) -> None:
        if model == self.model and not self.kept:
            lists = top.first(SHOWN).matrix(split.held.shape)
            for user in self.random.permutation(top.rows[top.counts > 0])[: self.count]:
                held = split.held[[user]].indices
                listed = lists.indices[lists.indptr[user] : lists.indptr[user + 1]]
                recommended = [Line(self._artist(artist), artist in held) for artist in listed]
                favorites = self._favorites(split, user)
                self.kept.append(Example(self._user(user), model, favorites, recommended))

    def section(self) -> Section:
        return Section(
            "Example lists",
            "Users drawn at random, with the lists made for them in the evaluation above. "
            "A tick marks a hidden artist that the model found.",
            examples=self.kept,
        )

    def _favorites(self, split: Split, user: int) -> list[Line]:
        listens = split.train.listens[[user]]
        row = listens if listens.nnz else split.train.ratings[[user]]
        best = row.indices[np.argsort(-row.data, kind="stable")[:SHOWN]]
        return [Line(self._artist(artist)) for artist in best]

    def _user(self, position: int) -> str:
        user_id = self.snapshot.user_ids[position].as_py()
        name = self.user_names.get(user_id)
        return f"{name} (user {user_id})" if name else f"User {user_id}"

    def _artist(self, position: int) -> str:
        name = self.snapshot.artist_names[position].as_py()
        return str(name or f"Artist {self.snapshot.artist_ids[position].as_py()}")
