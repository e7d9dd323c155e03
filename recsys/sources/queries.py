"""Reads a source's query: the ranges that changed if it has any, and otherwise all its rows."""

from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from recsys.config.connections import FORGET, Source
from recsys.errors import InputError
from recsys.importing import workspace
from recsys.importing.columns import MissingColumn
from recsys.importing.importer import stage_input
from recsys.importing.readers.databases import QueryRows, copy_rows, read_rows, reading
from recsys.importing.staging import Staged
from recsys.importing.workspace import Workspace
from recsys.sources import ranges
from recsys.sources.dialects import Dialect, dialect_for
from recsys.sources.durations import SteadyUnit
from recsys.sources.kinds import added_column, kind_of, table_of
from recsys.sources.progress import Definition, Progress, digest
from recsys.warehouse.database import literal, run_named


class QueryReader:
    """One read of a query. Its attributes say afterwards what was found."""

    def __init__(self, source: Source, url: sa.URL, before: Progress, unit: str | None) -> None:
        self.source, self.url, self.before = source, url, before
        self.identity = [] if source.table == FORGET else Definition.of(source).identity
        self.reader = SteadyUnit(self._read_rows, unit)
        self.has_ranges = False
        self.comparison: ranges.RangeComparison | None = None
        """None if every row was read."""
        self.progress = replace(before, definition=Definition.of(source))

    def __call__(self, work: Workspace) -> list[Staged]:
        """No input at all if nothing has changed."""
        with reading(self.url) as connection:  # closed before the rows are checked
            sql = self._select(connection)
            if sql is None:
                return []
            rows = copy_rows(work, connection, sql)
        run_named(work.db, "sources/row_key")
        [staged] = stage_input("The query", self.reader, [rows], work)
        width, sums, bad_rows = None, dict[int, ranges.Range](), staged.rejected
        if self.has_ranges:
            width, sums = ranges.add_up(work.db, staged.rows, self.comparison)
            bad_rows = sum(values.bad_rows for values in sums.values())
        self.progress = replace(
            self.progress,
            duration_column=self.reader.column,
            range_width=width,
            ranges=sums,
            bad_rows=bad_rows,
        )
        return [staged]

    def _select(self, connection: sa.Connection) -> str | None:
        """SQL for the rows to read, each with its place and checksum. None if all is as before."""
        source, before = self.source, self.before
        if not self.identity and connection.dialect.name != "postgresql":
            return source.query  # as it is: MySQL refuses some queries as subqueries
        query = dialect_for(connection, source.query)
        self.progress = replace(self.progress, types_digest=digest([query.types, query.precisions]))
        if not self.identity or not query.has_checksums:
            return source.query
        self.has_ranges, column, where = True, self._range_column(query), "1 = 1"
        if before.range_width and before == self.progress:
            table = table_of(source)
            is_by_update = kind_of(table) == "state" and not added_column(source, table)
            found = self.comparison = ranges.compare(
                query, column, before.range_width, before.ranges, is_by_update and not source.key
            )
            if not found.changed and len(found.same) == len(before.ranges):
                return None
            where = ranges.in_ranges(query, column, found.width, found.changed)
        cells = [f"{c} AS {query.quoted(n)}" for c, n in zip(query.cells, query.names, strict=True)]
        sql = f"""
            SELECT {", ".join(cells)}, {ranges.place_sql(query, column)} AS recsys_place,
                {query.checksum()} AS recsys_checksum
            FROM {query.rows} WHERE {where}"""
        # Of two ratings or names the later wins. The order of counts and events is immaterial.
        table = table_of(source)
        has_order = table.values and not any(column.kind == "count" for column in table.columns)
        if source.since_column and has_order and kind_of(table) != "event":
            since = query.cells[_find(source.since_column, query.names)]
            sql += f" ORDER BY {since} IS NOT NULL, {since}"
        return sql

    def _range_column(self, query: Dialect) -> int:
        """The key's first column, unless only `since_column` would keep new rows together."""
        names = [*self.source.key[:1], *filter(None, [self.source.since_column])]
        first, *others = (_find(name, query.names) for name in names)
        return others[0] if others and not query.is_ordered(first) else first

    def _read_rows(self, work: Workspace, rows: QueryRows) -> workspace.RawTable:
        """The importer's view of the rows, with what the ledger needs passed on beside them."""
        own = len(rows.headings) - 2 * self.has_ranges
        headings = rows.headings[:own]
        try:
            given = read_rows(work, rows._replace(headings=headings))
        except MissingColumn:
            # The importer fears that an unread column may be the user that a block is for.
            explained = {self.source.since_column, *({"id"} & set(self.source.key))}
            shown = ["" if heading in explained else heading for heading in headings]
            given = read_rows(work, rows._replace(headings=shown))
        if not self.identity:
            return given
        keys = [f"c{_find(name, headings)}" for name in self.identity]
        text = keys[0] if len(keys) == 1 else f"to_json([{', '.join(keys)}])::VARCHAR"
        place, checksum = (f"c{own + n}::BIGINT" if self.has_ranges else "0" for n in (0, 1))
        passed_on = {
            "row_key": f"row_key_of({text})",
            "row_place": place,
            "row_checksum": checksum,
            "carried": "concat(row_key, ' ', row_place)",
        }
        fault = given.fault
        if self.source.key:
            cause = literal(f"its key ({', '.join(self.source.key)}) is empty")
            fault = f"CASE WHEN coalesce({', '.join(keys)}) IS NULL THEN {cause} END"
        return replace(given, passed_on=passed_on, fault=fault, row_identity=())


def _find(name: str, headings: Sequence[str]) -> int:
    found = [at for at, heading in enumerate(headings) if heading == name] or [
        at for at, heading in enumerate(headings) if heading.casefold() == name.casefold()
    ]
    if len(found) != 1:
        raise InputError(f"{name!r} names no single column of the query: {', '.join(headings)}.")
    return found[0]
