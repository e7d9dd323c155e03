"""Times the counting of outcomes: `python -m benchmarks.outcomes [USERS]`."""

import sys
import tempfile
import time
from pathlib import Path

from recsys import Recommender
from recsys.data.synthetic import Shape
from recsys.pipeline.outcomes import record_outcomes
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.sample_data import load_sample
from recsys.warehouse.snapshot import pull


def main(users=360_000):
    with tempfile.TemporaryDirectory() as folder:
        recommender = Recommender.init(Path(folder, "config.toml"), {"lists.model": "popular"})
        config = recommender.config
        load_sample(config, Shape(users=users, artists=users * 5 // 6, friends_per_user=0))
        recommender.run(only=["recommendations"])
        for percent in 1, 10, 100:
            with open_warehouse(config) as db:
                db.execute(
                    "INSERT INTO plays SELECT user_id, 1 + hash(user_id, i) % ?, NULL "
                    "FROM users, range(3) AS plays(i) WHERE hash(user_id) % 100 < ?",
                    [users * 5 // 6, percent],
                )
                snapshot = pull(db)
                wall, cpu = time.perf_counter(), time.process_time()
                record_outcomes(config, db, snapshot)
                wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
                [(listed,)] = db.execute("SELECT sum(listed) FROM outcomes").fetchall()
            print(f"{percent}% of users active: {wall:.2f} s, {cpu:.2f} CPU s, {listed:,} listed")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
