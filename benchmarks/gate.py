"""Measures the gate.

`python -m benchmarks.gate [LISTENS]` times its look at the inputs.
`python -m benchmarks.gate --days RUNS` counts how many runs it holds on ordinary days of new data.
"""

import argparse
import tempfile
import time
from pathlib import Path

from recsys import Recommender
from recsys.data.synthetic import Shape
from recsys.errors import HeldError
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.fingerprints import measure_inputs
from recsys.warehouse.project import init_project
from recsys.warehouse.sample_data import load_sample
from recsys.warehouse.samples import compare_sample, store_sample, take_sample

DAYS_PER_SEED = 25
TIMES = {"listens": "last_played_at", "ratings": "rated_at"}


def timed(name, function, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments)
    print(f"{name}: {time.perf_counter() - wall:.2f} s, {time.process_time() - cpu:.2f} s of CPU")
    return result


def time_input_checks(listens):
    with (
        tempfile.TemporaryDirectory() as folder,
        open_warehouse(init_project(Path(folder, "config.toml"))) as db,
    ):
        db.execute(f"""
            INSERT INTO listens SELECT i // 50, hash(i) % 300000, 1, NULL
            FROM range({listens}) r(i);
            CHECKPOINT
        """)
        inputs = timed("checksums", measure_inputs, db)
        sample = timed("sample", take_sample, db, inputs.row_counts)
        timed("store", store_sample, db, 1, sample)
        timed("compare", compare_sample, db, sample, 1, None)


def ordinary_days(folder, shape, days):
    """Publishes a service less its last days, then adds and runs each. Yields whether it is held.

    Only the lists are computed, as the stage whose accuracy is judged.
    """
    api = Recommender.init(folder / "config.toml", {"compute.threads": 1})
    load_sample(api.config, shape)
    with open_warehouse(api.config) as db:
        [(end,)] = db.execute("SELECT max(last_played_at) FROM listens").fetchall()
        for table, column in TIMES.items():
            days_left = f"floor(epoch(TIMESTAMP '{end}' - {column}) / 86400)"
            db.execute(f"""
                CREATE TABLE later_{table} AS SELECT *, {days_left} AS days_left FROM {table};
                DELETE FROM {table} WHERE {days_left} < {days}
            """)
    api.run(only="recommendations")
    for left in reversed(range(days)):
        with open_warehouse(api.config) as db:
            for table in TIMES:
                rows = f"SELECT * EXCLUDE days_left FROM later_{table} WHERE days_left = {left}"
                db.execute(f"INSERT INTO {table} {rows}")
        try:
            record = api.run(only="recommendations")
        except HeldError as error:
            print(f"seed {shape.seed}, day {days - left}: {error}", flush=True)
            yield True
        else:
            assert record.status == "published", "the day brought no data"
            ndcg = record.accuracy["served_ndcg"]
            print(f"seed {shape.seed}, day {days - left}: published, NDCG {ndcg:.3f}", flush=True)
            yield False


def count_holds(runs, users):
    held = []
    for seed, done in enumerate(range(0, runs, DAYS_PER_SEED)):
        shape = Shape(users=users, seed=seed).lifelike()
        with tempfile.TemporaryDirectory() as folder:
            held += ordinary_days(Path(folder), shape, min(DAYS_PER_SEED, runs - done))
    print(f"{sum(held)} of {len(held)} runs were held")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("listens", type=int, nargs="?", default=18_000_000)
    parser.add_argument("--days", type=int, metavar="RUNS")
    parser.add_argument("--users", type=int, default=Shape.users, help="by default, the demo's")
    given = parser.parse_args()
    if given.days:
        timed("all", count_holds, given.days, given.users)
    else:
        time_input_checks(given.listens)
