"""What `forget` costs for one user and for a thousand, with three releases kept.

    python -m benchmarks.erasure 36k-lifelike large-lifelike

Each erasure is a whole command on a fresh copy of the project. The users are spread over the ids.
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

import duckdb

from benchmarks import datasets, timing
from recsys.config import load_config

MANY, RELEASES = 1000, 3
SOME_USERS = "SELECT user_id FROM users ORDER BY hash(user_id) LIMIT ?"


def with_releases(name, folder):
    source = datasets.project(name)
    (folder / "data").mkdir(parents=True)
    shutil.copy(source.path, folder)
    shutil.copy(source.warehouse, folder / "data")
    config = load_config(folder / "config.toml")
    for _ in range(RELEASES):
        timing.recsys(config, "run", "--force", "--accept")
    return config


def time_erasure(config, users, copy):
    subprocess.run(["cp", "-a", config.path.parent, copy], check=True)  # keeps the hard links
    with duckdb.connect(config.warehouse, read_only=True) as db:
        user_ids = [user for (user,) in db.execute(SOME_USERS, [users]).fetchall()]
    (copy / "users.txt").write_text("\n".join(user_ids))
    subprocess.run(["sync"], check=True)
    twin = load_config(copy / "config.toml")
    cost = timing.recsys(twin, "forget", "--file", copy / "users.txt", "--yes")
    shutil.rmtree(copy)
    return cost


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", default=["36k-lifelike"])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    datasets.WORK.mkdir(exist_ok=True)
    timing.heading("Data", "One user, s", "GB", f"{MANY:,} users, s", "GB", "Ratio")
    for name in datasets.available(arguments.names):
        with tempfile.TemporaryDirectory(dir=datasets.WORK) as folder:
            config, copy = with_releases(name, Path(folder, "project")), Path(folder, "copy")
            rounds = [
                [time_erasure(config, users, copy) for users in (1, MANY)]
                for _ in range(arguments.repeats)
            ]
        one, many = map(timing.median_cost, zip(*rounds, strict=True))
        timing.row(name, *one, *many, many.seconds / one.seconds)


if __name__ == "__main__":
    main()
