"""The run's estimate of its memory against its real peak, on data of very different shapes.

python -m benchmarks.memory [SHAPE]...
"""

import shutil
import sys

from benchmarks.datasets import WORK, available, project
from benchmarks.speed import PAPER_STAGES, first_run
from benchmarks.timing import heading, row
from recsys import Recommender
from recsys.pipeline.memory import Sizes, needed_bytes
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.fingerprints import measure_inputs


def listens(users, artists, each, pad=0):
    """`each` draws for every user, skewed to the low artists, with ids of at least `pad` bytes."""
    return f"""
        INSERT INTO listens
        SELECT DISTINCT ON (1, 2) repeat('u', {pad}) || (i // {each}),
            repeat('a', {pad}) || floor((hash(i) / 2 ** 64) ** 2 * {artists})::INTEGER,
            1 + i % 9, NULL
        FROM range({users * each}) AS draws(i)
    """


INSERTS = {
    "300k users, 40 artists": listens(300_000, 40, 10),
    "40 users, 100k artists": listens(40, 100_000, 5000),
    "dense 1,000 by 1,500": listens(1000, 1500, 8000),
    "960-character ids": listens(10_000, 10_000, 30, pad=955),
    "10M plays, no users": """
        INSERT INTO plays
        SELECT i % 100000, floor((hash(i) / 2 ** 64) ** 3 * 50000)::INTEGER,
            TIMESTAMP '2024-01-01' + to_seconds((hash(i + 1) % 30000000)::BIGINT)
        FROM range(10000000) AS draws(i)
    """,
}


def config_of(name):
    if name not in INSERTS:
        return project(name)
    shutil.rmtree(WORK / "shape", ignore_errors=True)
    config = Recommender.init(WORK / "shape/config.toml").config
    with open_warehouse(config) as db:
        db.execute(INSERTS[name])
    return config


if __name__ == "__main__":
    heading("Data", "Stages", "Peak GB", "Estimate", "Estimate / peak", "Seconds")
    for name in sys.argv[1:] or [
        *available(["lastfm", "36k", "36k-lifelike", "large", "large-lifelike"]),
        *INSERTS,
    ]:
        config = config_of(name)
        with open_warehouse(config, read_only=True) as db:
            sizes = Sizes.measure(db, measure_inputs(db).row_counts)
        for learns, stages in (True, []), (False, PAPER_STAGES):
            seconds, peak = first_run(config, *stages)
            estimate = needed_bytes(config.settings, sizes, learns) / 1e9
            row(name, "all" if learns else "paper", peak, estimate, estimate / peak, seconds)
