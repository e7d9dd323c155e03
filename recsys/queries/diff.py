"""What differs between two releases, as rows. docs/previews.md defines each of them."""

import json
import math
from collections.abc import Iterator
from statistics import NormalDist
from typing import Any, NamedTuple

from recsys.bundled_files import named_sql
from recsys.config import Config
from recsys.errors import RecsysError
from recsys.pipeline.accuracy_drift import CONFIDENCE, protocol
from recsys.queries.kept_releases import kept_release, viewing
from recsys.queries.lookups import user_names
from recsys.queries.release_settings import changed_settings, settings_of
from recsys.releases import store
from recsys.releases.ledger import Ledger
from recsys.releases.manifest import Manifest
from recsys.serving.selection import JUDGED_FROM
from recsys.warehouse.aliases import resolve_aliases
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import (
    Connection,
    Rows,
    attach,
    connect,
    limit_resources,
    literal,
    run_named,
)
from recsys.warehouse.scratch import scratch_folder

MOST_ARTISTS, MOST_USERS = 5, 3


class Difference(NamedTuple):
    section: str
    item: str
    name: str | None = None
    rank: int | None = None
    before: Any = None
    after: Any = None
    change: float | None = None
    low: float | None = None
    high: float | None = None


def diff(config: Config, first: int | None = None, second: int | None = None) -> Rows:
    """From `first` to `second`. With one, from the live release to it; with none, to the newest
    preview."""
    with open_warehouse(config, read_only=True) as warehouse:
        ledger = Ledger(warehouse)
        before, after = (
            kept_release(config, n).manifest for n in _pair(config, ledger, first, second)
        )
        previews = ledger.preview_ids()
        states = ledger.states() | dict.fromkeys(previews, "preview")
        holds = ledger.objections(after.run_id) if after.run_id in previews else []
        resolve_aliases(warehouse)
        listeners = warehouse.sql(named_sql("diff/listeners")).to_arrow_table()
    ids = before.run_id, after.run_id
    rows = [
        Difference("release", "run_id", before=ids[0], after=ids[1]),
        Difference("release", "state", before=states.get(ids[0]), after=states.get(ids[1])),
        *(Difference("held", reason) for reason in holds),
        *(
            Difference("settings", name, before=_plain(was), after=_plain(now))
            for name, was, now in changed_settings(settings_of(before), settings_of(after))
        ),
        *_accuracy(before, after),
    ]
    with (
        viewing(config, before.run_id) as old,
        viewing(config, after.run_id) as new,
        scratch_folder(config) as spill,
        connect() as db,
    ):
        limit_resources(db, config.settings.compute)
        db.execute(f"SET temp_directory = {literal(spill)}")
        db.register("listeners", listeners)
        attach(db, old.published, "before")
        attach(db, new.published, "after")
        run_named(db, "diff/first_tens")
        rows += [*_lists(db), *_movers(db), *_examples(config, db)]
    return Rows(list(Difference._fields), [tuple(row) for row in rows])


def _pair(config: Config, ledger: Ledger, first: int | None, second: int | None) -> tuple[int, int]:
    if second is None:
        second = ledger.newest_preview(store.kept_ids(config)) if first is None else first
        first = None
    first = store.live_run_id(config) if first is None else first
    if first is None:
        raise RecsysError(
            f"No release is live to compare with. `recsys recommend USER --run {second}` looks "
            "into that one."
        )
    return first, second


def _plain(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | bool) else value


def _figure(section: str, item: str, was: Any, now: Any, name: str | None = None) -> Difference:
    change = None if was is None or now is None else now - was
    return Difference(section, item, name, before=was, after=now, change=change)


def _accuracy(before: Manifest, after: Manifest) -> Iterator[Difference]:
    """Paired if either run measured the other's settings, and else from their own samples."""
    was, now = before.accuracy or {}, after.accuracy or {}
    if (paired := now.get("paired")) and paired["run_id"] == before.fitted_by:
        figures = paired["before"], paired["after"], paired["low"], paired["high"]
    elif (paired := was.get("paired")) and paired["run_id"] == after.fitted_by:
        figures = paired["after"], paired["before"], -paired["high"], -paired["low"]
    else:
        if was or now:
            yield from _unpaired(was, now)
        return
    row = _figure("accuracy", "ndcg", *figures[:2], "paired")
    yield row._replace(low=figures[2], high=figures[3])
    yield Difference("accuracy", "held_out_users", before=paired["users"], after=paired["users"])


def _unpaired(was: dict[str, Any], now: dict[str, Any]) -> Iterator[Difference]:
    row = _figure("accuracy", "ndcg", was.get("served_ndcg"), now.get("served_ndcg"), "unpaired")
    if was | {"paired": None} == now | {"paired": None}:  # the very same measurement
        row = row._replace(name="paired", low=0.0, high=0.0)
    elif row.change is None or protocol(was) != protocol(now):
        row = row._replace(name="not comparable", change=None)
    elif min(was["users"], now["users"]) >= JUDGED_FROM:
        error = math.hypot(was["standard_error"], now["standard_error"])
        margin = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) * error
        row = row._replace(low=row.change - margin, high=row.change + margin)
    yield row
    yield Difference("accuracy", "held_out_users", before=was.get("users"), after=now.get("users"))


def _lists(db: Connection) -> Iterator[Difference]:
    [(had, has, users, places)] = run_named(db, "diff/overlap").fetchall()
    yield _figure("lists", "users", had, has)
    yield Difference("lists", "first_tens_changed", change=users)
    yield Difference("lists", "artists_replaced", change=places)
    sides = (
        run_named(db, "diff/catalogue", side=side, lists=lists).fetchall()[0]
        for side, lists in (("before", "was"), ("after", "now"))
    )
    for item, was, now in zip(("artists", "coverage", "popularity"), *sides, strict=True):
        yield _figure("lists", item, was, now)


def _movers(db: Connection) -> Iterator[Difference]:
    for section, sign in ("gains", 1), ("losses", -1):
        found = run_named(db, "diff/movers", {"sign": sign, "most": MOST_ARTISTS}).fetchall()
        yield from (_figure(section, artist, was, now, name) for artist, name, was, now in found)


def _examples(config: Config, db: Connection) -> Iterator[Difference]:
    found = run_named(db, "diff/examples", {"most": MOST_USERS}).fetchall()
    names = user_names(config, [user for user, *_ in found])
    for user, rank, was, now in found:
        yield Difference("examples", user, names.get(user), rank, was, now)
