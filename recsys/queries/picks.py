"""Lists for people who have only picked some artists, from the live release's models.

Opening the published file takes longer than scoring, so a process keeps what it has read until that
file or the models' is replaced, as every release, block, merge and erasure does.
"""

import logging
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.bundled_files import named_sql
from recsys.config import Config
from recsys.data.batch import UserBatch
from recsys.data.sparse import Array, from_pairs
from recsys.models.group_charts import GroupCharts
from recsys.pipeline.stages.recommendations import RecommendationsStage
from recsys.queries import lookups
from recsys.queries.live_models import live_model
from recsys.queries.merged_artists import merged_positions
from recsys.releases import store
from recsys.releases.artifacts import positions_of
from recsys.releases.manifest import ARTIFACT_SUFFIX
from recsys.releases.reference_tables import reading_catalogue
from recsys.warehouse.database import Connection, Rows

log = logging.getLogger(__name__)

_loaded: dict[Path, tuple[object, "_LiveModels"]] = {}
"""By published file: what identifies its files, and what was read from them."""


def recommend(config: Config, artists: Sequence[str], groups: Sequence[str]) -> Rows:
    """`artists` are ids or names. With none, the list is the one for a newcomer."""
    models = store.folder_of(config, store.live_run_id(config)).glob(f"*{ARTIFACT_SUFFIX}")
    files = [path.stat() for path in (config.published, *sorted(models)) if path.exists()]
    signature = [(file.st_ino, file.st_size, file.st_mtime_ns) for file in files]
    if _loaded.get(config.published, [None])[0] != signature:
        _loaded[config.published] = signature, _LiveModels(config)
    return _loaded[config.published][1].recommend(artists, groups)


class _LiveModels:
    """The models of the live release, with the names and rules of the published file."""

    def __init__(self, config: Config) -> None:
        kept = live_model(config, RecommendationsStage())
        self.config, self.stage, (self.users, self.ids) = config, kept.stage, kept.ids
        self.model = replace(kept.model, shelves=None, because=False)
        self.group_blocks: dict[str, Array | None] = {}
        with reading_catalogue(config) as db:
            self.artists = db.sql("FROM artists ORDER BY artist_id").to_arrow_table()
            self.aliases = lookups.aliases(db)
            self.merged = merged_positions(self.aliases, self.ids)
            self.blocked = self._among(db, "FROM globally_blocked_artists")
        if self.aliases:
            columns = positions_of(list(self.aliases), self.ids)
            self.blocked[np.setdiff1d(columns, [-1, *self.merged.values()])] = True

    def recommend(self, artists: Sequence[str], groups: Sequence[str]) -> Rows:
        shape = 1, len(self.ids)
        columns = np.array(sorted(self._columns(artists)), np.int32)
        picks = from_pairs(np.zeros_like(columns), columns, shape)
        unwanted = self._blocked_for(groups)
        batch = UserBatch.anonymous(picks, self.model.now or 0, unwanted, len(self.users))
        batch = batch.in_groups(tuple(dict.fromkeys(groups)))
        [(_, lists, details)] = self.stage.score(self.model, batch)
        sources = details["source"].codes
        rows = []
        listed = zip(lists.columns.tolist(), lists.scores.tolist(), sources, strict=True)
        for rank, (column, score, source) in enumerate(listed, 1):
            fitted_id = self.ids[column].as_py()
            artist_id = self.aliases.get(fitted_id, fitted_id)
            row = _place(self.artists["artist_id"], artist_id)
            name = None if row < 0 else self.artists["name"][row].as_py()
            rows.append((rank, artist_id, name, score, self.model.lists.names[source]))
        offered = int(np.count_nonzero(~unwanted) - np.count_nonzero(~unwanted[columns]))
        if len(rows) < min(self.model.length, offered):
            log.warning("The list is short: %s.", lookups.too_few_listeners(self.config))
        elif not rows:
            log.warning("Every artist is picked or blocked, so the list is empty.")
        return Rows(["rank", "artist_id", "name", "score", "source"], rows)

    def _columns(self, artists: Sequence[str]) -> set[int]:
        columns = set()
        for given in artists:
            artist_id = self._id_of(given)
            column = self.merged.get(artist_id, _place(self.ids, artist_id))
            if column < 0:
                log.warning("The live lists were computed without %r, so it is left out.", given)
            else:
                columns.add(column)
        return columns

    def _id_of(self, given: str) -> str:
        if given in self.aliases or _place(self.artists["artist_id"], given) >= 0:
            return self.aliases.get(given, given)
        same = pc.equal(self._names["name"], pc.utf8_lower(given))
        named = set(self._names["artist_id"].filter(same).to_pylist())
        if len(named) == 1:
            return str(named.pop())
        with reading_catalogue(self.config) as db:  # which explains what is wrong
            return lookups.find_artist(db, given)

    @cached_property
    def _names(self) -> pa.Table:
        sql = f"SELECT artist_id, lower(name) AS name FROM ({named_sql('lookups/names')})"
        with reading_catalogue(self.config) as db:
            return db.sql(sql).to_arrow_table()

    def _blocked_for(self, groups: Sequence[str]) -> Array:
        flags = self.blocked.copy()
        for group in groups:
            if group not in self.group_blocks:
                sql = "SELECT artist_id FROM group_blocked_artists WHERE group_name = ?"
                with reading_catalogue(self.config) as db:
                    blocked = self._among(db, sql, [group])
                self.group_blocks[group] = np.packbits(blocked) if blocked.any() else None
            charts = self.model.lists.model_of(GroupCharts)
            if (bits := self.group_blocks[group]) is not None:
                flags |= np.unpackbits(bits, count=len(flags)).view(np.bool_)
            elif not charts or group not in charts.group_names:
                log.warning("No rule or member names the group %r; check its name.", group)
        return flags

    def _among(self, db: Connection, query: str, parameters: list[str] | None = None) -> Array:
        """True for each of the models' artists that the query returns."""
        found = db.sql(query, params=parameters).to_arrow_table().column(0).combine_chunks()
        flags = positions_of(self.ids, found) >= 0
        if self.merged:
            columns = np.array(list(self.merged.values()))
            flags[columns[(columns >= 0) & (positions_of(list(self.merged), found) >= 0)]] = True
        return flags


def _place(ordered: pa.Array | pa.ChunkedArray, wanted: str) -> int:
    """−1 if it is not there."""
    place = bisect_left(ordered, wanted, key=lambda cell: cell.as_py())
    return place if place < len(ordered) and ordered[place].as_py() == wanted else -1
