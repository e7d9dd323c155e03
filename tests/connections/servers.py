"""Throw-away PostgreSQL servers and databases."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
import sqlalchemy as sa


class Server:
    """A server on loopback that a test may stop."""

    def __init__(self):
        programs = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [
            shutil.which("initdb")
        ]
        if not programs[-1]:
            pytest.skip("PostgreSQL is not installed")
        self.programs = Path(programs[-1]).parent
        # The server refuses to run as root, and its account may be unable to enter TMPDIR.
        self.account = "postgres" if os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(prefix="recsys-postgres.", dir="/tmp"))
        password = secrets.token_hex(12)
        (self.folder / "password").write_text(password)
        if self.account:
            for path in self.folder, self.folder / "password":
                shutil.chown(path, self.account)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"postgresql://recsys:{password}@127.0.0.1:{self.port}/postgres"
        options = "--no-sync -U recsys --pwfile password -A scram-sha-256 -E UTF8 --locale C"
        self._run("initdb", *options.split())
        self.start()

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -F"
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


class Database:
    """The app's side of a PostgreSQL database or a SQLite file."""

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

    def create(self):
        """A new database on the same server."""
        name = f"test_{secrets.token_hex(6)}"
        self(f"CREATE DATABASE {name}")
        return Database(self.engine.url.set(database=name).render_as_string(hide_password=False))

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


def run(connection, sql):
    result = connection.exec_driver_sql(sql, None, {"no_parameters": True})
    return [tuple(row) for row in result] if result.returns_rows else None
