"""A project folder, driven as users drive it."""

import copy
import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import cache

import duckdb
import pyarrow as pa
import tomlkit

from recsys import Recommender
from recsys.config import load_config
from recsys.data.synthetic import Shape
from recsys.pipeline.stages import STAGES
from recsys.warehouse.database import attach
from recsys.warehouse.project import init_project
from recsys.warehouse.sample_data import load_sample
from tests.processes import run_python

RESULT_TABLES = {table.name: table for stage in STAGES.values() for table in stage.tables}
COMMAND = [sys.executable, "-m", "recsys"]
SMALL = {"users": 60, "artists": 150, "listens_per_user": 15}

# Starting DuckDB takes longer than most of the tests' queries.
_reader, _one_reader = cache(duckdb.connect), threading.Lock()


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.config = init_project(folder / "config.toml")

    def copy_to(self, folder):
        """With `cp`, which keeps the hard link between the published file and its release."""
        subprocess.run(["cp", "-a", f"{self.folder}/.", folder], check=True)
        twin = copy.copy(self)
        twin.folder, twin.config = folder, load_config(folder / "config.toml")
        if twin.config.published.exists():
            twin.api().status()  # notes the inputs of the copy, as the run did for the original
        return twin

    def cli(self, *arguments, expect=0, input="", **options):
        """Run the real command in a process of its own, and check its exit status.

        With `options` for `subprocess.run`, the process is a new interpreter and not a fork.
        """
        if options:
            command = [*COMMAND, *map(str, arguments)]
            done = subprocess.run(
                command, cwd=self.folder, input=input, capture_output=True, text=True, **options
            )
        else:
            done = run_python("-m", "recsys", *arguments, cwd=self.folder, input=input)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == expect, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.cli(*arguments, "--format", "json", **options).stdout)

    def warehouse(self, sql, parameters=None):
        with duckdb.connect(self.config.warehouse) as db:
            return db.execute(sql, parameters).fetchall()

    def published(self, sql, parameters=None):
        with self._reading() as db:
            return db.execute(sql, parameters).fetchall()

    @contextmanager
    def _reading(self):
        with _one_reader, _reader().cursor() as db:
            attach(db, self.config.published, "published")
            try:
                db.execute("USE published")
                yield db
            finally:
                db.execute("USE memory; DETACH published")

    def insert(self, table, rows):
        """A plain INSERT of tuples into the table's leading columns."""
        new_rows = pa.table(
            {str(i): list(cells) for i, cells in enumerate(zip(*rows, strict=True))}
        )
        with duckdb.connect(self.config.warehouse) as db:
            columns = ", ".join(db.table(table).columns[: new_rows.num_columns])
            db.register("new_rows", new_rows)
            db.execute(f"INSERT INTO {table} ({columns}) FROM new_rows")

    def api(self, **settings):
        """The Python API; `lists__length=3` sets lists.length."""
        overrides = {name.replace("__", "."): value for name, value in settings.items()}
        return Recommender(self.config.path, overrides)

    def fill(self, **shape):
        """A generated service; by default too small to train a reranker on, so runs are quick."""
        few_friends = {} if "users" in shape else {"friends_per_user": 7}
        load_sample(self.config, Shape(**SMALL | few_friends | shape))
        return self

    def configure(self, **settings):
        """Write settings into config.toml, as `api` names them."""
        document = tomlkit.parse(self.config.path.read_text())
        for name, value in settings.items():
            section, key = name.split("__")
            document[section][key] = value
        self.config.path.write_text(tomlkit.dumps(document))

    def results(self):
        """Every result row, less the run's number."""
        columns = "COLUMNS(lambda c: c <> 'run_id')"
        with self._reading() as db:
            return {
                name: db.execute(f"SELECT {columns} FROM {name} ORDER BY ALL").fetchall()
                for name in RESULT_TABLES
            }

    def live(self):
        return self.published("SELECT run_id FROM release")[0][0]

    def lists(self, table="recommendations"):
        sql = f"SELECT user_id, list(artist_id ORDER BY rank) FROM {table} GROUP BY user_id"
        return dict(self.published(sql))

    def statuses(self):
        return [status for (status,) in self.warehouse("SELECT status FROM runs ORDER BY run_id")]

    def edges_agree(self):
        sql = "SELECT user_id, friend_id, run_id FROM inferred_trust_edges ORDER BY ALL"
        return self.warehouse(sql) == self.published(sql)
