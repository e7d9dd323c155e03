"""What one enormous account costs: `python -m benchmarks.hubs [artists] [friends]`."""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks import datasets, timing
from recsys import Recommender
from recsys.warehouse.connection import open_warehouse

COLLECTOR = """
    INSERT INTO listens
    SELECT 'collector', i, 1 + hash(i) % 1000, NULL FROM range(1, 100001) r(i)
"""
USERS = 60_000
NETWORK = f"""
    INSERT INTO trust_edges
    SELECT hash(i, 1) % {USERS}, hash(i, 2) % {USERS} FROM range({USERS * 5}) r(i);
    INSERT INTO listens
    SELECT i % {USERS}, hash(i) % 5000, 1, NULL FROM range({USERS * 5}) r(i)
"""
EXTRA_FRIENDSHIPS = {
    "50,000 random friendships": f"SELECT hash(i, 3) % {USERS}, i FROM range(50000) r(i)",
    "a user with 10,000 friends, the cap": "SELECT 'hub', i FROM range(10000) r(i)",
    "a user with 50,000 friends": "SELECT 'hub', i FROM range(50000) r(i)",
}


def insert(config, sql):
    with open_warehouse(config) as db:
        db.execute(sql)


def artists(folder):
    timing.heading("Last.fm, whole run", "Seconds", "GB")
    shutil.copytree(datasets.project("lastfm").path.parent, folder / "lastfm")
    config = Recommender(folder / "lastfm/config.toml").config
    timing.recsys(config, "run", "--force")  # compiles the kernels
    timing.row("as it is", *timing.recsys(config, "run", "--force"))
    insert(config, COLLECTOR)
    timing.row("with an account of 100,000 artists", *timing.recsys(config, "run", "--force"))


def friends(folder):
    timing.heading(f"{USERS:,} users, and", "friends, seconds", "suggestions, seconds")
    for number, (name, edges) in enumerate(EXTRA_FRIENDSHIPS.items()):
        recommender = Recommender.init(folder / str(number) / "config.toml")
        insert(recommender.config, f"{NETWORK}; INSERT INTO trust_edges {edges}")
        for _ in range(1 if number else 2):  # the very first run loads the kernels
            record = recommender.run(only=["friends", "suggestions"], force=True)
        seconds = {stage.stage: stage.seconds for stage in record.stages}
        timing.row(name, seconds["friends"], seconds["suggestions"])


if __name__ == "__main__":
    chosen = sys.argv[1:] or ["artists", "friends"]
    with tempfile.TemporaryDirectory() as scratch:
        if "artists" in chosen and datasets.available(["lastfm"]):
            artists(Path(scratch))
        if "friends" in chosen:
            friends(Path(scratch))
