"""Opens both ends of a publish: the live release, and the database of the settings."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from recsys.config import Config
from recsys.errors import ConfigError
from recsys.releases.release_file import reading_live, table_names
from recsys.releases.sql_sink.changes import ReleaseRows
from recsys.releases.sql_sink.mirror import Publisher, mirror
from recsys.releases.sql_sink.postgres import Postgres
from recsys.releases.sql_sink.sqlite import Sqlite
from recsys.releases.sql_sink.target import Target
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import limit_resources, literal, scalar
from recsys.warehouse.permissions import share_results
from recsys.warehouse.remote import connect_to, locate
from recsys.warehouse.scratch import scratch_folder

log = logging.getLogger(__name__)

MEMORY_BYTES = 500 << 20


def publish_live_release(config: Config, take_over: bool, resend: bool) -> None:
    with open_warehouse(config, read_only=True) as db:
        project_id = scalar(db, "SELECT project_id FROM project_identity")
    publisher = Publisher(project_id, str(config.data_dir.resolve()))
    with _target(config) as target:
        sent = mirror(target, lambda: _live_rows(config), publisher, take_over, resend)
    if sent:
        log.info("Sent %s rows to %s.", f"{sent:,}", config.publish_url)


@contextmanager
def _target(config: Config) -> Iterator[Target]:
    publish, wait = config.settings.publish, config.settings.storage.lock_wait_seconds
    url = locate(config.publish_url, config.path.parent)
    if url.get_backend_name() == "postgresql":
        with connect_to(url) as connection:
            yield Postgres(connection, publish.schema, wait)
    elif url.get_backend_name() == "sqlite" and Path(url.database or "").is_absolute():
        _create_file(config, Path(url.database or ""))
        with connect_to(url) as connection:
            yield Sqlite(connection, wait)
    else:
        raise ConfigError("publish.url must be postgresql://user@host/database or sqlite:///FILE.")


def _create_file(config: Config, path: Path) -> None:
    """SQLite would make it readable by every account."""
    if not path.exists():
        path.touch(0o600)
        share_results(config, path)
        path.chmod(path.stat().st_mode | 0o600)


@contextmanager
def _live_rows(config: Config) -> Iterator[ReleaseRows]:
    with scratch_folder(config) as folder, reading_live(config) as db:
        limit_resources(db, config.settings.compute, MEMORY_BYTES)
        db.execute(f"SET temp_directory = {literal(folder)}")
        yield ReleaseRows(db, table_names(db), config.settings.publish.tables)
