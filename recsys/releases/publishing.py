"""Puts a kept release in place as `published.duckdb`. The caller holds the warehouse."""

import shutil

from recsys.config import Config
from recsys.releases.audits import blocked_details, blocked_rows, clear_blocked_details, remove_rows
from recsys.releases.release_file import reading, tables_of, writing
from recsys.releases.store import Release, link_or_copy
from recsys.warehouse.database import Connection, scalar, transaction
from recsys.warehouse.files import log_of, replacing, share_results
from recsys.warehouse.rules import RuleRows


def promote(config: Config, warehouse: Connection, release: Release) -> None:
    """Publish the release less whatever is blocked now, in one rename.

    The kept file stays as computed, which is what lets an unblock bring rows back.
    """
    rules = RuleRows(warehouse)
    with reading(release.results) as db:
        rules.load_into(db)
        affected = [
            table
            for table in tables_of(db).values()
            for rows in [[blocked_rows(table), *blocked_details(table).values()]]
            if any(scalar(db, f"SELECT EXISTS ({sql})") for sql in rows)
        ]
    with replacing(config.published) as draft:
        if affected:
            shutil.copyfile(release.results, draft)
            with writing(draft, config.settings.compute) as db:
                rules.load_into(db)
                for table in affected:
                    remove_rows(db, table, [blocked_rows(table)])
                    clear_blocked_details(db, table)
        else:
            link_or_copy(release.results, draft)
        share_results(config, draft)
        log_of(config.published).unlink(missing_ok=True)


def write_back(config: Config, warehouse: Connection) -> None:
    """Make the warehouse's inferred edges those of the live release."""
    with reading(config.published) as db:
        edges = db.sql("FROM inferred_trust_edges").to_arrow_table()
    warehouse.register("live_edges", edges)
    with transaction(warehouse):
        warehouse.execute("TRUNCATE inferred_trust_edges")
        warehouse.execute("INSERT INTO inferred_trust_edges BY NAME FROM live_edges")
    warehouse.unregister("live_edges")
