"""What an operator does to the live release between runs: roll back, block, merge, forget."""

from collections.abc import Callable

from recsys.config import Config
from recsys.releases import store
from recsys.releases.publisher import Publisher, finish, holding
from recsys.warehouse.aliases import Alias, is_known, remove_alias
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import Connection
from recsys.warehouse.forgotten import remember_forgotten
from recsys.warehouse.rules import Rule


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

    def change(db: Connection) -> bool:
        resolved = rule.resolved(db, blocked)
        if not blocked:
            return resolved.remove(db)
        resolved.check_ids(db)
        return resolved.add(db)

    return _change_rules(config, change)


def merge(config: Config, alias: str, artist: str) -> bool:
    """Record an alias, and take it out of every sink; False if nothing changed."""
    return _change_rules(config, lambda db: Alias.checked(db, alias, artist).add(db))


def unmerge(config: Config, alias: str) -> bool:
    return _change_rules(config, lambda db: remove_alias(db, alias))


def _change_rules(config: Config, change: Callable[[Connection], bool]) -> bool:
    with holding(config) as publisher:
        publisher.mark()
        changed = change(publisher.db)
        publisher.settle(retry=True)
    finish(config, publisher.failures, "The change is recorded")
    return changed


def forget(config: Config, user_id: str) -> bool:
    """Erase a user from every file. Returns whether the warehouse knew them."""
    with open_warehouse(config) as db:
        known, publisher = is_known(db, user_id), Publisher(config, db, None)
        publisher.mark()
        remember_forgotten(db, [user_id])
        publisher.settle(retry=True, erase=True)
    finish(config, publisher.failures, "The erasure is recorded", erasing=True)
    return known
