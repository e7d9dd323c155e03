"""What a refresh costs against a run, how good its lists are, and what a release takes on disk.

    python -m benchmarks.refresh time 36k large
    python -m benchmarks.refresh accuracy --users 36000
    python -m benchmarks.refresh steady lastfm

`time` gives 1% of the users three new plays each, on a copy of the project. `accuracy` fits the
models on a lifelike service without its last days, adds one day, and judges the lists of that day's
users, refreshed and fully computed, by what they play in the days that remain. `steady` adds
a play, or a thousandth of the rows, and counts how much of everyone's first ten a run replaces.
"""

import argparse
import shutil
import tempfile
from pathlib import Path
from random import Random

import duckdb

from benchmarks import datasets, timing
from recsys import Recommender
from recsys.config import load_config
from recsys.data.synthetic import Shape
from recsys.releases.release_file import reading
from recsys.releases.store import kept_ids
from recsys.warehouse.sample_data import load_sample

JUDGED_DAYS = 30

NEW_PLAYS = """
    INSERT INTO listens (user_id, artist_id, play_count)
    SELECT user_id, artist_id, 3 FROM live.recommendations
    WHERE hash(user_id, ?) % 100 = 0 AND rank IN (1, 5, 9)
"""
NDCG = """
    WITH ideal AS (
        SELECT user_id, list_sum([1 / log2(n + 2) FOR n IN range(least(count(*), 10))]) AS gain
        FROM later GROUP BY user_id
    ), found AS (
        SELECT user_id, sum(1 / log2(rank + 1)) AS gain
        FROM recommendations SEMI JOIN later USING (user_id, artist_id)
        WHERE rank <= 10 GROUP BY user_id
    )
    SELECT avg(score), avg(score) FILTER (user_id IN (FROM active))
    FROM (SELECT user_id, coalesce(found.gain, 0) / ideal.gain AS score
          FROM ideal LEFT JOIN found USING (user_id))
"""


def gigabytes(folder):
    """Files that are linked count once."""
    files = [path.stat() for path in folder.rglob("*") if path.is_file()]
    return sum({file.st_ino: file.st_size for file in files}.values()) / 1e9


def time_refreshes(name, folder):
    source = datasets.project(name)
    (folder / "data").mkdir()
    shutil.copy(source.path, folder)
    shutil.copy(source.warehouse, folder / "data")
    config = load_config(folder / "config.toml")
    run = timing.recsys(config, "run", "--force", "--accept")
    release, costs = gigabytes(config.releases), []
    for seed in range(3):
        with duckdb.connect(config.warehouse) as db:
            db.execute(f"ATTACH '{config.published}' AS live (READ_ONLY)")
            db.execute(NEW_PLAYS, [seed])
        costs.append(timing.recsys(config, "refresh"))
    refresh = timing.median_cost(costs)
    each = (gigabytes(config.releases) - release) / (len(kept_ids(config)) - 1)
    timing.row(name, run.seconds, *refresh, run.seconds / refresh.seconds, release, each)


def judge_refresh(users, folder):
    recommender = Recommender.init(folder / "config.toml")
    config = recommender.config
    load_sample(config, Shape(users=users, artists=users * 5 // 6).lifelike())
    with duckdb.connect(config.warehouse) as db:
        [(end,)] = db.sql(
            f"SELECT max(last_played_at) - INTERVAL {JUDGED_DAYS} DAY FROM listens"
        ).fetchall()
        later = db.sql("FROM listens WHERE last_played_at > ?", params=[end]).to_arrow_table()
        days = {}
        for table, time in ("listens", "last_played_at"), ("ratings", "rated_at"):
            db.execute(f"DELETE FROM {table} WHERE {time} > ?", [end])
            last_day = f"FROM {table} WHERE {time} > ?::TIMESTAMP - INTERVAL 1 DAY"
            days[table] = db.sql(last_day, params=[end]).to_arrow_table()
            db.execute(f"DELETE {last_day}", [end])

    def judged():
        with reading(config.published) as db:
            db.register("later", later)
            db.register("active", days["listens"].select(["user_id"]))
            return db.sql(NDCG).fetchall()[0]

    recommender.run()
    found = {"left as they were": judged()}
    with duckdb.connect(config.warehouse) as db:
        for table, rows in days.items():
            db.from_arrow(rows).insert_into(table)
    note = next(stage.note for stage in recommender.refresh().stages if stage.stage == "refresh")
    found[f"refreshed ({note})"] = judged()
    recommender.run()
    found["run"] = full = judged()
    recommender.run(force=True)
    found["run --force"] = judged()
    timing.heading("Lists", "NDCG@10", "Of a run's", "The day's users", "Of a run's")
    for name, (everyone, active) in found.items():
        shares = f"{everyone / full[0]:.1%}", f"{active / full[1]:.1%}"
        timing.row(name, f"{everyone:.4f}", shares[0], f"{active:.4f}", shares[1])


def judge_steadiness(name, folder):
    """Users take up artists from their own lists. Each figure is the mean of three runs."""
    shutil.copytree(datasets.project(name).path.parent, folder, dirs_exist_ok=True)
    recommender, random = Recommender(folder / "config.toml"), Random(0)

    def first_tens():
        rows = recommender.run(only="recommendations").row_counts["listens"]
        with reading(recommender.config.published) as db:
            listed = db.sql("SELECT user_id, artist_id FROM recommendations WHERE rank <= 10")
            return set(listed.fetchall()), rows

    before, rows = first_tens()
    for plays in 1, rows // 1000:
        replaced = []
        for _ in range(3):
            with duckdb.connect(recommender.config.warehouse) as db:
                new = random.sample(sorted(before), plays)
                db.executemany("INSERT INTO plays (user_id, artist_id) VALUES (?, ?)", new)
            after = first_tens()[0]
            replaced.append(len(before - after) / len(before))
            before = after
        timing.row(name, plays, f"{sum(replaced) / 3:.2%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("what", choices=["time", "accuracy", "steady"])
    parser.add_argument("names", nargs="*", default=["36k"])
    parser.add_argument("--users", type=int, default=36_000)
    arguments = parser.parse_args()
    datasets.WORK.mkdir(exist_ok=True)
    if arguments.what == "accuracy":
        with tempfile.TemporaryDirectory(dir=datasets.WORK) as folder:
            judge_refresh(arguments.users, Path(folder))
        return
    if arguments.what == "steady":
        measure, columns = judge_steadiness, ["New plays", "Replaced"]
    else:
        measure = time_refreshes
        columns = ["Run, s", "Refresh, s", "GB", "Ratio", "Release, GB", "A refresh, GB"]
    timing.heading("Data", *columns)
    for name in datasets.available(arguments.names):
        with tempfile.TemporaryDirectory(dir=datasets.WORK) as folder:
            measure(name, Path(folder))


if __name__ == "__main__":
    main()
