"""Publishes to a PostgreSQL schema.

Each table is a partitioned table with one partition, which holds all its rows. A reload fills new
partitions and exchanges them for the old ones, so the tables themselves stay, and with them the
app's grants, views, indexes and policies. A publish is one transaction: if it is cut off, nothing
of it is left.
"""

import logging
import random
import secrets
import time
from collections.abc import Iterable, Mapping
from itertools import chain

import pyarrow as pa
import sqlalchemy as sa

from recsys.bundled_files import named_sql
from recsys.errors import RecsysError
from recsys.releases.sql_sink import binary_copy
from recsys.releases.sql_sink.changes import CHECKSUMS, ReleaseRows, Table
from recsys.releases.sql_sink.target import PREFIX, Target, column_definitions
from recsys.warehouse.table_files import identifier

log = logging.getLogger(__name__)

LOCK_MS = 150
"""The longest that readers queue behind one try for a lock. It is far below the server's
`deadlock_timeout` of a second, so that a reader is never the victim of a deadlock with us."""
MIN_PATIENCE_SECONDS = 3.0
_PAUSE_SECONDS = 0.4
_TIMED_OUT = "57014", "55P03", "40P01"  # query_canceled, lock_not_available, deadlock_detected


class Postgres(Target):
    owners_sql = "SELECT json_array_elements_text(CAST(:owners AS json))"
    checksums_sql = "SELECT json_agg(owner)::text, json_agg(checksum)::text"

    def __init__(self, connection: sa.Connection, schema: str, wait_seconds: float) -> None:
        super().__init__(connection.execution_options(isolation_level="READ COMMITTED"))
        self.schema, self.wait_seconds = schema, wait_seconds
        self.reloaded: list[str] = []

    def begin(self) -> None:
        self._set(
            search_path=identifier(self.schema),
            statement_timeout=0,
            lock_timeout=int(min(max(self.wait_seconds, 1) * 1000, 2**31 - 1)),
            idle_in_transaction_session_timeout="10min",
        )
        self.run("SELECT pg_advisory_xact_lock(hashtext('recsys'), hashtext(:s))", s=self.schema)
        allowed = self.run(named_sql("sink/may_create"), schema=self.schema).scalar()
        if allowed is None:
            self.run(f"CREATE SCHEMA {identifier(self.schema)}")
        elif not allowed:
            raise RecsysError(
                f"this role needs USAGE and CREATE on the schema {self.schema}. Grant them, or "
                "change publish.schema."
            )

    def names(self) -> dict[str, bool]:
        return {name: partition is not None for name, partition in self._partitions().items()}

    def columns(self, name: str) -> dict[str, str]:
        found = self.run(named_sql("sink/columns"), table=identifier(name))
        return {column: kind.removesuffix(" without time zone") for column, kind in found}

    def create(self, table: Table, indexed: bool = True) -> None:
        name = identifier(table.name)
        self.run(
            f"CREATE TABLE {name} ({column_definitions(table)}) "
            f"PARTITION BY LIST ({table.first_column})"
        )
        if indexed:
            self.run(f"CREATE INDEX ON {name} ({table.first_column})")
        self.run(f"ALTER TABLE {name} ATTACH PARTITION {self._new_partition(table.name)} DEFAULT")

    def add_columns(self, name: str, columns: Mapping[str, str]) -> None:
        if not self._lock([name], self.wait_seconds):
            raise RecsysError(f"{name} needs a new column, but a long query is reading it.")
        super().add_columns(name, columns)

    def load(self, table: Table, batches: Iterable[pa.RecordBatch]) -> None:
        self._copy(f"{identifier(table.name)} ({table.column_list})", batches)

    def reload(self, release: ReleaseRows, emptied: list[str]) -> bool:
        """Exchanges every partition, changed or not. Frozen rows are visible even to a snapshot
        that is older than they are, so such a reader must find them in all tables or in none."""
        started = time.monotonic()
        with self.connection.begin_nested() as attempt:
            new = {name: self._new_partition(name) for name in emptied}
            for table in release.tables:
                new[table.name] = self._filled_partition(table, release.rows(table))
            checksums = chain.from_iterable(map(release.checksums, release.tables))
            new[CHECKSUMS.name] = self._filled_partition(CHECKSUMS, checksums)
            for name, partition in new.items():
                self._copy_indexes(name, partition)
            old = self._partitions()
            if not self._lock(list(new), max(MIN_PATIENCE_SECONDS, time.monotonic() - started)):
                log.warning("A long query is reading the tables; replacing their rows in place.")
                attempt.rollback()
                return False
            # In one message, since readers are waiting.
            self.run(
                "".join(
                    f"DROP TABLE {old[name]}; "
                    f"ALTER TABLE {identifier(name)} ATTACH PARTITION {partition} DEFAULT;"
                    for name, partition in new.items()
                )
            )
        self.reloaded = [table.name for table in release.tables]
        return True

    def commit(self) -> None:
        super().commit()
        if self.reloaded:  # autovacuum never analyses a partitioned table
            self._set(search_path=identifier(self.schema), default_statistics_target=20)
            self.run(f"ANALYZE {', '.join(map(identifier, self.reloaded))}")
            super().commit()

    def _partitions(self) -> dict[str, str | None]:
        """Every name in the schema, with its partition if that is named as we name ours."""
        found = self.run(named_sql("sink/partitions"), schema=self.schema)
        return {
            name: identifier(partition) if partition[:-8] == _stem(name) else None
            for name, partition in found
        }

    def _new_partition(self, name: str) -> str:
        partition = identifier(_stem(name) + secrets.token_hex(4))
        self.run(
            f"CREATE TABLE {partition} (LIKE {identifier(name)} INCLUDING ALL EXCLUDING INDEXES);"
            # A database that replicates all its tables refuses a DELETE without this.
            f"ALTER TABLE {partition} REPLICA IDENTITY FULL"
        )
        return partition

    def _filled_partition(self, table: Table, batches: Iterable[pa.RecordBatch]) -> str:
        partition = self._new_partition(table.name)
        self._copy(f"{partition} ({table.column_list})", batches, "FORMAT binary, FREEZE")
        return partition

    def _copy_indexes(self, name: str, partition: str) -> None:
        """The app's too: attaching would otherwise build them while readers wait."""
        for unique, how in self.run(named_sql("sink/indexes"), table=identifier(name)).all():
            self.run(f"CREATE {'UNIQUE' if unique else ''} INDEX ON {partition} {how}")

    def _copy(
        self, into: str, batches: Iterable[pa.RecordBatch], options: str = "FORMAT binary"
    ) -> None:
        from psycopg import generators

        driver = self.connection.connection.driver_connection
        assert driver is not None
        with driver.cursor().copy(f"COPY {into} FROM STDIN ({options})") as copy:
            for chunk in chain(
                [binary_copy.HEADER], map(binary_copy.encode, batches), [binary_copy.TRAILER]
            ):
                copy.write(chunk)
                # libpq would otherwise keep in memory all that the server has yet to read.
                driver.wait(generators.send(driver.pgconn))

    def _lock(self, names: list[str], patience: float) -> bool:
        """Lock readers out until the commit, by brief tries that let them through in between."""
        tables = [identifier(name) for name in names]
        # This mode stops no reader, and makes autovacuum give way.
        self.run(f"LOCK {', '.join(tables)} IN SHARE UPDATE EXCLUSIVE MODE")
        deadline = time.monotonic() + patience
        while True:
            try:
                with self.connection.begin_nested():
                    # The second limit frees the readers should this process freeze.
                    self._set(statement_timeout=LOCK_MS, idle_in_transaction_session_timeout="2s")
                    self.run(f"LOCK {', '.join(tables)} IN ACCESS EXCLUSIVE MODE")
                    self._set(statement_timeout=0)
                return True
            except sa.exc.DBAPIError as error:
                if getattr(error.orig, "sqlstate", None) not in _TIMED_OUT:
                    raise
            if time.monotonic() >= deadline:
                return False
            random.shuffle(tables)  # busy readers that lock in the opposite order always win
            time.sleep(_PAUSE_SECONDS)

    def _set(self, **settings: object) -> None:
        """Until the transaction ends."""
        calls = ", ".join(f"set_config('{name}', :{name}, true)" for name in settings)
        self.run(f"SELECT {calls}", **{name: str(value) for name, value in settings.items()})


def _stem(name: str) -> str:
    """A partition's name, less its 8 random digits."""
    return f"{PREFIX}{name.removeprefix(PREFIX)[:40]}_"
