"""A few users' lists, with names."""

from collections.abc import Mapping

import numpy as np

from recsys.data.ranked import RankedLists
from recsys.data.splitters import Split
from recsys.evaluation.report.parts import Example, Line, ReportSection, user_title
from recsys.warehouse.snapshot import Snapshot

SHOWN = 10


class ExampleUsers:
    """Keeps some of the lists that the evaluation made with each model."""

    def __init__(
        self, snapshot: Snapshot, user_names: Mapping[str, str], count: int, seed: int
    ) -> None:
        self.snapshot, self.user_names, self.count, self.seed = snapshot, user_names, count, seed
        self.kept: dict[str, list[Example]] = {}

    def keep(self, model: str, split: Split, top: RankedLists) -> None:
        if model in self.kept:
            return
        kept = self.kept[model] = []
        lists = top.first(SHOWN).matrix(split.held.shape)
        users = np.random.default_rng(self.seed).permutation(top.rows[top.counts > 0])
        for user in users[: self.count]:
            held = split.held[[user]].indices
            listed = lists.indices[lists.indptr[user] : lists.indptr[user + 1]]
            recommended = [Line(self._artist(artist), artist in held) for artist in listed]
            title = user_title(self.snapshot.user_ids[user].as_py(), self.user_names)
            kept.append(Example(title, model, self._favorites(split, user), recommended))

    def section(self, model: str) -> ReportSection | None:
        text = (
            "Users drawn at random, with the lists made for them in the evaluation above. "
            "A tick marks a hidden artist that the model found."
        )
        kept = self.kept[model]
        return ReportSection("Example lists", text, examples=kept) if kept else None

    def _favorites(self, split: Split, user: int) -> list[Line]:
        listens = split.train.listens[[user]]
        row = listens if listens.nnz else split.train.ratings[[user]]
        best = row.indices[np.argsort(-row.data, kind="stable")[:SHOWN]]
        return [Line(self._artist(artist)) for artist in best]

    def _artist(self, position: int) -> str:
        name = self.snapshot.artist_names[position].as_py()
        return str(name or f"Artist {self.snapshot.artist_ids[position].as_py()}")
