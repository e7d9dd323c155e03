"""Remakes everything that derives from the live release and the warehouse's rules."""

from recsys.config import Config
from recsys.releases import erasure, publishing, store
from recsys.releases.exports import rewrite_exports
from recsys.warehouse.database import Connection


def republish(config: Config, db: Connection, erasing: bool, promote: bool) -> None:
    """With `promote` false, the published file is known to be right already."""
    if erasing:
        _erase(config, db)
    if live := store.live_release(config):
        if promote:
            publishing.promote(config, db, live)
    elif erasing and config.published.exists():  # restored from a backup without its release
        erasure.erase_from_results(config, db, config.published)
    if store.live_run_id(config) is not None:
        publishing.write_back(config, db)
        if erasing or (config.settings.export.after_run and promote):
            rewrite_exports(config)
    if erasing:
        erasure.rewrite_warehouse(config, db)


def _erase(config: Config, db: Connection) -> None:
    lost = erasure.delete_from_warehouse(db)
    for run_id in store.kept_ids(config):
        if release := store.load_release(config, run_id):
            erasure.erase_from_release(config, db, release)
            # So that the gate does not take an erasure for a table that shrank.
            counts = release.manifest.row_counts
            counts |= {table: max(count - lost.get(table, 0), 0) for table, count in counts.items()}
            release.save_manifest(config)
