"""Throw-away PostgreSQL and MariaDB servers, and the app's side of their databases."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def server_folder(account):
    """Returns a new folder, and the account that owns it if that is not this one.

    Servers refuse to run as root, and their accounts may be unable to enter TMPDIR.
    """
    folder = Path(tempfile.mkdtemp(prefix=f"recsys-{account}.", dir="/tmp"))
    if os.geteuid() != 0:
        return folder, None
    shutil.chown(folder, account)
    return folder, account


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.02)


class Server:
    """A PostgreSQL server on loopback that a test may stop. Its socket is in `folder`."""

    def __init__(self, standby_of=None, wal_level="replica"):
        programs = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [
            shutil.which("initdb")
        ]
        if not programs[-1]:
            pytest.skip("PostgreSQL is not installed")
        self.programs = Path(programs[-1]).parent
        self.folder, self.account = server_folder("postgres")
        self.port, self.wal_level = free_port(), wal_level
        self.password = standby_of.password if standby_of else secrets.token_hex(12)
        self.url = f"postgresql://recsys:{self.password}@127.0.0.1:{self.port}/postgres"
        if standby_of:
            options = "--write-recovery-conf --checkpoint fast --no-sync --dbname"
            self._run("pg_basebackup", *options.split(), standby_of.url)
        else:
            (self.folder / "password").write_text(self.password)
            (self.folder / "password").chmod(0o644)
            options = "--no-sync -U recsys --pwfile password -A scram-sha-256 -E UTF8 --locale C"
            self._run("initdb", *options.split())
        self.start()

    def start(self):
        options = (
            f"-h 127.0.0.1 -p {self.port} -k {self.folder} -F -c wal_level={self.wal_level} "
            "-c wal_retrieve_retry_interval=100ms -c wal_writer_delay=20ms"
        )
        self._run("pg_ctl", "start", "--wait", "--log", "log", "--options", options)

    def stop(self, check=True):
        self._run("pg_ctl", "stop", "--mode", "immediate", check=check)

    def remove(self):
        self.stop(check=False)
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments, check=True):
        command = [self.programs / program, *arguments, "--pgdata", "data"]
        subprocess.run(
            command, cwd=self.folder, user=self.account, check=check, stdout=subprocess.DEVNULL
        )


class MariaDbServer:
    """A MariaDB server on loopback."""

    def __init__(self):
        program = shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin")
        if not program:
            pytest.skip("MariaDB is not installed")
        self.folder, account = server_folder("mysql")
        port, password = free_port(), secrets.token_hex(12)
        self.url = f"mysql+pymysql://recsys:{password}@127.0.0.1:{port}/mysql"
        (self.folder / "init.sql").write_text(
            f"GRANT ALL ON *.* TO recsys@'127.0.0.1' IDENTIFIED BY '{password}' WITH GRANT OPTION;"
        )
        (self.folder / "init.sql").chmod(0o644)
        options = ["--no-defaults", f"--datadir={self.folder}/data", "--innodb-log-file-size=8M"]
        as_owner = {"cwd": self.folder, "user": account, "env": os.environ | {"TMPDIR": "/tmp"}}
        install = ["mariadb-install-db", *options, "--skip-test-db"]
        subprocess.run(install, check=True, capture_output=True, **as_owner)
        options += (
            f"--bind-address=127.0.0.1 --port={port} --socket={self.folder}/socket "
            f"--init-file={self.folder}/init.sql --log-error={self.folder}/log --skip-name-resolve "
            "--character-set-server=utf8mb4 --innodb-flush-log-at-trx-commit=0"
        ).split()
        self.process = subprocess.Popen([program, *options], **as_owner)
        wait_for(self._answers, "MariaDB to start")

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return Database(self.url)("SELECT 1")
        except sa.exc.OperationalError:
            return False

    def remove(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)


class Database:
    """The app's side of a PostgreSQL or MariaDB database, or of a SQLite file."""

    def __init__(self, url):
        self.url = url
        self.is_postgres = url.startswith("postgresql")
        options = {"options": "-c search_path=public,recsys"} if self.is_postgres else {}
        self.engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=options)

    def __call__(self, sql):
        with self.connect() as connection:
            return run(connection, sql)

    def connect(self, isolation="AUTOCOMMIT"):
        return self.engine.connect().execution_options(isolation_level=isolation)

    def url_with(self, **parts):
        return self.engine.url.set(**parts).render_as_string(hide_password=False)

    def create(self, options=""):
        """A new database on the same server."""
        name = f"test_{secrets.token_hex(6)}"
        self(f"CREATE DATABASE {name} {options}")
        return Database(self.url_with(database=name))

    def role(self, name):
        """A name for a role that `drop` removes with this database."""
        return f"{self.engine.url.database}_{name}"

    def drop(self, other):
        self(f"DROP DATABASE {other.engine.url.database} WITH (FORCE)")
        for (role,) in self(f"SELECT rolname FROM pg_roles WHERE rolname ^@ '{other.role('')}'"):
            self(f"DROP ROLE {role}")

    def tables(self):
        """All of them, as SQL names."""
        if not self.is_postgres:
            sql = """SELECT '"' || name || '"' FROM sqlite_master WHERE type = 'table'"""
        else:
            sql = """SELECT format('%I.%I', schemaname, tablename) FROM pg_tables
                     WHERE schemaname NOT IN ('pg_catalog', 'information_schema')"""
        return sorted(name for (name,) in self(sql))

    def tables_that_mention(self, text):
        with self.connect() as connection:
            return [
                table
                for table in self.tables()
                if text in str(run(connection, f"SELECT * FROM {table}"))
            ]


