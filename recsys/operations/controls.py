"""What an operator does to the live release between runs: roll back, block, forget."""

from recsys.config import Config
from recsys.releases import store
from recsys.releases.publisher import Publisher, finish, holding
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.forgotten import remember_forgotten
from recsys.warehouse.rules import Rule, is_known


def rollback(config: Config, run_id: int | None = None) -> int:
    """Make a kept release live again: by default, the one before the live one.

    If the published file was lost, the default is the release that it held.
    """
    lost = store.live_run_id(config) is None
    with holding(config) as publisher:
        live = publisher.roll_back(run_id or (store.live_run_id(config) if lost else run_id))
    finish(config, publisher.failures, f"Release {live} is live")
    return live


def set_rule(config: Config, rule: Rule, blocked: bool) -> bool:
    """Add or lift a block in the warehouse and in every sink; False if nothing changed."""
    with holding(config) as publisher:
        rule = rule.resolved(publisher.db, blocked)
        if blocked:
            rule.check_ids(publisher.db)
        publisher.mark()
        changed = rule.add(publisher.db) if blocked else rule.remove(publisher.db)
        publisher.settle(retry=True)
    finish(config, publisher.failures, "The change is recorded")
    return changed


def forget(config: Config, user_id: str) -> bool:
    """Erase a user from every file. Returns whether the warehouse knew them."""
    with open_warehouse(config) as db:
        known, publisher = is_known(db, user_id), Publisher(config, db, None)
        publisher.mark()
        remember_forgotten(db, user_id)
        publisher.settle(retry=True, erase=True)
    finish(config, publisher.failures, "The erasure is recorded", erasing=True)
    return known
