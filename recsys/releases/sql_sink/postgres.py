"""Publishes to a PostgreSQL schema, with ordinary statements on plain tables.

DELETE and COPY take no lock that a reader waits for, here or on a standby, and they honour what
the app has put on the tables. Version 0.2 made each table a partitioned one with one partition.
The app's views depend on those, so they stay, and are written to in the same way.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import pyarrow as pa
import sqlalchemy as sa

from recsys.bundled_files import named_sql
from recsys.errors import RecsysError
from recsys.releases.sql_sink.changes import Change, SinkTable, column_list
from recsys.releases.sql_sink.target import PREFIX, Target, index_name
from recsys.warehouse.remote import connect_to
from recsys.warehouse.table_files import identifier

log = logging.getLogger(__name__)

ANALYZE_FROM_ROWS = 1000
_LOCK_FAILURES = "55P03", "40P01"  # lock_not_available, deadlock_detected


@contextmanager
def open_postgres(url: sa.URL, schema: str, wait_ms: int) -> Iterator["Postgres"]:
    with connect_to(url) as connection:
        target = Postgres(connection, schema, wait_ms)
        target.begin()
        target.protect_internal_tables()
        target.vacuum()
        yield target


class Postgres(Target):
    owners_sql = "SELECT json_array_elements_text(CAST(:owners AS json))"
    checksums_sql = "SELECT json_agg(owner)::text, json_agg(checksum)::text"

    def __init__(self, connection: sa.Connection, schema: str, wait_ms: int) -> None:
        super().__init__(connection.execution_options(isolation_level="READ COMMITTED"))
        self.schema, self.wait_ms = schema, max(wait_ms, 1000)
        self.driver = cast(Any, connection.connection.driver_connection)
        if self.driver.info.parameter_status("server_encoding") not in ("UTF8", "SQL_ASCII"):
            self.unstorable, self.replacement = f"[^\\x01-\\x7f{self._beyond_ascii()}]", "?"

    def _beyond_ascii(self) -> str:
        """The characters that the database's encoding adds to ASCII."""
        self.run("SELECT set_config('client_encoding', getdatabaseencoding(), true)")
        codec = self.driver.info.encoding
        self.connection.rollback()
        characters = "".join(map(chr, range(128, 0x10000)))
        storable = characters.encode(codec, "ignore").decode(codec)
        return "".join(character for character in storable if not character.isascii())

    def begin(self) -> None:
        self.run(named_sql("sink/begin"), schema=self.schema, wait_ms=str(self.wait_ms))
        self.run("SELECT pg_advisory_xact_lock(hashtext('recsys'), hashtext(:s))", s=self.schema)
        allowed = self._ask("may_create").scalar()
        if allowed is None:
            self.run(f"CREATE SCHEMA {identifier(self.schema)}")
        elif not allowed:
            raise RecsysError(
                f"this role needs USAGE and CREATE on the schema {self.schema}. Grant them, or "
                "change publish.schema."
            )
        self.referenced = dict(self._ask("referenced_tables").all())
        self.has_subscribers = self._ask("has_subscribers").scalar_one()

    def names(self) -> dict[str, bool]:
        return dict(self._ask("names").all())

    def columns(self, name: str) -> dict[str, str]:
        return dict(self._ask("columns", table=identifier(name)).all())

    def create(self, table: SinkTable, batches: pa.RecordBatchReader | None = None) -> None:
        name, mark = identifier(table.name), identifier(PREFIX + table.name)
        # Vacuum would lock a standby's readers out in order to shorten the table's file.
        self.run(
            f"CREATE TABLE {name} ({table.definition}, CONSTRAINT {mark} CHECK (true)) "
            "WITH (vacuum_truncate = false)"
        )
        if batches:
            self._copy(name, table, batches)
        # Without a unique key, a logical subscriber scans its table for each deleted row. With
        # one, a publish takes longer. The primary key is left for the app to add.
        if table.key and self.run("SHOW wal_level").scalar() == "logical":
            index = index_name(table)
            self.run(f"CREATE UNIQUE INDEX {index} ON {name} ({column_list(table.key)})")
            required = ", ".join(f"ALTER {identifier(column)} SET NOT NULL" for column in table.key)
            self.run(f"ALTER TABLE {name} {required}, REPLICA IDENTITY USING INDEX {index}")
        else:
            self.run(f"ALTER TABLE {name} REPLICA IDENTITY FULL")
            if batches:
                self.run(f"CREATE INDEX ON {name} ({table.first_column})")
        self.run(f"ANALYZE {name}")

    def delete(self, change: Change) -> None:
        if change.table.name not in self.referenced:
            super().delete(change)

    def insert(self, change: Change, batches: pa.RecordBatchReader) -> None:
        name = identifier(change.table.name)
        if change.table.name in self.referenced:
            self._merge(change, batches)
        else:
            self._copy(name, change.table, batches)
        if change.rows >= ANALYZE_FROM_ROWS:  # autovacuum never analyses a partitioned table
            self.run(f"ANALYZE (SKIP_LOCKED) {name}")

    def _merge(self, change: Change, batches: pa.RecordBatchReader) -> None:
        """Update the rows that stay. Deleting them would break a foreign key, or cascade."""
        table, new_rows = change.table, f"{PREFIX}new_rows"
        self.run(f"CREATE UNLOGGED TABLE {new_rows} ({table.definition})")
        self._copy(new_rows, table, batches)
        self.run(f"ANALYZE {new_rows}")
        key = map(identifier, table.key or table.columns)
        merge = named_sql("sink/merge").format(
            table=identifier(table.name),
            columns=column_list(table.columns),
            same_key=" AND ".join(f"stored.{column} = fresh.{column}" for column in key),
            changed=self.among(table.first_column, change),
        )
        deletion, _, update_and_insert = merge.partition(";")
        try:
            self.run(deletion, owners=change.owners)
        except sa.exc.IntegrityError:
            # The server's message quotes the row, and for a partition names a copy of the key.
            raise RecsysError(
                f"a row of {table.name} is not in the release, but the foreign key "
                f"{self.referenced[table.name]} still refers to it. Delete what refers to it."
            ) from None
        self.run(update_and_insert)

    def _copy(self, into: str, table: SinkTable, batches: pa.RecordBatchReader) -> None:
        from pgpq import ArrowToPostgresBinaryEncoder
        from psycopg import generators

        statement = f"COPY {into} ({column_list(table.columns)}) FROM STDIN (FORMAT binary)"
        encoder = ArrowToPostgresBinaryEncoder(batches.schema)
        with self.driver.cursor().copy(statement) as copy:
            copy.write(encoder.write_header())
            for batch in batches:
                copy.write(encoder.write_batch(batch))
                # libpq would otherwise keep in memory all that the server has yet to read.
                self.driver.wait(generators.send(self.driver.pgconn))
            copy.write(encoder.finish())

    def alter(self, statement: str) -> bool:
        """Tries briefly, again and again, since readers queue behind a wait for a lock."""
        deadline = time.monotonic() + self.wait_ms / 1000
        while time.monotonic() < deadline:
            try:
                with self.connection.begin_nested():
                    # The second limit frees the readers should this process freeze.
                    self.run("SET LOCAL lock_timeout = '150ms'")
                    self.run("SET LOCAL idle_in_transaction_session_timeout = '2s'")
                    self.run(statement)
                self.connection.commit()
                return True
            except sa.exc.DBAPIError as error:
                if getattr(error.orig, "sqlstate", None) not in _LOCK_FAILURES:
                    raise
            time.sleep(0.4)
        return False

    def protect_internal_tables(self) -> None:
        """Keep partitions and checksums from showing what a policy on a published table hides."""
        for statement in self._ask("protect").scalars().all():
            if not self.alter(statement):
                log.warning("A long query was in the way; the next publish retries: %s", statement)
            self.begin()

    def vacuum(self) -> None:
        """Free the room of rows that earlier publishes deleted, if autovacuum has yet to."""
        ours = [name for name, is_ours in self.names().items() if is_ours]
        tables = ", ".join(self._ask("bloated", names=ours).scalars())
        try:
            if tables:
                # A running autovacuum is throttled, and gives way to this lock.
                self.run("SET LOCAL lock_timeout = '5s'")
                self.run(f"LOCK {tables} IN SHARE UPDATE EXCLUSIVE MODE")
                self.connection.commit()
                self.connection.execution_options(isolation_level="AUTOCOMMIT")
                self.run(f"VACUUM (SKIP_LOCKED, TRUNCATE false) {tables}")
        except sa.exc.OperationalError as error:
            log.info("Left the deleted rows to autovacuum: %s", error.orig)
        self.connection.rollback()
        self.connection.execution_options(isolation_level="READ COMMITTED")

    def _ask(self, query: str, **parameters: Any) -> sa.CursorResult[*tuple[Any, ...]]:
        return self.run(named_sql(f"sink/{query}"), schema=self.schema, **parameters)
