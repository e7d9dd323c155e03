"""The sinks that need the warehouse held: `published.duckdb`, and the warehouse's own."""

import shutil
from dataclasses import dataclass

from recsys.config import Config
from recsys.releases import store
from recsys.releases.audits import blocked_details, blocked_rows, clear_blocked_details, remove_rows
from recsys.releases.erasure import copy_without, forgotten_in
from recsys.releases.manifest import RESULTS_FILE
from recsys.releases.reference_tables import merge_new_aliases, outdated_tables, write_tables
from recsys.releases.release_file import is_whole, reading, tables_of, writing
from recsys.releases.sinks import PUBLISHED, WRITE_BACK
from recsys.releases.tables import WRITTEN_BACK
from recsys.warehouse.database import Connection, scalar, transaction
from recsys.warehouse.experiment_log import record_release
from recsys.warehouse.files import log_of, replacing
from recsys.warehouse.permissions import share_results
from recsys.warehouse.rules import RuleRows


@dataclass(frozen=True)
class PublishedFile:
    config: Config
    warehouse: Connection
    run_id: int
    name = PUBLISHED

    def sync(self) -> None:
        """Publish the release less whatever is blocked, merged or erased now, in one rename.

        The kept file stays as computed, which is what lets an unblock bring rows back. If it is
        lost, the published file is its own source. If that is lost too, nothing can be served.
        """
        config = self.config
        source = store.folder_of(config, self.run_id) / RESULTS_FILE
        if not is_whole(source):
            source = config.published
            if not is_whole(source):
                source.resolve().unlink(missing_ok=True)  # what is left may hold erased rows
                return
        rules, forgotten = RuleRows(self.warehouse), forgotten_in(self.warehouse, source)
        with reading(source) as db:
            rules.load_into(db)
            affected = [
                table
                for table in tables_of(db).values()
                if any(
                    scalar(db, f"SELECT EXISTS ({rows})")
                    for rows in (blocked_rows(table), *blocked_details(table).values())
                )
            ]
            outdated = outdated_tables(db, rules)
        edited = bool(affected or outdated)
        with replacing(config.published) as draft:
            if forgotten:
                copy_without(config, source, draft, forgotten)
            else:
                (shutil.copyfile if edited else store.link_or_copy)(source.resolve(), draft)
            if edited:
                with writing(draft, config.settings.compute) as db:
                    rules.load_into(db)
                    write_tables(db, rules, outdated)
                    merge_new_aliases(db)
                    for table in affected:
                        remove_rows(db, table, [blocked_rows(table)])
                        clear_blocked_details(db, table)
            share_results(config, draft)
            log_of(config.published).unlink(missing_ok=True)


@dataclass(frozen=True)
class WriteBack:
    """Gives the warehouse the live release's inferred edges, and its part in experiments."""

    config: Config
    warehouse: Connection
    name = WRITE_BACK

    def sync(self) -> None:
        with reading(self.config.published) as db:
            edges = db.sql(f"FROM {WRITTEN_BACK}").to_arrow_table()
            record_release(self.warehouse, db)
        self.warehouse.register("live_edges", edges)
        with transaction(self.warehouse):
            self.warehouse.execute(f"TRUNCATE {WRITTEN_BACK}")
            self.warehouse.execute(f"INSERT INTO {WRITTEN_BACK} BY NAME FROM live_edges")
        self.warehouse.unregister("live_edges")
