"""Finds where to resume a query that has a `since_column`.

The highest value fetched is not enough: a row can commit after a higher one has been read. So the
position is a list of marks, one for each of the newest values, with the number of rows at it and
below it. The next fetch has the database count again, and resumes at the first value that gained.
"""

import logging
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from recsys.bundled_files import named_sql

log = logging.getLogger(__name__)

MARKED_ROWS = 10_000
"""A late row among this many newest is located exactly. An older one makes us read every row."""
WRITER_WAIT_SECONDS = 2.0

Value = str | int | float


class Mark(NamedTuple):
    since: Value
    rows_below: int
    rows_at: int


class GrowingQuery:
    def __init__(self, connection: sa.Connection, query: str, since_column: str) -> None:
        self.connection = connection
        self.is_postgres = connection.dialect.name == "postgresql"
        # This style leaves a % alone, as the statements are run without parameters.
        self.dialect = type(connection.dialect)(paramstyle="named")  # type: ignore[call-arg]
        self.rows = f"(\n{query.strip().rstrip(';')}\n) q"
        self.since = f"q.{self.dialect.identifier_preparer.quote(since_column)}"

    def advance(self, old: Sequence[Mark]) -> tuple[Value | None, list[Mark]]:
        """The value to resume at (None: the start), and the marks to save with the rows.

        The new marks are counted first, so every row that they count is one that gets fetched.
        """
        new = self._marks()
        if not self._writers_finish():
            log.info("A transaction is still writing to the source; the position stays.")
            new = list(old)
        return self._first_gain(old), new

    def select(self, start: Value | None, carry: str | None, ordered: bool) -> str:
        """SQL for the rows from `start` on, and those without a value. `carry` names a column
        to add, which has the value as text."""
        text = sa.cast(sa.literal_column(self.since), sa.String).compile(dialect=self.dialect)
        sql = f"SELECT q.*{f', {text} AS {carry}' if carry else ''} FROM {self.rows}"
        if start is not None:
            sql += f" WHERE {self.since} >= {self._literal(start)} OR {self.since} IS NULL"
        if ordered:
            sql += f" ORDER BY {self.since} IS NOT NULL, {self.since}"
        return sql

    def _marks(self) -> list[Mark]:
        newest = self._run(f"""
            SELECT {self._exact(self.since)} AS newest FROM {self.rows}
            WHERE {self.since} IS NOT NULL ORDER BY {self.since} DESC LIMIT {MARKED_ROWS}
        """).all()
        return self._count(_plain(newest[-1][0]), _plain(newest[0][0]))[1] if newest else []

    def _count(self, lowest: Value, highest: Value) -> tuple[int, list[Mark]]:
        """The number of rows below `lowest`, and a mark for each value up to `highest`."""
        counted = self._run(f"""
            SELECT {self._exact("since")}, row_count FROM (
                SELECT CASE WHEN {self.since} >= {self._literal(lowest)} THEN {self.since} END
                    AS since, count(*) AS row_count
                FROM {self.rows} WHERE {self.since} <= {self._literal(highest)} GROUP BY 1
            ) counted ORDER BY counted.since IS NOT NULL, counted.since
        """)
        marks, total = [], 0
        for value, rows in counted:
            if value is not None:
                marks.append(Mark(_plain(value), total, rows))
            total += rows
        return marks[0].rows_below if marks else total, marks

    def _first_gain(self, old: Sequence[Mark]) -> Value | None:
        if not old:
            return None
        below, now = self._count(old[0].since, old[-1].since)
        if below > old[0].rows_below:
            log.info("Rows have appeared far below the position; reading the whole source.")
            return None
        before = {mark.since: mark.rows_at for mark in old}
        gained = (mark.since for mark in now if mark.rows_at > before.get(mark.since, 0))
        return next(gained, old[-1].since)

    def _writers_finish(self) -> bool:
        """Wait briefly for the transactions that are writing to the query's tables now.

        A late row of theirs could hide from the counts behind a row that is deleted or updated.
        """
        if not self.is_postgres:
            return True
        deadline = time.monotonic() + WRITER_WAIT_SECONDS
        writers = set(self._run(named_sql("sources/writers")).scalars())
        while writers and time.monotonic() < deadline:
            time.sleep(0.05)
            writers &= set(self._run(named_sql("sources/writers")).scalars())
        return not writers

    def _exact(self, value: str) -> str:
        """PostgreSQL reads any value's text back as the column's own type."""
        return f"{value}::text" if self.is_postgres else value

    def _literal(self, value: Value) -> str:
        options = {"literal_binds": True}
        return str(sa.literal(value).compile(dialect=self.dialect, compile_kwargs=options))

    def _run(self, sql: str) -> sa.CursorResult[*tuple[Any, ...]]:
        return self.connection.exec_driver_sql(sql, None, {"no_parameters": True})


def _plain(value: object) -> Value:
    return value if isinstance(value, Value) else str(value)
