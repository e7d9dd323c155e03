"""Removes forgotten users from every kept file, by rewriting it: a DELETE leaves the bytes."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from recsys.config import Config
from recsys.data.inputs.declaration import USER_COLUMNS
from recsys.errors import DamagedError, RecsysError
from recsys.releases import store
from recsys.releases.manifest import ARTIFACT_SUFFIX, REFRESHED
from recsys.releases.release_file import (
    create_tables,
    reading,
    table_names,
    tables_of,
    writing,
)
from recsys.releases.sinks import ERASURE, Receipt, receipt_of
from recsys.releases.tables import ResultTable
from recsys.warehouse.database import Connection, attach, literal, run_named
from recsys.warehouse.erasure_record import sync_record
from recsys.warehouse.files import replacing
from recsys.warehouse.forgotten import (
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
MOST_LISTED = 50
"""Up to so many ids are written out in the SQL, which keeps the rows in order. More are joined,
and the rows sorted back, since a list costs time for each of its ids in each row group."""


class Erasure:
    """The sink for all that is kept besides the live results: releases, drafts, the warehouse."""

    name = ERASURE

    def __init__(self, config: Config, warehouse: Connection) -> None:
        self.config, self.warehouse = config, warehouse
        self.replaced_warehouse = self.disk_failed = False
        self.left: list[str] = []
        """The places where an erased user may remain."""
        self.visited: set[int] = set()
        self.rewritten: dict[tuple[int, int], Path] = {}
        """The new file for each old one, by inode and time, so that shared files stay shared."""

    def is_due(self, retry: bool) -> bool:
        """Whether a user has been erased since the last pass. One that failed waits for `retry`."""
        last = receipt_of(self.config, ERASURE)
        due = retry if last.failed else last.erasures != count_forgotten(self.warehouse)
        return due or (self.config.state / OLD_ERASURE_MARK).exists()

    def begin(self, live_id: int | None) -> None:
        """Erase from the live release first, so that the published file can be a link to it."""
        with suppress(OSError):
            schedule_erasure(self.config)
        if live_id and store.intact_release(self.config, live_id):
            self._erase_release(live_id)

    def sync(self) -> None:
        """Erases all that it can, and then raises if anything is left."""
        config, db = self.config, self.warehouse
        with self._trying("what a restore publishes, as the record of erasures is not saved"):
            sync_record(config, db)
        with self._trying("the warehouse"):
            self.left += delete_forgotten(db)
        for run_id in store.kept_ids(config):
            if run_id not in self.visited:
                self._erase_release(run_id)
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

    def _erase_release(self, run_id: int) -> None:
        self.visited.add(run_id)
        with self._trying(str(store.folder_of(self.config, run_id))):
            release = store.intact_release(self.config, run_id)
            if not release:
                log.warning("Release %d is damaged, so all of it is removed.", run_id)
                store.discard(self.config, run_id)
                return
            user_ids = forgotten_in(self.warehouse, release.results)
            # Blanking arrays uses one core, so DuckDB copies the results meanwhile.
            with ThreadPoolExecutor(1) as thread:
                results = thread.submit(self._erase_results, release.results, user_ids)
                for name, path in release.artifact_files().items():
                    if name != REFRESHED:
                        self._erase_artifact(path)
            results.result()
            # Last, since only this file tells a second attempt whose deleted rows the results hold.
            if refreshed := release.artifact_files().get(REFRESHED):
                self._erase_artifact(refreshed)

    def _erase_results(self, path: Path, user_ids: list[str]) -> None:
        if user_ids:
            with replacing(path) as draft:
                copy_without(self.config, path, draft, user_ids)
                share_like_warehouse(self.config, draft)

    def _erase_artifact(self, path: Path) -> None:
        from recsys.releases.artifacts import Artifact

        artifact, file = Artifact.load(path), path.stat()
        if user_ids := _forgotten(self.warehouse, artifact.user_ids):
            identity = file.st_ino, file.st_mtime_ns
            with replacing(path) as draft:
                if identity in self.rewritten:
                    store.link_or_copy(self.rewritten[identity], draft)
                else:
                    artifact.without_users(user_ids).save(draft)
                share_like_warehouse(self.config, draft)
            self.rewritten[identity] = path


def schedule_erasure(config: Config) -> None:
    """Make an erasure due, however this process ends: no count of erased users equals −1."""
    Receipt(ERASURE, erasures=-1).save(config)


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
        db.execute("CREATE TEMP TABLE erased AS SELECT unnest(?::VARCHAR[]) AS id", [user_ids])
        listed = ", ".join(map(literal, user_ids)) if len(user_ids) <= MOST_LISTED else ""
        for name in table_names(db, "old"):
            _copy_table(db, name, tables.get(name), listed, by_user)
        indexes = db.execute("SELECT sql FROM duckdb_indexes() WHERE database_name = 'old'")
        for (create_index,) in indexes.fetchall():
            db.execute(create_index)


def _copy_table(
    db: Connection, name: str, table: ResultTable | None, listed: str, by_user: bool
) -> None:
    if not table:
        db.execute(f"CREATE TABLE {name} AS FROM old.{name} LIMIT 0")
    columns = [column for column in db.table(name).columns if column in USER_COLUMNS]
    erased = listed or "FROM erased"
    stays = " AND ".join([f"({c} IN ({erased})) IS NOT TRUE" for c in columns] or ["true"])
    order = "ORDER BY rowid" if columns and not listed else ""
    if by_user and table and table.owner == "user_id":
        order = "ORDER BY user_id, rowid"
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
