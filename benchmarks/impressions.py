"""What impressions add to a run's time and memory.

    python -m benchmarks.impressions [DATA [IMPRESSIONS [MEMORY_GB]]]

By default, 200M impressions on `large-lifelike`, within 9 GB. They are logged day by day, as an app
would: each visit shows a user 20 artists, and a few of a user's artists change between visits.
"""

import shutil
import sys

from benchmarks.datasets import WORK, project
from benchmarks.timing import heading, recsys, row
from recsys.config import load_config
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import scalar

PAGE = 20
STAYS_FOR = 5
"""The number of visits for which an artist stays on a user's page."""

VISIT = f"""
    INSERT INTO impressions
    SELECT user_id,
        1 + floor((hash(user_id, place, ($visit + place) // {STAYS_FOR}) / 2 ** 64) ** 3 * $artists)
            ::INTEGER,
        $last_day - to_days($days_ago) + to_seconds((hash(user_id, $visit) % 86400)::INTEGER),
        if(place > 15, 'email', NULL), if(place > 15, place - 15, place)
    FROM users, range(1, {PAGE + 1}) AS page(place)
    ORDER BY hash(user_id, $visit), place
"""


def copy_of(config):
    folder = WORK / "impressions"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(config.path.parent, folder)
    return load_config(folder / "config.toml")


def with_impressions(config, rows):
    """A copy of the project with about so many impressions, and its numbers of rows and pairs."""
    copy = copy_of(config)
    with open_warehouse(copy) as db:
        users, artists = (scalar(db, f"SELECT count(*) FROM {t}") for t in ("users", "artists"))
        last_day = scalar(db, "SELECT coalesce(max(played_at), '2026-01-01') FROM plays")
        visits = max(1, round(rows / users / PAGE))
        for visit in range(visits):
            days = {"last_day": last_day, "days_ago": visits - visit}
            db.execute(VISIT, {"visit": visit, "artists": artists, **days})
        sizes = "SELECT count(*), approx_count_distinct(hash(user_id, artist_id)) FROM impressions"
        return copy, *db.execute(sizes).fetchall()[0]


def main(name="large-lifelike", rows=200e6, memory_gb=9):
    plain, budget = project(name), f"--set=compute.memory_gb={memory_gb}"
    recsys(with_impressions(project("36k-lifelike"), 1e6)[0], "run")  # compiles the kernels
    before = recsys(copy_of(plain), "run", budget)
    shown, rows, pairs = with_impressions(plain, float(rows))
    after = recsys(shown, "run", budget)
    heading("Data", "Impressions", "Pairs", "Seconds", "GB", "Budget", "Time added")
    row(name, 0, 0, *before, memory_gb, "")
    added = f"{after.seconds / before.seconds - 1:.0%}"
    row(name, f"{rows:,}", f"{pairs:,}", *after, memory_gb, added)


if __name__ == "__main__":
    main(*sys.argv[1:])