class Standby(Database):
    """A database of the primary, as its hot standby shows it."""

    def __init__(self, primary, server):
        super().__init__(primary.url_with(port=server.port))
        self.primary, self.server = primary, Database(server.url)

    def catch_up(self):
        """Wait until all that the primary has committed is visible here."""
        ((position,),) = self.primary("SELECT pg_current_wal_lsn()")
        replayed = f"SELECT 1 WHERE pg_last_wal_replay_lsn() >= '{position}'"
        wait_for(lambda: self.server(replayed), "the standby")

    @contextmanager
    def paused(self):
        """Catches up, and then replays nothing until the block ends, when it catches up again."""
        self.catch_up()
        self.server("SELECT pg_wal_replay_pause()")
        try:
            is_paused = "SELECT 1 WHERE pg_get_wal_replay_pause_state() = 'paused'"
            wait_for(lambda: self.server(is_paused), "replay to pause")
            yield
        finally:
            self.server("SELECT pg_wal_replay_resume()")
        self.catch_up()


class Subscriber(Database):
    """A database on another server, for logical replication of all the primary's tables."""

    def __init__(self, primary, server):
        super().__init__(Database(server.url).create().url)
        self.primary, self.programs = primary, server.programs
        self.subscription = self.engine.url.database

    def subscribe(self):
        """Copy the primary's tables as they are now, and follow them from here on."""
        for database in self.primary, self:
            database("CREATE TABLE public.heartbeats (id serial PRIMARY KEY)")
        dump = [self.programs / "pg_dump", "--schema-only", "--no-owner", "--no-privileges"]
        dump += ["--exclude-table=heartbeats*", self.primary.url]
        load = [self.programs / "psql", "--quiet", "--set=ON_ERROR_STOP=1", self.url]
        subprocess.run(load, input=subprocess.check_output(dump), check=True, capture_output=True)
        self.primary("CREATE PUBLICATION everything FOR ALL TABLES")
        self(f"""CREATE SUBSCRIPTION {self.subscription}
                 CONNECTION '{self.primary.url}' PUBLICATION everything""")
        self.catch_up()

    def catch_up(self, seconds=60):
        """Wait for all that the primary has committed. Fails if replication has stopped."""
        copying = "SELECT 1 FROM pg_subscription_rel WHERE srsubstate <> 'r'"
        wait_for(lambda: not self(copying), "the subscriber's first copy", seconds)
        ((beat,),) = self.primary("INSERT INTO heartbeats DEFAULT VALUES RETURNING id")
        arrived = f"SELECT 1 FROM heartbeats WHERE id = {beat}"
        wait_for(lambda: self(arrived), "the subscriber", seconds)

    def unsubscribe(self):
        self(f"DROP SUBSCRIPTION IF EXISTS {self.subscription}")


def run(connection, sql):
    result = connection.exec_driver_sql(sql, None, {"no_parameters": True})
    return [tuple(row) for row in result] if result.returns_rows else None
