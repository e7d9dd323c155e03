"""Experiments on the real product, with simulated listeners on the Last.fm data.

`python -m benchmarks.experiments [DAYS [SEED]]` needs RECSYS_TEST_DATA. It fails unless the blend
beats an outside list of popular artists, and interleaving has twice the z of a split.
"""

import sys
import tempfile

import tomlkit

from benchmarks.listeners import Listeners, lastfm_project
from benchmarks.timing import heading, row
from recsys import Recommender
from recsys.experiments.results import read_results
from recsys.warehouse.connection import open_warehouse

RP3BETA = {"set": {"lists.model": "rp3beta"}}
EXPERIMENTS = {
    "popular, split": {"variants": {"popular": {"share": 0.5, "list_name": "popular"}}},
    "rp3beta, split": {"variants": {"rp3beta": {"share": 0.5, **RP3BETA}}},
    "rp3beta, interleaved": {
        "design": "interleave",
        "variants": {"rp3beta": {"share": 1.0, **RP3BETA}},
    },
}
POPULAR = """
    SELECT 'popular' AS list_name, row_number() OVER (ORDER BY count(*) DESC, artist_id) AS rank,
           artist_id
    FROM listens GROUP BY artist_id ORDER BY rank LIMIT 200
"""


def measure(experiment, days, seed):
    """The variant's result in discoveries or preference, and the first day with a verdict."""
    with tempfile.TemporaryDirectory() as folder:
        path = lastfm_project(folder).config.path
        with path.open("a", encoding="utf-8") as file:
            file.write("\n" + tomlkit.dumps({"experiments": {f"trial {seed}": experiment}}))
        recommender = Recommender(path)
        listeners = Listeners(recommender, seed=seed)
        recommender.import_frame("outside_lists", recommender.sql(POPULAR, warehouse=True))
        listeners.live(days)
        with open_warehouse(recommender.config, read_only=True) as db:
            [results] = read_results(db)
    looks = [next(each for each in results.until(day) if each.estimate) for day in results.days()]
    decided = (day for day, look in enumerate(looks, 1) if look.estimate.direction)
    return looks[-1], next(decided, "none")


def main(days=7, seed=0):
    heading("Against the blend", "Metric", "Users", "Lift", "Interval", "z", "First verdict, day")
    found = {}
    for name, experiment in EXPERIMENTS.items():
        result, day = measure(experiment, days, seed)
        lift, low, high, z = found[name] = result.estimate
        row(name, result.metric, result.users, f"{lift:+.1%}", f"{low:+.1%} to {high:+.1%}", z, day)
    ratio = found["rp3beta, interleaved"].z / found["rp3beta, split"].z
    print(f"\nInterleaving has {ratio:.2f} times the z of the split.")
    sys.exit(found["popular, split"].direction != -1 or ratio < 2)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
