"""What an operator does to the live release between runs: roll back, block, merge, forget."""

from collections.abc import Callable, Sequence
from itertools import takewhile

from recsys.config import Config
from recsys.errors import RecsysError
from recsys.releases import store
from recsys.releases.ledger import Ledger
from recsys.releases.publisher import Publisher, finish, holding
from recsys.releases.repair import reconcile
from recsys.warehouse.aliases import Alias, remove_alias
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import Connection
from recsys.warehouse.forgotten import count_known, remember_forgotten
from recsys.warehouse.rules import Rule


def rollback(config: Config, run_id: int | None = None) -> int:
    """Make a kept release live again: by default, the one before the live one.

    If the published file was lost, the default is the release that it held.
    """
    lost = store.live_run_id(config) is None
    with holding(config) as publisher:
        wanted = run_id or (store.live_run_id(config) if lost else run_id)
        live = _release_to_restore(config, publisher.ledger, wanted)
        publisher.commit(live)
        publisher.update_sinks(retry=True)
    finish(config, publisher.failures, f"Release {live} is live")
    return live


def _release_to_restore(config: Config, ledger: Ledger, run_id: int | None) -> int:
    states, live = ledger.states(), ledger.live_id()
    if run_id in ledger.preview_ids():
        raise RecsysError(f"Release {run_id} is a preview. `recsys promote` makes it live.")
    committed = [n for n in store.kept_ids(config) if states.get(n) != "staged"]
    kept = [n for n in committed if store.intact_release(config, n)]
    if run_id is None:
        manifest = ledger.manifest(live)
        before_live = takewhile(lambda n: n != live, states)
        earlier = [n for n in before_live if states[n] == "kept" and n in kept]
        previous = manifest.previous_run_id if manifest else None
        run_id = previous if previous in kept else next(reversed(earlier), None)
    if run_id is None or run_id not in kept:
        wanted = "no earlier release" if run_id is None else f"no whole release {run_id}"
        raise RecsysError(
            f"There is {wanted} to restore. Kept: {', '.join(map(str, kept)) or 'none'}; "
            "storage.keep_releases sets how many."
        )
    return run_id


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
        publisher.begin_change()
        changed = change(publisher.db)
        publisher.update_sinks(retry=True)
    finish(config, publisher.failures, "The change is recorded")
    return changed


def forget(config: Config, user_ids: Sequence[str]) -> int:
    """Erase users from every file, in one pass. Returns how many of them the warehouse knew."""
    if not user_ids:
        return 0
    # Not `holding`, which might first spend a whole pass on an earlier erasure.
    with open_warehouse(config) as db:
        known, publisher = count_known(db, user_ids), Publisher(config, db)
        publisher.begin_change()
        remember_forgotten(db, user_ids)
        reconcile(config, db, None)
        publisher.update_sinks(retry=True, erase=True)
    finish(config, publisher.failures, "The erasure is recorded", erasing=True)
    return known
