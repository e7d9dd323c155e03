"""Puts a kept release in place as `published.duckdb`. The caller holds the warehouse."""

import shutil

from recsys.bundled_files import named_sql
from recsys.config import Config
from recsys.releases.audits import audit_sql, blocked_audit, clear_blocked_reasons, remove_rows
from recsys.releases.release_file import reading, writing
from recsys.releases.store import Release, link_or_copy
from recsys.releases.tables import RESULT_TABLES
from recsys.warehouse.database import Connection, scalar, transaction
from recsys.warehouse.files import log_of, replacing, share_results
from recsys.warehouse.rules import RuleRows


def promote(config: Config, warehouse: Connection, release: Release) -> None:
    """Publish the release less whatever is blocked now, in one rename.

    The kept file stays as computed, which is what lets an unblock bring rows back.
    """
    rules = RuleRows(warehouse)
    queries = {table: audit_sql(blocked_audit(table), table) for table in RESULT_TABLES.values()}
    with reading(release.results) as db:
        rules.load_into(db)
        queries = {
            table: sql for table, sql in queries.items() if scalar(db, f"SELECT EXISTS ({sql})")
        }
        reasons = scalar(db, f"SELECT EXISTS ({named_sql('audits/no_blocked_reason')})")
    with replacing(config.published) as draft:
        if queries or reasons:
            shutil.copyfile(release.results, draft)
            with writing(draft, config.settings.compute.threads) as db:
                rules.load_into(db)
                for table, sql in queries.items():
                    remove_rows(db, table, [sql])
                clear_blocked_reasons(db)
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
