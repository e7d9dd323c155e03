"""Whatever the app does, and wherever a fetch is killed, the warehouse ends equal to its table."""

import random
import signal
from collections import Counter
from contextlib import ExitStack
from itertools import count

import pytest

from recsys.sources import ranges
from tests.connections.servers import run
from tests.connections.sourced import Sourced, as_text, day, values
from tests.processes import run_python

KILLED_FETCH = """
import os, signal, sys
from recsys import Recommender
from recsys.sources import fetching, queries, ranges, storing

def kill_after(*arguments, step=getattr({module}, "{step}")):
    step(*arguments)
    os.kill(os.getpid(), signal.SIGKILL)

ranges.MOST_RANGES = 4
{module}.{step} = kill_after
Recommender("config.toml").fetch(accept=True)
"""
STEPS = [
    ("queries", "copy_rows"),
    ("storing", "withdraw"),
    ("fetching", "save_progress"),
    ("fetching", "note_bad_rows"),  # after the commit
]


class App:
    """Makes random changes. Few users, artists and times make many rows identical."""

    def __init__(self, rows, seed, deletes):
        self.rows, self.random, self.deletes = rows, random.Random(seed), deletes
        self.new_ids, self.free_ids = count(-20, 7), []

    def row(self, row_id):
        choice = self.random.choice
        value = {"plays": choice([day(1), day(2), day(3), None]), "listens": choice([1, 2, 3])}
        return (row_id, choice("abc"), choice("xyz"), value.get(self.rows.table))[: self.width]

    @property
    def width(self):
        return len(self.rows.columns.split()) + 1

    def new_row(self):
        reuses = self.free_ids and self.random.random() < 0.3
        return self.row(self.free_ids.pop() if reuses else next(self.new_ids))

    def change(self):
        app = self.rows.app
        self.rows.add(*(self.new_row() for _ in range(self.random.randint(1, 6))))
        ids = [row_id for (row_id,) in app("SELECT id FROM t ORDER BY id")]
        for row_id in self.random.sample(ids, min(len(ids), self.random.randrange(5))):
            if self.deletes and self.random.random() < 0.5:
                app(f"DELETE FROM t WHERE id = {row_id}")
                self.free_ids.append(row_id)
            else:
                cells = zip(self.rows.columns.split(", "), self.row(row_id)[1:], strict=True)
                name, cell = self.random.choice(list(cells))
                app(f"UPDATE t SET {name} = {values([[cell]])} WHERE id = {row_id}")

    def expected(self):
        rows = self.rows.app(f"SELECT {self.rows.columns} FROM t")
        if self.rows.table == "listens":
            totals = Counter()
            for user, artist, plays in rows:
                totals[user, artist] += plays
            rows = [(*pair, plays) for pair, plays in totals.items()]
        return as_text(set(rows) if self.rows.table == "user_groups" else rows)


@pytest.mark.parametrize(
    ("app", "seed", "table", "settings"),
    [
        ("pg", 1, "plays", {"key": ["id"], "since_column": "played_at", "mode": "replace"}),
        ("pg", 2, "listens", {"key": ["id"], "since_column": "id", "mode": "replace"}),
        ("pg", 3, "listens", {"key": ["id"], "mode": "add"}),
        ("pg", 4, "user_groups", {"key": ["id"]}),
        ("mariadb", 5, "plays", {"key": ["id"], "since_column": "id", "mode": "replace"}),
        ("sqlite", 6, "plays", {"mode": "replace"}),
        ("sqlite", 7, "plays", {"key": ["id"]}),
    ],
    indirect=["app"],
)
def test_the_warehouse_ends_equal_to_the_table(app, empty, monkeypatch, seed, table, settings):
    monkeypatch.setattr(ranges, "MOST_RANGES", 4)  # so that the ranges widen as the table grows
    rows = Sourced(app, empty, table, **settings)
    if not app.url.startswith("sqlite"):
        app("ALTER TABLE t ADD PRIMARY KEY (id)")
    deletes = settings.get("mode") == "replace" or table == "user_groups"
    changing, kills = App(rows, seed, deletes), 0
    for _ in range(10):
        with ExitStack() as until_fetched:
            if not app.url.startswith("sqlite") and changing.random.random() < 0.5:
                late = until_fetched.enter_context(app.connect("READ COMMITTED"))
                run(late, f"INSERT INTO t VALUES {values([changing.new_row()])}")
                until_fetched.callback(late.commit)
            changing.change()
            if changing.random.random() < 0.4:
                module, step = changing.random.choice(STEPS)
                script = KILLED_FETCH.format(module=module, step=step)
                done = run_python("-c", script, cwd=empty.folder)
                assert done.returncode in (0, -signal.SIGKILL), done.stderr
                kills += done.returncode != 0
                changing.change()
            assert rows.fetch(accept=True) == changing.expected()
    assert rows.fetch(accept=True) == changing.expected()
    assert kills
