"""Makes the tables of another database equal to those of a release."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

from recsys.errors import RecsysError
from recsys.releases.sql_sink.changes import CHECKSUMS, Change, ReleaseRows, Table
from recsys.releases.sql_sink.target import PREFIX, Target

PROJECT = Table(f"{PREFIX}project", {"project_id": "text", "folder": "text"})
TABLES = Table(f"{PREFIX}tables", {"table_name": "text", "checksum": "bigint"})

RELOAD_ROWS = 100_000
RELOAD_SHARE = 0.2
"""When more than this many rows and this share of all rows changed, a reload is quicker."""


class Publisher(NamedTuple):
    """The project that publishes. Its folder tells a copy of it from the original."""

    project_id: str
    folder: str


def mirror(
    target: Target,
    open_release: Callable[[], AbstractContextManager[ReleaseRows]],
    publisher: Publisher,
    take_over: bool = False,
    resend: bool = False,
) -> int:
    """Returns how many rows were sent.

    The release is opened once it is our turn, so that the last publisher sends the newest one.
    """
    while True:
        target.begin()
        names = target.names()
        _claim(target, names, publisher, take_over)
        with open_release() as release:
            _check_names(names, release)
            # A new column locks readers out until the commit, so it gets a commit of its own.
            widened = _widen_a_table(target, names, release)
            sent = 0 if widened else _send(target, names, release, resend)
        target.commit()
        if not widened:
            return sent


def _claim(target: Target, names: dict[str, bool], publisher: Publisher, take_over: bool) -> None:
    for table in PROJECT, TABLES, CHECKSUMS:
        if not names.get(table.name):
            target.create(table, indexed=False)
    found = target.run(f"SELECT project_id, folder FROM {PROJECT.name}").first()
    if found and tuple(found) == publisher:
        return
    if found and not take_over:
        is_copy = found.project_id == publisher.project_id
        raise RecsysError(
            f"it belongs to {'a copy of this' if is_copy else 'another'} project, in "
            f"{found.folder}. Publish elsewhere or, if this project is to replace that one, run "
            "`recsys publish --take-over`."
        )
    target.run(f"DELETE FROM {PROJECT.name}")
    target.run(f"INSERT INTO {PROJECT.name} VALUES (:project_id, :folder)", **publisher._asdict())


def _check_names(names: dict[str, bool], release: ReleaseRows) -> None:
    if foreign := [table.name for table in release.tables if names.get(table.name) is False]:
        raise RecsysError(
            f"it already has {', '.join(foreign)}, which recsys did not create and will not "
            "touch. Publish elsewhere, or leave that out of publish.tables."
        )
    # After a rollback, a release may lack a table that a later one published.
    if unknown := [name for name in release.lacking if not names.get(name)]:
        raise RecsysError(
            f"publish.tables names {', '.join(unknown)}, which the release does not have."
        )


def _widen_a_table(target: Target, names: dict[str, bool], release: ReleaseRows) -> bool:
    """A column that a release lacks is never dropped, as a view may need it. It holds nulls."""
    for table in release.tables:
        if table.name in names:
            there = target.columns(table.name)
            _refuse_other_types(table, there)
            if missing := {name: kind for name, kind in table.columns.items() if name not in there}:
                target.add_columns(table.name, missing)
                return True
    return False


def _refuse_other_types(table: Table, there: dict[str, str]) -> None:
    for column, kind in table.columns.items():
        if there.get(column, kind) != kind:
            raise RecsysError(
                f"its column {table.name}.{column} is {there[column]}, but must be {kind}. Alter "
                "it, or drop the table."
            )


def _send(target: Target, names: dict[str, bool], release: ReleaseRows, resend: bool) -> int:
    checksums = release.measure()
    stored = dict(target.run(f"SELECT table_name, checksum FROM {TABLES.name}").all())
    trusted = CHECKSUMS.name in names and not resend
    # A table that is no longer published stays, for its grants and views, but keeps no rows.
    emptied = [
        name
        for name, ours in names.items()
        if ours and name not in checksums and not name.startswith(PREFIX)
    ]
    changes = []
    for table in release.tables:
        known = trusted and table.name in names and table.name in stored
        if table.name not in names:
            target.create(table)
        if known and stored[table.name] == checksums[table.name]:
            continue
        if known and table.has_owners:
            changes.append(release.compare(table, target.checksums(table)))
        else:
            changes.append(Change(table, None, release.count(table)))

    sent, total = sum(change.rows for change in changes), sum(map(release.count, release.tables))
    if sent > max(RELOAD_ROWS, RELOAD_SHARE * total) and target.reload(release, emptied):
        sent = total
    else:
        for name in {*emptied, *stored} - set(checksums):
            target.empty(name, exists=name in emptied)
        for change in changes:
            target.patch(release, change)
    if stored != checksums:
        target.run(f"DELETE FROM {TABLES.name}")
        for name, checksum in checksums.items():
            target.run(f"INSERT INTO {TABLES.name} VALUES (:name, :sum)", name=name, sum=checksum)
    return sent
