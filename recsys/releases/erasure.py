"""Removes forgotten users from every kept file, by rewriting it: a DELETE leaves the bytes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from recsys.config import Config
from recsys.errors import DamagedError, RecsysError
from recsys.releases import store
from recsys.releases.manifest import ARTIFACT_SUFFIX, REFRESHED, Release
from recsys.releases.release_file import (
    create_tables,
    index_if_needed,
    reading,
    table_names,
    tables_of,
    writing,
)
from recsys.releases.sinks import ERASURE
from recsys.releases.tables import ResultTable
from recsys.warehouse.database import Connection, attach, literal, run_named
from recsys.warehouse.erasure_record import sync_record
from recsys.warehouse.files import replacing
from recsys.warehouse.forgotten import (
    USER_COLUMNS,
    all_user_ids,
    count_forgotten,
    delete_forgotten,
    forgotten_among,
)
from recsys.warehouse.permissions import share_like_warehouse
from recsys.warehouse.rewriting import is_portable, rewrite_warehouse
from recsys.warehouse.scratch import sweep_scratch

log = logging.getLogger(__name__)

OLD_ERASURE_MARK = "erasing"
"""The file in the state folder by which version 0.1.0 noted an unfinished erasure."""


class Erasure:
    """The sink for all that is kept besides the results: releases, drafts and the warehouse."""

    name = ERASURE

    def __init__(self, config: Config, warehouse: Connection) -> None:
        self.config, self.warehouse = config, warehouse
        self.replaced_warehouse = False
        self.left: list[str] = []
        self.disk_failed = False
        self.rewritten: dict[str, tuple[int, Path]] = {}
        """By artifact: the inode of the last that was rewritten, and the file that replaced it."""

    def sync(self) -> None:
        """Erases all that it can, and then raises if anything is left."""
        config, db = self.config, self.warehouse
        with self._trying("what a restore publishes, as the record of erasures is not saved"):
            sync_record(config, db)
        with self._trying("the warehouse"):
            self.left += delete_forgotten(db)
        for run_id in store.kept_ids(config):
            with self._trying(str(store.folder_of(config, run_id))):
                if release := store.intact_release(config, run_id):
                    self._erase_release(release)
                else:
                    log.warning("Release %d is damaged, so all of it is removed.", run_id)
                    store.discard(config, run_id)
        # A run in progress finds its draft gone, and starts again.
        self.left += map(str, store.sweep(config, spare="", thorough=True))
        self.left += [f"{path}, which a running import uses" for path in sweep_scratch(config)]
        with self._trying(f"the free blocks of {config.warehouse}"):
            rewrite_warehouse(config, db, is_portable(db))
            self.replaced_warehouse = True
        (config.state / OLD_ERASURE_MARK).unlink(missing_ok=True)
        if self.left:
            kind = OSError if self.disk_failed else RecsysError
            raise kind(f"the user may remain in {'; and in '.join(self.left)}")

    @contextmanager
    def _trying(self, place: str) -> Iterator[None]:
        try:
            yield
        except (OSError, duckdb.Error, RecsysError) as error:
            self.disk_failed |= isinstance(error, OSError | duckdb.OperationalError)
            self.left.append(f"{place} ({str(error).splitlines()[0]})")

    def _erase_release(self, release: Release) -> None:
        from recsys.releases.artifacts import Artifact

        if user_ids := forgotten_in(self.warehouse, release.results):
            with replacing(release.results) as draft:
                copy_without(self.config, release.results, draft, user_ids)
                share_like_warehouse(self.config, draft)
        for name, path in release.artifact_files().items():
            artifact, inode = Artifact.load(path), path.stat().st_ino
            if user_ids := _forgotten(self.warehouse, artifact.user_ids):
                with replacing(path) as draft:
                    shared, replacement = self.rewritten.get(name, (None, path))
                    if shared == inode:  # releases that shared a file share the new one
                        store.link_or_copy(replacement, draft)
                    else:
                        artifact.without_users(user_ids).save(draft)
                    share_like_warehouse(self.config, draft)
                self.rewritten[name] = inode, path


def forgotten_in(warehouse: Connection, results: Path) -> list[str]:
    """The forgotten users that a file of results still has, if only in rows a refresh deleted."""
    if not count_forgotten(warehouse):
        return []
    with reading(results) as db:
        found = _forgotten(warehouse, db.sql(all_user_ids(db)).to_arrow_table().column(0))
    with suppress(FileNotFoundError, DamagedError):
        from recsys.releases.artifacts import Artifact

        refreshed = Artifact.load(results.with_name(REFRESHED + ARTIFACT_SUFFIX))
        found += _forgotten(warehouse, refreshed.user_ids)
    return sorted(set(found))


def copy_without(
    config: Config, source: Path, target: Path, user_ids: list[str], by_user: bool = False
) -> None:
    """Write a new file of results that never held these users. `by_user` sorts users' lists."""
    with writing(target, config.settings.compute) as db:
        attach(db, source, "old")
        tables = tables_of(db, "old")
        create_tables(db, tables.values())
        for name in table_names(db, "old"):
            _copy_table(db, name, tables.get(name), user_ids, by_user)
        index_if_needed(db)


def _copy_table(
    db: Connection, name: str, table: ResultTable | None, user_ids: list[str], by_user: bool
) -> None:
    if not table:
        db.execute(f"CREATE TABLE {name} AS FROM old.{name} LIMIT 0")
    columns = [column for column in db.table(name).columns if column in USER_COLUMNS]
    # A list, not a subquery: a join would not keep the rows in their order.
    gone = ", ".join(map(literal, user_ids))
    stays = " AND ".join([f"({c} IN ({gone})) IS NOT TRUE" for c in columns if gone] or ["true"])
    order = "ORDER BY user_id, rowid" if by_user and table and table.owner == "user_id" else ""
    db.execute(f"INSERT INTO {name} BY NAME FROM old.{name} WHERE {stays} {order}")
    if table and table.ranked and table.member in columns:
        db.execute(
            f"CREATE OR REPLACE TEMP TABLE removed AS SELECT {table.names['owner']} AS owner_id "
            f"FROM old.{name} WHERE NOT ({stays})"
        )
        run_named(db, "release/close_ranks", **table.names)


def _forgotten(warehouse: Connection, ids: Any) -> list[str]:
    import pyarrow as pa

    warehouse.register("stored_ids", pa.table({"id": ids}))
    try:
        return forgotten_among(warehouse, "FROM stored_ids")
    finally:
        warehouse.unregister("stored_ids")
