"""Makes the tables of another database equal to those of a release, in one transaction."""

import logging
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from recsys.errors import RecsysError
from recsys.releases.sql_sink.changes import CHECKSUMS, Change, ReleaseRows, SinkTable
from recsys.releases.sql_sink.target import PREFIX, Target
from recsys.warehouse.database import Connection
from recsys.warehouse.table_files import identifier

log = logging.getLogger(__name__)

PROJECT = SinkTable(f"{PREFIX}project", {"project_id": "text", "folder": "text"})
TABLES = SinkTable(f"{PREFIX}tables", {"table_name": "text", "checksum": "bigint"})

OpenRelease = Callable[[], AbstractContextManager[tuple[Connection, list[SinkTable]]]]


@dataclass(frozen=True)
class PublishRequest:
    project_id: str
    folder: str
    """Tells a copy of the project from the original."""
    wanted: Sequence[str] = ()
    """The tables to send besides `release`; empty for all."""
    take_over: bool = False
    resend: bool = False


def mirror(target: Target, open_release: OpenRelease, request: PublishRequest) -> int:
    """Returns how many rows were sent."""
    target.begin()
    names = target.names()
    _claim(target, names, request)
    # Opened once it is our turn, so that the last of several publishes sends the newest release.
    with open_release() as (db, tables):
        tables = _chosen(tables, names, request.wanted)
        if target.has_subscribers and not request.resend:
            tables = _without_additions(target, tables, names)
        if not _add_columns(target, [table for table in tables if table.name in names]):
            release = ReleaseRows(db, target.unstorable, target.replacement)
            sent = _send(target, names, release, tables, request.resend)
            target.connection.commit()
            return sent
    return mirror(target, open_release, request)  # the new column's commit ended our turn


def _claim(target: Target, names: dict[str, bool], request: PublishRequest) -> None:
    for table in PROJECT, TABLES, CHECKSUMS:
        if not names.get(table.name):
            target.create(table)
    folder = re.sub(target.unstorable, target.replacement, request.folder)
    found = target.run(f"SELECT project_id, folder FROM {PROJECT.name}").first()
    if found == (request.project_id, folder):
        return
    if found and not request.take_over:
        is_copy = found.project_id == request.project_id
        raise RecsysError(
            f"it belongs to {'a copy of this' if is_copy else 'another'} project, in "
            f"{found.folder}. Publish elsewhere or, if this project is to replace that one, run "
            "`recsys publish --take-over`."
        )
    target.delete(Change(PROJECT))
    target.run(f"INSERT INTO {PROJECT.name} VALUES (:id, :at)", id=request.project_id, at=folder)


def _chosen(
    tables: list[SinkTable], names: dict[str, bool], wanted: Sequence[str]
) -> list[SinkTable]:
    # After a rollback, a release may lack a table that a later one published.
    known = {table.name for table in tables} | {name for name in names if names[name]}
    if unknown := [name for name in wanted if name not in known]:
        raise RecsysError(
            f"publish.tables names {', '.join(unknown)}, which the release does not have."
        )
    tables = [table for table in tables if not wanted or table.name in (*wanted, "release")]
    if foreign := [table.name for table in tables if names.get(table.name) is False]:
        raise RecsysError(
            f"it already has {', '.join(foreign)}, which recsys did not create and will not "
            "touch. Publish elsewhere, or leave that out of publish.tables."
        )
    return tables


def _without_additions(
    target: Target, tables: list[SinkTable], names: dict[str, bool]
) -> list[SinkTable]:
    """A subscriber stops, for the app's tables too, at a table or column that it does not have."""
    kept, additions = [], [table.name for table in tables if table.name not in names]
    for table in (table for table in tables if table.name in names):
        there = target.columns(table.name)
        additions += [f"{table.name}.{name}" for name in table.columns if name not in there]
        columns = {name: kind for name, kind in table.columns.items() if name in there}
        kept.append(replace(table, columns=columns))
    if additions:
        message = (
            f"adding {', '.join(additions)} would stop the database's logical subscribers until "
            "they have the same. When you can add that there, run `recsys publish --resend`."
        )
        if not kept:
            raise RecsysError(message)
        log.warning("Not all is published: %s", message)
    return kept


def _add_columns(target: Target, tables: list[SinkTable]) -> bool:
    """Widen one table, and say if any needed it. That locks readers out, so it commits at once.

    A column that a release lacks is never dropped, as a view may need it. It holds nulls.
    """
    for table in tables:
        there = target.columns(table.name)
        for name, kind in table.columns.items():
            if name not in there:
                addition = f"ALTER TABLE {identifier(table.name)} ADD {identifier(name)} {kind}"
                if not target.alter(addition):
                    raise RecsysError(
                        f"{table.name} needs a new column, but a long query reads it."
                    )
                return True
            if there[name] != kind:
                raise RecsysError(
                    f"its column {table.name}.{name} is {there[name]}, but must be {kind}. Alter "
                    "it, or drop the table."
                )
    return False


def _send(
    target: Target,
    names: dict[str, bool],
    release: ReleaseRows,
    tables: list[SinkTable],
    resend: bool,
) -> int:
    checksums = {table.name: release.measure(table) for table in tables}
    stored = dict(target.run(f"SELECT table_name, checksum FROM {TABLES.name}").all())
    trusted = stored.keys() & names if CHECKSUMS.name in names and not resend else set()
    changes = []
    for table in tables:
        if table.name in trusted and stored[table.name] == checksums[table.name]:
            continue
        if table.name in trusted and table.has_owners:
            query = f"{target.checksums_sql} FROM {CHECKSUMS.name} WHERE table_name = :name"
            changes.append(release.compare(table, target.run(query, name=table.name).one()))
        else:
            changes.append(release.compare(table))

    # A table that is no longer published stays, for its grants and views, but keeps no rows.
    for name in {*names, *stored} - {*checksums}:
        if names.get(name) and not name.startswith(PREFIX):
            target.run(f"DELETE FROM {identifier(name)}")
        if name in stored:
            target.run(f"DELETE FROM {CHECKSUMS.name} WHERE table_name = :name", name=name)
    # Rows that refer to others by a foreign key go first, and come back last.
    for change in changes:
        if change.table.name in names:
            target.delete(change)
    for change in sorted(changes, key=lambda change: change.table.name not in target.referenced):
        if change.table.name in names:
            target.insert(change, release.rows(change))
        else:
            target.create(change.table, release.rows(change))
        outdated = f"{CHECKSUMS.name} WHERE table_name = :name AND {target.among('owner', change)}"
        target.run(f"DELETE FROM {outdated}", name=change.table.name, owners=change.owners)
        target.insert(Change(CHECKSUMS), release.checksums(change))
    if stored != checksums:
        target.delete(Change(TABLES))
        for name, checksum in checksums.items():
            target.run(f"INSERT INTO {TABLES.name} VALUES (:name, :sum)", name=name, sum=checksum)
    return sum(change.rows for change in changes)
