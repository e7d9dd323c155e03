"""A project folder, driven as users drive it."""

import json
import subprocess
import sys

import duckdb
import pyarrow as pa

from recsys.storage.database import attach
from recsys.storage.project import init_project

COMMAND = [sys.executable, "-m", "recsys"]


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.config = init_project(folder / "config.toml")

    def cli(self, *arguments, expect=0, **options):
        """Run the real command in a process of its own, and check its exit status."""
        command = [*COMMAND, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == expect, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.cli(*arguments, "--format", "json", **options).stdout)

    def warehouse(self, sql, parameters=None):
        with duckdb.connect(self.config.warehouse) as db:
            return db.execute(sql, parameters).fetchall()

    def published(self, sql, parameters=None):
        with duckdb.connect() as db:
            attach(db, self.config.published, "published")
            return db.execute("USE published").execute(sql, parameters).fetchall()

    def insert(self, table, rows):
        """A plain INSERT of tuples into the table's leading columns."""
        new_rows = pa.table(
            {str(i): list(cells) for i, cells in enumerate(zip(*rows, strict=True))}
        )
        with duckdb.connect(self.config.warehouse) as db:
            columns = ", ".join(db.table(table).columns[: new_rows.num_columns])
            db.register("new_rows", new_rows)
            db.execute(f"INSERT INTO {table} ({columns}) FROM new_rows")
