"""What every command does first: finish what a killed one left undone."""

from contextlib import suppress

import duckdb

from recsys.config import Config
from recsys.errors import RecsysError
from recsys.releases.publisher import holding, mark_of
from recsys.releases.repair import run_in_progress
from recsys.warehouse import history
from recsys.warehouse.erasure_record import record_paths
from recsys.warehouse.permissions import is_looser_than_warehouse


def recover(config: Config) -> None:
    """Update the local files and sinks, if that is needed and the warehouse is free.

    Otherwise it costs a few file look-ups. It never waits, and never touches a remote sink. An
    account that may not write leaves it to one that may.
    """
    with suppress(OSError, RecsysError, duckdb.Error):
        marked = mark_of(config).exists()
        needed = (
            marked
            or not all(record.stored for record in history.journal(config))
            or (config.published.exists() and not record_paths(config)[0].exists())
            or is_looser_than_warehouse(config, config.state)
        )
        if needed and not run_in_progress(config):
            with holding(config.changed({"storage.lock_wait_seconds": 0}), retry=marked):
                pass
