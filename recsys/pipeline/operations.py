"""What an operator does to the live release between runs: roll back, block, forget."""

from recsys.config import Config
from recsys.errors import RecsysError
from recsys.pipeline.recovery import mark, settle, settled_warehouse
from recsys.releases import store
from recsys.releases.exports import rewrite_exports
from recsys.releases.publishing import promote
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.forgotten import remember_forgotten
from recsys.warehouse.rules import Rule, is_known


def rollback(config: Config, run_id: int | None = None) -> int:
    """Make a kept release live again: by default, the one before the live one."""
    with settled_warehouse(config) as db:
        kept, live = store.kept_ids(config), store.live_release(config)
        if run_id is None:
            earlier = [n for n in kept if not live or n < live.run_id]
            previous = live.manifest.previous_run_id if live else None
            run_id = previous if previous in kept else max(earlier, default=None)
        release = store.load_release(config, run_id)
        if not release:
            wanted = "no earlier release" if run_id is None else f"no release {run_id}"
            raise RecsysError(
                f"There is {wanted} to restore. Kept: "
                f"{', '.join(map(str, kept)) or 'none'}; storage.keep_releases sets how "
                "many."
            )
        mark(config)
        promote(config, db, release)
        settle(config, db, promote=False)
        if config.settings.export.after_run:
            rewrite_exports(config)
    return release.run_id


def set_rule(config: Config, rule: Rule, blocked: bool) -> bool:
    """Add or lift a block in the warehouse and the published file; False if nothing changed."""
    with settled_warehouse(config) as db:
        if blocked:
            rule.check_ids(db)
        mark(config)
        changed = rule.add(db) if blocked else rule.remove(db)
        settle(config, db)
    return changed


def forget(config: Config, user_id: str) -> bool:
    """Erase a user from every file. Returns whether the warehouse knew them."""
    with open_warehouse(config) as db:
        known = is_known(db, user_id)
        mark(config, erasure=True)
        remember_forgotten(db, user_id)
        settle(config, db)
    return known
