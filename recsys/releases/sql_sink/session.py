"""Opens both ends of a publish: the live release, and the database of the settings."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from recsys.config import Config
from recsys.errors import ConfigError
from recsys.releases.reference_tables import REFERENCE_TABLES
from recsys.releases.release_file import reading_live, table_names, tables_of
from recsys.releases.sinks import PUBLISHED, receipt_of
from recsys.releases.sql_sink.changes import SinkTable, describe
from recsys.releases.sql_sink.mirror import PublishRequest, mirror
from recsys.releases.sql_sink.postgres import open_postgres
from recsys.releases.sql_sink.sqlite import open_sqlite
from recsys.releases.sql_sink.target import Target
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import Connection, limit_resources, literal, scalar
from recsys.warehouse.permissions import share_results
from recsys.warehouse.remote import locate
from recsys.warehouse.scratch import scratch_folder

log = logging.getLogger(__name__)

MEMORY_BYTES = 500 << 20


def publish_live_release(config: Config, take_over: bool, resend: bool) -> None:
    with open_warehouse(config, read_only=True) as db:
        project_id = scalar(db, "SELECT project_id FROM project_identity")
    folder, wanted = str(config.data_dir.resolve()), config.settings.publish.tables
    request = PublishRequest(project_id, folder, wanted, take_over, resend)
    with _open_target(config) as target:
        sent = mirror(target, lambda: _open_live_release(config), request)
    if sent:
        log.info("Sent %s rows to %s.", f"{sent:,}", config.publish_url)


def _open_target(config: Config) -> AbstractContextManager[Target]:
    wait_ms = int(min(config.settings.storage.lock_wait_seconds * 1000, 2**31 - 1))
    url = locate(config.publish_url, config.path.parent)
    if url.get_backend_name() == "postgresql":
        return open_postgres(url, config.settings.publish.schema, wait_ms)
    path = Path(url.database or "")
    if url.get_backend_name() != "sqlite" or not path.is_absolute():
        raise ConfigError("publish.url must be postgresql://user@host/database or sqlite:///FILE.")
    if not path.exists():  # SQLite would make it readable by every account
        path.touch(0o600)
        share_results(config, path)
        path.chmod(path.stat().st_mode | 0o600)
    return open_sqlite(url, wait_ms, receipt_of(config, PUBLISHED).erasures)


@contextmanager
def _open_live_release(config: Config) -> Iterator[tuple[Connection, list[SinkTable]]]:
    with scratch_folder(config) as folder, reading_live(config) as db:
        limit_resources(db, config.settings.compute, MEMORY_BYTES)
        db.execute(f"SET temp_directory = {literal(folder)}")
        keys = {name: table.keys for name, table in REFERENCE_TABLES.items()}
        for name, lists in tables_of(db).items():
            keys[name] = (*lists.list_columns, "rank" if lists.ranked else lists.member)
        yield db, [describe(db, name, keys.get(name, ())) for name in table_names(db)]
