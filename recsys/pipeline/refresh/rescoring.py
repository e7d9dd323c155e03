"""Writes the new lists of some users into a draft that holds nothing else."""

from collections import ChainMap
from collections.abc import Collection
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pyarrow as pa

from recsys.config.settings import Settings
from recsys.data.exclusions import Exclusions
from recsys.data.sparse import Array, empty, row_counts
from recsys.kernels.engine import Engine
from recsys.models.feltpn import Feltpn
from recsys.models.model import ModelRanker
from recsys.pipeline.artifacts import load_predictor
from recsys.pipeline.refresh.people import People, barred_sets
from recsys.pipeline.refresh.suggestions import Likes, mended_suggestions
from recsys.pipeline.stage import write_lists
from recsys.pipeline.stages.recommendations import write_pages
from recsys.ranking.home_page import HomePages
from recsys.releases.artifacts import Artifact, positions_of, renumbered
from recsys.releases.audits import offer_audits, remove_rows
from recsys.releases.draft import Draft
from recsys.releases.tables import WRITTEN_BACK

LIST_STAGES = "recommendations", "feltpn", "predictions", "suggestions"


@dataclass(frozen=True)
class Rescoring:
    draft: Draft
    """It follows the live release as `kept`."""
    users: Array
    """Positions in the draft's snapshot, ascending."""
    lists: Artifact
    fitted: HomePages
    predictor: Artifact | None
    settings: Settings
    engine: Engine

    def write(self, people: People, stages: Collection[str]) -> set[str]:
        """Write the tables of those stages that have ever run. Returns the stages that changed."""
        pages, db = people.pages(self.fitted, self.lists.user_ids), self.draft.db
        db.register(
            "people", pa.table({"user_id": people.ids, "place": np.arange(len(people.ids))})
        )
        write_pages(self._under(people, self.lists), pages, pages.of_everyone(self.engine))
        if "feltpn" in stages:
            self._feltpn(people, pages)
        if "predictions" in stages and self.predictor:
            self._predictions(people, self.predictor)
        if "suggestions" in stages:
            self._suggestions(pages)
        return {*LIST_STAGES, "friends"} if self._inferred_edges() else set(LIST_STAGES)

    def _under(self, people: People, models: Artifact) -> Draft:
        """The draft, for writing rows that are people and columns that are the models' artists."""
        draft = copy(self.draft)
        draft.snapshot = replace(draft.snapshot, user_ids=people.ids, artist_ids=models.artist_ids)
        return draft

    def _feltpn(self, people: People, pages: HomePages) -> None:
        # The list models' own, if they have one, has already prepared what it scores from.
        models = [*pages.lists.leading, *(source.model for source in pages.lists.sources)]
        model = next(
            (m for m in models if type(m) is Feltpn), Feltpn(self.fitted.histories.listening)
        )
        write_lists(
            self._under(people, self.lists),
            "feltpn_recommendations",
            ModelRanker(model, replace(pages.histories, expanded=people.rows["expanded"])),
            row_counts(people.rows["expanded"]),
            pages.exclusions(pages.histories.rows),
            pages.length,
            self.engine,
        )

    def _predictions(self, people: People, artifact: Artifact) -> None:
        """The predictor has ids of its own, since a run may have fitted it without the lists."""
        columns = positions_of(self.lists.artist_ids, artifact.artist_ids)
        width = len(artifact.artist_ids)
        # The fitted users' ratings are not needed, and so are not read.
        arrays = ChainMap({"Ratings.matrix": empty(0, width)}, cast(Any, artifact.arrays))
        predictor = people.predictor(load_predictor(replace(artifact, arrays=arrays)), columns)
        data, artist_ids = self.draft.snapshot.data, self.draft.snapshot.artist_ids
        columns = positions_of(artist_ids, artifact.artist_ids)
        pairs = renumbered(data.exclusions().pairs[self.users], columns, width)
        blocked = data.rules.blocked_artists[positions_of(artifact.artist_ids, artist_ids)]
        write_lists(
            self._under(people, artifact),
            "predicted_ratings",
            predictor.ranker(~blocked),
            row_counts(predictor.ratings.matrix),
            Exclusions(pairs, blocked, *barred_sets(data.rules, self.users, columns, width)),
            self.settings.lists.length,
            self.engine,
        )

    def _suggestions(self, pages: HomePages) -> None:
        sql = "FROM kept.friend_suggestions JOIN people USING (user_id) ORDER BY place, rank"
        old = self.draft.db.sql(sql).to_arrow_table()
        likes = Likes(pages.histories.likes, self.fitted.histories.listening, self.lists)
        lists = mended_suggestions(old, self.draft.snapshot, self.users, likes, self.settings)
        self.draft.write("friend_suggestions", [lists])

    def _inferred_edges(self) -> int:
        """They stay as the run made them, less any that is now declared or ruled out."""
        db, table = self.draft.db, self.draft.tables[WRITTEN_BACK]
        db.execute(f"""
            INSERT INTO {table.name}
            FROM kept.{table.name} WHERE user_id IN (SELECT user_id FROM people)
            ORDER BY {table.order}
        """)
        gone = f"SELECT rowid FROM {table.name} ANTI JOIN snapshot_users ON friend_id = id"
        return remove_rows(db, table, [*offer_audits(table).values(), gone])
